"""`shellgate policy`: one module for each subcommand."""

import typer

from shellgate_cli.commands.policy import init, schema, show, validate

app = typer.Typer(name="policy", help="Write, check and inspect policies.", no_args_is_help=True)
for module in (init, validate, show, schema):
    app.add_typer(module.app)
