"""The audit log behind a real daemon."""

import resource
from contextlib import closing

import psutil
import pytest

from shellgate import ShellgateError
from shellgate_daemon.audit.verify import verify
from tests.support.audit import kinds, stored
from tests.support.collector import Collector
from tests.support.daemon import ALLOW_ALL, Daemon
from tests.support.waiting import next_event, wait_until


def test_a_command_is_recorded_without_its_secrets_or_output(daemon):
    result = daemon.client.run("API_TOKEN=hunter2x; echo $API_TOKEN; exit 3", session_id="recorded")
    records = daemon.client.list_records(session_id="recorded").records
    assert result.stdout == "hunter2x\n"
    assert [record.kind for record in records] == ["exit", "start", "decision"]
    assert {record.execution_id for record in records} == {result.execution_id}
    assert (records[0].details["exit_code"], records[2].verdict) == (3, "allow")
    assert (
        records[0].time.ToMicroseconds() == stored(daemon.state_dir, session_id="recorded")[-1].entry.time_us
    )
    assert "hunter2x" not in str(records)


def test_the_policys_secrets_reach_no_log_and_no_error(daemon):
    daemon.set_policy(ALLOW_ALL | {"env": {"pass": ["MY_API_TOKEN"], "set": {"DB_PASSWORD": "hunter2set"}}})
    result = daemon.client.run("echo $MY_API_TOKEN $DB_PASSWORD")
    daemon.set_policy("version: 1\nenv: {set: DB_PASSWORD=hunter2typo}")
    error = daemon.client.get_policy().reload_error
    records = stored(daemon.state_dir, execution_id=result.execution_id) + stored(
        daemon.state_dir, kind="policy"
    )
    assert result.stdout == "hunter2 hunter2set\n"
    assert "policy.yaml:2:12" in error
    assert "hunter2" not in f"{error}{records}{daemon.logs()}"


def test_a_policy_is_recorded_with_its_sources_and_its_warnings_are_logged(daemon):
    project = daemon.workspace / ".shellgate.yaml"
    project.write_text("version: 1\nenv: {set: {A: b}}")
    daemon.client.run("true")
    assert stored(daemon.state_dir, kind="policy")[-1].details()["sources"] == [
        {"layer": "user", "name": str(daemon.home.policy_file)},
        {"layer": "project", "name": str(project)},
    ]
    assert any("can only tighten" in entry.get("warning", "") for entry in daemon.logs())


def test_refusals_and_approvals_are_recorded(daemon):
    rules = [
        {"id": "no", "decision": "deny", "command": "uname"},
        {"decision": "escalate", "command": "date"},
    ]
    daemon.set_policy({**ALLOW_ALL, "rules": rules})
    with pytest.raises(ShellgateError):
        daemon.client.run("uname", session_id="refused")
    stream = daemon.client.execute("date", session_id="approved")
    pending = next_event(stream, "approval_pending").approval_pending
    daemon.client.resolve_approval(pending.approval_id, approve=True, comment="Go on.")
    next_event(stream, "exited")

    (refusal,) = stored(daemon.state_dir, session_id="refused")
    assert (refusal.entry.verdict, refusal.entry.rule_id) == ("deny", "no")
    assert refusal.entry.policy_revision == stored(daemon.state_dir, kind="policy")[-1].entry.policy_revision
    assert kinds(daemon.state_dir, session_id="approved") == ["decision", "approval", "start", "exit"]


def test_pages_of_large_records_fit_in_a_message(daemon):
    for _ in range(12):
        daemon.client.run("# " + "🔑 " * 16_000, session_id="large")
    pages = [daemon.client.list_records(session_id="large", page_size=1000)]
    while token := pages[-1].next_page_token:
        pages.append(daemon.client.list_records(session_id="large", page_size=1000, page_token=token))
    assert sum(len(page.records) for page in pages) == 36
    with pytest.raises(ShellgateError, match="page token"):
        daemon.client.list_records(page_token="x")


def test_a_killed_daemons_run_is_marked_and_never_repeated(home):
    command = "echo ran >> marker; echo ready; sleep 60"
    with Daemon(home=home) as first:
        stream = first.client.execute(command, request_id="once")
        execution_id = next_event(stream, "stdout").execution_id
        first.process.kill()
    with Daemon(home=home) as second, pytest.raises(ShellgateError, match=execution_id):
        second.client.run(command, request_id="once")
    assert kinds(home.state_dir, execution_id=execution_id) == ["decision", "start", "interrupted"]
    assert (home.workspace / "marker").read_text() == "ran\n"
    assert verify(home.state_dir).problems == []


def test_nothing_runs_while_the_disk_is_full(home):
    with Daemon(home=home) as daemon:
        process = psutil.Process(daemon.process.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (1, before[1]))
        with pytest.raises(ShellgateError, match="nothing runs unrecorded"):
            daemon.client.run("touch unrecorded")
        process.rlimit(resource.RLIMIT_FSIZE, before)
        daemon.client.run("touch recorded")
    assert [file.name for file in home.workspace.iterdir()] == ["recorded"]
    assert verify(home.state_dir).problems == []


def test_commands_run_while_the_collector_is_away(home):
    with closing(Collector()) as collector:
        collector.status = lambda logs: 503
        with Daemon(ALLOW_ALL, "--otlp-endpoint", collector.url, "--audit-max-days", 7, home=home) as daemon:
            assert daemon.client.run("echo ok").stdout == "ok\n"
            wait_until(lambda: collector.requests, "an attempt to export")
            collector.status = lambda logs: 200
            wait_until(lambda: len(collector.logs) == 5, "the export")
    assert [record["kind"] for record in collector.records()] == [
        "retention",
        "policy",
        "decision",
        "start",
        "exit",
    ]
