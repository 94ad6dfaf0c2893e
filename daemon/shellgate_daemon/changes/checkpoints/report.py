"""Telling what a command changed: in numbers, as a warning, and as a diff."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from shellgate_daemon.changes.change import Change, name_paths
from shellgate_daemon.changes.checkpoints import git_index
from shellgate_daemon.changes.checkpoints.history import Command, History
from shellgate_daemon.changes.checkpoints.plan import Plan, Versions
from shellgate_daemon.changes.checkpoints.scan import Difference
from shellgate_daemon.changes.checkpoints.store import Version
from shellgate_daemon.changes.diff import Diff, Shown, render
from shellgate_daemon.events import ChangeSummary
from shellgate_policy.isolation.access import PathRules

_SUMMARY_PATHS = 100
_WARNED_PATHS = 3
_MAX_COMPARED_BYTES = 32 << 20


class ChangeSet(NamedTuple):
    """One command in a list of those that changed files."""

    command: Command
    workspace: str
    summary: ChangeSummary
    undone_by: str


def change_set(history: History, command: Command) -> ChangeSet:
    summary = summarize(history.differences(command))
    return ChangeSet(command, history.scope.top, summary, history.undone_by(command))


def summarize(differences: Sequence[Difference]) -> ChangeSummary:
    shown = _worth_listing(differences)
    added, deleted = sum(not each.old for each in shown), sum(not each.new for each in shown)
    paths = tuple(each.path for each in shown[:_SUMMARY_PATHS])
    return ChangeSummary(added, len(shown) - added - deleted, deleted, paths)


def warnings(history: History, command: Command, differences: Sequence[Difference]) -> Iterator[str]:
    """For the command's summary."""
    if lost := [each.path for each in differences if each.old and each.old.content is None]:
        yield f"Undo cannot restore {name_paths(lost)}, which no checkpoint could hold."
    if paths := list(islice(_outside_git(history, differences), _WARNED_PATHS + 1)):
        named = name_paths(paths[:_WARNED_PATHS]) + " and more" * (len(paths) > _WARNED_PATHS)
        yield (
            f"It deleted or overwrote work that git does not hold: {named}. "
            f"If that was a mistake, `shellgate undo {command.id}` restores it."
        )


def describe(history: History, command: Command, rules: PathRules | None) -> Diff:
    """The list of changes and, given the `rules` that hide files, their diff."""
    differences, conflicts = (
        _worth_listing(history.differences(command)),
        Plan(history, [command], ()).conflicts,
    )
    changes = [
        Change(path, old.stamp if old else None, new.stamp if new else None, path in conflicts)
        for path, old, new, _ in differences
    ]
    if rules is None:
        return Diff([Shown(change, binary=False) for change in changes], "", False, 0)
    hidden = _hidden(history, differences, changes, rules)
    unheld = {each.path for each in differences if any(side and side.content is None for side in each[1:3])}
    shown = [c for c in changes if c.path not in hidden and c.path not in unheld and not _is_in_git(c.path)]
    before = Versions(history.store, {each.path: each.old for each in differences})
    after = Versions(history.store, {each.path: each.new for each in differences})
    diff = render(shown, before, after, rules, len(hidden))
    binary = {each.change.path for each in diff.changes if each.binary}
    listed = [Shown(change, change.path in binary) for change in changes]
    return diff._replace(changes=listed, truncated=diff.truncated or bool(unheld))


def _hidden(
    history: History, differences: Sequence[Difference], changes: Sequence[Change], rules: PathRules
) -> set[str]:
    """The paths that the rules hide, and any other name or copy of such a file."""
    hidden = {change.path for change in changes if change.is_hidden(rules)}
    sides = [
        (d.path, side.content)
        for d in differences
        for side in (d.old, d.new)
        if side and side.size and side.content
    ]
    holders = history.store.holders_of(content for _, content in sides)
    secrets = {content for path, content in holders if rules.at(f"{rules.workspace}/{path}").hides}
    return hidden | {path for path, content in sides if content in secrets}


def _worth_listing(differences: Sequence[Difference]) -> list[Difference]:
    """Without the folders that only came or went with their files."""
    parents = {each.path.rpartition("/")[0] for each in differences}
    shown = (each for each in differences if (each.old and each.new) or each.path not in parents)
    return sorted(shown, key=lambda each: (_is_in_git(each.path), each.path))


def _is_in_git(path: str) -> bool:
    return "/.git/" in f"/{path}/"


def _outside_git(history: History, differences: Sequence[Difference]) -> Iterator[str]:
    """The files whose old content is neither in git's index, nor still in the workspace under a new name."""
    top, by_path = history.scope.top, {each.path: each for each in differences}
    kept = {each.new.content for each in differences if each.new}
    # Of a file that is yet to be copied, only the name and the size are known.
    uncopied = {
        (path.rpartition("/")[2], new.size) for path, _, new, _ in differences if new and not new.content
    }

    def read(version: Version, limit: int) -> bytes:
        with history.store.open(version.content or b"") as file:
            return file.read(limit)

    @cache
    def tracked(index: str) -> git_index.Tracked:
        """As it was before the command."""
        changed = by_path.get(index.removeprefix(f"{top}/"))
        if changed and changed.old and changed.old.content:
            return git_index.Tracked([read(changed.old, git_index.MAX_BYTES)])
        return git_index.tracked_by(index)

    index_for = cache(git_index.index_for)
    for path, old, new, _ in differences:
        if f"/{path}".endswith("/.git/HEAD") and not new:
            yield os.path.dirname(path)
        elif (
            old
            and stat.S_ISREG(old.mode)
            and old.size
            and old.content
            and old.content not in kept
            and (path.rpartition("/")[2], old.size) not in uncopied
            and not _is_in_git(path)
        ):
            found = index_for(os.path.dirname(f"{top}/{path}"))
            if not (found and tracked(found[1]).has_content(read(old, _MAX_COMPARED_BYTES))):
                yield path
