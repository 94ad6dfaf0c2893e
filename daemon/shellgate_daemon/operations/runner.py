"""The interface between an operation and whatever starts its process, and the unconfined runner."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from shellgate_daemon.call import Call
from shellgate_daemon.events import Listening
from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.process.exec_listener import OnExec
from shellgate_daemon.process.keeper.protocol import Job
from shellgate_daemon.process.pool import KeeperPool
from shellgate_daemon.process.process import Process
from shellgate_daemon.process.streams import Stdio
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.model.confinement import Machine
from shellgate_policy.model.settings import SandboxMode


@dataclass(frozen=True, slots=True)
class Launch:
    """A process that an operation wants started."""

    job: Job
    stdio: Stdio
    gate: CallGate
    """Has the call and its permit, and decides on what the process goes on to do."""
    sandbox: SandboxMode
    shadow_id: str = ""
    on_exec: OnExec | None = None
    on_listening: Callable[[Listening], None] = lambda _: None
    lent: tuple[Mount, ...] = ()
    """Mounts that take the place of whatever the sandbox's plan has at those paths."""
    lent_settings: tuple[str, ...] = ()
    """The project's own settings files whose logins it needs."""
    read_only: tuple[str, ...] = ()
    """Files that a sandbox must not let it change, since that could not be undone."""
    holds_credentials: bool = False
    """It is one program that a command started, and it has a sandbox to itself."""
    before_start: Callable[[Job, str, str], Job] = lambda job, *_: job
    """Has the last word on the job. It gets the folder that holds the process's own dev/shm: first as the
    daemon finds it, then as the process does. Either is empty for `/`."""

    @property
    def call(self) -> Call:
        return self.gate.call


class Running(NamedTuple):
    """A process that a runner has started."""

    process: Process
    shadow_id: str = ""
    mounts: Mapping[str, Kind] | None = None
    """For a confined one: what it can do to the host's files, by the path of each mount."""
    machine: Machine = Machine()
    """For a confined one: its back end, and what that holds."""


class Runner(Protocol):
    """Starts processes, confined or not."""

    def start(self, launch: Launch) -> AbstractAsyncContextManager[Running]:
        """Raises a DaemonError only if nothing has run. Leaving the block leaves nothing running."""


class NativeRunner:
    """Starts processes with no sandbox."""

    def __init__(self, pool: KeeperPool) -> None:
        self._pool = pool

    @asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[Running]:
        job = launch.before_start(launch.job, "", "")
        async with self._pool.spawn(job, launch.stdio, launch.on_exec) as process:
            yield Running(process)
