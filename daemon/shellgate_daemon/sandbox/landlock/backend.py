"""Starts a keeper that has locked itself in, and answers the calls that it holds."""

import asyncio
import marshal
import os
import socket
import tempfile
from collections.abc import AsyncIterator, Awaitable, Hashable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple, Self

from shellgate_daemon.errors import PreconditionError
from shellgate_daemon.operations.runner import Launch
from shellgate_daemon.process.exec_listener import OnExec
from shellgate_daemon.process.held_calls import Handler, Handlers, HeldCall
from shellgate_daemon.process.keeper.protocol import Job
from shellgate_daemon.process.keeper.seccomp import READS
from shellgate_daemon.process.keeper.syscalls import memfd_create
from shellgate_daemon.process.keeper_link import KeeperLink
from shellgate_daemon.process.pool import KeeperPool
from shellgate_daemon.process.process import Process
from shellgate_daemon.process.streams import Stdio
from shellgate_daemon.sandbox.backend import knowing_the_first, no_sandbox
from shellgate_daemon.sandbox.bubblewrap.namespaces import lasting_job
from shellgate_daemon.sandbox.guards.calls import CALL_NAMES
from shellgate_daemon.sandbox.landlock import command_lines, filter, metadata, reads, ruleset
from shellgate_daemon.sandbox.landlock.grants import Grants
from shellgate_daemon.sandbox.landlock.init import READY
from shellgate_daemon.sandbox.landlock.links import LinkGuard
from shellgate_daemon.sandbox.landlock.loopback import HostLoopback
from shellgate_daemon.sandbox.landlock.network import HostNetwork, UnixSockets
from shellgate_daemon.sandbox.landlock.targets import judge_target
from shellgate_daemon.sandbox.landlock.temp import Spares, TempFiles
from shellgate_daemon.sandbox.landlock.writes import Writes
from shellgate_daemon.sandbox.machine import python_running
from shellgate_daemon.support.folders import remove_tree
from shellgate_policy.isolation.access import TEMP_FOLDERS
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.support.paths import is_within

_START_SECONDS = 60
_MAX_COMPLAINT_BYTES = 1000
_APPEARED = "{} has come to hold secrets, and Landlock cannot hide it from a command that has started."


class _Shared(NamedTuple):
    """What the sandboxes of one group have in common."""

    loopback: HostLoopback
    temp: TempFiles


class Landlock:
    """The back end that restricts a command where it is. It takes the mounts of a `Relocation`."""

    def __init__(self, pool: KeeperPool) -> None:
        self._pool = pool
        self._abi = ruleset.version(os.environ.get("SHELLGATE_LANDLOCK_ABI", ""))
        self._groups: dict[Hashable, _Shared] = {}

    def enforces(self) -> frozenset[Kind]:
        return frozenset(Kind) - {Kind.OVERLAY}

    async def start(self, mounts: Sequence[Mount], group: Hashable) -> "LandlockSandbox":
        if group not in self._groups or not os.path.isdir(f"{self._groups[group].temp.top}/tmp"):
            await (loopback := HostLoopback()).open()
            self._groups[group] = _Shared(loopback, TempFiles())
        return await LandlockSandbox(self._pool, self._groups[group], self._abi).start(mounts)

    async def close(self) -> None:
        while self._groups:
            loopback, temp = self._groups.popitem()[1]
            loopback.close()
            await asyncio.to_thread(temp.close)


class LandlockSandbox:
    """One locked-in keeper. `sandbox.backend.Sandbox` describes its methods."""

    def __init__(self, pool: KeeperPool, shared: _Shared, abi: int) -> None:
        self._pool = pool
        self._shared = shared
        self._abi = abi
        self._parts = AsyncExitStack()
        self._command: Process | None = None
        self._is_covered = False
        self._exposure = ""
        self._links: LinkGuard | None = None

    async def start(self, mounts: Sequence[Mount]) -> Self:
        """Raises a DaemonError that says why not."""
        try:
            self._temp_names = self._shared.temp.names()
            rules = await asyncio.to_thread(self._lay_out, mounts)
            address = f"{os.path.dirname(self.proc)}/stand-ins"
            self.stand_in_listener = self._parts.enter_context(
                socket.create_server(address, family=socket.AF_UNIX)
            )
            self.stand_in_listener.setblocking(False)
            await self._spawn(rules)
        except BaseException:
            await self.close()
            raise
        return self

    def network(self, launch: Launch) -> HostNetwork:
        unix = UnixSockets(self._writes.is_writable, self.stand_in_listener.getsockname())
        return HostNetwork(launch, self._shared.loopback, unix)

    @asynccontextmanager
    async def run(
        self, job: Job, stdio: Stdio, on_exec: OnExec | None, calls: Handlers
    ) -> AsyncIterator[Process]:
        if self._exposure:
            raise PreconditionError("NO_SANDBOX", f"{self._exposure} Nothing ran. Try again.")
        if job.env.get("TMPDIR") in TEMP_FOLDERS:
            job = job._replace(env={**job.env, "TMPDIR": f"{self._shared.temp.top}/tmp"})
        handlers = {**calls, **{name: _both(calls.get(name), own) for name, own in self._handlers().items()}}
        if self._guards_reads or self._links or READS in calls:
            handlers |= {name: partial(self._on_open, handlers[name]) for name in reads.OPENING_CALLS}
            handlers[READS] = handlers["open"]
        if on_exec and self._links:
            on_exec = partial(self._links.judge_exec, on_exec)
        on_exec = on_exec and knowing_the_first(on_exec, job)
        async with self._pool.spawn(job, stdio, on_exec, self._keeper, handlers) as self._command:
            if self._exposure:
                self._command.stop(self._exposure)
            yield self._command

    async def cover(self, *mounts: Mount) -> None:
        """A secret that was already in plain view when the command began has been seen to by `exposure`."""
        for kind, path, source in mounts:
            self._is_covered = True
            hides = kind is Kind.HIDDEN or source != path
            is_new = self._writes.kinds.get(path) is not Kind.HIDDEN
            if hides and is_new and self._grants.lets_read(path) and os.path.lexists(path):
                self._exposure = _APPEARED.format(path)
            self._writes.kinds[path] = Kind.HIDDEN if hides else kind
            self._decoys[path] = source
        if self._exposure and self._command:
            self._command.stop(self._exposure)

    async def refuse_links(self, paths: Sequence[str]) -> None:
        def is_changeable(path: str) -> bool:
            return self._writes.is_writable(path) or any(is_within(path, top) for top in shown)

        def is_readable(path: str) -> bool:
            return self._writes.is_writable(path) or self._grants.lets_read(path)

        shown = [path for path in paths if self._writes.kinds.get(path, Kind.HIDDEN) is not Kind.HIDDEN]
        self._links, self._is_covered = LinkGuard(is_changeable, is_readable), True

    async def is_fit(self) -> bool:
        self._command = None
        is_whole = not (self._is_covered or self._keeper.closed) and self._spares.are_plenty
        return is_whole and self._temp_names == self._shared.temp.names() and self._grants.still_hold()

    async def close(self) -> None:
        await self._parts.aclose()

    def _on_open(self, on_write: Handler, call: HeldCall) -> int | Awaitable[int]:
        # The keeper's memory is closed, and it must read /proc to kill a tree or enforce a limit.
        if call.pid == self._process.pid:
            return 0
        answer = command_lines.judge_open(self._process.pid, call)
        if answer == 0 and (self._guards_reads or self._links):
            answer = reads.judge_read(self._writes.kinds, self._decoys, call)
        if not answer and self._links and (refusal := self._links.judge(call)):
            return refusal
        return on_write(call) if answer is None else answer

    def _handlers(self) -> Handlers:
        targeted = {*filter.TUNING_CALLS, *filter.SIGNAL_CALLS}.intersection(filter.held_calls(self._abi))
        return {
            **dict.fromkeys(CALL_NAMES, self._writes.judge),
            **dict.fromkeys(metadata.SIGNATURES, partial(metadata.change_metadata, self._writes.is_writable)),
            **dict.fromkeys(targeted, partial(judge_target, self._process.pid)),
        }

    def _lay_out(self, mounts: Sequence[Mount]) -> list[tuple[str, int]]:
        temp = self._shared.temp
        root = tempfile.mkdtemp(dir=temp.top)
        self._parts.callback(_remove, root)
        self.proc = f"{root}/proc"
        os.mkdir(self.proc)
        os.makedirs(own := f"{root}/dev/shm")
        self._spares = Spares(root)
        planned = [mount for mount in mounts if mount.kind is not Kind.PRIVATE]
        planned += (Mount(Kind.WRITABLE, path, path) for path in (f"{temp.top}/tmp", own))
        self._writes = Writes(planned, temp, self._spares)
        self._decoys = {path: source for _, path, source in planned if source != path}
        self._guards_reads = reads.has_unhidden(self._writes.kinds)
        self._grants = Grants(dict(self._writes.kinds))
        temporary = dict.fromkeys((*self._spares.paths, *self._temp_names), ruleset.WRITE)
        return list((self._grants.rules | temporary).items())

    async def _spawn(self, rules: list[tuple[str, int]]) -> None:
        keeper, keepers_end = socket.socketpair()
        self._parts.enter_context(keeper)
        with keepers_end, open(memfd_create("rules"), "wb") as file:
            os.pwrite(file.fileno(), marshal.dumps(rules), 0)
            argv = [*python_running("landlock.init"), str(self._abi)]
            stdio = Stdio(merge_stderr=True, extra_descriptors=(keepers_end.fileno(), file.fileno()))
            self._process = await self._parts.enter_async_context(
                self._pool.spawn(lasting_job(argv[0], argv), stdio)
            )
        self._shared.loopback.keepers.add(self._process.pid)
        self._parts.callback(self._shared.loopback.keepers.discard, self._process.pid)
        self._keeper = KeeperLink(keeper, lambda _: None)
        self._parts.callback(self._keeper.close)
        await self._wait_until_ready()

    async def _wait_until_ready(self) -> None:
        output, ready = bytearray(), asyncio.Event()

        def take(_: object, data: bytes) -> None:
            output[:] = (output + data)[-_MAX_COMPLAINT_BYTES:]
            if output.endswith(READY):
                ready.set()

        self._process.streams.read(take)
        waits = [asyncio.ensure_future(each) for each in (ready.wait(), self._process.wait())]
        try:
            await asyncio.wait(waits, timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in waits:
                each.cancel()
        if not ready.is_set():
            cause = output.decode(errors="replace").strip().rstrip(".") or "its keeper gave no answer"
            raise no_sandbox(cause, "Run `shellgate doctor`.")


def _both(first: Handler | None, second: Handler) -> Handler:
    """`second` stands for the kernel: it judges what `first` lets go on."""
    if first is None:
        return second

    async def later(answer: Awaitable[int], call: HeldCall) -> int:
        result = await answer or second(call)
        return result if isinstance(result, int) else await result

    def judge(call: HeldCall) -> int | Awaitable[int]:
        answer = first(call)
        return answer or second(call) if isinstance(answer, int) else later(answer, call)

    return judge


def _remove(folder: str) -> None:
    with suppress(OSError):
        remove_tree(folder)
