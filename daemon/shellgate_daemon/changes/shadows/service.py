"""What callers can do with shadows: work in one, list them, and show, apply or discard one."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import NamedTuple

from shellgate_daemon.audit.redaction import redact
from shellgate_daemon.call import Call
from shellgate_daemon.changes.change import relative_path
from shellgate_daemon.changes.checkpoints.service import Checkpoints
from shellgate_daemon.changes.diff import Diff
from shellgate_daemon.changes.index import Indexes
from shellgate_daemon.changes.shadows.apply import Apply, Selection
from shellgate_daemon.changes.shadows.comparison import Comparison
from shellgate_daemon.changes.shadows.review import Reviews
from shellgate_daemon.changes.shadows.shadow import Shadow
from shellgate_daemon.changes.shadows.store import Listed, Store, in_thread
from shellgate_daemon.errors import InvalidRequestError
from shellgate_daemon.gate.workspaces import Workspaces
from shellgate_daemon.operations.operation import Operations
from shellgate_daemon.support.text import valid_text
from shellgate_policy.isolation.access import PathRules

_MAX_COMMAND = 500


class Reviewed(NamedTuple):
    """A diff, with the digest that Apply takes."""

    diff: Diff
    digest: str
    is_running: bool


class Shadows:
    """The daemon's shadows. Each method that changes one holds its lock."""

    def __init__(
        self,
        state_dir: str,
        operations: Operations,
        workspaces: Workspaces,
        checkpoints: Checkpoints,
        indexes: Indexes,
    ) -> None:
        self._indexes = indexes
        self._store = Store(state_dir)
        self._operations = operations
        self._workspaces = workspaces
        self._checkpoints = checkpoints

    @asynccontextmanager
    async def working_in(self, call: Call, shadow_id: str) -> AsyncIterator[Shadow]:
        """For one command. Without `shadow_id` it makes a new shadow."""
        is_new = not shadow_id
        shadow_id = shadow_id or await in_thread(lambda: self._store.create(call.principal, call.workspace))
        async with self._opened(shadow_id, call.principal) as shadow:
            if shadow.real.top != call.workspace:
                raise InvalidRequestError(
                    "BAD_WORKSPACE", f"Shadow {shadow_id} belongs to {shadow.real.top}."
                )
            text = self._operations.gate.masks[call.workspace].hide(call.command)
            with self._indexes.feed(call.workspace) as feed:
                await in_thread(lambda: shadow.begin_command(_for_list(text), feed))
                try:
                    yield shadow
                except BaseException:
                    # Most often the command could not start, and then nobody knows of this shadow.
                    await in_thread(lambda: self._settle(shadow, drop_if_empty=is_new))
                    raise
                await in_thread(lambda: self._settle(shadow, drop_if_empty=False))

    async def turn_into_copy(self, shadow: Shadow, hides: Callable[[str], bool]) -> None:
        await in_thread(lambda: shadow.turn_into_copy(hides))

    async def owned_by(self, principal: str) -> list[Listed]:
        return await in_thread(lambda: self._store.owned_by(principal))

    async def diff(self, shadow_id: str, principal: str, paths: Sequence[str]) -> Reviewed:
        async with self._opened(shadow_id, principal, may_share=True) as shadow:
            gate, workspace = self._operations.gate, self._served(shadow)
            policy = (await gate.policies.current(workspace)).policy
            tops = [relative_path(path, workspace) for path in paths]

            def show() -> Reviewed:
                rules = PathRules(policy, workspace, principal)
                with shadow.looking() as touched:
                    comparison = Comparison(shadow, touched)
                    changes = comparison.select(tops)
                    shown = [change for change in changes if not change.is_hidden(rules)]
                    diff = comparison.diff(shown, rules, len(changes) - len(shown))
                    seen = {change.path: comparison.fingerprint(change.path) for change in changes}
                digest = Reviews(shadow.folder).add(seen, tops)
                return Reviewed(diff, digest, bool(shadow.record.running_since_ns))

            found = await in_thread(show)
            return found._replace(diff=found.diff._replace(text=gate.masks[workspace].hide(found.diff.text)))

    async def apply(
        self,
        shadow_id: str,
        principal: str,
        selection: Selection,
        session_id: str,
        *,
        fail_on_escalate: bool,
        fail_if_unwatched: bool,
    ) -> Apply:
        async with self._opened(shadow_id, principal) as shadow:
            workspace = self._served(shadow)
            selection = selection._replace(paths=[relative_path(path, workspace) for path in selection.paths])
            command = f"shellgate shadow apply {shadow_id}"
            is_unwatched = fail_if_unwatched and not await self._operations.gate.has_approver(workspace)
            call = Call(
                "apply",
                command,
                principal,
                workspace,
                workspace,
                session_id,
                fail_on_escalate=fail_on_escalate or is_unwatched,
            )
            applying = Apply(call, self._operations, self._checkpoints, self._store, shadow, selection)
            try:
                with applying.owned() as events:
                    async for _ in events:
                        pass
            finally:
                await asyncio.wait([applying.task])  # It needs the lock to its end.
            return applying

    async def discard(self, shadow_id: str, principal: str) -> None:
        async with self._opened(shadow_id, principal) as shadow:
            await in_thread(lambda: self._store.drop(shadow))

    @asynccontextmanager
    async def _opened(
        self, shadow_id: str, principal: str, *, may_share: bool = False
    ) -> AsyncIterator[Shadow]:
        with ExitStack() as stack:
            opening = self._store.open(shadow_id, principal, may_share=may_share)
            yield await in_thread(lambda: stack.enter_context(opening))

    def _served(self, shadow: Shadow) -> str:
        """Another daemon's policy is not the one that governs its workspace."""
        return self._workspaces.locate(shadow.real.top).workspace

    def _settle(self, shadow: Shadow, *, drop_if_empty: bool) -> None:
        try:
            shadow.settle()
        except (OSError, sqlite3.Error):
            return  # The command's result must still be delivered. The next call tries again, and reports it.
        if drop_if_empty and not shadow.record.holds_work:
            self._store.drop(shadow)


def _for_list(command: str) -> str:
    return valid_text(redact(command[: _MAX_COMMAND * 4])[:_MAX_COMMAND])
