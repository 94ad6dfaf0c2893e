"""The table of subcommands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from shellgate_cli.command import Command

SUBCOMMANDS = (
    "run", "check", "serve", "approve", "grants", "ps", "attach", "kill", "grep", "fetch",
    "shadow", "audit", "policy", "token", "hook", "mcp", "doctor",
)  # fmt: skip
_OWN_OPTIONS = frozenset({"--version", "--show-completion", "--install-completion"})


def build_app(wanted: Sequence[str]) -> typer.Typer:
    """The app with the subcommands in `wanted`, or with all of them if it names none."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=_root)
    if not _OWN_OPTIONS.isdisjoint(wanted):
        return app
    for name in [name for name in wanted if name in SUBCOMMANDS] or SUBCOMMANDS:
        app.add_typer(import_module(f"shellgate_cli.commands.{name}").app)
    _adopt(app)
    return app


def _adopt(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = Command
    for group in app.registered_groups:
        if group.typer_instance:
            _adopt(group.typer_instance)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata  # It would slow every other subcommand.

        print(f"shellgate {metadata.version('shellgate')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run shell commands for AI coding agents, under a policy."""
