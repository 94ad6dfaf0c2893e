"""`shellgate serve`."""

import asyncio
import os
import shlex
import signal
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import unquote

import typer

from shellgate_cli.terminal import fail

if TYPE_CHECKING:
    from shellgate_daemon.config import Config

app = typer.Typer()


@app.command()
def serve(
    workspace: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="A folder to serve; repeatable. By default, this one."),
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(metavar="FILE|PRESET", help="By default the user's policy file, else `developer`."),
    ] = None,
    managed_policy: Annotated[
        str | None, typer.Option(metavar="FILE", help="A layer that only tightens.")
    ] = None,
    socket: Annotated[
        str | None, typer.Option(metavar="PATH", help="By default, the workspace's own.")
    ] = None,
    state_dir: Annotated[
        str | None, typer.Option(metavar="DIR", help="For the audit log and grants.")
    ] = None,
    kill_method: Annotated[Literal["best-effort"] | None, typer.Option(hidden=True)] = None,
    ripgrep: Annotated[str | None, typer.Option(metavar="PATH", help="The ripgrep that Grep uses.")] = None,
    download_ripgrep: Annotated[bool, typer.Option(help="Download ripgrep if none is installed.")] = True,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], typer.Option(help="What to log.")
    ] = "info",
) -> None:
    """Run the daemon until SIGTERM or Ctrl-C."""
    from dataclasses import replace

    import uvloop

    from shellgate import default_address
    from shellgate_daemon import logs
    from shellgate_daemon.config import Config
    from shellgate_daemon.errors import StartupError

    workspaces = tuple(map(os.path.abspath, workspace or ["."]))
    config = Config(
        workspaces=workspaces,
        socket=os.path.abspath(socket or unquote(default_address(workspaces[0]).removeprefix("unix://"))),
        policy=policy,
        managed_policy=managed_policy and os.path.abspath(managed_policy),
        ripgrep=ripgrep,
        download_ripgrep=download_ripgrep,
    )
    if state_dir:
        config = replace(config, state_dir=os.path.abspath(state_dir))
    if kill_method:
        config = replace(config, kill_method="best_effort")
    logs.configure(log_level)
    try:
        uvloop.run(_serve(config))
    except StartupError as error:
        fail(str(error), 1)


async def _serve(config: "Config") -> None:
    from shellgate_daemon.daemon import serving

    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(config) as address:
        example = ["grpcurl", "-plaintext", "-d", '{"command": "echo hello"}', address]
        print(f"Serving on {address}\n  {shlex.join(example)} shellgate.v1.ExecService/Execute", flush=True)
        await stop.wait()
