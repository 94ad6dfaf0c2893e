"""Answers a decision's questions about the sandbox. It looks at the disk only when it is asked."""

from collections.abc import Mapping
from typing import NamedTuple


class SandboxView(NamedTuple):
    """The `View` of one workspace's sandboxes."""

    workspace: str
    environ: Mapping[str, str]

    def shows(self, path: str) -> bool:
        from shellgate_policy.isolation.visible import visible

        return visible(self.workspace, self.environ).shows(path)

    def is_committed(self, path: str) -> bool:
        from shellgate_policy.support.tracked import is_committed

        return self.shows(path) and is_committed(path)
