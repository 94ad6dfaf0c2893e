"""Follows a folder tree as it changes, for the index, checkpoints and shadows. It knows nothing of policies.

Folders are watched with inotify. One that cannot be watched is checked by its change time on every update.
"""

import asyncio
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from shellgate_daemon.changes.inotify import Inotify, Notice
from shellgate_policy.support.errors import raise_if_passing

# A folder may change again within the tick of its file system's clock, and show the same time.
_CLOCK_TICK_NS = 2_000_000_000
_MAX_STEPS_ON_THE_LOOP = 64
_REST_SECONDS = 0.005
# Any name in such a folder still makes a path that the kernel takes.
_MAX_FOLDER_BYTES = 3800

Subscriber: TypeAlias = Callable[[Set[str]], None]
"""Gets the paths that were made, removed or replaced, each for all below it. It may run in a thread."""


@dataclass(slots=True)
class Folder:
    """What one folder holds."""

    inodes: dict[str, int] = field(default_factory=dict)
    """Of every name in it."""
    subfolders: set[str] = field(default_factory=set)
    channels: set[str] = field(default_factory=set)
    """Sockets, named pipes and devices."""
    is_listed: bool = False
    """If not, it is shut or too deep, and could hold anything."""
    watch: int | None = None
    stamp: tuple[int, int] | None = None


class Tap(Protocol):
    """Is told of more than a subscriber: of writes to files and new modes too. It may run in a thread."""

    def __call__(self, changed: Set[str], closed: Set[str], /) -> None:
        """`closed` are files that were open for writing."""


class Watcher:
    """Keeps a listing of every folder below `top`, and tells its subscribers what has changed."""

    def __init__(self, top: str) -> None:
        self.top = top
        self.folders: dict[str, Folder] = {}
        """Read it only as a subscriber that is being called, or inside `current`."""
        self.watched_names: set[str] = set()
        """A write to a file with such a name wakes the listeners too, where inotify reports it."""
        self._inotify = Inotify()
        self._notices: set[Notice] = set()
        self._revisits: set[str] = set()
        self._watched: dict[int, set[str]] = {}
        self._unwatched: set[str] = set()
        self._subscribers: dict[Subscriber, threading.Event] = {}
        """Each with whether it has been told of the whole tree."""
        self._taps: set[Tap] = set()
        self._listeners: set[asyncio.Event] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn, self._reading = threading.Lock(), threading.Lock()
        """One is held through an update, and the other while `_notices` or `_revisits` changes."""
        self._updating: asyncio.Future[None] | None = None
        self._top_inode = 0
        self._in_order = False

    @property
    def sees_everything(self) -> bool:
        """Whether every change wakes a listener."""
        return not self._unwatched

    @contextmanager
    def subscription(self, subscriber: Subscriber) -> Iterator[None]:
        self._subscribers[subscriber] = threading.Event()
        try:
            yield
        finally:
            del self._subscribers[subscriber]

    @property
    def is_blind(self) -> bool:
        """There is no inotify at all."""
        return self._inotify.descriptor < 0

    @contextmanager
    def tapping(self, tap: Tap) -> Iterator[None]:
        self._taps.add(tap)
        try:
            yield
        finally:
            self._taps.remove(tap)

    @contextmanager
    def listening(self, event: asyncio.Event) -> Iterator[None]:
        """Sets the event whenever the subscribers may have news."""
        self._loop = asyncio.get_running_loop()
        self._listeners.add(event)
        self._listen()
        try:
            yield
        finally:
            self._listeners.remove(event)
            if not (self._listeners or self.is_blind):
                self._loop.remove_reader(self._inotify.descriptor)

    def revisit(self, files: Iterable[str]) -> None:
        """The next update tells of these as if they had been replaced."""
        with self._reading:
            self._revisits.update(files)

    async def update(self) -> None:
        """Returns when the subscribers know of all that happened before the call."""
        while self._updating and not self._updating.done():
            await asyncio.wait([self._updating])
        if self._turn.acquire(blocking=False):
            try:
                if self._is_quick(notices := self._collect()):
                    if self._is_news(notices):
                        self._wake()
                    return self._update(notices)
                self._keep(notices)
            finally:
                self._turn.release()
        self._updating = asyncio.get_running_loop().run_in_executor(None, self._update_in_turn)
        return await asyncio.shield(self._updating)

    @contextmanager
    def current(self) -> Iterator[Set[str]]:
        """`update` for a thread. Gives the folders that are not watched. Nothing is updated in the block."""
        with self._turn:
            notices = self._collect()
            try:
                self._update(notices)
            finally:
                if self._loop and self._listeners and self._is_news(notices):
                    self._loop.call_soon_threadsafe(self._wake)
            yield self._unwatched

    def close(self) -> None:
        """An update that is still at work keeps the descriptor until it is done."""
        if self._turn.locked():
            threading.Thread(target=self._close_in_turn).start()
        else:
            self._close_in_turn()

    def _close_in_turn(self) -> None:
        with self._turn:
            self._inotify.close()

    def _update_in_turn(self) -> None:
        with self.current():
            pass

    def _listen(self) -> None:
        if self._loop and self._listeners and not self.is_blind:
            self._loop.add_reader(self._inotify.descriptor, self._hear)

    def _hear(self) -> None:
        """It rests after each batch, or every write to a file would wake the daemon."""
        assert self._loop is not None
        self._loop.remove_reader(self._inotify.descriptor)
        self._loop.call_later(_REST_SECONDS, self._listen)
        with self._reading:
            self._notices.update(notices := self._inotify.read())
        if self._is_news(notices):
            self._wake()

    def _is_news(self, notices: Iterable[Notice]) -> bool:
        return any(not each.only_contents or each.name in self.watched_names for each in notices)

    def _wake(self) -> None:
        for listener in self._listeners:
            listener.set()

    def _keep(self, notices: Set[Notice]) -> None:
        with self._reading:
            self._notices.update(notices)

    def _collect(self) -> set[Notice]:
        with self._reading:
            notices, self._notices = self._notices, set()
            notices.update(self._inotify.read())
        # No notice says that the top was moved with its parent, or removed while a sandbox still has it.
        if (inode := (_stamp(self.top) or (0, 0))[0]) != self._top_inode:
            self._top_inode, self._in_order = inode, False
        if self._taps and not self._inotify.reports_contents:
            self._inotify.reports_contents, self._in_order = True, False
        return notices

    def _is_quick(self, notices: Set[Notice]) -> bool:
        return (
            self._in_order
            and all(is_told.is_set() for is_told in self._subscribers.values())
            and len(notices) + len(self._unwatched) <= _MAX_STEPS_ON_THE_LOOP
            and all(notice.name and not notice.is_folder for notice in notices)
            and not self._stale_folders()
        )

    def _stale_folders(self) -> list[str]:
        return [path for path in self._unwatched if (self.folders[path].stamp or ()) != _stamp(path)]

    def _update(self, notices: Set[Notice]) -> None:
        """If it fails midway, the next one starts over."""
        start_over, self._in_order = not self._in_order, False
        edited: set[str] = set()
        closed: set[str] = set()
        if start_over or any(notice.lost for notice in notices):
            self._drop(self.top)
            self._add(self.top)
            changed = {self.top}
        else:
            with self._reading:
                changed, self._revisits = self._revisits, set()
            for notice in notices:
                self._sort(notice, changed, edited, closed)
            changed.update(path for folder in self._stale_folders() for path in self._differences(folder))
            # A folder that was moved must lose its old path before it gets the new.
            for path in changed:
                self._drop(path)
            for path in sorted(changed):
                self._visit(path)
        for tap in self._taps.copy():
            tap(changed | edited, closed)
        for subscriber, is_told in self._subscribers.copy().items():
            if changed or not is_told.is_set():
                subscriber(changed if is_told.is_set() else {self.top})
                is_told.set()
        self._in_order = True

    def _sort(self, notice: Notice, changed: set[str], edited: set[str], closed: set[str]) -> None:
        for folder in self._watched.get(notice.watch, ()):
            path = f"{folder}/{notice.name}" if notice.name else folder
            if notice.only_contents:
                edited.add(path)
                if notice.ends_writing:
                    closed.add(path)
            elif notice.only_attributes:
                if path in self.folders and self.folders[path].is_listed != _can_list(path):
                    changed.add(path)
                elif notice.name:
                    edited.add(path)
            elif notice.name or notice.ends_watch:
                changed.add(path)

    def _differences(self, path: str) -> list[str]:
        old = self.folders[path]
        new = self.folders[path] = self._list(path, old.watch)
        if old.is_listed != new.is_listed:
            self.folders[path] = old
            return [path]
        # An inode's number may be used again, so any file may be new.
        kept = {n for n in old.subfolders & new.subfolders if old.inodes[n] == new.inodes[n]}
        return [os.path.join(path, name) for name in {*old.inodes, *new.inodes} - kept]

    def _visit(self, path: str) -> None:
        folder, name = self.folders.get(os.path.dirname(path)), os.path.basename(path)
        if path == self.top:
            self._add(path)
        elif folder and folder.is_listed and path not in self.folders:
            folder.inodes.pop(name, None)
            folder.subfolders.discard(name)
            folder.channels.discard(name)
            try:
                found = os.lstat(path)
            except OSError as error:
                return raise_if_passing(error)
            folder.inodes[name] = found.st_ino
            if stat.S_ISDIR(found.st_mode):
                folder.subfolders.add(name)
                self._add(path)
            elif not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
                folder.channels.add(name)
        return None

    def _add(self, top: str) -> None:
        pending = [top]
        while pending:
            path = pending.pop()
            folder = self.folders[path] = self._list(path)
            pending += (f"{path}/{name}" for name in folder.subfolders)

    def _list(self, path: str, watch: int | None = None) -> Folder:
        folder = Folder(watch=watch)
        self._unwatched.add(path)
        self.folders.setdefault(path, folder)
        try:
            # The stamp and the watch come before the listing, or a change during it would be missed for good.
            found = os.lstat(path)
            if time.time_ns() - found.st_ctime_ns > _CLOCK_TICK_NS:
                folder.stamp = found.st_ino, found.st_ctime_ns
            if not _can_list(path, found):
                return folder
            if (watch := self._inotify.watch(path, found.st_dev)) is not None:
                folder.watch = watch
                self._watched.setdefault(watch, set()).add(path)
                self._unwatched.discard(path)
            with os.scandir(path) as entries:
                for entry in entries:
                    folder.inodes[entry.name] = entry.inode()
                    if not entry.is_file(follow_symlinks=False) and not entry.is_symlink():
                        (folder.subfolders if entry.is_dir() else folder.channels).add(entry.name)
            folder.is_listed = True
        except OSError as error:
            raise_if_passing(error)
        return folder

    def _drop(self, top: str) -> None:
        pending = [top]
        while pending:
            path = pending.pop()
            if folder := self.folders.pop(path, None):
                pending += (f"{path}/{name}" for name in folder.subfolders)
                self._unwatched.discard(path)
                # A folder that is being moved is briefly known by two paths, which share one watch.
                if folder.watch is not None and (paths := self._watched.get(folder.watch)):
                    paths.discard(path)
                    if not paths:
                        del self._watched[folder.watch]
                        self._inotify.forget(folder.watch)


def _can_list(path: str, found: os.stat_result | None = None) -> bool:
    """For root as well only by its mode, since in the sandbox root has no more rights than that."""
    with suppress(OSError):
        found = found or os.lstat(path)
        if stat.S_ISDIR(found.st_mode) and len(os.fsencode(path)) <= _MAX_FOLDER_BYTES:
            is_own = found.st_uid == os.geteuid()
            return found.st_mode & 0o500 == 0o500 if is_own else os.access(path, os.R_OK | os.X_OK)
    return False


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns
