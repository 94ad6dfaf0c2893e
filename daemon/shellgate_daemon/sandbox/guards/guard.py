"""Decides on each change that one command makes to a guarded path."""

import asyncio
import errno
import os
import stat
from collections.abc import Awaitable
from contextlib import suppress

from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.process.held_calls import AT_FDCWD, DONE, Handlers, HeldCall
from shellgate_daemon.process.held_paths import is_the_hosts, seen_by
from shellgate_daemon.sandbox.guards import host
from shellgate_daemon.sandbox.guards.calls import CALL_NAMES, Change, Verb, read_change
from shellgate_daemon.sandbox.guards.checkouts import checkout_target, is_first_step
from shellgate_daemon.sandbox.guards.consent import Consent
from shellgate_daemon.sandbox.guards.history import OutsideHistory
from shellgate_daemon.sandbox.guards.paths import Guarded, GuardedPaths
from shellgate_daemon.sandbox.guards.routine import GitRoutine, is_git
from shellgate_daemon.sandbox.guards.take_back import RacedCalls
from shellgate_daemon.sandbox.plan.cache import Layout
from shellgate_daemon.sandbox.secrets.watch import SecretWatch
from shellgate_policy.support.paths import ancestors, is_within
from shellgate_policy.support.tracked import differing_files

_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2
_WRITING = (Verb.OPEN, Verb.RENAME, Verb.LINK, Verb.CHMOD, Verb.UNLINK)
_PIPE_DANGER = "It is a named pipe, so a program outside the sandbox may act on what it is sent."


class WriteGuard:
    """Attends one running command. Give it the command's held calls, and `finish` it afterwards."""

    def __init__(
        self, gate: CallGate, layout: Layout, secrets: SecretWatch, take_back: RacedCalls | None
    ) -> None:
        self._secrets = secrets
        self._plan = layout.plan
        self._take_back = take_back
        self._paths = take_back.paths if take_back else GuardedPaths(layout.index.rules)
        self._consent = take_back.consent if take_back else Consent(gate, layout.extra.openings)
        self._routine = GitRoutine(gate, self._paths, self._consent)
        self._history = OutsideHistory(layout)
        self._emptied: set[str] = set()
        """Folders that have lost a guarded path. They are pinned, so only the daemon can remove them."""
        self._own_pipes: set[str] = set()

    @property
    def handlers(self) -> Handlers:
        handlers = dict.fromkeys(CALL_NAMES, self._judge)
        return self._take_back.around(handlers) if self._take_back else handlers

    async def finish(self) -> None:
        await self._routine.review.finish()

    def _judge(self, call: HeldCall) -> int | Awaitable[int]:
        """Nearly every call is about a plain path, and is answered at once."""
        try:
            change = read_change(call)
        except OSError as error:
            return error.errno or errno.EACCES
        if change is None:
            return 0
        for each in self._history.at_risk(change, call.pid):
            # What is guarded anyway has a question of its own.
            if not (self._consent.is_given(each) or self._paths.find(each.path)):
                return futile(change, call.pid) or self._clear_history(call, each)
        if call.name == "truncate":
            return 0  # The mounts keep it from guarded files.
        if change.verb is Verb.MKNOD:
            return self._make_pipe(change, call.pid)
        if self._opens_outside_pipe(change, call.pid):
            return self._clear_pipe(change.path)
        mode = _mode(seen_by(call.pid, change.source)) if change.verb in (Verb.RENAME, Verb.LINK) else 0
        if change.verb in _WRITING and (stat.S_ISDIR(mode) or self._paths.may_hide(change.path)):
            self._secrets.note_write(change.path)
        guarded = self._guarded(change, mode)
        is_emptied = change.verb is Verb.RMDIR and change.path in self._emptied
        moves_more = stat.S_ISDIR(mode) or (change.verb is Verb.RENAME and change.flags & _RENAME_EXCHANGE)
        if guarded or is_emptied or moves_more or self._routine.review.due(call.pid):
            return self._decide(call, change, guarded, stat.S_ISDIR(mode))
        if is_first_step(change) and is_git(call.pid):
            return self._clear_checkout(call, target) if (target := checkout_target(call.pid)) else 0
        return 0

    async def _clear_history(self, call: HeldCall, guarded: Guarded) -> int:
        answer = self._judge(call) if await self._consent.ask(guarded) else errno.EACCES
        return answer if isinstance(answer, int) else await answer

    def _make_pipe(self, change: Change, pid: int) -> int:
        if _mode(seen_by(pid, change.path)):
            return errno.EEXIST
        self._own_pipes.add(change.path)
        return errno.EACCES if self._guarded(change, 0) else 0

    def _opens_outside_pipe(self, change: Change, pid: int) -> bool:
        if change.verb is not Verb.OPEN or change.flags & os.O_EXCL or change.path in self._own_pipes:
            return False
        is_pipe = stat.S_ISFIFO(_mode(change.path))
        # Without mounts, a private folder is the host's too.
        return is_pipe and self._plan.can_create(change.path) and is_the_hosts(pid, change.path)

    async def _clear_pipe(self, path: str) -> int:
        guarded = self._paths.find(path) or Guarded(path, path, None)
        return 0 if await self._consent.ask(guarded._replace(danger=_PIPE_DANGER)) else errno.EACCES

    async def _clear_checkout(self, call: HeldCall, target: tuple[str, bool]) -> int:
        with suppress(OSError):
            files = await asyncio.to_thread(differing_files, call.folder(AT_FDCWD), *target)
            found = (
                each for each in map(self._paths.find, files) if each and self._plan.can_create(each.top)
            )
            # Each is put to the gate, so that one attempt names all the needs.
            answers = [await self._consent.ask(self._routine.explained(each, call.pid)) for each in found]
            return 0 if all(answers) else errno.EACCES
        return 0

    def _guarded(self, change: Change, source_mode: int) -> list[Guarded]:
        verb = change.verb
        is_folder = verb in (Verb.MKDIR, Verb.RMDIR) or stat.S_ISDIR(source_mode)
        is_folder |= verb is Verb.CHMOD and os.path.isdir(change.path)
        is_link = verb is Verb.SYMLINK or stat.S_ISLNK(source_mode)
        # A second name for a guarded file is a way to change it.
        ends = (change.path, change.source) if source_mode else (change.path,)
        found = (self._paths.find(end, is_folder=is_folder, is_link=is_link) for end in ends)
        return [each for each in found if each and self._plan.can_create(each.top)]

    async def _decide(
        self, call: HeldCall, change: Change, guarded: list[Guarded], moves_folder: bool
    ) -> int:
        for pending in self._routine.review.due(call.pid):
            await self._routine.review.settle(pending, may_ask=True)
        if self._take_back and guarded:
            # Or git would save a config that was tampered with as if it were the user's.
            await self._take_back.check_all()
        if change.verb is Verb.RENAME and change.flags & _RENAME_EXCHANGE:
            return 0 if not guarded and self._paths.are_alike(change.source, change.path) else errno.EINVAL
        try:
            if guarded and (code := futile(change, call.pid)):
                return code
            if len(guarded) == 1:
                if self._routine.starts_config(change) and self._can_perform(change, call.pid):
                    self._routine.start_config(change, call)
                    return DONE
                if self._routine.saves_config(change) and self._can_perform(change, call.pid):
                    return await self._save_config(guarded[0])
            if moves_folder and self._plan.can_create(change.path) and self._plan.can_create(change.source):
                guarded += await asyncio.to_thread(
                    lambda: list(self._paths.moved(change.source, change.path))
                )
            for each in guarded:
                if not await self._permits(change, each, call.pid, moves_folder):
                    return errno.EACCES
            is_in_the_way = bool(guarded) or self._is_pinned(change, call.pid)
            if self._take_back:
                await self._vouch(self._take_back, change, guarded, moves_folder, is_in_the_way)
            if not (is_in_the_way and self._can_perform(change, call.pid)):
                return 0
            host.perform(change, call)
        except OSError as error:
            return error.errno or errno.EACCES
        self._secrets.refresh(change.path)
        if change.verb in (Verb.UNLINK, Verb.RMDIR, Verb.RENAME):
            self._emptied.update(ancestors(change.source or change.path))
        return DONE

    async def _save_config(self, config: Guarded) -> int:
        if not await self._routine.save_config(config):
            return errno.EACCES
        self._secrets.refresh(config.path)
        if self._take_back:
            self._take_back.accept(config.path)
        return DONE

    async def _permits(self, change: Change, guarded: Guarded, pid: int, moves_folder: bool) -> bool:
        guarded = self._routine.explained(guarded, pid)
        if guarded.path not in (change.path, change.source):  # It lies in a folder that is being moved.
            return await self._consent.ask(guarded)
        is_folder = moves_folder or change.verb is Verb.MKDIR
        return self._routine.accepts(change, guarded, pid) or await self._consent.ask(
            guarded, is_folder=is_folder
        )

    async def _vouch(
        self,
        take_back: RacedCalls,
        change: Change,
        guarded: list[Guarded],
        moves_folder: bool,
        is_helped: bool,
    ) -> None:
        """Tells of a change that is permitted."""
        for each in guarded:
            # Git may set the mode of a config unasked, but its content is still to be checked.
            if change.verb is not Verb.CHMOD or self._consent.is_given(each):
                take_back.allow(each.path)
        if moves_folder and (is_helped or not any(is_within(up, change.source) for up in self._plan.kinds)):
            await take_back.wake()
            take_back.allow_move(change.source, change.path)

    def _is_pinned(self, change: Change, pid: int) -> bool:
        """Whether git, or the removal of an empty folder, would be stopped only by a pin."""
        if change.verb is Verb.RMDIR:
            return change.path in self._emptied
        holds_mounts = change.verb is Verb.RENAME and any(
            is_within(up, change.source) for up in self._plan.kinds
        )
        return holds_mounts and is_git(pid) and self._paths.are_alike(change.source, change.path)

    def _can_perform(self, change: Change, pid: int) -> bool:
        """The daemon lifts only the guard. Whatever else the sandbox hides or locks is left to the kernel."""
        ends = (change.path, change.source) if change.verb is Verb.RENAME else (change.path,)
        inside = [path for path in self._plan.kinds for end in ends if is_within(path, end)]
        return change.verb is not Verb.LINK and all(
            self._keeps_login_hidden(change, path) or self._is_only_guarded(path, pid)
            for path in (*ends, *inside)
        )

    def _keeps_login_hidden(self, change: Change, path: str) -> bool:
        """A guarded file with a login may still be deleted, or saved by git."""
        if change.verb not in (Verb.UNLINK, Verb.CHMOD) and not self._routine.saves_config(change):
            return False
        guarded = self._paths.find(path) if path == change.path else None
        return bool(
            guarded and self._plan.can_create(guarded.top) and self._paths.rules.hides_for_login(path)
        )

    def _is_only_guarded(self, path: str, pid: int) -> bool:
        guarded = self._paths.find(path, is_folder=os.path.isdir(path))
        if self._paths.rules.at(path).hides or (guarded is None and path in self._plan.kinds):
            return False
        same = (_identity(each) == _identity(seen_by(pid, each)) for each in (path, os.path.dirname(path)))
        return self._plan.can_create(guarded.top if guarded else path) and all(same)


def futile(change: Change, pid: int) -> int:
    """The errno of a call that would fail anyway. Programs try many, and none is worth a question."""
    path = seen_by(pid, change.path)
    verb, mode, flags = change.verb, _mode(path), change.flags
    creates = verb in (Verb.MKDIR, Verb.SYMLINK, Verb.LINK, Verb.RENAME) or (
        verb is Verb.OPEN and flags & os.O_CREAT
    )
    if not mode:
        return 0 if creates and os.path.isdir(os.path.dirname(path)) else errno.ENOENT
    may_replace = {Verb.OPEN: not flags & os.O_EXCL, Verb.RENAME: not flags & _RENAME_NOREPLACE}.get(verb)
    if creates and not may_replace:
        return errno.EEXIST
    if verb is Verb.RMDIR:
        return errno.ENOTEMPTY if os.listdir(path) else 0
    return errno.EISDIR if stat.S_ISDIR(mode) and verb in (Verb.OPEN, Verb.UNLINK) else 0


def _mode(path: str) -> int:
    with suppress(OSError):
        return os.lstat(path).st_mode
    return 0


def _identity(path: str) -> tuple[int, ...] | None:
    with suppress(OSError):
        return os.lstat(path)[:3]
    return None
