"""A shadow's paths, set against what it started from and against the real workspace."""

import errno
import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from shellgate_daemon.changes.change import Change, Contents
from shellgate_daemon.changes.checkpoints.git_index import MAX_BYTES
from shellgate_daemon.changes.checkpoints.intent import covers
from shellgate_daemon.changes.diff import Diff, render
from shellgate_daemon.changes.shadows import git_index
from shellgate_daemon.changes.shadows.bases import content_hash
from shellgate_daemon.changes.shadows.originals import UNKNOWN
from shellgate_daemon.changes.shadows.shadow import Shadow
from shellgate_daemon.changes.tree import Stamp, is_ordinary
from shellgate_daemon.errors import NotFoundError
from shellgate_policy.isolation.access import PathRules

_CHANGED = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENXIO, errno.EINVAL, errno.EACCES)


class Comparison:
    """The changes that a shadow holds at one moment. As `Contents`, it gives what Apply is to write."""

    def __init__(self, shadow: Shadow, touched: Mapping[str, Stamp | None]) -> None:
        self._shadow = shadow
        self._touched = touched
        self._hashes: dict[str, bytes] = {}
        self._merged: dict[str, bytes] = {}
        found: dict[str, Change] = {}
        for path in sorted(touched):
            if os.path.basename(path) != shadow.draft_name and (change := self._change(path)):
                found[path] = change
        self.changes = [
            c._replace(conflict=c.conflict or self._is_hindered(c, found)) for c in found.values()
        ]
        """Sorted by path."""

    def select(self, tops: Sequence[str]) -> list[Change]:
        """The changes at or below `tops`, with the new folders that lead to them. All, if there are none."""
        for top in filter(None, tops):
            if not any(covers(top, path) for path in self._touched):
                raise NotFoundError("NO_SUCH_PATH", f"Shadow {self._shadow.id} has not written {top!a}.")
        return [
            change
            for change in self.changes
            if is_among(change.path, tops)
            or (_makes_folder(change) and any(covers(change.path, top) for top in tops))
        ]

    def fingerprint(self, path: str) -> str:
        """Stands for the shadow's version of the path, whatever the real side does. Take it last."""
        if not (new := self._touched.get(path)):
            return "gone"
        content = self._hash(path, new).hex()
        # Otherwise a running command has written it again, and the diff may show either version.
        is_steady = self._shadow.is_locked or self._shadow.layer.tree.stamp(path) == new
        return f"{new.mode:o} {content}" if is_steady else "changing"

    def diff(self, changes: Sequence[Change], rules: PathRules, hidden: int) -> Diff:
        """Against the bases, so that a patch never has the user's own edit as lines to remove."""
        shadow = self._shadow
        conflicts = {change.path for change in changes if change.conflict}
        patched = [self._from_base(change) if change.conflict else change for change in changes]
        before = _Lenient(lambda path: self._base_contents(path) if path in conflicts else shadow.real)
        diff = render(patched, before, _Lenient(lambda _: shadow.layer.tree), rules, hidden)
        listed = [self._as_listed(change) for change in changes]
        return diff._replace(
            changes=[s._replace(change=c) for s, c in zip(diff.changes, listed, strict=True)]
        )

    def open(self, path: str) -> BinaryIO:
        return io.BytesIO(self._merged[path]) if path in self._merged else self._shadow.layer.tree.open(path)

    def link(self, path: str) -> str:
        return self._shadow.layer.tree.link(path)

    def _change(self, path: str) -> Change | None:
        shadow = self._shadow
        old, base, new = shadow.real.stamp(path), shadow.base(path), self._touched[path]
        if new == base or not (new or (old and is_ordinary(old.mode))):
            return None
        if old and new and old.is_folder and new.is_folder:
            return None if old == new else Change(path, old, new, base not in (None, old))
        own_hash = partial(self._hash, path)
        if new and base and _is_alike(new, base) and shadow.bases.hash_of(path, base) == own_hash(new):
            return None
        if new and old and _is_alike(new, old) and self._real_hash(path, old) == own_hash(new):
            return None
        if self._is_as_found(path, old, base):
            if new and old and git_index.is_index(path) and self._is_only_refreshed(path):
                return None
            return Change(path, old, new)
        if new and old and git_index.is_index(path):
            return self._merge(Change(path, old, new, conflict=True), base)
        return Change(path, old, new, conflict=True)

    def _is_as_found(self, path: str, old: Stamp | None, base: Stamp | None) -> bool:
        """Whether the real path is what the shadow started from. New times alone are no edit."""
        if old == base or not (old and base and _is_alike(base, old)):
            return old == base
        kept = self._shadow.bases.hash_of(path, base)
        return kept is not None and kept == self._real_hash(path, old)

    def _is_only_refreshed(self, path: str) -> bool:
        real = _read(self._shadow.real, path)
        return git_index.merge(real, real, _read(self._shadow.layer.tree, path)) is real

    def _merge(self, change: Change, base: Stamp | None) -> Change | None:
        shadow, path = self._shadow, change.path
        if base and not shadow.bases.hash_of(path, base):
            return change
        real, own = _read(shadow.real, path), _read(shadow.layer.tree, path)
        merged = git_index.merge(_read(shadow.bases, path) if base else b"", real, own)
        if merged is None:
            return change
        self._merged[path] = merged
        return None if merged is real else change._replace(conflict=False)

    def _is_hindered(self, change: Change, found: Mapping[str, Change]) -> bool:
        """A folder that is to go must end up empty, and a new path needs its folder."""
        path, old, new, _ = change
        real = self._shadow.real
        if old and old.is_folder and not (new and new.is_folder):
            return any(f"{path}/{n}" not in found for n in real.names(path) if n != self._shadow.draft_name)
        parent = os.path.dirname(path)
        return bool(
            not old and parent and parent not in found and not (real.stamp(parent) or UNKNOWN).is_folder
        )

    def _from_base(self, change: Change) -> Change:
        """With no base to show, it is a patch that `git apply` refuses while the real file is there."""
        base = self._shadow.base(change.path)
        if base is None or base.is_folder or self._base_contents(change.path):
            return change._replace(old=base)
        return change._replace(old=None if change.new else change.old)

    def _as_listed(self, change: Change) -> Change:
        base = self._shadow.base(change.path)
        return change._replace(old=base) if change.conflict and base != UNKNOWN else change

    def _base_contents(self, path: str) -> Contents | None:
        shadow = self._shadow
        base = shadow.base(path)
        if base and shadow.bases.hash_of(path, base):
            return shadow.bases
        return shadow.real if shadow.real.stamp(path) == base else None

    def _hash(self, path: str, new: Stamp) -> bytes:
        if path not in self._hashes:
            try:
                self._hashes[path] = content_hash(self._shadow.layer.tree, path, new)
            except OSError:
                if self._shadow.is_locked:
                    raise
                return b"a running command has removed it"
        return self._hashes[path]

    def _real_hash(self, path: str, old: Stamp) -> bytes | None:
        with suppress(FileNotFoundError, PermissionError):
            return content_hash(self._shadow.real, path, old)
        return None


class _Lenient:
    """Contents for showing, in which a file that is gone, shut or of another kind by now is empty."""

    def __init__(self, source: Callable[[str], Contents | None]) -> None:
        self._source = source

    def open(self, path: str) -> BinaryIO:
        with _unless_changed():
            if source := self._source(path):
                return source.open(path)
        return io.BytesIO()

    def link(self, path: str) -> str:
        with _unless_changed():
            if source := self._source(path):
                return source.link(path)
        return ""


@contextmanager
def _unless_changed() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _CHANGED:
            raise


def is_among(path: str, tops: Sequence[str]) -> bool:
    return not tops or any(covers(top, path) for top in tops)


def _makes_folder(change: Change) -> bool:
    return bool(change.new and change.new.is_folder and not (change.old and change.old.is_folder))


def _is_alike(one: Stamp, other: Stamp) -> bool:
    return one.size == other.size and other.mode in (one.mode, one.applied_mode)


def _read(contents: Contents, path: str) -> bytes:
    """Gives what is no index if the path is no plain file."""
    with suppress(OSError), contents.open(path) as file:
        return file.read(MAX_BYTES) or b"?"
    return b"?"
