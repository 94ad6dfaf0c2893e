"""What git tracks, read straight from its index. Running git would run what the repository's config names."""

import glob
import hashlib
import os
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from shellgate_daemon.support.files import stamp, without_waiting
from shellgate_policy.support.repository import index_file, repository_around

MAX_BYTES = 256 << 20

_ID_BYTES = {"sha1": 20, "sha256": 32}
_HEADER_BYTES, _MODE_AT, _ID_AT = 12, 24, 40
_EXTENDED, _NAME_LENGTH = 0x4000, 0xFFF


class Staged(NamedTuple):
    """An entry of the index, without the times that git only caches."""

    path: bytes
    mode: bytes
    blob: bytes
    flags: int
    """Its stage and its other flags, with the extended ones in the upper 16 bits."""


def staged(index: bytes) -> list[Staged] | None:
    """None if it is no index. The file does not say which hash it uses, so each is tried."""
    for id_bytes in _ID_BYTES.values() if index.startswith(b"DIRC") else ():
        with suppress(ValueError, IndexError):
            return list(_entries(index, id_bytes))
    return None


class Tracked:
    """The contents and the folders that an index holds, in little memory."""

    def __init__(self, indexes: Iterable[bytes]) -> None:
        entries = [entry for index in indexes for entry in staged(index) or ()]
        self._blobs = array("Q", sorted(int.from_bytes(entry.blob[:8]) for entry in entries))
        self._folders: set[bytes] = set()
        for entry in entries:
            folder = entry.path
            while (folder := folder.rpartition(b"/")[0]) not in self._folders:
                self._folders.add(folder)

    def has_folder(self, path: str) -> bool:
        return os.fsencode(path) in self._folders

    def has_content(self, data: bytes) -> bool:
        for text in {data, data.replace(b"\r\n", b"\n")}:
            for name in _ID_BYTES:
                blob = int.from_bytes(hashlib.new(name, b"blob %d\0%s" % (len(text), text)).digest()[:8])
                at = bisect_left(self._blobs, blob)
                if blob in self._blobs[at : at + 1]:
                    return True
        return False


def index_for(folder: str) -> tuple[str, str] | None:
    """The checkout that holds the folder, and the path of its index."""
    repository = repository_around(folder)
    return (repository.checkout, index_file(repository.checkout)) if repository else None


def tracked_by(index: str) -> Tracked:
    return _read(index, stamp(index))


def tracks_below(folder: str) -> bool:
    found = index_for(folder)
    return found is not None and (
        found[0] == folder or tracked_by(found[1]).has_folder(folder.removeprefix(f"{found[0]}/"))
    )


@lru_cache(maxsize=8)
def _read(index: str, _version: object) -> Tracked:
    parts = []
    for path in (index, *glob.glob(f"{glob.escape(os.path.dirname(index))}/sharedindex.*")):
        with suppress(OSError), open(path, "rb", opener=without_waiting) as file:
            parts.append(file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES)) or b"")
    return Tracked(parts)


def _entries(index: bytes, id_bytes: int) -> Iterator[Staged]:
    """The format is in gitformat-index(5). Version 4 spells a path as a change to the one before."""
    at, path, is_compressed = _HEADER_BYTES, b"", index[7] == 4
    for _ in range(int.from_bytes(index[8:_HEADER_BYTES])):
        flags_at = at + _ID_AT + id_bytes
        flags = index[flags_at] << 8 | index[flags_at + 1]
        start, kept = flags_at + (4 if flags & _EXTENDED else 2), 0
        flags |= int.from_bytes(index[flags_at + 2 : start]) << 16
        if is_compressed:
            dropped = index[start] & 0x7F
            while index[start] & 0x80:
                start += 1
                dropped = (dropped + 1) << 7 | index[start] & 0x7F
            start, kept = start + 1, len(path) - dropped
        end = index.index(0, start)
        path = path[:kept] + index[start:end]
        if min(len(path), _NAME_LENGTH) != flags & _NAME_LENGTH:
            raise ValueError("the length of a name is wrong")
        yield Staged(
            path,
            index[at + _MODE_AT : at + _MODE_AT + 4],
            index[at + _ID_AT : flags_at],
            flags & ~_NAME_LENGTH,
        )
        at = end + 1 if is_compressed else at + (end - at + 8 & ~7)
