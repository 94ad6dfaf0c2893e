"""The file that is mounted in place of a secret one. The daemon's lease on it makes `open` wait."""

import fcntl
import os
import signal
from contextlib import suppress

from shellgate_daemon.sandbox.secrets.survey import SecretFile
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.support.logins import with_placeholders
from shellgate_policy.support.tracked import read_secret

# Unlike SIGIO, it is ignored where nothing handles it.
LEASE_SIGNAL = signal.SIGURG
WITH_PLACEHOLDERS = ".placeholders"
"""How the name of a decoy ends that anyone may open."""


class Decoy:
    """It is empty, or for a tracked file it is what git expects, down to its size and time.

    For a tool's settings it has no lease, and is the real text with placeholders for the logins.
    """

    def __init__(self, file: SecretFile, source: str) -> None:
        self.file = file
        self.has_placeholders = file.is_for_tools and not file.in_git
        if self.has_placeholders:
            source += WITH_PLACEHOLDERS
        self.mount = Mount(Kind.READ_ONLY, file.path, source)
        self.is_armed = False
        self.is_filled = False
        self._is_shut = False
        self._mode = 0o700 if file.in_git and file.in_git.is_executable else 0o600
        self._descriptor = os.open(source, os.O_RDWR | os.O_CREAT | os.O_EXCL, self._mode)
        self.identity = os.fstat(self._descriptor)
        if entry := file.in_git:
            self._write(entry.content.ljust(entry.size, b"\n")[: entry.size or None])
            os.utime(self._descriptor, ns=(entry.modified_ns, entry.modified_ns))
        self.refresh()

    @property
    def is_wanted(self) -> bool:
        """Whether a program has tried to open it since it was armed."""
        return self.is_armed and fcntl.fcntl(self._descriptor, fcntl.F_GETLEASE) != fcntl.F_WRLCK

    @property
    def is_genuine(self) -> bool:
        """Whether its content is that of git's entry, so that git may read it."""
        entry = self.file.in_git
        return entry is not None and entry.size in (0, len(entry.content))

    def refresh(self) -> None:
        if self.has_placeholders:
            self._write(os.fsencode(with_placeholders(os.fsdecode(read_secret(self.file.path) or b""))))
            # `git init` changes the mode of its config, to learn whether the file system keeps modes.
            with suppress(OSError):
                os.fchmod(self._descriptor, os.lstat(self.file.path).st_mode & 0o777)

    def arm(self) -> bool:
        """False if it must be tried again, because a program still has the file open."""
        if not (self.is_armed or self.is_filled or self._is_shut or self.has_placeholders):
            try:
                fcntl.fcntl(self._descriptor, fcntl.F_SETSIG, LEASE_SIGNAL)
                fcntl.fcntl(self._descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
                self.is_armed = True
            except BlockingIOError:
                return False
            except OSError:
                self.shut()  # This file system has no leases.
        return True

    def disarm(self) -> None:
        """Lets the programs that wait read it as it is."""
        if self.is_armed:
            self.is_armed = False
            with suppress(BlockingIOError):  # The kernel has ended the lease already.
                fcntl.fcntl(self._descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)

    def shut(self) -> None:
        """Makes each later `open` fail."""
        os.fchmod(self._descriptor, 0)
        self._is_shut = True
        self.disarm()

    def fill(self, content: bytes) -> None:
        self.is_filled = True
        self._write(content)
        self.reset()

    def reset(self) -> None:
        self.disarm()
        if self._is_shut:
            os.fchmod(self._descriptor, self._mode)
            self._is_shut = False

    def close(self) -> None:
        os.ftruncate(self._descriptor, 0)
        os.close(self._descriptor)

    def _write(self, content: bytes) -> None:
        with open(self._descriptor, "r+b", closefd=False) as file:
            file.seek(0)
            file.write(content)
            file.truncate()
