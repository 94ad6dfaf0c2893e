"""Changes as a unified diff in git's dialect, which `git apply` and `patch` read."""

import difflib
import operator
import os
import stat
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from shellgate_daemon.changes.change import Change, Contents
from shellgate_daemon.changes.tree import Stamp
from shellgate_policy.isolation.access import PathRules
from shellgate_policy.support.logins import with_placeholders

_MAX_FILE_BYTES = 1 << 20
_MAX_DIFF_BYTES = 2 << 20
_SNIFF_BYTES = 8000
_CONTEXT = 3
# Beyond this product of line counts, finding the shortest diff could take minutes.
_MAX_MATCHING_WORK = 25_000_000


class Shown(NamedTuple):
    """A change as a diff lists it."""

    change: Change
    binary: bool


class Diff(NamedTuple):
    """Changes, as a list and as text. `hidden` counts those that the policy conceals."""

    changes: list[Shown]
    text: str
    truncated: bool
    hidden: int


class _Content(NamedTuple):
    text: str | None
    """None if it is binary, or too large to show."""
    binary: bool = False


def render(
    changes: Sequence[Change], before: Contents, after: Contents, rules: PathRules, hidden: int
) -> Diff:
    shown, pieces, room, truncated = [], [], _MAX_DIFF_BYTES, False
    for change in changes:
        old = _content(before, change.path, change.old)
        new = _content(after, change.path, change.new)
        if rules.position(f"{rules.workspace}/{change.path}").if_login:
            old, new = (side._replace(text=side.text and with_placeholders(side.text)) for side in (old, new))
        shown.append(Shown(change, old.binary or new.binary))
        piece = "".join(_patch(change, old, new)) if room > 0 else " "
        room -= len(piece.encode())
        truncated |= room < 0 or any(side.text is None and not side.binary for side in (old, new))
        pieces += [piece] * (room >= 0)
    return Diff(shown, "".join(pieces), truncated, hidden)


def _content(contents: Contents, path: str, stamp: Stamp | None) -> _Content:
    if stamp is None or stamp.is_folder:
        return _Content("")
    if stat.S_ISLNK(stamp.mode):
        data = os.fsencode(contents.link(path))
    elif not stat.S_ISREG(stamp.mode):
        return _Content(None, binary=True)
    else:
        with contents.open(path) as file:
            data = file.read(_MAX_FILE_BYTES if stamp.size <= _MAX_FILE_BYTES else _SNIFF_BYTES)
    if b"\0" in data or stamp.size > _MAX_FILE_BYTES:
        return _Content(None, binary=b"\0" in data)
    try:
        return _Content(data.decode())
    except UnicodeDecodeError:
        return _Content(None, binary=True)


def _patch(change: Change, old: _Content, new: _Content) -> Iterator[str]:
    old_mode, new_mode = (0 if not side or side.is_folder else side.mode for side in (change.old, change.new))
    if old_mode and new_mode and stat.S_IFMT(old_mode) != stat.S_IFMT(new_mode):
        yield from _patch(change._replace(new=None), old, _Content(""))
        yield from _patch(change._replace(old=None), _Content(""), new)
    elif old_mode or new_mode:
        names = _quoted("a/" + change.path), _quoted("b/" + change.path)
        yield f"diff --git {names[0]} {names[1]}\n"
        yield _modes(old_mode, new_mode)
        before, after = names[0] if old_mode else os.devnull, names[1] if new_mode else os.devnull
        if old.text is None or new.text is None:
            yield f"{'Binary' if old.binary or new.binary else 'Large'} files {before} and {after} differ\n"
        elif old.text != new.text:
            yield f"--- {before}\n+++ {after}\n"
            yield from _hunks(_lines(old.text), _lines(new.text))


def _modes(old: int, new: int) -> str:
    old, new = (stat.S_IFLNK if stat.S_ISLNK(mode) else mode for mode in (old, new))
    if not old or not new:
        return f"{'deleted' if old else 'new'} file mode {old or new:o}\n"
    return f"old mode {old:o}\nnew mode {new:o}\n" if old != new else ""


def _lines(text: str) -> list[str]:
    *lines, rest = text.split("\n")
    return [line + "\n" for line in lines] + ([rest + "\n\\ No newline at end of file\n"] if rest else [])


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    head = max(_equal_lines(old, new) - _CONTEXT, 0)
    tail = max(_equal_lines(old[head:][::-1], new[head:][::-1]) - _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    groups: list[list[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MAX_MATCHING_WORK:
        groups = [
            list(group) for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
        ]
    for group in groups:
        first, last = group[0], group[-1]
        yield f"@@ -{_range(head + first[1], head + last[2])} +{_range(head + first[3], head + last[4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end] if tag != "equal")


def _equal_lines(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, old, new)))


def _range(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def _quoted(path: str) -> str:
    """So that a name cannot pass for lines of the diff."""
    if path.isprintable() and not set(path) & set('"\\ '):
        return path
    plain = set(range(0x20, 0x7F)) - set(b'"\\')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
