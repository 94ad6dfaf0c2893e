"""The daemon behind the server: the one named, the workspace's, or one of its own."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import unquote

from shellgate import AsyncClient, ShellgateError, default_address
from shellgate_cli.connection import Connection, connect, connect_or_serve
from shellgate_daemon.errors import StartupError
from shellgate_daemon.files import locked

# A server holds this lock, beside the socket, while the workspace's daemon is its own.
_MARK = ".mcp"


@asynccontextmanager
async def backend(address: str | None, policy: str | None) -> AsyncIterator[Connection]:
    async with AsyncExitStack() as stack:
        if address is not None:
            connection = await stack.enter_async_context(connect_or_serve(address, policy))
        elif policy is None and (client := await _lasting_daemon()):
            connection = Connection(await stack.enter_async_context(client), os.getcwd())
        else:
            client = await stack.enter_async_context(connect(await _serve(stack, policy)))
            connection = Connection(client, os.getcwd(), private=True)
        yield connection


async def _lasting_daemon() -> AsyncClient | None:
    """Not that of another server, which has that server's policy and ends when its host leaves."""
    try:
        client = connect(None)
    except ShellgateError as error:
        if error.reason != "NO_DAEMON":
            raise
        return None
    try:
        with locked(_socket_of(client.address) + _MARK, wait=False):
            return client
    except BlockingIOError:
        await client.close()
        return None


async def _serve(stack: AsyncExitStack, policy: str | None) -> str:
    """On the workspace's own socket if that is free, since `shellgate approve` looks there."""
    usual = _socket_of(default_address(os.getcwd()))
    # Any other cause than a taken socket comes up again below.
    with suppress(StartupError, OSError):
        async with AsyncExitStack() as attempt:
            os.makedirs(os.path.dirname(usual), 0o700, exist_ok=True)
            attempt.enter_context(locked(usual + _MARK, wait=False))
            address = await _serve_at(attempt, usual, policy)
            stack.push_async_exit(attempt.pop_all())
            return address
    try:
        return await _serve_at(stack, f"{os.path.dirname(usual)}/mcp-{os.getpid()}.sock", policy)
    except StartupError as error:
        raise ShellgateError(str(error)) from error


async def _serve_at(stack: AsyncExitStack, socket: str, policy: str | None) -> str:
    from shellgate_daemon import logs
    from shellgate_daemon.config import Config
    from shellgate_daemon.daemon import serving

    logs.configure("error")
    config = Config(workspaces=(os.getcwd(),), socket=socket, policy=policy)
    return (await stack.enter_async_context(serving(config))).socket


def _socket_of(address: str) -> str:
    return unquote(address.removeprefix("unix://"))
