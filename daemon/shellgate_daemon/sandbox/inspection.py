"""Checking that a sandbox's mounts are the ones that were asked for, and that they still are.

bubblewrap finds its paths by name, while a command in another sandbox may be swapping them for links.
"""

import errno
import os
import re
import select
import stat
from collections.abc import Sequence

from shellgate_daemon.sandbox.mounts import Kind, Mount

_BINDS = (Kind.READ_ONLY, Kind.WRITABLE, Kind.PRIVATE)


class Inspection:
    """Its methods raise OSError where a path is not what it was."""

    def __init__(self, mounts: Sequence[Mount]) -> None:
        self._mounts = mounts
        self._identities = {path: _identity(path) for path in map(_host_path, mounts)}
        self._table = select.poll()
        self._root: int | None = None

    def verify(self, table: int, root: int) -> None:
        """Takes the sandbox's /proc/self/mountinfo and its root, which must stay open."""
        self._table.register(table, select.POLLPRI)
        self._root = root
        with open(table, "rb", closefd=False) as file:
            points = {_unescape(line.split(b" ")[4]) for line in file}
        for kind, path, source in self._mounts:
            if path not in points or (kind in _BINDS and _identity(path, root) != self._identities[source]):
                raise OSError(errno.ESTALE, "It changed while it was being mounted", path)

    def still_holds(self) -> bool:
        """Replacing a file takes the mount off it, and moving one takes the mount along."""
        try:
            same = all(os.lstat(path)[1:3] == known for path, known in self._identities.items()) and all(
                os.lstat("." + path, dir_fd=self._root)[1:3] == self._identities[source]
                for kind, path, source in self._mounts
                if kind in _BINDS
            )
        except OSError:
            return False
        return same and not self._table.poll(0)


def _host_path(mount: Mount) -> str:
    return mount.path if mount.kind is Kind.OVERLAY else mount.source


def _identity(path: str, root: int | None = None) -> tuple[int, ...]:
    """The inode and device at `path`, which must have no link in it."""
    descriptor = os.open(path if root is None else "." + path, os.O_PATH | os.O_NOFOLLOW, dir_fd=root)
    try:
        found = os.fstat(descriptor)
        if os.readlink(f"/proc/self/fd/{descriptor}") != path or stat.S_ISLNK(found.st_mode):
            raise OSError(errno.ELOOP, "It has turned into a link", path)
        return found[1:3]
    finally:
        os.close(descriptor)


def _unescape(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))
