"""Which of a sandbox's hidden paths are secret files of the project, and what a command may see of each."""

import asyncio
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.masking.values import values_of
from shellgate_daemon.sandbox.plan.cache import Layout
from shellgate_daemon.sandbox.secrets import loans
from shellgate_daemon.support.files import Stamp, stamp
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.isolation.observations import Observations
from shellgate_policy.model.decision import Verdict
from shellgate_policy.support.logins import is_tool_settings
from shellgate_policy.support.paths import ancestors, is_within
from shellgate_policy.support.repository import index_file, repository_around
from shellgate_policy.support.tracked import Tracked, is_committed, tracked

_SECOND_NS = 10**9


class SecretFile(NamedTuple):
    """A regular file that a deny rule hides. Two that are equal can have the same decoy."""

    path: str
    name: str
    """The path to ask about: that of the link, if the file is hidden because a link leads to it."""
    in_git: Tracked | None = None
    is_shown: bool = False
    """Git tracks it and it is unchanged, so the history shows it anyway."""
    is_for_tools: bool = False
    """It is a tool's settings, hidden only for their logins. Programs get the rest unasked."""
    version: Stamp = None
    """Of such a file, since its decoy follows its text."""
    endings: tuple[str, ...] = ()
    """The ends of its path by which git and tar may know it, wherever they start."""
    has_secret_name: bool = False
    """Every file of its name is hidden."""


async def survey(
    gate: CallGate, layout: Layout, mounts: Iterable[Mount], seen: Observations
) -> tuple[SecretFile, ...]:
    """`seen` is given what the answer depends on."""
    policy = gate.permit.active.policy
    closed = (*policy.protected, *policy.settings.sandbox.hidden)
    paths = [mount.path for mount in mounts if mount.kind is Kind.HIDDEN]
    paths = [path for path in paths if not any(is_within(path, folder) for folder in closed)]
    files = await asyncio.to_thread(lambda: [each for path in paths if (each := _look(path, layout, seen))])
    for each in files:
        # What is staged lies among git's objects, where nothing can hide it from `git diff --cached`.
        if each.in_git and each.in_git.is_staged:
            gate.masks.add(values_of(each.path, each.in_git.content))
    return tuple(
        [each._replace(is_shown=each.is_shown and await loans.is_lendable(gate, each.name)) for each in files]
    )


def _look(path: str, layout: Layout, seen: Observations) -> SecretFile | None:
    name = next((link for link, target in layout.links.items() if target == path), path)
    is_for_tools = is_tool_settings(name) and layout.index.rules.hides_for_login(name)
    is_denied = is_for_tools or layout.index.rules.at(name).read is Verdict.DENY
    if not (is_denied and layout.planner.visible.shows(path)):
        return None
    if os.path.islink(path) or not os.path.isfile(path):
        return None
    if is_within(path, "/etc") and not os.stat(path).st_mode & stat.S_IROTH:
        return None  # Perl's `getpwuid` tries /etc/shadow, and expects to fail. That is no news.
    seen.note(path)
    repository = repository_around(os.path.dirname(path))
    seen.note(index_file(repository.checkout) if repository else f"{layout.index.rules.workspace}/.git/index")
    if is_committed(path):
        return SecretFile(path, name, is_shown=True)
    entry = tracked(path)
    with suppress(OSError):
        # Only a look at the content tells git of a change within the second of its entry. Were it to take
        # the decoy for that look, the user's own git would overlook the change from then on.
        if entry and os.stat(path).st_mtime_ns // _SECOND_NS == entry.modified_ns // _SECOND_NS:
            entry = entry._replace(modified_ns=entry.modified_ns - _SECOND_NS)
    rules, version = layout.index.rules, stamp(path) if is_for_tools else None
    has_secret_name = rules.access(rules.position(f"{rules.workspace}/\0/{os.path.basename(path)}")).hides
    tops = () if has_secret_name else {rules.workspace, *([repository.checkout] if repository else [])}
    endings = tuple(_endings(path, tops, seen))
    return SecretFile(path, name, entry, False, is_for_tools, version, endings, has_secret_name)


def _endings(path: str, tops: Collection[str], seen: Observations) -> Iterator[str]:
    """But for those that name another file from one of `tops`, or are common, like `.kube`'s `config`."""
    for folder in () if ".git/" in path else ancestors(path):
        ending = os.path.relpath(path, folder)
        is_common = os.path.basename(folder).startswith(".") and "/" not in ending and ending[0] != "."
        if (
            not tops
            or folder in tops
            or not (is_common or any(seen.exists(f"{top}/{ending}") for top in tops))
        ):
            yield ending
