"""For a back end without mounts: takes back the changes to guarded files that it could not prevent.

Nothing says who changed a file. So each subclass knows when the command could have, and leaves the rest
alone. Since even then it may have been the user, what is taken back is moved aside, and never deleted.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Self

from shellgate_daemon.changes.checkpoints.intent import may_write
from shellgate_daemon.changes.index import Entries
from shellgate_daemon.operations.runner import Launch
from shellgate_daemon.process.held_calls import Handler, Handlers, HeldCall
from shellgate_daemon.sandbox.exposure import is_understood
from shellgate_daemon.sandbox.guards import git_content, snapshot
from shellgate_daemon.sandbox.guards.consent import Consent
from shellgate_daemon.sandbox.guards.paths import Guarded, GuardedPaths
from shellgate_daemon.sandbox.guards.snapshot import Copy
from shellgate_daemon.sandbox.plan.cache import Layout
from shellgate_daemon.support.files import stamp
from shellgate_policy.isolation.access import restricts
from shellgate_policy.model.actions import Write
from shellgate_policy.support.paths import ancestors, is_within

_CALL_SECONDS = 1.0
"""How long the kernel may take over a call that the daemon has let go on."""
_AGAIN = "It kept changing guarded files, which were taken back."


class TakeBack:
    """Attends one command. `peers` are those of all running commands, and share what each is allowed."""

    _pause_seconds = 0.1

    def __init__(self, launch: Launch, layout: Layout, peers: set["TakeBack"]) -> None:
        self.paths = GuardedPaths(layout.index.rules)
        self.consent = Consent(launch.gate, layout.extra.openings)
        self.stop_command: Callable[[str], None] = lambda _: None
        self._launch = launch
        self._layout = layout
        self._peers = peers
        self._known: dict[str, Copy] = {}
        self._allowed: set[str] = set()
        self._reports: list[tuple[str, str]] = []
        self._has_taken_back = self._is_watching = False
        self._watcher: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def attending(self) -> AsyncIterator[Self]:
        """Leave it when the command's processes are gone."""
        self._peers.add(self)
        try:
            await self._prepare()
            yield self
        finally:
            try:
                await self.check_all()
            finally:
                self._peers.discard(self)
                self._is_watching = False
            if self._watcher:
                self._watcher.cancel()
                await asyncio.wait([self._watcher])
            await self._report()

    async def check_all(self) -> None:
        for peer in list(self._peers):
            if peer._is_watching:
                entries = await peer._layout.index.current()
                if peer in self._peers:  # It may have ended meanwhile.
                    peer._compare(entries)

    def allow(self, path: str) -> None:
        """For as long as the command runs."""
        self._allowed.add(path)

    def allow_move(self, source: str, destination: str) -> None:
        for path in [path for peer in self._peers for path in (*peer._known, *peer._allowed)]:
            if is_within(path, source):
                self._allowed.update((path, destination + path.removeprefix(source)))

    def accept(self, file: str) -> None:
        """As it is now, which the daemon itself has seen to."""
        for peer in self._peers:
            peer._known.pop(file, None)
            peer._known |= snapshot.copies(file) if peer._guarded(file) else {}

    async def _prepare(self) -> None:
        """Runs before the command starts."""

    def _could_have_changed(self, path: str) -> bool:
        return True

    def _is_idle(self) -> bool:
        return False

    async def _start_watching(self) -> None:
        entries = await self._layout.index.current()
        if not self._is_watching:
            self._known, self._is_watching = self._read(entries), True
            self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while self._is_watching:
            await asyncio.sleep(self._pause_seconds)
            await asyncio.shield(self._report())
            with suppress(OSError):
                entries = await self._layout.index.current()
                is_idle = self._is_idle()
                self._compare(entries)
                self._is_watching = not is_idle or bool(self._reports)

    async def _report(self) -> None:
        while self._reports:
            path, outcome = self._reports.pop(0)
            await self.consent.report(
                Write(path), f"{path} is guarded, and changed as the command ran. {outcome}"
            )

    def _guarded(self, path: str) -> Guarded | None:
        found = self.paths.find(path, is_folder=os.path.isdir(path), is_link=os.path.islink(path))
        return found if found and self._layout.plan.can_create(found.top) else None

    def _read(self, entries: Entries) -> dict[str, Copy]:
        tops = (
            path
            for path, entry in entries.items()
            if restricts(entry.access.write)
            if not entry.access.hides or self.paths.rules.hides_for_login(path)
        )
        found: dict[str, Copy] = {}
        for top in sorted({*tops, *self._known}):
            if top not in found and self._guarded(top):
                found |= snapshot.copies(top)
        # What lies in a folder that has been shut is not gone.
        return found | {p: copy for p, copy in self._known.items() if p not in found and stamp(p) == ()}

    def _compare(self, entries: Entries) -> None:
        known, now = self._known, self._read(entries)
        self._known, count = dict(now), len(self._reports)
        for path in sorted(path for path in {*known, *now} if known.get(path) != now.get(path)):
            old, new = known.get(path), now.get(path)
            is_unknown = any(up in known and known[up].content is None for up in ancestors(path))
            if not is_unknown and self._could_have_changed(path) and not self._may_stay(path, old, new):
                self._take_back(path, old)
        if len(self._reports) > count:
            if self._has_taken_back:
                self.stop_command(_AGAIN)
            self._has_taken_back = True

    def _may_stay(self, path: str, old: Copy | None, new: Copy | None) -> bool:
        folder, name = os.path.split(path)
        guarded = self._guarded(path)
        if any(path in p._allowed or (guarded and p.consent.is_given(guarded)) for p in self._peers):
            return True
        if new is None:  # Gone with its folder, or one of the records that git removes.
            return not os.path.isdir(folder) or name in (".git", "commondir") or name.endswith(".sample")
        if new.is_folder:
            return new.content is not None and (old is None or old.is_folder or name == ".git")
        if guarded is None or (name.endswith(".sample") and folder.endswith("/hooks")):
            return True
        if new.content is None or new.names > 1 or os.path.islink(path):
            return False
        if name in ("config", "config.worktree") and self.paths.rules.at(path).guarded:
            before = os.fsdecode(old.content or b"") if old else ""
            return not git_content.risky_keys(path, before, os.fsdecode(new.content), is_new=old is None)
        return name in (".git", "commondir") and git_content.leads_to_guarded_files(path, self.paths.rules)

    def _take_back(self, path: str, old: Copy | None) -> None:
        outcome = ""
        try:
            if os.path.lexists(path):
                aside = snapshot.set_aside(path, self.paths.rules.workspace)
                outcome = f" If the change was the user's own, it is in {aside}."
            if old:
                snapshot.put_back(path, old)
            outcome = f"The change was taken back.{outcome}"
        except OSError as error:
            outcome = f"It could not be restored ({error.strerror}): look at it before going on.{outcome}"
        self._reports.append((path, outcome))
        self.accept(path)


class RacedCalls(TakeBack):
    """Where calls are held, a change takes one that was let go on, or a file that such a call opened."""

    _last_call = 0.0
    _runs_code: bool | None = None

    def around(self, handlers: Handlers) -> Handlers:
        if not may_write(self._launch.gate):
            return handlers
        return {name: partial(self._on_call, handler) for name, handler in handlers.items()}

    async def wake(self) -> None:
        if self._runs_code is None:
            self._runs_code = not await is_understood(self._launch)
        if self._runs_code:
            await self._start_watching()
        self._last_call = time.monotonic()

    def _on_call(self, handler: Handler, call: HeldCall) -> int | Awaitable[int]:
        answer = handler(call)
        if not isinstance(answer, int) or not (answer or self._is_watching or self._runs_code is False):
            return self._once_watching(answer)
        if not answer:
            self._last_call = time.monotonic()
        return answer

    async def _once_watching(self, answer: int | Awaitable[int]) -> int:
        if not (code := answer if isinstance(answer, int) else await answer):
            await self.wake()
        return code

    def _is_idle(self) -> bool:
        is_quiet = time.monotonic() - self._last_call > _CALL_SECONDS
        return is_quiet and not any(map(snapshot.is_being_written, self._known))


class MovedFolders(TakeBack):
    """Where the kernel refuses each guarded path, one can still arrive inside a folder that is moved."""

    _pause_seconds = 0.5  # Without inotify, each look is a walk.

    async def _prepare(self) -> None:
        self._folders = await asyncio.to_thread(self._layout.index.folders)
        await self._start_watching()

    def _could_have_changed(self, path: str) -> bool:
        movable = (
            up
            for up in ancestors(path)
            if any(up.startswith(f"{top}/") for top in self._layout.index.tops)
            if self._layout.plan.can_create(up) and not self.paths.find(up, is_link=True)
        )
        return any(self._folders.get(up) != (stamp(up) or (None,))[0] for up in movable)
