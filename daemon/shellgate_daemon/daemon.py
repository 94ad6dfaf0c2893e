"""The daemon's life: claim the socket, serve, and leave nothing behind."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote

from shellgate_daemon.config import Config
from shellgate_daemon.errors import StartupError
from shellgate_daemon.identity import local_user
from shellgate_daemon.parts import assemble
from shellgate_daemon.rpc.private_socket import claim, owner_only
from shellgate_daemon.rpc.server import build_server

log = logging.getLogger(__name__)

# How long clients get to read their commands' last events.
_FLUSH_SECONDS = 2.0


@asynccontextmanager
async def serving(config: Config) -> AsyncIterator[str]:
    """Serves for the length of the block, and yields the address. Raises StartupError if it cannot."""
    address, user = "unix://" + quote(config.socket), local_user()
    with claim(config.socket):
        async with assemble(config) as parts:
            server = await build_server(parts.servicers, lambda _: user)
            try:
                with owner_only():
                    server.add_insecure_port(address)
            except RuntimeError as error:
                raise StartupError(f"Cannot listen on {address}.") from error
            await server.start()
            log.info("serving", extra={"address": address, "workspaces": config.workspaces})
            try:
                yield address
            finally:
                log.info("stopping")
                await parts.end_work()
                await server.stop(_FLUSH_SECONDS)
