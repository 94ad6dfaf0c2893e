"""Masks a secret file that was saved a moment ago, which a command may read before it is covered."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress

from shellgate_daemon.masking.masks import Masks
from shellgate_daemon.masking.values import values_of
from shellgate_daemon.sandbox.plan.cache import Layout
from shellgate_daemon.support.files import inode_version
from shellgate_policy.model.decision import Verdict
from shellgate_policy.support.tracked import read_secret


class FreshSaves:
    """Follows one command's secret files, and new ones at the top of its workspace.

    Whatever the command prints, it has read before. So a look at the disk ahead of each piece of output is
    never too late, as the kernel's report of a change can be.
    """

    def __init__(self, masks: Masks, layout: Layout, files: Iterable[str], own: Container[str]) -> None:
        """`own` are the files that the command itself writes."""
        self._masks = masks
        self._rules = layout.index.rules
        self._planned = layout.plan.kinds
        self._own = own
        self._top = inode_version(self._rules.workspace)
        self._versions: dict[str, tuple[int, int] | None] = {}
        self.settle(files)

    def settle(self, files: Iterable[str]) -> None:
        """As they now are, these are covered or may be shown."""
        self._versions |= {path: inode_version(path) for path in files}

    def mask(self) -> None:
        if (top := inode_version(self._rules.workspace)) != self._top:
            self._top = top
            self._find_new(self._rules.workspace)
        for path, known in self._versions.items():
            if path not in self._own and (now := inode_version(path)) != known:
                self._versions[path] = now
                self._masks.add(values_of(path, read_secret(path)))

    def _find_new(self, folder: str) -> None:
        with suppress(OSError):
            for name in self._rules.notable(self._rules.position(folder), os.listdir(folder)):
                if (path := f"{folder}/{name}") not in self._planned and self._rules.at(
                    path
                ).read is Verdict.DENY:
                    self._versions.setdefault(path, None)
