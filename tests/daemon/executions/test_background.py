import grpc
import pytest

from shellgate import ShellgateError
from shellgate.v1 import exec_pb2
from tests.support.waiting import kinds, next_event, read_until, wait_until

WAIT_FOR_GO = "until [ -e go ]; do sleep .01; done"


def start(daemon, script, **options):
    events = list(daemon.client.execute(script, background=True, **options))
    assert kinds(events) == ["decision", "started"]
    return events[-1].execution_id


def find(daemon, execution_id):
    return next(found for found in daemon.client.list_executions() if found.execution_id == execution_id)


def test_it_outlives_its_call_until_it_is_cancelled(daemon, sleepers):
    execution_id = start(daemon, f"setsid {sleepers} & {sleepers}", session_id="mine")
    sleepers.wait_for(2)
    (listed,) = daemon.client.list_executions(session_id="mine")
    assert (listed.state, listed.started.timeout_ms) == (exec_pb2.EXECUTION_STATE_RUNNING, 8 * 3_600_000)
    for _ in range(2):
        ended = daemon.client.cancel(execution_id)
        assert (ended.state, ended.exited.cancelled, sleepers.alive()) == (
            exec_pb2.EXECUTION_STATE_EXITED,
            True,
            [],
        )


def test_several_watchers_replay_and_follow_also_after_the_exit(daemon):
    execution_id = start(daemon, f"echo one; {WAIT_FOR_GO}; echo two")
    first, second, leaver = (daemon.client.attach(execution_id) for _ in range(3))
    seen = next_event(first, "stdout")
    read_until(leaver, "one")
    leaver.cancel()
    (daemon.workspace / "go").touch()
    assert (first.collect().stdout, second.collect().stdout) == ("two\n", "one\ntwo\n")
    assert daemon.client.attach(execution_id, after_sequence=seen.sequence).collect().stdout == "two\n"
    assert list(daemon.client.attach(execution_id, after_sequence=10**9)) == []


def test_a_stalled_watcher_holds_nobody_up_and_is_told_of_its_gap(daemon):
    execution_id = start(daemon, f"{WAIT_FOR_GO}; yes | head -c 60000000; echo end")
    stalled = daemon.client.attach(execution_id)
    next_event(stalled, "started")
    (daemon.workspace / "go").touch()
    wait_until(lambda: find(daemon, execution_id).HasField("exited"))
    for events in list(stalled), list(daemon.client.attach(execution_id))[2:]:
        assert "gap" in kinds(events)
        assert sum(event.gap.missed_events or 1 for event in events) == events[-1].sequence - 2
        assert "".join(event.stdout.text for event in events).endswith("y\nend\n")
    assert sum(len(event.stdout.text) for event in daemon.client.attach(execution_id)) < 5 << 20


def test_an_unknown_id(daemon):
    for call in lambda: list(daemon.client.attach("x")), lambda: daemon.client.cancel("x"):
        with pytest.raises(ShellgateError) as error:
            call()
        assert error.value.code is grpc.StatusCode.NOT_FOUND
