import sys

import psutil
import pytest

from tests.support.audit import locked
from tests.support.daemon import ALLOW_ALL, Daemon
from tests.support.programs import require
from tests.support.waiting import kinds, next_event, wait_until

pytestmark = pytest.mark.linux("the exec gate")


def gated(decision, **more):
    return {
        **ALLOW_ALL,
        "exec_gate": True,
        "rules": [{"id": "r", "decision": decision, "command": "touch marker"}],
        **more,
    }


FILES = {
    "Makefile": "all:\n\ttouch other\n\ttouch marker\n",
    "package.json": '{"scripts": {"build": "touch other && touch marker"}}',
    "system.py": "import os; os.system('touch other; touch marker')",
    "link.sh": 'touch other; ln -s "$(command -v touch)" t; ./t marker',
    "rename.sh": "touch other; exec -a ls touch marker",
    "search.sh": "touch other; env touch marker",
    "interpreter.sh": 'touch other; echo "#!$(command -v touch) marker" > s; chmod +x s; ./s',
    "loader.sh": 'touch other; "$(ldd /bin/sh | grep -o "/[^ ]*/ld-[^ ]*")" "$(command -v touch)" marker',
    "descriptor.py": "import os, shutil; open('other', 'w')\n"
    "os.execve(os.open(shutil.which('touch'), os.O_RDONLY), ['x', 'marker'], {})",
}
COMMANDS = [
    "make",
    "npm run build --no-update-notifier",
    f"{sys.executable} system.py",
    "bash link.sh",
    "bash rename.sh",
    "bash search.sh",
    "bash interpreter.sh",
    "bash loader.sh",
    f"{sys.executable} descriptor.py",
]


def lay_out(daemon):
    for name, text in FILES.items():
        (daemon.workspace / name).write_text(text)


@pytest.mark.parametrize("sandbox", [None, "workspace"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_deny_holds_at_any_depth(daemon, command, sandbox):
    require(command.split()[0])
    if sandbox:
        require("bwrap")
    lay_out(daemon)
    daemon.set_policy(gated("deny"))
    result = daemon.client.run(command, sandbox=sandbox, fail_on_escalate=True)
    assert [blocked.action.rule_id for blocked in result.blocked] == ["r"]
    assert ((daemon.workspace / "other").exists(), (daemon.workspace / "marker").exists()) == (True, False)


def test_it_works_without_root():
    with Daemon(gated("deny"), unprivileged=True) as daemon:
        lay_out(daemon)
        assert len(daemon.client.run("make").blocked) == 1
        assert ((daemon.workspace / "other").exists(), (daemon.workspace / "marker").exists()) == (
            True,
            False,
        )


def test_defaults_do_not_apply(daemon):
    lay_out(daemon)
    daemon.set_policy({"exec_gate": True, "rules": [{"decision": "allow", "command": "make"}]})
    assert daemon.client.run("make", fail_on_escalate=True).exit_code == 0


@pytest.mark.parametrize("approve", [True, False])
def test_an_escalation_holds_the_process_and_the_timeout(daemon, approve):
    lay_out(daemon)
    daemon.set_policy(gated("escalate"))
    stream = daemon.client.execute("make", timeout_ms=1900)
    pending = next_event(stream, "approval_pending").approval_pending
    while next_event(stream, "progress").progress.elapsed_ms < 1900:
        pass
    assert not (daemon.workspace / "marker").exists()
    daemon.client.resolve_approval(pending.approval_id, approve=approve)
    result = stream.collect()
    assert (result.timed_out, (daemon.workspace / "marker").exists(), bool(result.blocked)) == (
        False,
        approve,
        not approve,
    )


@pytest.mark.parametrize("command", ["touch marker", "env touch marker; true", "touch $(cat name)"])
def test_what_was_approved_is_not_asked_again(daemon, command):
    (daemon.workspace / "name").write_text("marker")
    daemon.set_policy(gated("escalate", approvals={"timeout_ms": 20_000}))
    stream = daemon.client.execute(command)
    daemon.client.resolve_approval(
        next_event(stream, "approval_pending").approval_pending.approval_id, approve=True
    )
    assert kinds(stream) == ["approval_resolved", "started", "exited"]
    assert (daemon.workspace / "marker").exists()


def test_a_cancel_withdraws_the_question(daemon):
    lay_out(daemon)
    daemon.set_policy(gated("escalate"))
    stream = daemon.client.execute("make -s")
    daemon.client.cancel(next_event(stream, "approval_pending").execution_id)
    assert [kind for kind in kinds(stream) if kind != "stderr"] == ["approval_resolved", "exited"]
    assert daemon.client.list_approvals().approvals == []


def test_a_question_is_closed_even_if_the_command_ends_while_that_is_recorded(daemon):
    daemon.set_policy(gated("escalate"))
    script = "touch marker & until [ -e a ]; do :; done; kill -9 $!; until [ -e b ]; do :; done"
    (daemon.workspace / "job").write_text(script)
    stream = daemon.client.execute("bash job")
    shell = psutil.Process(next_event(stream, "started").started.pid)
    next_event(stream, "approval_pending")
    with locked(daemon.state_dir):
        (daemon.workspace / "a").touch()
        wait_until(lambda: not daemon.client.list_approvals().approvals, "the question to be withdrawn")
        (daemon.workspace / "b").touch()
        wait_until(lambda: not shell.is_running(), "the shell to end")
        daemon.client.list_approvals()
    assert [kind for kind in kinds(stream) if kind != "stderr"] == ["approval_resolved", "exited"]


def test_nothing_is_let_through_when_the_daemon_dies(sleepers):
    with Daemon(gated("escalate", limits={"kill_grace_ms": 20_000})) as daemon:
        (daemon.workspace / "job").write_text("trap '' TERM; touch marker; touch other; : > over")
        stream = daemon.client.execute("bash job")
        next_event(stream, "approval_pending")
        daemon.process.kill()
        wait_until((daemon.workspace / "over").exists)
        assert sorted(path.name for path in daemon.workspace.iterdir()) == ["job", "over"]


def test_the_request_s_own_argv_is_no_password(daemon):
    (daemon.workspace / "Makefile").write_text("marker:\n\tbash -c 'exec -a make touch marker'\n")
    daemon.set_policy(gated("deny"))
    assert len(daemon.client.run(["make", "marker"]).blocked) == 1


def test_a_loop_asks_once(daemon):
    (daemon.workspace / "job").write_text("for i in 1 2 3; do touch marker; done")
    daemon.set_policy(gated("escalate", approvals={"timeout_ms": 1}))
    seen = kinds(daemon.client.execute("bash job"))
    assert (seen.count("approval_pending"), seen.count("blocked")) == (1, 3)


def test_a_preset_does_not_ask_about_a_program_s_own_helpers(daemon):
    daemon.set_policy(
        {"extends": "developer", "exec_gate": True, "rules": [{"decision": "allow", "command": "git push"}]}
    )
    script = """
        git init -q . && git init -q --bare remote && git commit -q --allow-empty -m one
        git worktree add -q tree && git push -q ./remote HEAD:refs/heads/main
    """
    people = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    (daemon.workspace / "job").write_text(script)
    result = daemon.client.run("bash job", env=people, fail_on_escalate=True)
    assert (result.exit_code, result.blocked) == (0, [])
