"""One command's secret files: what is mounted on each, also as files change while it runs."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager

from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.process.exec_listener import Attempt, OnExec
from shellgate_daemon.sandbox.backend import Sandbox
from shellgate_daemon.sandbox.plan.cache import Layout
from shellgate_daemon.sandbox.secrets import loans, tools
from shellgate_daemon.sandbox.secrets.answering import Answering
from shellgate_daemon.sandbox.secrets.folder import DecoyFolder
from shellgate_daemon.sandbox.secrets.fresh_saves import FreshSaves
from shellgate_daemon.sandbox.secrets.survey import SecretFile, survey
from shellgate_daemon.support.files import inode_version
from shellgate_policy.isolation.access import restricts
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.isolation.observations import Observations
from shellgate_policy.support.paths import ancestors

# The index tells of files that come and go, but not of one that is written in place.
_POLL_SECONDS = 0.05
# How long after the command opened a file a change to it still counts as the command's.
_OWN_CHANGE_NS = 250_000_000


class SecretWatch:
    """Attends one command. A secret file is open to it if it is committed, lent, or of its own making."""

    def __init__(
        self,
        gate: CallGate,
        layout: Layout,
        files: Sequence[SecretFile],
        lent: set[str],
        decoys: DecoyFolder,
    ) -> None:
        self.answering = Answering(gate, decoys.all)
        self.has_changed = False
        """The sandbox has gained mounts."""
        self._gate = gate
        self._layout = layout
        self._decoys = decoys
        self._planned = {each.file.path: each.mount for each in decoys.all}
        self._has_lists = any(not each.is_shown for each in files)
        self._lent = set(lent)
        self._open = {
            path: inode_version(path) for path in (*lent, *(each.path for each in files if each.is_shown))
        }
        self._written: dict[str, int] = {}
        """When the command last began to change each hidden path."""
        self._saves = FreshSaves(gate.masks, layout, (each.path for each in files), self._written)
        self._unseen: set[str] = set()
        """Those of them whose change has yet to show."""
        self._sandbox: Sandbox | None = None
        self._polling: asyncio.Task[None] | None = None
        self._updating = asyncio.Lock()

    def mounts(self, planned: Sequence[Mount]) -> Sequence[Mount]:
        """The mounts to start the sandbox with."""
        if not (self._planned or self._open):
            return planned
        mounts = [each for mount in planned for each in self._instead_of(mount)]
        unseen = (path for path in sorted(self._lent) if not self._layout.planner.visible.shows(path))
        mounts += (Mount(Kind.READ_ONLY, path, path) for path in unseen if self._open[path])
        return (*mounts, *([self._decoys.lists] if self._has_lists else ()))

    def environment(self, env: Mapping[str, str]) -> Mapping[str, str]:
        any_tracked = any(each.file.in_git for each in self._decoys.all)
        return tools.with_variables(env, any_tracked=any_tracked) if self._has_lists else env

    def seeing(self, on_exec: OnExec | None) -> OnExec | None:
        if on_exec is None:
            return None

        async def judge(attempt: Attempt) -> int:
            code = await on_exec(attempt)
            if self._decoys.all and not code:
                self.answering.before_exec(attempt)
            return code

        return judge

    def note_write(self, path: str) -> None:
        """The command is about to change this hidden file, or to move a folder here."""
        # A write to a decoy fails, and must not pass for the user's next save.
        if path not in self._open and any(each.file.path == path for each in self._decoys.all):
            self.answering.unwritten.add(path)
        else:
            self._written[path] = time.time_ns()
            self._unseen.add(path)

    def refresh(self, path: str) -> None:
        """The daemon has changed the file for the command, which must find its decoy so at once."""
        for decoy in self._decoys.all:
            if decoy.has_placeholders and decoy.file.path == path:
                self.has_changed = True
                decoy.refresh()
                self.answering.unwritten.discard(path)
        if path in self._written:
            self._written[path] = time.time_ns()  # A person may have been asked meanwhile.

    @asynccontextmanager
    async def attending(self, sandbox: Sandbox) -> AsyncIterator[None]:
        self._sandbox, self.answering.proc = sandbox, sandbox.proc
        self.answering.arm()
        self._poll()
        self._gate.masks.before_output.add(self._saves.mask)
        try:
            yield
        finally:
            self._gate.masks.before_output.remove(self._saves.mask)
            self._sandbox = None
            if self._polling and self._polling.cancel():
                await asyncio.wait([self._polling])
            await self.answering.finish()

    async def covers(self, needed: Sequence[Mount]) -> list[Mount]:
        """What to mount on the paths that have changed, in place of the mounts that the rules give."""
        async with self._updating:
            self._lent.update(each.file.path for each in self._decoys.all if each.is_filled)
            hidden = [mount.path for mount in needed if mount.kind is Kind.HIDDEN]
            kept = {path for path in hidden if self._stays_open(path)}
            needed = [mount for mount in needed if mount.path not in kept]
            files = await survey(self._gate, self._layout, needed, Observations())
            kept.update(each.path for each in files if each.is_shown)
            self._open = {path: known for path, known in self._open.items() if path not in hidden}
            self._open |= {path: inode_version(path) for path in kept}
            self._saves.settle(each.path for each in files if each.is_shown)
            self._poll()
            fresh = [each for each in files if not each.is_shown]
            self.has_changed |= bool(fresh)
            covers = {each.file.path: each.mount for each in self._decoys.add(fresh)} if fresh else {}
            self.answering.arm()
            # The command may have been quicker than the cover.
            for path in (*covers, *(kept & self._lent)):
                await loans.mask(self._gate, path)
            return [covers.get(mount.path, mount) for mount in needed if mount.path not in kept]

    def _instead_of(self, mount: Mount) -> Iterable[Mount]:
        if mount.kind is not Kind.HIDDEN or mount.source != mount.path:
            return [mount]
        if mount.path not in self._open:
            return [self._planned.get(mount.path, mount)]
        is_locked = restricts(self._layout.index.rules.at(mount.path).write)
        return [mount._replace(kind=Kind.READ_ONLY)] if is_locked else []

    def _stays_open(self, path: str) -> bool:
        now, known = inode_version(path), self._open.get(path)
        if path in self._lent or (known and now == known):
            return True
        if now is None:
            return False
        # A file that another inode has replaced needs a write of the command's that is not yet accounted for.
        is_own = path in self._unseen or (known is not None and known[0] == now[0])
        self._unseen.discard(path)
        writes = (self._written.get(each, 0) for each in (*([path] if is_own else ()), *ancestors(path)))
        return now[1] < max(writes) + _OWN_CHANGE_NS

    def _poll(self) -> None:
        if self._open and self._sandbox and (self._polling is None or self._polling.done()):
            self._polling = asyncio.create_task(self._follow_writes(self._sandbox))

    async def _follow_writes(self, sandbox: Sandbox) -> None:
        try:
            while self._open:
                await asyncio.sleep(_POLL_SECONDS)
                if changed := [path for path, known in self._open.items() if inode_version(path) != known]:
                    await sandbox.cover(
                        *await self.covers([Mount(Kind.HIDDEN, each, each) for each in changed])
                    )
        except OSError:
            await sandbox.close()
