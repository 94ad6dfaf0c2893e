"""Undoes what no mount can prevent: a guarded file that did not exist yet, or a guarded link replaced."""

import asyncio
import logging
import os
import shutil
import stat
from contextlib import suppress

from shellgate_daemon.events import Blocked
from shellgate_daemon.gate import Emit
from shellgate_daemon.sandbox import git
from shellgate_daemon.sandbox.folders import open_folder
from shellgate_daemon.sandbox.index import Entries, Index
from shellgate_daemon.sandbox.leeway import Leeway
from shellgate_daemon.sandbox.mounts import Plan, is_opened
from shellgate_policy.actions import Write
from shellgate_policy.decision import Layer, Ruling, Verdict

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


class Sweeper:
    """For one command. `keep_in` is where it puts what it takes away: nothing is deleted."""

    def __init__(
        self, index: Index, before: Entries, plan: Plan, leeway: Leeway, keep_in: str, emit: Emit
    ) -> None:
        self._index = index
        self._before = before
        self._plan = plan
        self._openings = [opening for opening in leeway.openings if opening.writes]
        self._keep_in = keep_in
        self._emit = emit
        self._taken = 0
        self._round: asyncio.Task[None] | None = None
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._tick)

    async def finish(self) -> None:
        """Call it when the command's tree is empty."""
        self._timer.cancel()
        if self._round:
            await self._round
        await self._sweep()

    def _tick(self) -> None:
        if self._round is None or self._round.done():
            self._round = asyncio.create_task(self._sweep())
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._tick)

    async def _sweep(self) -> None:
        now = await self._index.current()
        if now is not self._before:
            for path, reason in await asyncio.to_thread(self._undo, now):
                log.warning("undid a write in the sandbox", extra={"path": path, "reason": reason})
                self._emit(Blocked(Ruling(Write(path), Verdict.DENY, reason, Layer.BUILTIN), reason))

    def _undo(self, now: Entries) -> list[tuple[str, str]]:
        reports = []
        for path in self._suspects(now):
            link = self._before[path].link if path in self._before else ""
            try:
                outcome = self._put_back(path, link)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                outcome = f"It could not be undone ({error.strerror}): look at it before going on."
            reports.append((path, f"A sandboxed command may not create or replace {path}. {outcome}"))
        return reports

    def _suspects(self, now: Entries) -> list[str]:
        before = {path: entry for path, entry in self._before.items() if entry.access.guarded}
        # One that has another path now was moved with its folder, which only the user can do.
        moved = {e.inode for path, e in before.items() if path in self._plan.kinds and path not in now}
        new = [
            path
            for path, entry in now.items()
            if entry.access.guarded and path not in before and entry.inode not in moved
        ]
        relinked = [p for p, e in before.items() if e.link and (p not in now or now[p].link != e.link)]
        return [
            path
            for path in (*(path for path in new if not git.is_inert(path)), *relinked)
            if self._plan.can_create(path) and not is_opened(path, self._openings)
        ]

    def _put_back(self, path: str, link: str) -> str:
        *folders, name = path.split("/")
        outcome = "The link is back."
        with open_folder("/", folders) as parent:
            with suppress(OSError):
                os.chmod(parent, os.stat(parent).st_mode | stat.S_IWUSR | stat.S_IXUSR)
            if not link or os.path.lexists(f"{parent}/{name}"):
                outcome = f"It was moved to {self._take_away(f'{parent}/{name}')}."
            if link:
                os.symlink(link, f"{parent}/{name}")
        return outcome

    def _take_away(self, path: str) -> str:
        self._taken += 1
        # Under another name it has no effect, even if the move to another file system then fails.
        harmless = f"{path}.{os.path.basename(self._keep_in)}-{self._taken}"
        os.rename(path, harmless)
        os.makedirs(self._keep_in, 0o700, exist_ok=True)
        return str(shutil.move(harmless, f"{self._keep_in}/{self._taken}-{os.path.basename(path)}"))
