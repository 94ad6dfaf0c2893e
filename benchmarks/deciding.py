"""Deciding without running: a corpus of commands beside nah, and the agent hook beside bare Python."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.subjects import SHELLGATE, environment
from benchmarks.timing import Row, interleaved

_NAH = """
import json, sys
from nah.bash import classify_command
for line in sys.stdin:
    print(json.dumps({"verdict": classify_command(json.loads(line)["command"]).final_decision}))
"""


def corpus(project: Path, file: Path) -> list[Row]:
    """`file` has JSON lines with `command`, and optionally the `cwd` that stands for the workspace."""
    peers.install()
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    commands = [
        row["command"].replace(cwd, str(project)) if len(cwd := row.get("cwd") or "") > 1 else row["command"]
        for row in rows
    ]
    batch = "".join(json.dumps({"command": command}) + "\n" for command in commands)
    deciders = {"shellgate": [SHELLGATE, "check", "--batch"], "nah": [peers.PYTHON, "-c", _NAH]}
    shares = {}

    def decide(name: str) -> None:
        verdicts = [
            json.loads(line)["verdict"] for line in _feed(deciders[name], batch, project).splitlines()
        ]
        shares[name] = 100 * verdicts.count("allow") / len(commands)

    times = interleaved(
        f"Deciding {len(commands):,} commands", {name: partial(decide, name) for name in deciders}, 3
    )
    return times + [Row("Allowed unasked", name, share, "%") for name, share in shares.items()]


def hook(project: Path) -> list[Row]:
    command = "cd src && git status --short | head; python3 -m pytest -q 2>&1 | tail -5"
    event = json.dumps({"cwd": str(project), "tool_name": "Bash", "tool_input": {"command": command}})
    contenders = {"bare Python": [sys.executable, "-c", ""], "shellgate": [SHELLGATE, "hook", "claude-code"]}
    return interleaved(
        "Agent hook", {name: partial(_feed, argv, event, project) for name, argv in contenders.items()}, 30
    )


def _feed(argv: list[str], text: str, project: Path) -> bytes:
    return subprocess.run(
        argv, input=text.encode(), cwd=project, env=environment(project), capture_output=True, check=True
    ).stdout
