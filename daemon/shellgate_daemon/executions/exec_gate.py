"""Puts each program that a running command starts before the policy's deny and escalate rules."""

import errno
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from shellgate_daemon.call import Call
from shellgate_daemon.errors import DaemonError, RefusedError
from shellgate_daemon.events import Blocked
from shellgate_daemon.gate import Admission, Emit, Gate
from shellgate_daemon.process.exec_listener import Attempt
from shellgate_policy.actions import Effect, Opaque, Run
from shellgate_policy.decision import Decision, Layer, Ruling, Verdict
from shellgate_policy.requests import Exec

_EVERYDAY_EFFECTS = frozenset({Effect.READS_ONLY, Effect.WRITES, Effect.RUNS_PROJECT_CODE})
_OWN_DESCRIPTOR = re.compile(r"/(?:dev|proc/self|proc/thread-self)/fd/(\d+)")
_UNREADABLE = "A program was not started, because the exec gate could not read its arguments."


class ExecGate:
    """For one command. Use `judge` as its `on_exec`."""

    def __init__(self, gate: Gate, call: Call, admission: Admission, argv: Sequence[str], emit: Emit) -> None:
        self._gate = gate
        self._call = call
        self._admission = admission
        self._argv = tuple(argv)
        self._emit = emit
        self._is_first = True
        self._approved = _escalated(admission.decision)
        self._effects: dict[int, frozenset[Effect]] = {}
        """Of the processes that were let through with more than everyday effects."""
        self._last_refused: tuple[int, tuple[str, ...]] | None = None

    async def judge(self, attempt: Attempt) -> int:
        # The first program is the shell or the sandbox that the daemon itself starts.
        admitted, self._is_first = self._is_first or attempt.argv == self._argv, False
        if not attempt.executable:
            return self._block(_UNREADABLE)
        try:
            return await self._judge(attempt, admitted)
        except DaemonError as error:
            return self._block(str(error))

    async def _judge(self, attempt: Attempt, admitted: bool) -> int:
        request = Exec(attempt.executable, attempt.argv)
        decision = await self._gate.check(self._call, request)
        if decision.verdict is Verdict.ALLOW and (target := _linked_program(attempt)):
            # A link with another name is still the program that it leads to.
            linked = await self._gate.check(self._call, replace(request, executable=target))
            if linked.verdict is not Verdict.ALLOW:
                request, decision = replace(request, executable=target), linked
        if not admitted and not self._is_settled(decision, attempt.pid):
            if not os.path.lexists(_seen_from_here(attempt)):
                return errno.ENOENT  # One step of a search along PATH.
            if not await self._admit(attempt, request):
                return errno.EACCES
        runs = [ruling.action for ruling in decision.rulings if isinstance(ruling.action, Run)]
        if effects := frozenset().union(*(run.effects for run in runs)) - _EVERYDAY_EFFECTS:
            self._effects[attempt.pid] = effects
        return 0

    async def _admit(self, attempt: Attempt, request: Exec) -> bool:
        # After a refusal, execvp tries the same program in the next folder.
        if self._last_refused == (attempt.pid, attempt.argv):
            return False
        try:
            self._admission = await self._gate.admit_midway(self._call, request, self._emit, self._admission)
        except RefusedError:
            self._last_refused = (attempt.pid, attempt.argv)
            return False
        self._approved += _escalated(self._admission.decision)
        return True

    def _is_settled(self, decision: Decision, pid: int) -> bool:
        return decision.verdict is not Verdict.DENY and all(
            any(_covers(approved, ruling) for approved in self._approved)
            or self._serves_its_parent(ruling, pid)
            for ruling in _escalated(decision)
        )

    def _serves_its_parent(self, ruling: Ruling, pid: int) -> bool:
        """The `ssh` below an approved `git push` is part of the push, unless somebody's own rule names it."""
        from shellgate_daemon.process.keeper.linux import parent_of

        if not isinstance(ruling.action, Run) or ruling.layer is not Layer.USER or os.path.isabs(ruling.file):
            return False
        inherited: frozenset[Effect] = frozenset()
        while pid > 1:
            inherited, pid = inherited | self._effects.get(pid, frozenset()), parent_of(pid)
        return bool(inherited) and ruling.action.effects - _EVERYDAY_EFFECTS <= inherited

    def _block(self, reason: str) -> int:
        self._emit(Blocked(Ruling(Opaque(reason), Verdict.DENY, reason, Layer.BUILTIN), reason))
        return errno.EACCES


def _escalated(decision: Decision) -> list[Ruling]:
    return [ruling for ruling in decision.rulings if ruling.verdict is Verdict.ESCALATE]


def _covers(approved: Ruling, asked: Ruling) -> bool:
    """Whether `asked` is the run that an approver saw, with any unknown values filled in."""
    shown, real = approved.action, asked.action
    if (
        not (isinstance(shown, Run) and isinstance(real, Run))
        or not real.effects <= shown.effects | _EVERYDAY_EFFECTS
    ):
        return False
    if all(isinstance(word, str) for word in shown.argv):
        return shown.invocation == real.invocation
    known = takewhile(lambda word: isinstance(word, str), shown.invocation.words)
    return (
        (approved.layer, approved.file, approved.line) == (asked.layer, asked.file, asked.line)
        and shown.invocation.program == real.invocation.program
        and all(word == real_word for word, real_word in zip(known, real.invocation.words, strict=False))
    )


def _seen_from_here(attempt: Attempt) -> str:
    """A sandbox has a root of its own, and `self` means the process that asks."""
    own = _OWN_DESCRIPTOR.fullmatch(attempt.executable)
    return f"/proc/{attempt.pid}/fd/{own[1]}" if own else f"/proc/{attempt.pid}/root{attempt.executable}"


def _linked_program(attempt: Attempt) -> str | None:
    """Where the executable leads, if that has another name."""
    try:
        descriptor = os.open(_seen_from_here(attempt), os.O_PATH)
    except OSError:
        return None
    try:
        target = os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)
    return target if os.path.basename(target) != os.path.basename(attempt.executable) else None
