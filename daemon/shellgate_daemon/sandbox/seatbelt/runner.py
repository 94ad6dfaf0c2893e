"""The runner that confines a command on macOS."""

import asyncio
import os
import socket
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from shellgate_daemon.changes.index import Indexes
from shellgate_daemon.errors import RefusedError
from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.net.guard import Route, open_connection, open_route
from shellgate_daemon.net.relay import Tasks
from shellgate_daemon.operations.runner import Launch, Running
from shellgate_daemon.process.pool import KeeperPool
from shellgate_daemon.sandbox.backend import no_sandbox
from shellgate_daemon.sandbox.exposure import admit_exposure, is_understood
from shellgate_daemon.sandbox.guards.git_places import TODO
from shellgate_daemon.sandbox.guards.take_back import MovedFolders, TakeBack
from shellgate_daemon.sandbox.hosts import HostGate
from shellgate_daemon.sandbox.machine import this_machine
from shellgate_daemon.sandbox.plan.cache import Layout, PlanCache
from shellgate_daemon.sandbox.plan.relocation import Relocation
from shellgate_daemon.sandbox.plan.scratch import Scratch
from shellgate_daemon.sandbox.seatbelt.profile import SANDBOX_EXEC, profile, refusal
from shellgate_daemon.sandbox.secrets import loans
from shellgate_daemon.sandbox.secrets.survey import survey
from shellgate_policy.isolation.access import restricts
from shellgate_policy.isolation.credentials import clients
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.isolation.observations import Observations
from shellgate_policy.model.actions import Effect, Host, Run, Unconfined
from shellgate_policy.model.decision import Layer, Ruling, Verdict
from shellgate_policy.model.settings import SandboxMode
from shellgate_policy.support.globs import escape

_MAX_CONNECTIONS = 256
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


class SeatbeltRunner:
    """Plans a profile for each launch. The keeper stays outside, where it can see the whole tree."""

    def __init__(self, state_dir: str, pool: KeeperPool, indexes: Indexes) -> None:
        self._state_dir = os.path.realpath(state_dir)
        self._pool = pool
        self._plans = PlanCache(self._state_dir, indexes)
        self._take_backs: set[TakeBack] = set()

    @asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[Running]:
        if cause := (machine := await asyncio.to_thread(this_machine)).no_sandbox:
            raise no_sandbox(cause.rstrip("."), "Run `shellgate doctor`.")
        if launch.shadow_id or launch.sandbox is SandboxMode.SHADOW:
            raise no_sandbox("macOS has no shadows", "Run it in the workspace, and use `shellgate undo`.")
        await _refuse_logins(launch.gate)
        async with AsyncExitStack() as stack:
            extra = await self._plans.extra_access(launch)
            launch.gate.foresee(extra.destinations)
            layout = await self._plans.of(launch, extra, stack, afresh=False)
            stack.callback(layout.plan.remove_unused_placeholders)
            shown = await _shown_secrets(launch, layout)
            scratch = Scratch(self._state_dir, launch.call.workspace, launch.call.principal)
            mounts, home = list(_mounts(launch, layout, shown)), layout.planner.visible.home
            moved = await asyncio.to_thread(Relocation, mounts, home, scratch)
            os.makedirs(temp := scratch.folder_for("/tmp", Kind.PRIVATE), 0o700, exist_ok=True)
            own = stack.enter_context(tempfile.TemporaryDirectory(dir=os.path.dirname(temp)))
            os.makedirs(f"{own}/dev/shm")
            port = await stack.enter_async_context(_proxying(HostGate(launch.gate)))
            writable = [Mount(Kind.WRITABLE, path, path) for path in (temp, f"{own}/dev/shm")]
            take_back = MovedFolders(launch, layout, self._take_backs)
            if refusals := [] if await is_understood(launch) else list(_refusals(layout, shown)):
                await stack.enter_async_context(take_back.attending())
            with open(f"{own}/profile.sb", "wb") as file:
                file.write(profile([*moved.mounts, *writable], refusals, temp, port))
            env = layout.environment(launch)
            env |= moved.variables(env, keeps_home=False) | {"TMPDIR": temp, "TMPPREFIX": f"{temp}/zsh"}
            env |= dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{port}") | {
                "no_proxy": "",
                "NO_PROXY": "",
            }
            # With System Integrity Protection off, these would load code before the profile holds.
            env = {name: text for name, text in {**env, **launch.call.env}.items() if name[:5] != "DYLD_"}
            job = launch.before_start(launch.job._replace(env=env), own, own)
            argv = [SANDBOX_EXEC, "-f", file.name, "--", job.executable, *job.argv[1:]]
            async with self._pool.spawn(job._replace(executable=argv[0], argv=argv), launch.stdio) as process:
                take_back.stop_command = process.stop
                yield Running(process, "", layout.plan.kinds, machine)

    async def close(self) -> None:
        await self._plans.close()


async def _refuse_logins(gate: CallGate) -> None:
    """Such a command would fail halfway, and could not say why."""
    for run in (ruling.action for ruling in gate.permit.decision.rulings):
        if isinstance(run, Run) and (Effect.PUBLISHES in run.effects or run.invocation.program in clients()):
            reason = "On macOS, the sandbox cannot lend credentials. Ask with the need `unconfined`."
            await gate.block(Ruling(Unconfined(), Verdict.DENY, reason, Layer.BUILTIN))
            raise RefusedError("DENIED", reason)


async def _shown_secrets(launch: Launch, layout: Layout) -> set[str]:
    """Those that a person has lent, those that git's history shows anyway, and the settings of tools."""
    for path in (lent := loans.needed(launch.gate)):
        await loans.mask(launch.gate, path)
    files = await survey(launch.gate, layout, layout.plan.mounts, Observations())
    # There are no decoys, and git cannot do without its config. So code asks before it runs beside one.
    settings = {each.path for each in files if each.is_for_tools}
    await admit_exposure(launch, [Mount(Kind.HIDDEN, path, path) for path in sorted(settings)], layout)
    return lent | settings | {each.path for each in files if each.is_shown}


def _mounts(launch: Launch, layout: Layout, shown: Collection[str]) -> Iterator[Mount]:
    yield from (mount for mount in layout.plan.mounts if mount.path not in shown)
    locked = (path for path in launch.read_only if layout.plan.can_create(path) and not layout.hides(path))
    yield from (Mount(Kind.READ_ONLY, path, path) for path in (*shown, *locked))
    yield from launch.lent


def _refusals(layout: Layout, shown: Collection[str]) -> Iterator[str]:
    """For code that the analyzer cannot see: the mounts cover only the paths that exist as it starts."""
    rules, planner = layout.index.rules, layout.planner
    opened = [
        each for each in layout.extra.openings if not planner.restriction(each.path, rules.at(each.path))
    ]
    spared = {
        "read": [*shown, *(each.path for each in opened if rules.at(each.path).hides)],
        "write": [each.path for each in opened if each.writes and restricts(rules.at(each.path).write)],
    }
    yield from (
        refusal(kind, globs, unless, spared[kind]) for kind, globs, unless in rules.restricting_globs()
    )
    # The user's `git rebase --continue` would run its `exec` lines.
    yield refusal("write", [f"{escape(rules.workspace)}/**/{TODO}"], (), ())


@asynccontextmanager
async def _proxying(gate: HostGate) -> AsyncIterator[int]:
    """Serves one command's HTTP proxy, which is its only way out. Gives the port."""
    from shellgate_daemon.net import proxy  # h11 is slow to import.

    loop, connections = asyncio.get_running_loop(), Tasks(_MAX_CONNECTIONS)

    async def route(name: str, port: int, tunnels: bool) -> Route:
        async def admit(host: Host) -> None:
            await gate.admit(host, name)

        return (
            Route(await open_connection(name, port, admit), None)
            if tunnels
            else await open_route(name, port, admit)
        )

    def accept() -> None:
        with suppress(OSError):
            (client := listener.accept()[0]).setblocking(False)
            connections.start(proxy.serve(client, route), client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        loop.add_reader(listener, accept)
        try:
            yield listener.getsockname()[1]
        finally:
            loop.remove_reader(listener)
            await connections.cancel()
