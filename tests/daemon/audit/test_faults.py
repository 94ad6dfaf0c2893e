"""The log when its store is locked, full, gone or unusable."""

import asyncio
import os
import resource
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from shellgate_daemon.audit import log as log_module
from shellgate_daemon.audit.log import AuditLog
from shellgate_daemon.audit.records import Kind, notice
from shellgate_daemon.audit.store import append_alone
from shellgate_daemon.audit.verify import verify
from shellgate_daemon.errors import PreconditionError, StartupError, UnavailableError
from tests.support.audit import (
    EXITED,
    STARTED,
    call,
    decide,
    eventually,
    kinds,
    locked,
    running,
    stored,
    tamper,
)


@contextmanager
def full_disk(state):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(f"{state}/audit.db-wal"), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_a_lock_holds_up_the_record_but_not_the_loop(log, state):
    with locked(state):
        waiting = [asyncio.create_task(decide(log, f"echo {n}")) for n in range(20)]
        await asyncio.sleep(0)
        assert not any(task.done() for task in waiting)
    await asyncio.gather(*waiting)
    assert [record.entry.command for record in stored(state)] == [f"echo {n}" for n in range(20)]


async def test_a_cancelled_record_is_stored_once_and_in_order(log, state):
    made = call()
    with locked(state):
        waiting = [asyncio.create_task(log.started(made, STARTED, "rev1")) for _ in range(3)]
        await asyncio.sleep(0)
        for task in waiting:
            task.cancel()
        await asyncio.wait(waiting)
    await log.exited(made, EXITED, "rev1")
    assert all(task.cancelled() for task in waiting)
    assert kinds(state) == ["start", "start", "start", "exit"]


async def test_a_lock_that_stays_refuses_the_decision(log, state, monkeypatch):
    monkeypatch.setattr(log_module, "LOCK_WAIT_SECONDS", 0.01)
    with locked(state), pytest.raises(UnavailableError, match="locked"):
        await decide(log)
    await decide(log)
    assert kinds(state) == ["decision"]


async def test_a_full_disk_refuses_decisions_and_keeps_exits_for_later(log, state):
    made = await decide(log)
    with full_disk(state):
        await log.started(made, STARTED, "rev1")
        await log.exited(made, EXITED, "rev1")
        with pytest.raises(UnavailableError) as refusal:
            await decide(log)
    assert refusal.value.reason == "AUDIT_FAILED"
    assert kinds(state) == ["decision"]
    async with running(log.maintain()):
        await eventually(lambda: kinds(state) == ["decision", "start", "exit"])
    assert verify(state).problems == []


async def test_an_overflowing_backlog_leaves_a_record_of_the_loss(log, state, monkeypatch):
    monkeypatch.setattr(log_module, "BACKLOG_RECORDS", 2)
    with full_disk(state):
        for _ in range(5):
            await log.exited(call(), EXITED, "rev1")
    log.close()
    assert kinds(state) == ["exit", "exit", "dropped"]
    assert stored(state)[-1].details() == {"records": 3}


async def test_a_log_that_was_deleted_refuses_decisions(log, state):
    shutil.rmtree(state)
    with pytest.raises(UnavailableError, match="restart the daemon"):
        await decide(log)


async def test_a_log_that_discards_records_refuses_decisions(log, state):
    tamper(state, "CREATE TRIGGER quiet BEFORE INSERT ON records BEGIN SELECT RAISE(IGNORE); END")
    with pytest.raises(UnavailableError, match="discards records"):
        await decide(log)


async def test_a_record_that_was_rolled_back_is_not_built_on(log, state):
    await decide(log)
    with full_disk(state), pytest.raises(UnavailableError):
        await decide(log, request_id="lost")
    append_alone(state, [notice(Kind.POLICY)])
    await decide(log)
    assert (kinds(state), verify(state).problems) == (["decision", "policy", "decision"], [])


async def test_the_first_record_after_an_idle_spell_does_not_restart_the_write_ahead_log(log, state):
    """A restart syncs the disk, and this record is stored on the event loop."""

    def header():
        return subprocess.check_output(["head", "-c32", f"{state}/audit.db-wal"])

    await decide(log)
    for _ in range(3):
        await log.tidy()
    before = header()
    await decide(log)
    assert header() == before


async def test_a_closed_log_refuses_decisions(log):
    log.close()
    with pytest.raises(UnavailableError, match="closed"):
        await decide(log)


async def test_a_failing_observer_loses_nothing(log, state):
    log.observe(lambda entry, stored: 1 / 0)
    await decide(log)
    assert kinds(state) == ["decision"]


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StartupError, match=r"file/state cannot be opened: .*Not a directory.*--state-dir"):
        AuditLog(str(tmp_path / "file" / "state"))


def test_a_damaged_file_is_left_as_it_is(tmp_path):
    (tmp_path / "audit.db").write_text("not a database" * 100)
    with pytest.raises(StartupError, match="not a database"):
        AuditLog(str(tmp_path))
    assert (tmp_path / "audit.db").read_text() == "not a database" * 100


async def test_the_first_format_still_opens(tmp_path):
    state = str(tmp_path)
    tamper(state, Path(__file__).with_name("audit-v1.sql").read_text())
    with closing(AuditLog(state)) as log:
        assert await log.find_request("dev", "r1") == "00000000000000aa"
        await decide(log)
    assert kinds(state) == ["retention", "decision", "start", "exit", "decision", "interrupted", "decision"]
    assert verify(state).problems == []


def test_a_newer_format_is_refused(log, state):
    log.close()
    tamper(state, "PRAGMA user_version = 2")
    before = Path(state, "audit.db").read_bytes()
    with pytest.raises(StartupError, match=r"format 2.*Upgrade"):
        AuditLog(state)
    with pytest.raises(PreconditionError, match="format 2"):
        verify(state)
    assert Path(state, "audit.db").read_bytes() == before
