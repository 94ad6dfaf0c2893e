"""Leaving secret files out of a host's search, which would otherwise be denied in most projects."""

import os
import re
from collections.abc import Callable

from shellgate_cli.hooks.model import Answer, Host, Subject, ToolCall

_MAX_TRIES = 5
# These mean the same in every glob, and no host splits one at them.
_PLAIN_NAME = re.compile(r"[\w.@+~#-]+")


def narrowed(
    host: Host, call: ToolCall, search: Subject, denial: Answer, ask: Callable[[Subject], Answer]
) -> Answer:
    """Asks again without the files that stop the search. The tool has one glob, which must be free."""
    if not host.search_glob or call.input.get(host.search_glob):
        return denial
    answer, flags = denial, {".git": "--exclude-dir"}
    operands = [word for word in search["argv"][1:] if word not in ("--hidden", "--no-ignore")]
    for _ in range(_MAX_TRIES):
        names = {os.path.basename(path): path for path in map(_to_leave_out, answer.stopped_below)}
        if (
            (answer is not denial and names.keys() <= flags.keys())
            or not names
            or not all(map(_PLAIN_NAME.fullmatch, names))
        ):
            break
        flags |= {
            name: "--exclude-dir" if os.path.isdir(path) else "--exclude" for name, path in names.items()
        }
        # The policy follows grep's exclusions, but not ripgrep's. With them, grep reads no less.
        answer = ask({"argv": ["grep", "-r", *(f"{flag}={name}" for name, flag in flags.items()), *operands]})
        if answer.verdict != "deny":
            return answer._replace(input=call.input | {host.search_glob: f"!{{{','.join(flags)}}}"})
    return denial


def _to_leave_out(path: str) -> str:
    """For `.kube/config` it is the folder, or the search would miss every `config`."""
    top, git, _ = path.partition("/.git/")
    folder, name = os.path.split(path)
    is_common_name = "." not in name and os.path.basename(folder).startswith(".")
    return f"{top}/.git" if git else folder if is_common_name else path
