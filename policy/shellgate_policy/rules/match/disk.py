"""Looking at the disk: where a path leads, and what lies below it."""

import os
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from shellgate_policy.rules.match.ignores import Ignores
from shellgate_policy.rules.match.paths import Position
from shellgate_policy.support.budget import Budget
from shellgate_policy.support.errors import raise_if_passing
from shellgate_policy.support.regexes import regex

MAX_ENTRIES = 100_000
"""How many entries below one path are listed, nearest first."""
MAX_OVERWRITTEN = 20_000
"""The same for a tree that is written into, where what is there already tells less."""
ENTRIES_A_STEP = 2
MAX_LINKS = 40

_DEVICE = regex(r"/dev/(?:null|zero|full|u?random|tty|fd/6[0-3])")
# Opening a descriptor's name opens its file afresh, so each is safe only in its own direction.
_OUTPUT = regex(r"/dev/(?:stdout|stderr|fd/[12])")
_INPUT = regex(r"/dev/(?:stdin|fd/0)")
# These lead somewhere else for the command than they do for this process.
_PER_PROCESS = regex(
    r"/proc/[^/]+(?:/task/[^/]+)?/(?:cwd|root|exe|(?:fd|map_files)/.+)|/dev/fd/.+|/dev/std.+"
)
# macOS has a second name for most paths below this one, and can name a file by its number.
_DATA_VOLUME = "/system/volumes/data"
_BY_NUMBER = ("/.vol", "/.file", "/.nofollow", "/.resolve")
BULKY = frozenset({".git", "node_modules", ".venv", "venv", "target", "__pycache__", "vendor"})


def is_device(path: str, *, writing: bool) -> bool:
    stream = _OUTPUT if writing else _INPUT
    return path.startswith("/dev/") and bool(_DEVICE.fullmatch(path) or stream.fullmatch(path))


def resolve(path: str, trusted: str, *, follow_last: bool = True) -> tuple[list[str], str | None]:
    """The links that stand for `path` on the way, and its target: None if that cannot be told.

    `trusted` is a folder that is known to have no link in its own path.
    """
    start = trusted if path.startswith(trusted + "/") or path == trusted else ""
    done, pending = start.rstrip("/"), path[len(start) :].split("/")[::-1]
    spellings: list[str] = []
    links, missing = 0, "\0"
    while pending:
        name = pending.pop()
        if name in ("", "."):
            continue
        parent, done = done, done.rpartition("/")[0] if name == ".." else f"{done}/{name}"
        if done.startswith(("/proc/", "/dev/")):
            if _PER_PROCESS.fullmatch(done):
                return spellings, done if done.startswith("/dev/") and not pending else None
            if done.startswith("/proc/") or done == "/dev/fd":
                if ".." in pending:
                    return spellings, None
                continue
        if not parent and done.lower() in _BY_NUMBER:
            return spellings, None
        if parent.casefold() == _DATA_VOLUME and _is_firmlinked(done, name):
            parent, done = "", f"/{name}"
        if name == ".." or not (pending or follow_last) or done.startswith(missing):
            continue
        if (link := _link(done)) is None:
            missing = done + "/"
        elif link:
            if links == MAX_LINKS:
                return spellings, None
            links += 1
            if ".." not in pending:
                spellings.append(os.path.normpath("/".join([done, *pending[::-1]])))
            done = "" if link.startswith("/") else parent
            pending += link.split("/")[::-1]
    return spellings, done or "/"


def is_descriptor(path: str) -> bool:
    return path.startswith(("/dev/fd/", "/dev/std"))


def _is_firmlinked(path: str, name: str) -> bool:
    try:
        return name != ".." and os.path.samefile(path, f"/{name}")
    except (OSError, ValueError):
        return False


def _link(path: str) -> str | None:
    """Empty for what is no link, and None for what is not there."""
    try:
        return os.readlink(path)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise_if_passing(error)
        return ""


class Found(NamedTuple):
    """A path below a folder that the rules must be asked about."""

    path: str
    is_link: bool
    """And the program may follow it."""
    unlisted: Position | None = None
    """Set for a folder that the bound kept from being listed: where it stands in the patterns."""


class Filter(NamedTuple):
    """Which of the files below a folder a program opens."""

    skips_hidden: bool = False
    named: tuple[str, ...] = ()
    files_only: bool = False
    follows_links: bool = True
    excluded: tuple[str, ...] = ()

    def leaves_out(self, name: str, is_folder: bool) -> bool:
        """With all that lies below it."""
        if self.skips_hidden and name[0] == "." and not self.named:
            return True
        return any(
            fnmatchcase(name + "/" * is_folder, glob)
            for glob in self.excluded
            if is_folder == (glob[-1] == "/")
        )

    def takes(self, name: str, is_folder: bool) -> bool:
        if is_folder and self.files_only:
            return False
        return not self.named or self.names(name)

    def names(self, name: str) -> bool:
        """A search's own globs outrank `.gitignore`."""
        return any(fnmatchcase(name, glob) for glob in self.named)


def entries_to_check(root: str, start: Position, only: Filter, most: int, budget: Budget) -> Iterator[Found]:
    """What exists below `root` and is a link, or matches a rule that `root` does not.

    A path that a pattern spells out is always looked for. Wildcards are served by listing `most` entries.
    """
    left, known = most, start.rules()
    ignores = Ignores(root, budget) if only.skips_hidden and only.files_only else None
    told: set[Position] = set()
    near, far = deque([(root.rstrip("/"), start)]), deque[tuple[str, Position]]()
    while near or far:
        queue = near or far
        folder, position = queue.popleft()
        names, wild = position.wanted_names()
        differs = position.rules() != known
        entries, complete = _list(folder, left, budget) if left > 0 and (wild or differs) else ({}, False)
        left -= len(entries)
        if not complete and left <= 0 and (wild or differs) and position not in told:
            told.add(position)
            yield Found(folder, False, position)
        if not complete:
            budget.spend(1 + len(names))
            entries |= _probe(folder, names)
        for name, (is_folder, is_link) in entries.items():
            if only.leaves_out(name, is_folder):
                continue
            reached = position.step(name).of_file(path := f"{folder}/{name}")
            followed = is_link and only.follows_links
            needs_check = followed or (differs if reached is position else reached.rules() != known)
            if ignores and (needs_check or name in BULKY) and not only.names(name) and ignores.covers(path):
                continue
            if needs_check and only.takes(name, is_folder):
                yield Found(path, followed)
            if is_folder and not (only.skips_hidden and name[0] == "."):
                (far if name in BULKY else queue).append((path, reached))


def names_starting(stem: str, folder: str, budget: Budget) -> list[str]:
    return [name for name in _list(folder, MAX_OVERWRITTEN, budget)[0] if name.startswith(stem)]


def _list(folder: str, most: int, budget: Budget) -> tuple[dict[str, tuple[bool, bool]], bool]:
    """Whether each name is a folder and whether it is a link; and whether those are all the names."""
    # More than the budget can pay for, so that a listing which it cut short is never used.
    most = min(most, ENTRIES_A_STEP * (budget.steps + 1))
    try:
        with os.scandir(folder or "/") as found:
            entries = {e.name: (e.is_dir(follow_symlinks=False), e.is_symlink()) for e in islice(found, most)}
    except (OSError, ValueError) as error:
        raise_if_passing(error)
        return {}, False
    budget.spend(3 + len(entries) // ENTRIES_A_STEP)
    return entries, len(entries) < most


def _probe(folder: str, names: list[str]) -> dict[str, tuple[bool, bool]]:
    paths = {name: path for name in names if os.path.lexists(path := f"{folder}/{name}")}
    links = {name for name, path in paths.items() if os.path.islink(path)}
    return {name: (name not in links and os.path.isdir(path), name in links) for name, path in paths.items()}
