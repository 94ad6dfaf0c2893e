"""A server that sends the three events of `true` and does nothing else: what gRPC alone costs."""

import sys
from typing import Any

import grpc
import uvloop

from shellgate.v1 import events_pb2, exec_pb2
from shellgate_daemon.rpc.status import RpcContext

_EVENTS = [
    exec_pb2.ExecuteResponse(decision=events_pb2.Decision()),
    exec_pb2.ExecuteResponse(started=exec_pb2.Started()),
    exec_pb2.ExecuteResponse(exited=exec_pb2.Exited()),
]


async def _execute(request: bytes, context: RpcContext) -> None:
    for event in _EVENTS:
        await context.write(event.SerializeToString())


async def _serve(socket: str) -> None:
    methods: dict[str, Any] = {"Execute": grpc.unary_stream_rpc_method_handler(_execute)}
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler("shellgate.v1.ExecService", methods)]
    )
    server.add_insecure_port(f"unix:{socket}")
    await server.start()
    print("serving", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(_serve(sys.argv[1]))
