"""What shadows and checkpoints have in common: a changed path, and somewhere to read its versions."""

import os
import stat
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple, Protocol

from shellgate_daemon.changes.tree import Stamp
from shellgate_daemon.errors import InvalidRequestError
from shellgate_policy.isolation.access import PathRules
from shellgate_policy.model.actions import Write
from shellgate_policy.support.paths import is_within

_NAMED_PATHS = 10


class Change(NamedTuple):
    """One path that is added, modified or deleted."""

    path: str
    old: Stamp | None
    """For a change that is to be applied, the real path as it is now."""
    new: Stamp | None
    conflict: bool = False

    def as_write(self, workspace: str) -> Write:
        """A link counts as deleted, since the name itself is what changes, and not what it leads to."""
        is_link = any(side and stat.S_ISLNK(side.mode) for side in (self.old, self.new))
        return Write(os.path.join(workspace, self.path), deletes=is_link or self.new is None)

    def is_hidden(self, rules: PathRules) -> bool:
        position = rules.position(os.path.join(rules.workspace, self.path))
        sides = filter(None, (self.old, self.new))
        return any(rules.access(position, is_folder=side.is_folder).hides for side in sides)


class Contents(Protocol):
    """One version of some files. A `Tree` is one."""

    def open(self, path: str) -> BinaryIO: ...

    def link(self, path: str) -> str: ...


def relative_path(path: str, workspace: str) -> str:
    """A path that a caller has named. The workspace itself becomes the empty path."""
    full = os.path.normpath(os.path.join(workspace, path))
    if not path or not is_within(full, workspace):
        raise InvalidRequestError("BAD_PATH", f"{path[:500]!r} is not in the workspace {workspace}.")
    return full[len(workspace) + 1 :]


def name_paths(paths: Sequence[str]) -> str:
    """The first few, for a message."""
    more = f" and {len(paths) - _NAMED_PATHS} more" if len(paths) > _NAMED_PATHS else ""
    return ", ".join(map(ascii, paths[:_NAMED_PATHS])) + more
