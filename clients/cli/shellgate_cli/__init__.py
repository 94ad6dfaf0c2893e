"""The `shellgate` command."""
