import pytest

from shellgate import ShellgateError
from shellgate.v1.events_pb2 import VERDICT_ALLOW, VERDICT_ESCALATE
from tests.support.daemon import ALLOW_ALL
from tests.support.waiting import next_event, read_until


def start(daemon, script, **options):
    stream = daemon.client.execute(script, **options)
    return stream, next_event(stream, "started").execution_id


def test_input_follows_stdin_until_it_is_closed(daemon):
    stream, execution_id = start(daemon, "cat", stdin="a" * 200_000, keep_stdin_open=True)
    daemon.client.send_input(execution_id, b"b" * 100_000, close=True)
    assert stream.collect().stdout == "a" * 200_000 + "b" * 100_000
    with pytest.raises(ShellgateError, match="has ended"):
        daemon.client.send_input(execution_id, "late")


@pytest.mark.parametrize("options", [{}, {"pty": True}])
def test_interrupt(daemon, sleepers, options):
    stream, execution_id = start(daemon, f"trap 'echo caught' INT; {sleepers}; exit 7", **options)
    sleepers.wait_for(1)
    daemon.client.send_input(execution_id, interrupt=True)
    result = stream.collect()
    assert (result.exit_code, "caught" in result.stdout) == (7, True)


def test_a_terminal_has_a_size_and_is_the_controlling_one(daemon):
    script = "stty size; read x </dev/tty; stty size >&2; cat"
    stream, execution_id = start(daemon, script, pty=True, terminal_size={"rows": 10, "columns": 20})
    read_until(stream, "10 20")
    daemon.client.send_input(execution_id, "\n", resize={"rows": 30, "columns": 40})
    read_until(stream, "30 40")
    daemon.client.send_input(execution_id, "no newline", close=True)
    assert stream.collect().exit_code == 0


def test_a_terminal_s_last_output_is_not_lost(daemon):
    assert daemon.client.run("seq 20000", pty=True).stdout.split() == [str(n) for n in range(1, 20_001)]


def test_input_needs_to_have_been_asked_for(daemon, sleepers):
    stream, execution_id = start(daemon, str(sleepers), stdin="x")
    with stream:
        for options, words in [({"data": "x"}, "keep_stdin_open"), ({"resize": {"rows": 1}}, "pty")]:
            with pytest.raises(ShellgateError, match=words):
                daemon.client.send_input(execution_id, **options)


@pytest.mark.parametrize("options", [{"keep_stdin_open": True}, {"pty": True}])
def test_input_to_an_interpreter_is_unknown_code(daemon, options):
    daemon.set_policy({**ALLOW_ALL, "rules": [{"decision": "deny", "command": "git push"}]})
    assert daemon.client.check("cat", **options).verdict == VERDICT_ALLOW
    for command in "bash", "cat | sh", "python3", 'read x; eval "$x"':
        assert daemon.client.check(command, **options).verdict == VERDICT_ESCALATE, command
