"""Starts bubblewrap with a keeper inside it, and talks to that."""

import asyncio
import marshal
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Self

from shellgate_daemon.operations.runner import Launch
from shellgate_daemon.process.exec_listener import OnExec
from shellgate_daemon.process.held_calls import Handlers
from shellgate_daemon.process.keeper.protocol import Job
from shellgate_daemon.process.keeper.syscalls import memfd_create
from shellgate_daemon.process.keeper_link import KeeperLink
from shellgate_daemon.process.pool import KeeperPool
from shellgate_daemon.process.process import Process
from shellgate_daemon.process.streams import Stdio
from shellgate_daemon.sandbox.backend import knowing_the_first
from shellgate_daemon.sandbox.bubblewrap import command, mounting, stages
from shellgate_daemon.sandbox.bubblewrap.inspection import Inspection
from shellgate_daemon.sandbox.bubblewrap.namespaces import NamespacePool, Namespaces, lasting_job, receive
from shellgate_daemon.sandbox.network.command import CommandNetwork
from shellgate_daemon.sandbox.network.resolver import with_resolver
from shellgate_policy.isolation.mounts import Kind, Mount

_START_SECONDS = 60
_MAX_COMPLAINT_BYTES = 1000
_MAX_MOUNTS_CHECKED_ON_THE_LOOP = 300
_WRITABLE_KINDS = (Kind.WRITABLE, Kind.PRIVATE, Kind.CACHE)


class Bubblewrap:
    """The back end that enforces a plan with namespaces and mounts."""

    def __init__(self, pool: KeeperPool) -> None:
        self._pool = pool
        self._namespaces = NamespacePool(pool)
        self._executable = ""

    def enforces(self) -> frozenset[Kind]:
        self._executable = self._executable or command.find()
        return frozenset(Kind)

    async def start(self, mounts: Sequence[Mount], group: Hashable) -> "BubblewrapSandbox":
        executable = self._executable or command.find()
        shared = self._namespaces.using(group, executable)
        return await BubblewrapSandbox(self._pool).start(executable, with_resolver(mounts), shared)

    async def close(self) -> None:
        await self._namespaces.close()


class BubblewrapSandbox:
    """One running bubblewrap. `sandbox.backend.Sandbox` describes its methods."""

    def __init__(self, pool: KeeperPool) -> None:
        self.proc = ""
        self._pool = pool
        self._parts = AsyncExitStack()
        self._complaint = b""

    async def start(
        self, executable: str, mounts: Sequence[Mount], shared: AbstractAsyncContextManager[Namespaces]
    ) -> Self:
        """Raises a DaemonError that says why not."""
        self._is_small = len(mounts) <= _MAX_MOUNTS_CHECKED_ON_THE_LOOP
        try:
            self._namespaces = await self._parts.enter_async_context(shared)
            first, second = await asyncio.to_thread(stages.split, mounts)
            direct, parents = stages.set_aside_parents(first)
            self._inspection, argv = await asyncio.to_thread(
                lambda: (Inspection(first, second), command.arguments(direct))
            )
            caches = [(mount.path, mount.source) for mount in mounts if mount.kind is Kind.CACHE]
            await self._namespaces.call(mounting.overlay_all, caches)
            await self._spawn(executable, argv)
            await self._take_report(parents, second)
        except BaseException as fault:
            await self.close()
            if isinstance(fault, OSError) and fault.filename:
                raise command.cannot_start(f"{fault.filename}: {fault.strerror}") from fault
            if isinstance(fault, ConnectionError | ProcessLookupError):
                raise command.cannot_start(str(fault)) from fault
            raise
        return self

    def network(self, launch: Launch) -> CommandNetwork:
        return CommandNetwork(launch, self._namespaces.loopback)

    async def cover(self, *mounts: Mount) -> None:
        if mounts:
            await asyncio.shield(self._call_inside(mounting.mount_inside, list(map(_listed, mounts))))

    async def refuse_links(self, paths: Sequence[str]) -> None:
        await asyncio.shield(self._call_inside(mounting.refuse_links, list(paths)))

    async def _call_inside(self, function: Callable[[int, int], None], listing: list[Any]) -> None:
        # In a file, since it may be longer than a message can be.
        with open(memfd_create("mounts"), "wb") as file, open(os.dup(self._mount_namespace)) as namespace:
            marshal.dump(listing, file)
            file.flush()
            await self._namespaces.call(function, descriptors=[namespace.fileno(), file.fileno()])

    async def is_fit(self) -> bool:
        check = self._inspection.still_holds
        holds = check() if self._is_small else await asyncio.to_thread(check)
        return holds and self._namespaces.is_alive and not self._keeper.closed

    @asynccontextmanager
    async def run(
        self, job: Job, stdio: Stdio, on_exec: OnExec | None, calls: Handlers
    ) -> AsyncIterator[Process]:
        on_exec = on_exec and knowing_the_first(on_exec, job)
        async with self._pool.spawn(job, stdio, on_exec, self._keeper, calls) as process:
            # The keeper counts in the sandbox's own process ids, which mean nothing out here.
            process.pid = self._process.pid
            yield process

    async def close(self) -> None:
        await self._parts.aclose()

    async def _spawn(self, executable: str, argv: list[str]) -> None:
        keeper, keepers_end = socket.socketpair()
        self._parts.enter_context(keeper)
        with keepers_end:
            self._control, inits_end = socket.socketpair()
            self._parts.enter_context(self._control).setblocking(False)
            with inits_end, self._namespaces.descriptors() as namespaces:
                ends = (keepers_end.fileno(), inits_end.fileno())
                stdio = Stdio(merge_stderr=True, extra_descriptors=ends, namespaces=namespaces)
                self._process = await self._parts.enter_async_context(
                    self._pool.spawn(lasting_job(executable, argv), stdio)
                )
        self._process.streams.read(self._read_acknowledgements)
        self._keeper = KeeperLink(keeper, lambda _: None)
        self._parts.callback(self._keeper.close)

    async def _take_report(
        self, parents: Sequence[tuple[Mount, list[str]]], second_stage: Sequence[Mount]
    ) -> None:
        descriptors = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                descriptors = (await receive(self._control))[1]
                if not descriptors:
                    await self._process.wait()
        if not descriptors:
            cause = self._complaint.decode(errors="replace").strip().rstrip(".")
            raise command.cannot_start(cause or f"{sys.executable} gave no answer inside it")
        self.stand_in_listener = self._parts.enter_context(socket.socket(fileno=descriptors.pop(0)))
        self.stand_in_listener.setblocking(False)
        self._mount_namespace, root, *tables = descriptors
        for descriptor in descriptors:
            self._parts.callback(os.close, descriptor)
        if parents:
            listing = [(*_listed(folder), inner) for folder, inner in parents]
            await self._call_inside(mounting.mount_beneath, listing)
        await self.cover(*second_stage)
        await asyncio.to_thread(self._inspection.verify, root, *tables)
        self.proc = f"/proc/self/fd/{root}/proc"

    def _read_acknowledgements(self, _: object, data: bytes) -> None:
        self._complaint = (self._complaint + data)[-_MAX_COMPLAINT_BYTES:]


def _listed(mount: Mount) -> tuple[str, str | None, bool]:
    return mount.path, stages.bound_from(mount), mount.kind in _WRITABLE_KINDS
