"""Verification, and retention, which it must survive."""

import os
import time
from contextlib import closing

import pytest

from shellgate_daemon.audit.log import AuditLog
from shellgate_daemon.audit.retention import Retention
from shellgate_daemon.audit.verify import verify
from tests.support.audit import decide, kinds, run, stored, tamper

FIELDS = (
    "kind", "principal", "execution_id", "session_id", "message_id", "request_id", "tool", "workspace",
    "command", "verdict", "rule_id", "policy_revision", "details", "hash", "time_us",
)  # fmt: skip
HIDE_THE_HEAD = """
    UPDATE chain SET (pruned, pruned_hash) = (SELECT sequence, hash FROM records ORDER BY 1 LIMIT 1);
    DELETE FROM records WHERE sequence = (SELECT pruned FROM chain)"""
HIDE_THE_TAIL = """
    DELETE FROM records WHERE sequence > 6;
    UPDATE chain SET indexed = 6, head = 6, head_hash = (SELECT hash FROM records WHERE sequence = 6)"""


@pytest.fixture
async def nine(log):
    for n in range(3):
        await run(log, f"echo {n}")
    await log.tidy()


async def test_an_edit_of_any_field_is_found(log, state):
    for _ in FIELDS:
        await run(log)
    assert verify(state).problems == []
    for n, field in enumerate(FIELDS):
        tamper(state, f"UPDATE records SET {field} = 'x' WHERE sequence = {3 * n + 1}")
        assert any(f"Record {3 * n + 1} was edited" in problem for problem in verify(state).problems)
    assert len([record.to_json() for record in stored(state)]) == 3 * len(FIELDS)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("DELETE FROM records WHERE sequence = 5", "Record 5 is missing"),
        ("DELETE FROM records WHERE sequence < 3", "Records 1 to 2 are missing"),
        ("DELETE FROM records WHERE sequence = 9", "Record 9 is missing"),
        ("DELETE FROM records", "Records 1 to 9 are missing"),
        (HIDE_THE_HEAD, "no prune record accounts for that"),
        ("UPDATE chain SET pruned = 2", "Record 1 was put before the start"),
        ("UPDATE chain SET disorder_us = -1000000", "further out of order"),
        ("UPDATE chain SET max_days = 0.5", "retention limits were changed"),
        ("UPDATE chain SET head = 8", "The last record, 9, is not"),
        ("UPDATE records SET indexed = 0 WHERE sequence = 4", "Record 4 was edited"),
        ("UPDATE records SET command = x'ff' WHERE sequence = 4", "Record 4 was edited"),
        (
            """UPDATE records SET sequence = -sequence WHERE sequence IN (4, 5);
            UPDATE records SET sequence = 9 + sequence WHERE sequence < 0""",
            "Record 4 was edited or moved",
        ),
    ],
)
async def test_tampering_is_found_also_after_more_records(nine, log, state, script, problem):
    tamper(state, script)
    assert problem in " ".join(verify(state).problems)
    if "head =" not in script:
        await run(log)
        assert problem in " ".join(verify(state).problems)


async def test_only_an_anchor_finds_a_careful_rewrite(nine, log, state):
    anchor = verify(state).head
    assert (anchor, verify(state, [anchor]).problems) == ((9, stored(state)[-1].hash), [])
    tamper(state, HIDE_THE_TAIL)
    assert verify(state).problems == []
    assert "no longer in the log" in verify(state, [anchor]).problems[0]
    await run(log, "echo innocent")
    assert "rewritten" in verify(state, [anchor]).problems[0]


@pytest.mark.parametrize("recent", [0, 2])
async def test_pruning_by_age(log, state, monkeypatch, recent):
    long_ago = time.time_ns() - 92 * 86_400 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: long_ago)
        await run(log, request_id="old")
        first_head = verify(state).head
        for _ in range(200):
            await run(log)
    for _ in range(recent):
        await run(log)
    await log.tidy()

    assert kinds(state) == ["decision", "start", "exit"] * recent + ["prune", "prune"]
    assert (verify(state).pruned, verify(state).problems) == (603, [])
    assert "was pruned" in verify(state, [first_head]).problems[0]
    assert await log.find_request("dev", "old") is None
    tamper(state, HIDE_THE_HEAD)
    assert "no prune record" in verify(state).problems[0]


async def test_records_made_to_look_old_are_not_pruned(nine, log, state):
    tamper(state, "UPDATE records SET time_us = 0 WHERE sequence <= 6")
    await log.tidy()
    assert len(stored(state)) == 9
    assert "Record 1 was edited" in verify(state).problems[0]


async def test_pruning_by_size_bounds_the_files(state):
    with closing(AuditLog(state, Retention(max_mib=1))) as log:
        for n in range(1000):
            await decide(log, f"echo {n} " + "x " * 500, tool="grep")
            if n % 100 == 99:
                await log.tidy()
        assert os.path.getsize(f"{state}/audit.db-wal") < 4 << 20
    assert 0.9 < os.path.getsize(f"{state}/audit.db") / (1 << 20) < 1.5
    assert stored(state, kind="decision")[-1].entry.command.startswith("echo 999 ")
    report = verify(state)
    assert (report.problems, report.records + report.pruned) == ([], report.head.sequence)


async def test_a_limit_that_cannot_be_met_still_ends(state):
    with closing(AuditLog(state, Retention(max_mib=0.001))) as log:
        await run(log)
        await log.tidy()
    assert (kinds(state), verify(state).problems) == (["prune"], [])


def test_a_daemon_without_limits_keeps_the_logs_own(state):
    for retention in (Retention(max_days=365), Retention(), Retention(max_days=365), Retention(max_mib=5)):
        AuditLog(state, retention).close()
    assert [record.details() for record in stored(state)] == [
        {"max_days": 365, "max_mib": 1024},
        {"max_days": 365, "max_mib": 5},
    ]
