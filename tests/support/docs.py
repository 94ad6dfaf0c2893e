"""Running the examples of a Markdown page as they are written.

    run_page(ROOT / "README.md", home)

runs the page's ```sh and ```python blocks in order, in `home.workspace` with `home.env`, and fails with the
block's line number and output. The sh blocks share one bash under `set -e -o pipefail`, so variables, `cd`
and jobs started with `&` carry over; those jobs are stopped at the end. Each python block is a process of
its own, started from that shell. Standard input is empty. Blocks in other languages are not run.

A ```text or ```json block that follows an example, with no other block or heading between them, is what the
example prints on both streams. White space is ignored, and `...` stands for any text.

An HTML comment on the line before a block changes what happens to it:

    <!-- not run: WHY -->     leave it out, as for an install or a placeholder
    <!-- exit: 126 -->        its last command must end with this code
    <!-- file: NAME -->       write it to this file, in the shell's current folder (any language)

`blocks(page)` gives the blocks themselves, for a test that needs to do more with one.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from markdown_it import MarkdownIt

from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]

_DIRECTIVE = re.compile(r"<!-- (not run|exit|file): (.+?) -->\s*")
_RUNNERS = {"sh": "source", "python": shlex.quote(sys.executable)}


class Block(NamedTuple):
    language: str
    code: str
    line: int
    directives: dict
    prints: str | None = None


def blocks(page):
    found, directives, takes_output = [], {}, False
    for token in MarkdownIt().parse(Path(page).read_text()):
        if token.type == "html_block" and (directive := _DIRECTIVE.fullmatch(token.content)):
            directives[directive[1]] = directive[2]
        elif token.type == "heading_open":
            takes_output = False
        elif token.type == "fence":
            if takes_output and token.info in ("text", "json") and not directives:
                found[-1] = found[-1]._replace(prints=token.content)
            else:
                found.append(Block(token.info, token.content, token.map[0] + 1, directives))
            directives, takes_output = {}, token.info in _RUNNERS
    return found


def run_page(page, home, env=None, seconds=120):
    """Returns what each block printed, by its line. `env` adds to the home's environment."""
    steps = [block for block in blocks(page) if _is_step(block)]
    assert steps, f"{page} has no example to run"
    with tempfile.TemporaryDirectory(dir=home.path) as folder:
        script = "\n".join(["set -e -o pipefail", *(_step(block, Path(folder)) for block in steps)])
        status = _run(script, home.workspace, home.env | (env or {}), seconds)
        printed = {int(file.stem): file.read_text(errors="replace") for file in Path(folder).glob("*.out")}
    assert status == 0, f"{page}:{max(printed)} ended with {status}:\n{printed[max(printed)]}"
    for block in steps:
        assert block.line in printed, f"{page}:{block.line} was never reached"
        assert block.prints is None or _matches(block.prints, printed[block.line]), (
            f"{page}:{block.line} printed something else:\n{printed[block.line]}"
        )
    return printed


def _is_step(block):
    return "not run" not in block.directives and (block.language in _RUNNERS or "file" in block.directives)


def _step(block, folder):
    source = folder / f"{block.line}.in"
    source.write_text(block.code)
    if name := block.directives.get("file"):
        command = f"cp {shlex.quote(str(source))} {shlex.quote(name)}"
    else:
        command = f"{_RUNNERS[block.language]} {shlex.quote(str(source))}"
    if code := block.directives.get("exit"):
        command = (
            f'{command} && _code=0 || _code=$?; [ $_code = {int(code)} ] || ! echo "[exit $_code]" || exit 1'
        )
    return f"{{ {command}; }} >{shlex.quote(str(source.with_suffix('.out')))} 2>&1"


def _run(script, cwd, env, seconds):
    shell = subprocess.Popen(
        ["bash", "-c", script], cwd=cwd, env=env, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        return shell.wait(seconds)
    except subprocess.TimeoutExpired:
        return "a timeout"
    finally:
        _stop_group(shell.pid, signal.SIGTERM)
        try:
            shell.wait()
            wait_until(lambda: not any(_runs_in(shell.pid, pid) for pid in psutil.pids()), "the page's jobs")
        except AssertionError:
            _stop_group(shell.pid, signal.SIGKILL)
            raise


def _stop_group(group, number):
    with suppress(ProcessLookupError):
        os.killpg(group, number)


def _runs_in(group, pid):
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        return os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _matches(shown, printed):
    pattern = ".*".join(re.escape(piece) for piece in "".join(shown.split()).split("..."))
    return re.fullmatch(pattern, "".join(printed.split()))
