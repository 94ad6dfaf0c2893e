"""The runner that confines a command: in a sandbox with the policy's mounts, and a gated network."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakKeyDictionary

from shellgate_daemon.changes.index import Indexes
from shellgate_daemon.changes.shadows.service import Shadows
from shellgate_daemon.changes.shadows.shadow import Shadow
from shellgate_daemon.errors import PreconditionError
from shellgate_daemon.operations.runner import Launch, Running
from shellgate_daemon.process.keeper.seccomp import READS
from shellgate_daemon.sandbox.backend import Backend, Sandbox, no_sandbox
from shellgate_daemon.sandbox.credentials.lender import Lender
from shellgate_daemon.sandbox.credentials.loans import with_lent_mounts
from shellgate_daemon.sandbox.exposure import admit_exposure, exposed, is_understood
from shellgate_daemon.sandbox.guards.guard import WriteGuard
from shellgate_daemon.sandbox.guards.take_back import RacedCalls, TakeBack
from shellgate_daemon.sandbox.landlock.command_lines import may_look
from shellgate_daemon.sandbox.machine import this_machine
from shellgate_daemon.sandbox.parts import Part
from shellgate_daemon.sandbox.plan.cache import Layout, PlanCache
from shellgate_daemon.sandbox.plan.extra_access import ExtraAccess
from shellgate_daemon.sandbox.plan.relocation import Relocation
from shellgate_daemon.sandbox.plan.scratch import Scratch
from shellgate_daemon.sandbox.plan.upkeep import keeping_covered
from shellgate_daemon.sandbox.pool import SandboxPool
from shellgate_daemon.sandbox.secrets.loans import lend_logins
from shellgate_daemon.sandbox.secrets.service import SecretFiles
from shellgate_daemon.sandbox.secrets.watch import SecretWatch
from shellgate_daemon.support.files import stamp
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.isolation.visible import ACCOUNTS
from shellgate_policy.model.settings import SandboxMode
from shellgate_policy.support.paths import ancestors

_NAMES_HOME = re.compile(r"(?<![\w^])~|\bHOME\b")


class SandboxRunner:
    """Plans a sandbox for each launch, and runs the process in it."""

    def __init__(
        self,
        state_dir: str,
        backend_named: Callable[[str], Backend],
        shadows: Shadows,
        lender: Lender,
        indexes: Indexes,
    ) -> None:
        self._state_dir = os.path.realpath(state_dir)
        self._backend_named = backend_named
        self._backend: Backend | None = None
        self._relocations: WeakKeyDictionary[Sandbox, Relocation] = WeakKeyDictionary()
        self._shadows = shadows
        self._lender = lender
        self._plans = PlanCache(self._state_dir, indexes)
        self._idle = SandboxPool()
        self._take_backs: set[TakeBack] = set()
        self._secrets = SecretFiles(self._state_dir)

    @asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[Running]:
        # Where there is no sandbox at all, that is said before any planning.
        (await self._chosen_backend()).enforces()
        machine = this_machine()
        if launch.sandbox is SandboxMode.SHADOW and _lacks(Part.MOUNTS):
            raise no_sandbox(f"{machine.backend} cannot show a shadow", "Set up bubblewrap.")
        if launch.shadow_id and launch.sandbox is not SandboxMode.SHADOW:
            raise PreconditionError(
                "BAD_SANDBOX", "The policy's sandbox is read-only, so no shadow can be used."
            )
        launch = await self._lender.prepare(launch)
        async with AsyncExitStack() as stack:
            extra = await self._plans.extra_access(launch)
            launch.gate.foresee(extra.destinations)
            layout = await self._plans.of(launch, extra, stack, afresh=launch.sandbox is SandboxMode.SHADOW)
            lent, layout = await self._expose(launch, layout, stack)
            secrets = await stack.enter_async_context(self._secrets.watching(launch.gate, layout, lent))
            shadow_id, holds_reads = "", _lacks(Part.PROCESS_LIST) and await may_look(launch)
            stack.callback(layout.plan.remove_unused_placeholders)
            if launch.sandbox is SandboxMode.SHADOW:
                shadow = await stack.enter_async_context(
                    self._shadows.working_in(launch.call, launch.shadow_id)
                )
                sandbox, shadow_id = await self._shadow_sandbox(launch, layout, shadow, secrets), shadow.id
                stack.push_async_callback(sandbox.close)
            else:
                judged = layout
                sandbox, layout = await self._usual_sandbox(launch, layout, secrets, holds_reads, stack)
                if _lacks(Part.SECRET_FILES) and not set(exposed(layout)) <= set(exposed(judged)):
                    raise no_sandbox("a secret file appeared while it was starting", "Try again.")
            await stack.enter_async_context(secrets.attending(sandbox))
            await stack.enter_async_context(keeping_covered(layout, sandbox, secrets.covers))
            take_back = RacedCalls(launch, layout, self._take_backs) if _lacks(Part.MOUNTS) else None
            if take_back:
                await stack.enter_async_context(take_back.attending())
            guard = WriteGuard(launch.gate, layout, secrets, take_back)
            stack.push_async_callback(guard.finish)
            network = sandbox.network(launch)
            stack.push_async_callback(network.close)
            calls = {**guard.handlers, **network.handlers}
            if holds_reads:
                calls[READS] = calls["open"]
            env = network.environment(secrets.environment(layout.environment(launch)))
            if shadow_id:
                # Or `git status` would rewrite the index, and make that one of the shadow's changes.
                env.setdefault("GIT_OPTIONAL_LOCKS", "0")
            job, root, moved = launch.job._replace(env=env), os.path.dirname(sandbox.proc), dict[str, str]()
            if relocation := self._relocations.get(sandbox):
                moved = relocation.variables(env, keeps_home=await _needs_real_home(launch))
                job = job._replace(env=env | moved, executable=relocation.rewritten(job.executable))
            job = launch.before_start(job, root, root if relocation else "")
            serving = self._lender.serving(launch, sandbox, layout.plan, self.start, moved)
            await stack.enter_async_context(serving)
            async with sandbox.run(job, launch.stdio, secrets.seeing(launch.on_exec), calls) as process:
                if take_back:
                    take_back.stop_command = process.stop
                yield Running(process, shadow_id, layout.plan.kinds, machine)

    async def close(self) -> None:
        await self._idle.close()
        if self._backend:
            await self._backend.close()
        await self._plans.close()
        self._secrets.close()

    async def _chosen_backend(self) -> Backend:
        if self._backend is None:
            machine = await asyncio.to_thread(this_machine)
            if cause := machine.no_sandbox:
                raise no_sandbox(cause.rstrip("."), "Once that is mended, restart the daemon.")
            self._backend = self._backend or self._backend_named(machine.backend)
        return self._backend

    async def _expose(self, launch: Launch, layout: Layout, stack: AsyncExitStack) -> tuple[set[str], Layout]:
        """The files that are lent for their logins, or as they cannot be hidden, and the plan after that."""
        lent = await lend_logins(launch.gate, layout.index.rules, launch.lent_settings)
        settled = {Mount(Kind.HIDDEN, path, path) for path in lent}
        while _lacks(Part.SECRET_FILES) and (mounts := [m for m in exposed(layout) if m not in settled]):
            lent |= await admit_exposure(launch, mounts, layout)
            settled.update(mounts)
            stack.callback(layout.plan.remove_unused_placeholders)
            # More may have come while a person thought.
            layout = await self._plans.of(launch, layout.extra, stack)
        return lent, layout

    async def _usual_sandbox(
        self, launch: Launch, layout: Layout, secrets: SecretWatch, holds_reads: bool, stack: AsyncExitStack
    ) -> tuple[Sandbox, Layout]:
        """A keeper that has the exec gate's filter cannot shed it, so that is part of the key."""
        locked = tuple((path, stamp(path)) for path in launch.read_only)
        filters = (launch.on_exec is None, launch.holds_credentials, holds_reads)
        served = (launch.call.principal, launch.call.workspace, filters, launch.lent, locked)
        sandbox = await self._idle.take((*served, secrets.mounts(layout.plan.mounts)))
        if sandbox is None:
            sandbox, layout = await self._planned_sandbox(launch, layout.extra, secrets, stack)
            stack.callback(layout.plan.remove_unused_placeholders)
        stack.callback(self._idle.put, (*served, secrets.mounts(layout.plan.mounts)), sandbox)
        return sandbox, layout

    async def _planned_sandbox(
        self,
        launch: Launch,
        extra: ExtraAccess,
        secrets: SecretWatch,
        stack: AsyncExitStack,
        retries: int = 2,
    ) -> tuple[Sandbox, Layout]:
        """A plan may name what has gone since, while other commands are at work in the same folders."""
        layout = await self._plans.of(launch, extra, stack, afresh=True)
        try:
            return await self._new_sandbox(launch, layout, secrets.mounts(layout.plan.mounts)), layout
        except PreconditionError:
            if not retries:
                raise
        return await self._planned_sandbox(launch, extra, secrets, stack, retries - 1)

    async def _shadow_sandbox(
        self, launch: Launch, layout: Layout, shadow: Shadow, secrets: SecretWatch
    ) -> Sandbox:
        """Never used again, since the workspace must not change below a mounted overlay."""
        if layout.plan.kinds.get(launch.call.workspace) is Kind.HIDDEN:
            raise no_sandbox("the policy hides the workspace itself", "Change the rule that hides it.")

        async def start() -> Sandbox:
            mounts = await asyncio.to_thread(shadow.mounts, layout.plan.mounts)
            return await self._new_sandbox(launch, layout, secrets.mounts(mounts))

        try:
            return await start()
        except PreconditionError:
            if launch.shadow_id:
                raise
        # Only if the overlay was at fault is a copy worth its time.
        await (await self._new_sandbox(launch, layout, layout.plan.mounts)).close()
        await self._shadows.turn_into_copy(shadow, layout.hides)
        return await start()

    async def _new_sandbox(self, launch: Launch, layout: Layout, mounts: Sequence[Mount]) -> Sandbox:
        backend = await self._chosen_backend()
        mounts = with_lent_mounts([*mounts, *_read_only(launch.read_only, mounts)], launch)
        scratch = Scratch(self._state_dir, launch.call.workspace, launch.call.principal)
        if lacking := {mount.kind for mount in mounts} - backend.enforces():
            kinds = ", ".join(sorted(kind.name.lower() for kind in lacking))
            raise no_sandbox(f"it cannot enforce these mounts: {kinds}", "Run `shellgate doctor`.")
        group = (launch.call.principal, launch.call.workspace)
        if not _lacks(Part.MOUNTS):
            return await backend.start(await asyncio.to_thread(scratch.prepare, mounts), group)
        # No variable leads to an edited list of accounts, and the real one holds nothing to hide.
        accounts = (Kind.READ_ONLY, os.path.realpath(ACCOUNTS))
        mounts = [each for each in mounts if each[:2] != accounts]
        relocation = await asyncio.to_thread(Relocation, mounts, layout.planner.visible.home, scratch)
        self._relocations[sandbox := await backend.start(relocation.mounts, group)] = relocation
        return sandbox


def _lacks(part: Part) -> bool:
    machine = this_machine()
    return bool(machine.backend) and part not in machine.holds


async def _needs_real_home(launch: Launch) -> bool:
    """`find` and `cp -r` would take a `~/folder` that is a link for the link itself."""
    call = launch.call
    return "HOME" in call.env or (bool(_NAMES_HOME.search(call.command)) and await is_understood(launch))


def _read_only(paths: Sequence[str], mounts: Sequence[Mount]) -> list[Mount]:
    """Only for files that would be writable: the mount must not show what is hidden, or follow a link."""
    kinds = {mount.path: mount.kind for mount in mounts if mount.kind is not Kind.PIN}
    return [
        Mount(Kind.READ_ONLY, path, path)
        for path in paths
        if next((kinds[up] for up in (path, *ancestors(path)) if up in kinds), None) is Kind.WRITABLE
        if os.path.isfile(path) and os.path.realpath(path) == path
    ]
