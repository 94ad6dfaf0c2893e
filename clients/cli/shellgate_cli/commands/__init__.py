"""One module for each subcommand. Each defines a Typer `app`."""
