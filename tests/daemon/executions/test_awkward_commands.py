"""Commands that are known to break executors."""

import subprocess
import sys

import psutil
import pytest

from shellgate import ShellgateError
from shellgate.v1 import exec_pb2
from tests.support.waiting import kinds, next_event, read_until, wait_until


def test_a_leftover_does_not_hold_the_call(daemon, sleepers):
    result = daemon.client.run(f"{sleepers} & echo ok")
    assert (result.stdout, result.exit_code, result.exited.killed_descendants) == ("ok\n", 0, 1)
    assert sleepers.alive() == []


def test_a_leftover_that_writes_does_not_either(daemon):
    result = daemon.client.run("(while :; do echo x; sleep .05; done) & echo ok")
    assert "ok\n" in result.stdout
    assert (result.exit_code, result.timed_out) == (0, False)
    assert result.exited.killed_descendants >= 1


@pytest.mark.parametrize("shape", ["setsid {0} & {0}", "({0} &); {0}", "{0} | cat"])
def test_a_timeout_keeps_the_output_and_leaves_nothing(daemon, sleepers, shape):
    result = daemon.client.run("echo before; " + shape.format(sleepers), timeout_ms=700)
    assert (result.stdout, result.timed_out, sleepers.alive()) == ("before\n", True, [])


def test_sigkill_follows_although_the_leader_is_gone(daemon, sleepers):
    stream = daemon.client.execute(f"(trap '' TERM; {sleepers}) & wait")
    execution_id = next_event(stream, "started").execution_id
    sleepers.wait_for(1)
    daemon.client.cancel(execution_id)
    assert sleepers.alive() == []


def test_a_character_written_in_two_parts(daemon):
    events = list(daemon.client.execute(r"printf '\342'; sleep .1; printf '\202\254'"))
    assert [event.stdout.text for event in events if event.HasField("stdout")] == ["€"]


def test_a_slow_reader_gets_every_byte(daemon):
    expected = "".join(f"{n}\n" for n in range(1, 3_000_001))
    stream = daemon.client.execute("seq 3000000; touch done", max_output_bytes=len(expected))
    execution_id = next_event(stream, "started").execution_id
    # Progress goes on while the command is held up.
    with daemon.client.attach(execution_id) as watcher:
        next_event(watcher, "progress")
    assert not (daemon.workspace / "done").exists()
    assert stream.collect().stdout == expected


def test_both_streams_end_before_exited(daemon):
    events = list(daemon.client.execute("echo e >&2; echo tail; exit 1"))
    assert sorted(kinds(events)[2:-1]) == ["stderr", "stdout"]
    assert events[-1].exited.exit_code == 1


def test_nothing_waits_for_input(daemon):
    assert daemon.client.run("cat").exit_code == 0
    assert daemon.client.run("read x </dev/tty").exit_code == 1


def test_git_opens_no_editor_pager_or_prompt(daemon):
    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=daemon.workspace, check=True, capture_output=True)

    git("init")
    for name, value in {"user.name": "A", "user.email": "a@example.org", "core.pager": "sleep 300"}.items():
        git("config", name, value)
    git("config", "core.editor", "sleep 300 #")
    for message in "one", "two":
        git("commit", "--allow-empty", "-m", message)
    assert daemon.client.run("git commit --allow-empty").exit_code == 1
    assert daemon.client.run("git rebase -i HEAD~1").exit_code == 1
    assert "two" in daemon.client.run("git log", pty=True).stdout
    asked = daemon.client.run("git credential fill", stdin="protocol=https\nhost=example.invalid\n\n")
    assert "terminal prompts disabled" in asked.stderr


def test_endless_output_is_bounded_and_times_out(daemon):
    daemon.client.run("yes | head -c 20000000")
    before = psutil.Process(daemon.process.pid).memory_info().rss
    result = daemon.client.run("yes", timeout_ms=1000, max_output_bytes=1_000_000)
    assert (result.timed_out, result.truncated, len(result.stdout)) == (True, True, 1_000_000 + 65536)
    assert psutil.Process(daemon.process.pid).memory_info().rss - before < 20 << 20


def test_the_timeout_fires_although_the_client_reads_nothing(daemon):
    with daemon.client.execute("yes", timeout_ms=300, max_output_bytes=1 << 32) as stream:
        next_event(stream, "started")
        wait_until(lambda: daemon.client.list_executions()[-1].exited.timed_out)


def test_the_summary_keeps_the_end_of_a_long_line(daemon):
    summary = daemon.client.run(r"printf '%0250000dEND\n' 0").summary
    assert summary.endswith("0END\n")
    assert len(summary) <= 30_000


def test_the_summary_keeps_the_last_frame_of_a_progress_bar(daemon):
    assert daemon.client.run(r"printf '10%%\r50%%\r100%%\ndone\n'").summary == "100%\ndone\n"


@pytest.mark.parametrize("script", ["cat <<'E'\nit's $x\nE", "echo \"it's \\$x\" # don't"])
def test_the_end_of_a_script_reaches_the_shell_unchanged(daemon, script):
    assert daemon.client.run(script).stdout == "it's $x\n"


@pytest.mark.parametrize(("shell", "lines"), [("bash", 10_000), ("sh", 10_000), ("bash", 45_000)])
def test_a_heredoc_longer_than_an_argument(daemon, shell, lines):
    body = 'é "$1" `a` \\ it\'s 🎉\n' * (lines * 20 // 24)
    result = daemon.client.run(f"cat <<'E'\n{body}E\necho $# $0; cat", shell=shell, stdin="in")
    assert result.stdout == f"{body}0 {shell}\nin"


def test_a_deleted_working_directory(daemon):
    (daemon.workspace / "gone").mkdir()
    assert daemon.client.run("rmdir ../gone", working_dir="gone").exit_code == 0
    with pytest.raises(ShellgateError, match="gone' does not exist"):
        daemon.client.run("true", working_dir="gone")
    assert daemon.client.run("true").exit_code == 0


def test_exhausting_memory(daemon):
    hog = "import time\nheld = [b'x' * 10_000_000 for _ in range(50)]\ntime.sleep(60)"
    (daemon.workspace / "hog.py").write_text(hog)
    result = daemon.client.run(f"{sys.executable} hog.py", limits={"memory_bytes": 100_000_000})
    assert (result.exited.limit, result.exit_code) == (exec_pb2.LIMIT_MEMORY, 137)


def test_output_arrives_as_it_is_written(daemon, sleepers):
    with daemon.client.execute(f"printf early; {sleepers}") as stream:
        assert read_until(stream, "early") == "early"
