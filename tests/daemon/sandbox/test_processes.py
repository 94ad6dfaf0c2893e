"""A sandboxed command ends, is stopped and is measured as any other is."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from shellgate import ShellgateError
from tests.support.daemon import ALLOW_ALL
from tests.support.programs import require
from tests.support.sandboxing import Box
from tests.support.waiting import has_ended, next_event, read_until, wait_until


@pytest.fixture
def box(box):
    box.set_policy(ALLOW_ALL)
    return box


def start(box, command, **options):
    """Returns its stream and its id, once it has said `up`."""
    stream = box.client.execute(command, sandbox="workspace", **options)
    execution_id = next_event(stream, "started").execution_id
    read_until(stream, "up")
    return stream, execution_id


def rest(stream):
    events = list(stream)
    return "".join(event.stdout.text for event in events), events[-1].exited


@pytest.mark.parametrize(
    ("command", "code", "number"),
    [("exit 143", 143, 0), ("kill -TERM $$", 143, 15), ("kill -KILL 0", 137, 9)],
)
def test_exit_codes_and_signals(box, command, code, number):
    exited = box.run(command).exited
    assert (exited.exit_code, exited.signal) == (code, number)


def test_argv_input_and_descriptors(box):
    assert box.run(["cat"], stdin="typed").stdout == "typed"
    assert box.run("echo $0; ls /proc/$$/fd; true").stdout.split() == ["bash", "0", "1", "2"]
    with pytest.raises(ShellgateError, match="Cannot start"):
        box.run(["./missing"])


def test_leftovers_are_killed_and_counted(either, sleepers):
    result = either.job(f"setsid {sleepers} & ({sleepers} &); echo ok")
    assert (result.stdout, result.exited.killed_descendants, sleepers.alive()) == ("ok\n", 2, [])


def test_a_cancelled_tree_gets_sigterm_and_then_no_survivor(box, sleepers):
    stream, execution_id = start(
        box, f"trap 'echo bye; exit 7' TERM; ({sleepers.hard_to_kill()}) & echo up; wait"
    )
    sleepers.wait_for(8)
    box.client.cancel(execution_id)
    output, exited = rest(stream)
    assert (output, exited.exit_code, exited.cancelled, sleepers.alive()) == ("bye\n", 7, True, [])


def test_limits_and_usage(box):
    assert box.run("sleep 60", timeout_ms=50).timed_out
    hog = box.run(
        "python -c 'import time; x = b\"x\" * 90_000_000; time.sleep(60)'", limits={"memory_bytes": 60 << 20}
    )
    assert hog.exited.usage.peak_memory_bytes > 60 << 20 and hog.exited.signal == signal.SIGKILL
    assert hog.exited.usage.user_cpu_ms + hog.exited.usage.system_cpu_ms > 0
    assert (
        box.run("ulimit -n; ulimit -f", limits={"open_files": 40, "file_size_bytes": 2048}).stdout
        == "40\n2\n"
    )


@pytest.mark.parametrize("pty", [False, True])
def test_an_interrupt_reaches_the_command_alone(box, pty):
    stream, execution_id = start(
        box, "trap 'echo caught; exit 3' INT; echo up; while :; do sleep .02; done", pty=pty
    )
    box.client.send_input(execution_id, interrupt=True)
    output, exited = rest(stream)
    assert "caught" in output and exited.exit_code == 3


def test_a_terminal_can_be_resized(box):
    script = "trap 'stty size </dev/tty; exit' WINCH; echo up; while :; do sleep .02; done"
    stream, execution_id = start(box, script, pty=True)
    box.client.send_input(execution_id, resize={"rows": 31, "columns": 97})
    assert "31 97" in rest(stream)[0]


def test_the_keeper_inside_is_out_of_reach(either):
    either.set_policy(ALLOW_ALL)
    result = either.job("""
        for s in INT TERM STOP KILL; do kill -$s 1; done
        for f in mem environ fd/3; do (: < /proc/1/$f) && echo opened $f; done
        for thread in $(ls /proc/1/task); do
            for change in "prlimit -n3 -p" "renice -n 9 -p" "taskset -p 1" "chrt -i -p 0" "ionice -c3 -p"
            do $change $thread >&2 && echo $change; done
        done
        echo 500 > /proc/1/oom_score_adj && echo adjusted
        nice -n 1 taskset -p $$ >&2 && ulimit -n 99 || echo too strict
        touch /run/shellgate/code/shellgate_daemon/__init__.py && echo touched
        exit 5
    """)
    assert (result.stdout, result.exit_code) == ("", 5)


def test_the_requests_environment_reaches_only_the_command(box):
    stream, _ = start(box, 'echo "up $LD_BIND_NOW"; sleep 60', env={"LD_BIND_NOW": "marker-value"})
    with stream:
        for process in box.descendants():
            if process.name() not in ("bash", "sleep"):
                assert "marker-value" not in str(process.as_dict(["cmdline", "environ"]))
    assert box.run("echo $LD_BIND_NOW.", env={"LD_BIND_NOW": "1"}).stdout == "1.\n"
    assert box.run("echo $LD_BIND_NOW.").stdout == ".\n"


def test_a_sandbox_is_used_again_but_never_by_two_commands_at_once(box):
    first = box.run("true").started.pid
    assert box.run("true").started.pid == first
    with start(box, "echo up; sleep 60")[0]:
        assert box.run("true").started.pid != first


@pytest.mark.parametrize(
    "leave",
    [
        "echo left > /dev/shm/left",
        "echo left > /dev/left; ln -sf left /dev/stdin",
        "touch /dev/mqueue/left",
        "ipcmk -Q",
        "ipcmk -M 4096",
        "ipcmk -S 1",
        "chmod 500 /tmp",
    ],
)
def test_a_command_leaves_nothing_in_the_sandbox_for_the_next(box, leave):
    look = "ls /dev /dev/shm /dev/mqueue; readlink /dev/stdin; ipcs; stat -c %a /tmp"
    before = box.run(look).stdout
    box.job(leave)
    assert box.run(look).stdout == before


def test_a_lost_sandbox_ends_its_command_and_is_replaced(box, sleepers):
    with box.client.execute(f"setsid {sleepers} & {sleepers}", sandbox="workspace") as stream:
        bubblewrap = psutil.Process(next_event(stream, "started").started.pid)
        sleepers.wait_for(2)
        bubblewrap.kill()
        assert rest(stream)[1].signal == signal.SIGKILL
    assert sleepers.alive() == []
    assert box.run("echo on").stdout == "on\n"


def test_namespaces_that_are_lost_while_a_sandbox_starts_are_made_anew(home):
    os.mkfifo(gate := home.path / "gate")
    wait = f'case "$*" in *{home.workspace}*) [ ! -p {gate} ] || {{ cat {gate}; rm {gate}; }};; esac'
    with Box({"extends": "sandboxed"}, bwrap=wait, home=home) as box, ThreadPoolExecutor() as pool:
        box.write({".env": "KEY=made-up"})
        result = pool.submit(box.run, "echo on")
        with open(gate, "w"):
            holder = [each for each in box.descendants() if "bubblewrap.holder" in " ".join(each.cmdline())][
                -1
            ]
            holder.kill()
            wait_until(lambda: has_ended(holder), "the holder to end")
        assert result.result().stdout == "on\n"


def test_nothing_outlives_a_killed_daemon(sleepers):
    with Box() as box:
        box.run("true", sandbox="read-only")
        with box.client.execute(sleepers.hard_to_kill(), sandbox="workspace"):
            sleepers.wait_for(8)
            tree = box.descendants()
            box.process.kill()
            wait_until(lambda: all(map(has_ended, tree)), "the sandboxes to end")


def test_a_sandbox_that_cannot_start_is_a_refusal():
    failure = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    with Box(ALLOW_ALL | {"sandbox": {"mode": "workspace"}}, bwrap=failure) as box:
        for options in ({}, {"sandbox": "shadow"}):
            events = []
            with pytest.raises(
                ShellgateError, match=r"uid map.*Allow unprivileged user namespaces"
            ) as caught:
                events.extend(
                    event.WhichOneof("event") for event in box.client.execute("touch marker", **options)
                )
            assert (caught.value.reason, events) == ("NO_SANDBOX", ["decision"])
        assert not (box.workspace / "marker").exists()
        assert list(box.state_dir.glob("shadows/*")) == []


def test_a_link_swapped_in_while_the_mounts_are_made_opens_nothing(home):
    cache, other = home.path / "cache", home.path / "other"
    cache.mkdir(), other.mkdir()
    swap = f"rmdir {cache} && ln -s other {cache}"
    with Box(ALLOW_ALL | {"sandbox": {"writable": [str(cache)]}}, bwrap=swap, home=home) as box:
        assert box.job(f"touch {cache}/a {other}/b").exit_code == 1
    assert cache.is_symlink() and list(other.iterdir()) == []


def test_a_path_that_is_replaced_while_the_sandbox_starts_is_restricted(home):
    (home.workspace / "locked").mkdir()
    swap = f"cd {home.workspace}; mv locked old$$; mkdir locked"
    policy = ALLOW_ALL | {"rules": [{"decision": "deny", "write": "locked"}]}
    with Box(policy, bwrap=swap, home=home) as box:
        assert box.job("touch marker && ! touch locked/new").exit_code == 0


def test_a_secret_that_is_deleted_while_the_sandbox_starts_stays_deleted(home):
    (home.workspace / ".env").write_text("SECRET")
    delete = f'case "$*" in *--as-pid-1*) rm -f {home.workspace}/.env;; esac'
    with Box({"extends": "sandboxed"}, bwrap=delete, home=home) as box:
        assert box.run("ls -A").stdout == ""
    assert list(home.workspace.iterdir()) == []


def test_many_commands_at_once_while_secrets_come_and_go(box):
    box.use(exec_gate=False)
    box.write({".env": "SECRET", "job.sh": "cat .env; mkdir $1; touch $1/.env; rm -r $1; echo $1"})
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda number: box.run(f"bash job.sh {number}"), range(24)))
    assert [result.stdout for result in results] == [f"{number}\n" for number in range(24)]
    assert sorted(path.name for path in box.workspace.iterdir()) == [".env", "job.sh"]


@pytest.mark.parametrize(
    ("program", "command"),
    [("make", "make"), ("npm", "npm test"), ("sh", "python -c 'import os; os.system(\"touch marker\")'")],
)
def test_the_exec_gate_holds_inside(either, program, command):
    require(program)
    either.use({"id": "no-marker", "decision": "deny", "command": "touch marker"})
    either.write(
        {"Makefile": "all:\n\ttouch marker\n", "package.json": '{"scripts": {"test": "touch marker"}}'}
    )
    assert [blocked.action.rule_id for blocked in either.run(command).blocked] == ["no-marker"]
    assert not (either.workspace / "marker").exists()
