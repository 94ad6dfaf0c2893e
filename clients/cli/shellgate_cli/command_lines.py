"""The lines of `{"command": ...}` that `check --batch` and `policy diff` read."""

import json


def command_in(line: bytes) -> str:
    """Raises ValueError or RecursionError."""
    row = json.loads(line.decode().removeprefix("\ufeff"))
    if not isinstance(row, dict) or not isinstance(command := row.get("command"), str):
        raise ValueError("it has no text under `command`")
    return command
