"""Ending a call with an error: the canonical code, a message, and ErrorInfo."""

from typing import Any, NoReturn, TypeAlias

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from shellgate_daemon.errors import DaemonError

RpcContext: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

# The message travels twice in trailers, once percent-encoded, and clients drop trailers over 8 KiB.
_MAX_MESSAGE_BYTES = 1500


async def abort(context: RpcContext, error: DaemonError) -> NoReturn:
    encoded = str(error).encode(errors="backslashreplace")
    message = encoded[:_MAX_MESSAGE_BYTES].decode(errors="ignore") + "..." * (
        len(encoded) > _MAX_MESSAGE_BYTES
    )
    detailed = status_pb2.Status(code=grpc.StatusCode[error.status].value[0], message=message)
    detailed.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="shellgate"))
    status = rpc_status.to_status(detailed)
    await context.abort(status.code, status.details, status.trailing_metadata)
