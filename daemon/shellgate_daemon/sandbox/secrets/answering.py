"""Answers each program of one command that opens a decoy."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress

from shellgate_daemon.errors import DaemonError
from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.process.exec_listener import Attempt
from shellgate_daemon.process.keeper.syscalls import pidfd_open
from shellgate_daemon.sandbox.secrets import loans, openers
from shellgate_daemon.sandbox.secrets.decoy import Decoy
from shellgate_daemon.sandbox.secrets.openers import Opener
from shellgate_policy.model.actions import Opaque, Secret
from shellgate_policy.model.decision import Layer, Ruling, Verdict
from shellgate_policy.model.requests import Direct
from shellgate_policy.support.tracked import MAX_SECRET_BYTES, tracked

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.001, 0.05
# Each answer stops the whole command, and takes longer the more hidden files there are.
_MAX_REFUSALS = 100


class Answering:
    """Keeps the decoys armed from `arm` to `finish`. Call `wake` whenever a lease may be wanted."""

    def __init__(self, gate: CallGate, decoys: Sequence[Decoy]) -> None:
        self.proc = ""
        """The sandbox's /proc."""
        self.unwritten: set[str] = set()
        """The hidden files that the command has tried to change."""
        self._gate = gate
        self._decoys = decoys
        self._loop = asyncio.get_running_loop()
        self._task: asyncio.Task[None] | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._impatient: dict[int, int] = {}
        """A pidfd for each running program that cannot wait for a lease, by its pid."""
        self._may_ask = True
        self._refusals = 0

    def arm(self, delay: float = _FIRST_RETRY_SECONDS) -> None:
        if self._retry:
            self._retry.cancel()
        if not self._impatient and [each for each in self._decoys if not each.arm()]:
            self._retry = self._loop.call_later(delay, self.arm, min(1.5 * delay, _LAST_RETRY_SECONDS))

    def wake(self) -> None:
        if (self._task is None or self._task.done()) and self._wanted():
            self._task = asyncio.create_task(self._answer_all())

    def before_exec(self, attempt: Attempt) -> None:
        """Lifts the leases for as long as an impatient program runs."""
        for pid in [pid for pid in self._impatient if not os.path.exists(f"/proc/{pid}/exe")]:
            self._forget(pid)
        if attempt.pid not in self._impatient and openers.is_impatient(attempt.executable, attempt.argv):
            with suppress(OSError):
                self._impatient[attempt.pid] = descriptor = pidfd_open(attempt.pid)
                self._loop.add_reader(descriptor, self._forget, attempt.pid)
                for decoy in self._decoys:
                    if not decoy.is_wanted:
                        decoy.disarm()
        self.arm()

    async def finish(self) -> None:
        """Call it once nothing runs in the sandbox, and `wake` no more."""
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])
        # A program that does not wait may have been turned away just before the end.
        while decoy := self._wanted():
            decoy.shut()
            await self._block(decoy, "A program could not open {}, which is hidden.")
        for decoy in self._decoys:
            if decoy.file.path in self.unwritten and await loans.is_lendable(self._gate, decoy.file.name):
                await self._block(decoy, "A program could not change {}, which is hidden.")
        for pid in list(self._impatient):
            self._forget(pid)
        if self._retry:
            self._retry.cancel()
        for decoy in self._decoys:
            decoy.reset()

    def _wanted(self) -> Decoy | None:
        return next((each for each in self._decoys if each.is_wanted), None)

    def _forget(self, pid: int) -> None:
        descriptor = self._impatient.pop(pid)
        self._loop.remove_reader(descriptor)
        os.close(descriptor)
        self.arm()

    async def _answer_all(self) -> None:
        while decoy := self._wanted():
            kinds, suits_git = await asyncio.to_thread(self._examine, decoy)
            if kinds and Opener.OTHER not in kinds and (suits_git or Opener.GIT not in kinds):
                decoy.disarm()
                self.arm()
                continue
            async with openers.stopped(self.proc, decoy.identity):
                decoy.shut()
                if Opener.GIT in kinds and Opener.OTHER not in kinds:
                    await self._block(decoy, "Git was kept from reading {}, which is hidden.")
                else:
                    await self._lend(decoy)
                self._refusals += not decoy.is_filled
                if self._refusals == _MAX_REFUSALS:
                    await self._shut_all()

    async def _shut_all(self) -> None:
        for decoy in self._decoys:
            if not decoy.is_filled:
                decoy.shut()
        reason = f"The command was refused {_MAX_REFUSALS} hidden files, so it is not asked about any more."
        await self._gate.block(Ruling(Opaque(reason), Verdict.DENY, reason, Layer.BUILTIN))

    def _examine(self, decoy: Decoy) -> tuple[set[Opener], bool]:
        """Who waits, and whether git would find no change in it. If it found one, it might commit that."""
        file, workspace = decoy.file, self._gate.call.workspace
        waiting = openers.waiting_for(decoy.identity)
        kinds = {openers.identify(pid, (file.path, file.name), workspace) for pid in waiting}
        if file.is_for_tools:
            kinds = {Opener.BULK_READER if kind is Opener.OTHER else kind for kind in kinds}
        entry = tracked(file.path) if Opener.GIT in kinds and decoy.is_genuine else None
        return kinds, bool(entry and file.in_git and entry.content == file.in_git.content)

    async def _lend(self, decoy: Decoy) -> None:
        gate, file = self._gate, decoy.file
        try:
            if await loans.is_hidden_unseen(gate, file.name):
                reason = f"A program could not open {file.name}, which is another name of a hidden file."
                await gate.block(Ruling(Opaque(reason), Verdict.DENY, reason, Layer.BUILTIN))
                return
            await gate.admit_midway(Direct((Secret(file.name),)), may_ask=self._may_ask)
            await gate.remember_loan(file.path)
        except DaemonError as refusal:
            # The timeout pauses for each question, so with nobody there the command would never end.
            self._may_ask &= refusal.reason != "UNANSWERED"
            return
        if (content := await loans.mask(gate, file.path)) is None:
            await self._block(
                decoy, f"{{}} was not lent: it is unreadable, or over {MAX_SECRET_BYTES:,} bytes."
            )
        else:
            decoy.fill(content)

    async def _block(self, decoy: Decoy, reason: str) -> None:
        name = decoy.file.name
        ruling = Ruling(Secret(name), Verdict.DENY, reason.format(name), Layer.BUILTIN)
        if not self._gate.has_reported(ruling):
            await self._gate.block(ruling)
