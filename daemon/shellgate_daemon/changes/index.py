"""The paths on disk that the rules treat otherwise than their folder, kept right as files come and go."""

import asyncio
import os
import stat
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from shellgate_daemon.changes.feed import Feed
from shellgate_daemon.changes.watcher import Watcher
from shellgate_daemon.support.files import Stamp, stamp
from shellgate_policy.isolation.access import Access, PathRules, Position, restricts
from shellgate_policy.model.decision import Verdict
from shellgate_policy.support.errors import raise_if_passing
from shellgate_policy.support.paths import ancestors, is_within

T = TypeVar("T")

_POLL_SECONDS = 0.5
_REST_SECONDS = 0.005


class Entry(NamedTuple):
    """A path whose access differs from its folder's."""

    access: Access
    inode: int
    link: str = ""
    """What it says, if it is a link."""
    changed_ns: int = 0
    """Tells a file from one that replaced it and got the same inode."""


Entries: TypeAlias = Mapping[str, Entry]


def entry_at(path: str, access: Access) -> Entry | None:
    try:
        found = os.lstat(path)
        link = os.readlink(path) if stat.S_ISLNK(found.st_mode) else ""
    except OSError as error:
        raise_if_passing(error)
        return None
    return Entry(access, found.st_ino, link, 0 if stat.S_ISDIR(found.st_mode) else found.st_ctime_ns)


class TreeIndex:
    """Matches the rules against one watcher's tree. `update` is its subscriber."""

    def __init__(self, rules: PathRules, watcher: Watcher) -> None:
        self.watcher = watcher
        self.entries: Entries = {}
        """The very same object for as long as nothing in it changes."""
        self.by_content: dict[str, Stamp] = {}
        """The files whose access depends on what they hold, each as it was when it was read."""
        self._rules = rules
        self._matched: dict[str, Entry] = {}
        self._above_matched: set[str] = set()
        self._restricted_inodes: set[int] = set()

    async def refresh(self) -> None:
        """The watcher tells its subscribers of no file that is written in place."""
        self.watcher.revisit([path for path, known in self.by_content.copy().items() if stamp(path) != known])
        await self.watcher.update()

    def update(self, changed: Set[str]) -> None:
        for path in self.by_content.keys() & changed:
            del self.by_content[path]
        gone = {path for path in changed if path in self._matched or path in self._above_matched}
        found: dict[str, Entry] = {}
        for path in changed:
            if changed.isdisjoint(ancestors(path)):
                self._match(path, found)
        if not (gone or found or any(map(self._may_hold_second_name, changed))):
            return
        kept = (path for path in self._matched if path not in gone and gone.isdisjoint(ancestors(path)))
        self._matched = {path: self._matched[path] for path in kept} | found
        self._above_matched = {up for path in self._matched for up in ancestors(path)}
        if (entries := self._matched | self._second_names()) != self.entries:
            self.entries = entries

    def _match(self, top: str, found: dict[str, Entry]) -> None:
        rules, folders = self._rules, self.watcher.folders
        parent, name = os.path.split(top)
        if top != self.watcher.top and (parent not in folders or name not in folders[parent].inodes):
            return
        around = rules.position(parent)
        # An install makes thousands of files that no rule singles out.
        is_plain = top != self.watcher.top and top not in folders and name not in folders[parent].channels
        if is_plain and name != ".git" and not any(rules.notable(around, (name,))):
            return
        pending: list[tuple[str, Position, Access]] = [
            (top, around.step(name), rules.access(around, is_folder=True))
        ]
        while pending:
            path, position, usual = pending.pop()
            folder = folders.get(path)
            access = self._access(path, position)
            if access != usual and (entry := entry_at(path, access)):
                found[path] = entry
            if folder:
                names = {*rules.notable(position, folder.inodes), *folder.channels}
                names.update(folder.inodes.keys() & {".git"})
                pending += ((f"{path}/{name}", position.step(name), access) for name in names)
                plain = position.step("\0")
                pending += ((f"{path}/{name}", plain, access) for name in folder.subfolders - names)

    def _access(self, path: str, position: Position) -> Access:
        folder = self.watcher.folders.get(path)
        if position.if_login and not folder:
            self.by_content[path] = stamp(path)
            self.watcher.watched_names.add(os.path.basename(path))
            position = position.of_file(path)
        access = self._rules.access(position, is_folder=folder is not None)
        if folder:
            return access if folder.is_listed else access._replace(read=Verdict.DENY)
        parent, name = os.path.split(path)
        if name == ".git":
            return Access(access.read, max(access.write or Verdict.ALLOW, Verdict.ESCALATE), guarded=True)
        # A read-only mount does not stop what is sent through a pipe or a socket.
        if parent in self.watcher.folders and name in self.watcher.folders[parent].channels:
            is_own = is_within(path, self._rules.workspace) or access.write is Verdict.ALLOW
            return (
                access
                if is_own
                else access._replace(read=max(access.read or Verdict.ALLOW, Verdict.ESCALATE))
            )
        return access

    def _may_hold_second_name(self, path: str) -> bool:
        parent = self.watcher.folders.get(os.path.dirname(path))
        inode = parent.inodes.get(os.path.basename(path)) if parent else None
        return (
            inode in self._restricted_inodes
            or len(self.entries) > len(self._matched)
            or (path in self.watcher.folders and self._has_second_name(path))
        )

    def _has_second_name(self, top: str) -> bool:
        pending = [top]
        while pending:
            folder = self.watcher.folders[path := pending.pop()]
            if not self._restricted_inodes.isdisjoint(folder.inodes.values()):
                return True
            pending += (f"{path}/{name}" for name in folder.subfolders)
        return False

    def _second_names(self) -> dict[str, Entry]:
        """A hard link to a restricted file is restricted like it."""
        restricted = {
            entry.inode: path
            for path, entry in sorted(self._matched.items(), key=lambda item: item[1].access.hides)
            if (entry.access.hides or restricts(entry.access.write)) and path not in self.watcher.folders
        }
        self._restricted_inodes = set(restricted)
        linked = {inode for inode, path in restricted.items() if _links(path) > 1}
        found = {}
        for path, folder in self.watcher.folders.items() if linked else ():
            for name, inode in () if linked.isdisjoint(folder.inodes.values()) else folder.inodes.items():
                if inode in linked and (twin := f"{path}/{name}") != restricted[inode]:
                    first, own = self._matched[restricted[inode]].access, self._rules.at(twin)
                    if not own.hides and (entry := entry_at(twin, first._replace(guarded=False))):
                        found[twin] = entry
        return found


class Index:
    """The entries of all the trees that one sandbox shows."""

    def __init__(self, rules: PathRules, trees: Sequence[TreeIndex]) -> None:
        self.rules = rules
        self.tops = [tree.watcher.top for tree in trees]
        self._trees = trees
        self._parts: list[Entries] = [{} for _ in trees]
        self._entries: Entries = {}

    async def current(self) -> Entries:
        """The very same object for as long as nothing in it changes."""
        for tree in self._trees:
            await tree.refresh()
        if any(tree.entries is not part for tree, part in zip(self._trees, self._parts, strict=True)):
            self._parts = [tree.entries for tree in self._trees]
            self._entries = {path: entry for part in self._parts for path, entry in part.items()}
        return self._entries

    def folders(self) -> dict[str, int]:
        """The inode of each folder below the tops. It blocks."""
        found: dict[str, int] = {}
        for tree in self._trees:
            with tree.watcher.current():
                for path, folder in tree.watcher.folders.items():
                    found |= {f"{path}/{name}": folder.inodes[name] for name in folder.subfolders}
        return found

    async def changed(self, known: Entries) -> Entries:
        """Waits until the entries are other than `known`, and returns them."""
        woken = asyncio.Event()
        with ExitStack() as listening:
            for tree in self._trees:
                listening.enter_context(tree.watcher.listening(woken))
            while (entries := await self.current()) is known:
                if woken.is_set():
                    await asyncio.sleep(_REST_SECONDS)  # So that a busy build's changes come in batches.
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_patience(self._trees)):
                            await woken.wait()
                woken.clear()
        return entries


class _Shared(Generic[T]):
    """Things that are opened for their first user, and closed after their last."""

    def __init__(self) -> None:
        self._open: dict[Hashable, tuple[T, ExitStack]] = {}
        self._users: Counter[Hashable] = Counter()

    @contextmanager
    def using(self, key: Hashable, opener: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
        if key not in self._open:
            stack = ExitStack()
            self._open[key] = stack.enter_context(opener()), stack
        self._users[key] += 1
        try:
            yield self._open[key][0]
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                self._open.pop(key)[1].close()


class Indexes:
    """Shares one watcher for each tree among all who follow it, whatever their rules."""

    def __init__(self) -> None:
        self._watchers = _Shared[Watcher]()
        self._trees = _Shared[TreeIndex]()
        self._indexes = _Shared[Index]()

    def watching(self, top: str) -> AbstractContextManager[Watcher]:
        return self._watchers.using(top, lambda: closing(Watcher(top)))

    @contextmanager
    def feed(self, top: str) -> Iterator[Feed]:
        with self.watching(top) as watcher, watcher.tapping((feed := Feed(watcher)).note):
            yield feed

    def following(self, rules: PathRules, tops: Sequence[str]) -> AbstractContextManager[Index]:
        return self._indexes.using((rules, *tops), lambda: self._index(rules, tops))

    @contextmanager
    def _index(self, rules: PathRules, tops: Sequence[str]) -> Iterator[Index]:
        with ExitStack() as stack:
            trees = (self._trees.using((rules, top), partial(self._tree, rules, top)) for top in tops)
            yield Index(rules, list(map(stack.enter_context, trees)))

    @contextmanager
    def _tree(self, rules: PathRules, top: str) -> Iterator[TreeIndex]:
        with self.watching(top) as watcher, watcher.subscription((tree := TreeIndex(rules, watcher)).update):
            yield tree


def _patience(trees: Iterable[TreeIndex]) -> float | None:
    is_told_all = all(tree.watcher.sees_everything and not tree.by_content for tree in trees)
    return None if is_told_all else _POLL_SECONDS


def _links(path: str) -> int:
    try:
        return os.lstat(path).st_nlink
    except OSError:
        return 0
