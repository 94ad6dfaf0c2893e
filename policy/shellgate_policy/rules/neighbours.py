"""Ties each run to the actions that follow it: the hosts that it names, and the file that it starts."""

import os
from collections.abc import Sequence

from shellgate_policy.actions import Action, Host, Read, Run
from shellgate_policy.rules.paths import is_within
from shellgate_policy.rules.runs import Case


def cases_and_strays(actions: Sequence[Action], workspace: str) -> tuple[dict[int, Case], set[int]]:
    """By `id`: the runs of which there is more to say, and the hosts that no run names (`> /dev/tcp/...`)."""
    cases: dict[int, Case] = {}
    strays = set()
    run, previous = None, None
    for action in actions:
        if isinstance(action, Run):
            run = action
        elif isinstance(action, Host):
            if run and _names(run, action):
                case = cases.get(id(run), Case(run))
                cases[id(run)] = case._replace(hosts=(*case.hosts, action))
            else:
                strays.add(id(action))
        elif run and previous is run and isinstance(action, Read) and _is_its_file(run, action):
            cases[id(run)] = Case(run, file=_relative(str(action.path), workspace))
        previous = action
    return cases, strays


def _names(run: Run, host: Host) -> bool:
    if not run.span.start <= host.span.start <= host.span.end <= run.span.end or run.harmless:
        return False
    if not isinstance(host.name, str):
        return True
    port = f":{host.port}" if host.port else ""
    words = [word if isinstance(word, str) else word.prefix for word in run.argv]
    return any(host.name in word.lower() and port in word for word in words)


def _is_its_file(run: Run, read: Read) -> bool:
    """The analyzer names such a file in `disguise` and reads it first. Any other disguise is a caveat too."""
    first = run.argv[0]
    return (
        isinstance(first, str)
        and isinstance(read.path, str)
        and "/" in first
        and f"`{first}`" in run.disguise
        and not run.caveat
    )


def _relative(path: str, workspace: str) -> str:
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return os.path.relpath(path, workspace) if is_within(path, workspace) else path
