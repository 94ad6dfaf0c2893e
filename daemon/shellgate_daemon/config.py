"""How a daemon is set up."""

import sys
from dataclasses import dataclass, field

from shellgate_daemon.audit.log import Retention
from shellgate_daemon.events import KillMethod
from shellgate_policy.locations import state_folder


@dataclass(frozen=True, slots=True)
class Config:
    """Paths are absolute."""

    workspaces: tuple[str, ...]
    socket: str
    policy: str | None = None
    managed_policy: str | None = None
    state_dir: str = field(default_factory=state_folder)
    kill_method: KillMethod = "subreaper" if sys.platform == "linux" else "best_effort"
    retention: Retention = field(default_factory=Retention)
    ripgrep: str | None = None
    download_ripgrep: bool = True
