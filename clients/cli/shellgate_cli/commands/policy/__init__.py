"""`shellgate policy`: one module for each subcommand."""

import typer

from shellgate_cli.commands.policy import diff, importing, init, keygen, schema, show, sign, validate

app = typer.Typer(name="policy", help="Write, check and inspect policies.", no_args_is_help=True)
for module in (init, validate, show, schema, diff, importing, keygen, sign):
    app.add_typer(module.app)
