"""Matches names against the catalog's globs."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

_Item = TypeVar("_Item")


def fits(name: str, glob: str) -> bool:
    """As `fnmatchcase`, which would compile each glob: too slow for a hook that decides one command."""
    if "?" in glob or "[" in glob:
        return fnmatchcase(name, glob)
    start, star, end = glob.partition("*")
    if not star:
        return name == glob
    *middles, end = end.split("*")
    at = len(start)
    if not name.startswith(start):
        return False
    for middle in middles:
        at = name.find(middle, at)
        if at < 0:
            return False
        at += len(middle)
    return name.endswith(end, at)


class Named(dict[str, _Item]):
    """Items under names, some of which are globs."""

    def __init__(self, items: Mapping[str, _Item]) -> None:
        super().__init__(items)
        self._globs = [name for name in self if "*" in name or "?" in name or "]" in name]

    def key(self, name: str) -> str | None:
        """That exact name, else the first glob that fits."""
        if name in self:
            return name
        for glob in self._globs:
            if fits(name, glob):
                return glob
        return None

    def find(self, name: str) -> _Item | None:
        key = self.key(name) if self else None
        return None if key is None else self[key]
