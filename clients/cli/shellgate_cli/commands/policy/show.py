"""`shellgate policy show`: the layers in force, and the settings that they add up to."""

from typing import Annotated, Any

import typer

from shellgate_cli.policy_options import (
    ManagedOption,
    PolicyOption,
    WorkspaceOption,
    load,
    place_of,
)
from shellgate_cli.terminal import visible

app = typer.Typer()


@app.command()
def show(
    name: Annotated[str | None, typer.Argument(metavar="[FILE|PRESET]", help="The same as --policy.")] = None,
    policy: PolicyOption = None,
    managed: ManagedOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Print each layer's files, then the settings in force."""
    from shellgate_policy.rules.combine import flattened

    loaded = load(name or policy, managed, place_of(workspace)[0])
    for chain in loaded.layers:
        for index, document in enumerate(chain.documents):
            typer.echo(visible(f"--- # {chain.layer} layer{', extended' if index else ''}: {document.name}"))
            typer.echo(visible("\n".join(document.text.splitlines()), keep="\n\t") + "\n")
    typer.echo(f"# Settings in force, at revision {loaded.revision}:")
    for key, value in flattened(loaded.settings).items():
        typer.echo(visible(f"#   {key}: {_spelled(value)}"))


def _spelled(value: Any) -> str:
    if isinstance(value, tuple | dict):
        return f"[{', '.join(value)}]"
    return str(getattr(value, "name", value)).lower().replace("_", "-")
