"""`shellgate policy validate`: loads a policy as the daemon would."""

from typing import Annotated

import typer

from shellgate_cli.commands.policy.options import (
    ManagedOption,
    PolicyOption,
    WorkspaceOption,
    load,
    workspace_of,
)
from shellgate_cli.terminal import visible

app = typer.Typer()


@app.command()
def validate(
    files: Annotated[list[str] | None, typer.Argument(help="By default, the policy in force here.")] = None,
    policy: PolicyOption = None,
    managed: ManagedOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Check policy files and their examples. Exits 2 if one is wrong."""
    sources: list[str | None] = [*files] if files else [policy]
    for source in sources:
        loaded = load(source, managed, workspace_of(workspace))
        for chain in loaded.layers:
            first = chain.documents[0]
            count = len(first.rules)
            typer.echo(visible(f"{first.name}: valid, {count} rule{'' if count == 1 else 's'}"))
