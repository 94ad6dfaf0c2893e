"""Looking at a tree of files without following its links."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NamedTuple

from shellgate_daemon.support.folders import folder_descriptor


class Stamp(NamedTuple):
    """Differs after any change to a file. For a folder, only its mode counts."""

    mode: int
    size: int = 0
    inode: int = 0
    modified_ns: int = 0
    changed_ns: int = 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def applied_mode(self) -> int:
        """A program that runs with its owner's rights is not something that a diff makes plain."""
        return self.mode if self.is_folder else self.mode & ~(stat.S_ISUID | stat.S_ISGID)


def stamp_of(found: os.stat_result) -> Stamp:
    if stat.S_ISDIR(found.st_mode):
        return Stamp(found.st_mode)
    return Stamp(found.st_mode, found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)


def is_ordinary(mode: int) -> bool:
    return stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode)


class Tree:
    """A folder whose files are reached by relative paths. Links are never followed."""

    def __init__(self, top: str) -> None:
        self.top = top

    @contextmanager
    def at(self, path: str) -> Iterator[tuple[int | None, str]]:
        """A `dir_fd` and a name for `path` that no link leads astray, but for one at its very end."""
        if path in ("", "."):
            yield None, self.top
            return
        *folders, name = path.split("/")
        with folder_descriptor(self.top, folders) as parent:
            yield parent, name

    @contextmanager
    def listing(self, folder: str) -> Iterator[int]:
        """A descriptor that the folder can be listed with."""
        with folder_descriptor(self.top, folder.split("/")) as handle:
            descriptor = os.open(".", os.O_RDONLY, dir_fd=handle)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def stamp(self, path: str) -> Stamp | None:
        with suppress(FileNotFoundError, NotADirectoryError), self.at(path) as (folder, name):
            return stamp_of(os.lstat(name, dir_fd=folder))
        return None

    def names(self, folder: str) -> list[str]:
        with self.listing(folder) as descriptor:
            return os.listdir(descriptor)

    def link(self, path: str) -> str:
        with self.at(path) as (folder, name):
            return os.readlink(name, dir_fd=folder)

    def open(self, path: str) -> BinaryIO:
        with self.at(path) as (folder, name):
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            return open(name, "rb", opener=lambda *_: os.open(name, flags, dir_fd=folder))

    def walk(
        self,
        folder: str = "",
        wanted: Callable[[str, Stamp], bool] = lambda *_: True,
        *,
        may_skip: bool = False,
    ) -> Iterator[tuple[str, Stamp]]:
        """Each folder comes before what it holds. `may_skip` passes over those that are shut or gone."""
        pending = [folder]
        skipping = suppress(*(FileNotFoundError, NotADirectoryError, PermissionError) if may_skip else ())
        while pending:
            parent, found = pending.pop(), []
            with skipping, self.listing(parent) as descriptor, os.scandir(descriptor) as entries:
                found = list(_stamps(parent, entries))
            for path, stamp in found:
                if wanted(path, stamp):
                    yield path, stamp
                    pending += [path] * stamp.is_folder

    def read_all(self, locks: ExitStack) -> dict[str, Stamp]:
        """For a shadow's own tree. What a command has made unreadable is open until `locks` closes."""
        os.chmod(self.top, os.stat(self.top).st_mode | stat.S_IRWXU)
        stamps = {}
        for path, stamp in self.walk():
            needed = stat.S_IRUSR | stat.S_IXUSR * stamp.is_folder
            if is_ordinary(stamp.mode) and stamp.mode & needed != needed:
                os.chmod(f"{self.top}/{path}", stamp.mode | needed)
                locks.callback(os.chmod, f"{self.top}/{path}", stamp.mode)
            stamps[path] = stamp
        return stamps


def _stamps(parent: str, entries: Iterator[os.DirEntry[str]]) -> Iterator[tuple[str, Stamp]]:
    prefix = parent and f"{parent}/"
    for entry in entries:
        try:
            yield prefix + entry.name, stamp_of(entry.stat(follow_symlinks=False))
        except FileNotFoundError:
            continue
