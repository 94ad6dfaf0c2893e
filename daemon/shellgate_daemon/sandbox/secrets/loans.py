"""Lending a secret file to a command. Its values are masked before the command can read them."""

import asyncio
import os
from collections.abc import Iterable, Set

from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.gate.permit import Approved
from shellgate_daemon.masking.values import values_of
from shellgate_policy.isolation.access import PathRules
from shellgate_policy.model.actions import Secret
from shellgate_policy.model.decision import Layer, Ruling, Verdict
from shellgate_policy.model.requests import Direct
from shellgate_policy.support.tracked import MAX_SECRET_BYTES, read_secret


def needed(gate: CallGate) -> set[str]:
    """The files that the request names as its needs, and that a person has agreed to."""
    if not gate.call.needs:
        return set()
    return {
        each.target or os.path.realpath(action.path)
        for each in gate.permit.clearances()
        if isinstance(each, Approved) and isinstance(action := each.ruling.action, Secret)
    }


async def is_lendable(gate: CallGate, name: str) -> bool:
    """Whether only the presets hide it, and so a person can lend it."""
    decision = await gate.check(Direct((Secret(name),)))
    return decision.verdict is Verdict.ESCALATE or any(each.layer is Layer.GRANT for each in decision.rulings)


async def lend_logins(gate: CallGate, rules: PathRules, paths: Iterable[str]) -> set[str]:
    """Lends those of the settings files, named in the command's question, that no stricter rule hides."""
    lent = {
        path
        for path in filter(rules.hides_for_login, paths)
        if (await gate.check(Direct((Secret(path),)))).verdict is not Verdict.DENY
    }
    for path in lent:
        await mask(gate, path)
    return lent


async def is_hidden_unseen(gate: CallGate, name: str) -> bool:
    """Whether the gate would let it through unasked, since only the sandbox knows why it is hidden."""
    decision = await gate.check(Direct((Secret(name),)))
    return decision.verdict is Verdict.ALLOW and not await is_lendable(gate, name)


async def ask_about_unmasked(gate: CallGate, paths: Iterable[str]) -> None:
    """Whoever lends a file counts on its values being masked. Raises RefusedError."""
    for path in sorted(paths):
        if os.path.isfile(path) and os.path.getsize(path) > MAX_SECRET_BYTES:
            reason = f"{path} is over {MAX_SECRET_BYTES:,} bytes, so it would be lent with no masking."
            await gate.ask_midway(Ruling(Secret(path), Verdict.ESCALATE, reason, Layer.BUILTIN))


async def mask(gate: CallGate, path: str) -> bytes | None:
    """Masks the file's values, and returns the content that they came from. None if it cannot be read."""

    def read() -> tuple[bytes | None, Set[str]]:
        content = read_secret(path)
        return content, values_of(path, content)

    content, values = await asyncio.to_thread(read)
    gate.masks.add(values)
    return content
