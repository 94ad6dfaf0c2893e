"""The record of callers who were turned away."""

import logging
from contextlib import suppress

import pytest

from shellgate import ShellgateError
from shellgate_daemon.errors import DaemonError
from shellgate_daemon.identity.refusals import Refusal, Refusals
from tests.support.audit import eventually, running, stored
from tests.support.certificates import TcpDaemon


def test_strangers_and_callers_without_the_role_are_recorded():
    with TcpDaemon() as tcp, tcp.remote("sgt_hunter2") as stranger, tcp.remote_as("bot", "execute") as bot:
        for client in (stranger, stranger, stranger, bot):
            with pytest.raises(ShellgateError):
                client.list_approvals()
        tcp.process.terminate()
        tcp.process.wait(30)
        records, logs = stored(tcp.state_dir, kind="caller_refused"), tcp.logs()
    assert sum(record.details()["count"] for record in records if not record.entry.principal) == 3
    last = records[-1].details()
    assert (records[-1].entry.principal, last["reason"], last["peer"]) == ("bot", "MISSING_ROLE", "127.0.0.1")
    assert last["method"].endswith("/ListApprovals")
    assert any(entry["message"] == "refused a caller" and entry["peer"] == "127.0.0.1" for entry in logs)
    assert "hunter2" not in f"{records}{logs}"


def is_recorded(state):
    with suppress(DaemonError):
        return stored(state)


async def test_a_flood_is_counted_in_a_few_records_that_still_name_known_callers(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    refusals = Refusals(str(tmp_path))
    async with running(refusals.record()):
        for n in range(1000):
            refusals.add(Refusal("", "BAD_TOKEN", peer=f"peer-{n}"))
        refusals.add(Refusal("bot", "MISSING_ROLE", peer="peer-0"))
        await eventually(lambda: is_recorded(tmp_path))
    records = stored(tmp_path)
    assert [record.details()["count"] for record in records] == [1] * 10 + [990, 1]
    assert records[-1].entry.principal == "bot"
    assert len(caplog.records) == len(records)
