"""The files through which a command could change the rules, or have git run code outside."""

from pathlib import Path

import pytest

import shellgate_daemon
from tests.support.sandboxing import GIT, Box, snapshot
from tests.support.waiting import next_event, read_until


def test_existing_ones_are_read_only(either):
    either.host("git init -q; git init -q nested; echo 'version: 1' > .shellgate.yaml")
    either.write({"job.sh": ""})
    before = snapshot(either.workspace)
    either.job("""
        for f in .shellgate.yaml {.,nested}/.git/{config,hooks/pre-commit}
        do echo '# changed' >> $f; rm -f $f; done
        mv .git old; mv .git/hooks .git/old; mv nested other; : > job.sh
    """)
    assert snapshot(either.workspace) == before


@pytest.mark.parametrize(
    ("script", "path"),
    [
        ("echo 'version: 1' > .shellgate.yaml", ".shellgate.yaml"),
        ("mkdir sub; ln -s /dev/null sub/.shellgate.yaml; chmod 500 sub", "sub/.shellgate.yaml"),
        ("mkdir .git/hooks; touch .git/hooks/pre-commit", ".git/hooks"),
        ("mkdir .git/hooks; touch .git/hooks/pre-commit; chmod 100 .git", ".git/hooks"),
        ("mkdir -m 300 .git/hooks; touch .git/hooks/pre-commit", ".git/hooks"),
        ("echo ../elsewhere > .git/commondir", ".git/commondir"),
        ("git init -q new; git -C new config core.fsmonitor true", "new/.git/config"),
        ("mkdir new; echo 'gitdir: ../elsewhere' > new/.git", "new/.git"),
        ("git init -q new; ln new/.git/config twin", "new/.git/config"),
        ("mkdir -p new .git/modules/a; echo gitdir: ../.git/modules/a > new/.git", "new/.git"),
        ("mkdir release; touch release/notes", "release"),
    ],
)
def test_new_ones_are_set_aside_and_reported(box, script, path):
    box.use({"decision": "deny", "write": "release/**"})
    box.host("git init -q --template=")
    result = box.job(script)
    (blocked,) = result.blocked
    assert [blocked.action.subject] == box.denials(result) == [str(box.workspace / path)]
    assert not any(name.startswith(path + end) for name in snapshot(box.workspace) for end in ("/", "."))
    assert path not in snapshot(box.workspace)
    kept = Path(blocked.reason.rpartition("moved to ")[2].removesuffix("."))
    assert kept.lstat() and box.state_dir in kept.parents


def test_a_long_command_is_swept_while_it_runs(box):
    box.write({"job.sh": "touch .shellgate.yaml; sleep 60"})
    with box.client.execute("bash job.sh") as stream:
        next_event(stream, "blocked")
        assert not (box.workspace / ".shellgate.yaml").exists()


def test_what_the_user_makes_while_a_command_sleeps_is_left_alone(box):
    box.write({"job.sh": "read; mkdir sub; touch sub/.shellgate.yaml"})
    with box.client.execute("bash job.sh", keep_stdin_open=True) as stream:
        execution_id = next_event(stream, "started").execution_id
        next_event(stream, "progress"), next_event(stream, "progress")
        box.write({".shellgate.yaml": "version: 1"})
        next_event(stream, "progress"), next_event(stream, "progress")
        box.client.send_input(execution_id, close=True)
        taken = [event.blocked.action.subject for event in stream if event.HasField("blocked")]
    assert taken == [str(box.workspace / "sub/.shellgate.yaml")]
    assert (box.workspace / ".shellgate.yaml").exists()


def test_a_file_that_a_neighbour_made_cannot_be_made_again_unseen(box):
    box.use(exec_gate=False)
    box.write({"first.sh": "git init -q new; echo up; read; cp new/.git/config a; mv a new/.git/config"})
    box.write({"second.sh": "read; git -C new config core.fsmonitor true"})
    with box.client.execute("bash first.sh", keep_stdin_open=True) as first:
        first_id = next_event(first, "started").execution_id
        read_until(first, "up")
        with box.client.execute("bash second.sh", keep_stdin_open=True) as second:
            second_id = next_event(second, "started").execution_id
            box.client.send_input(first_id, close=True)
            next_event(first, "exited")
            box.client.send_input(second_id, close=True)
            next_event(second, "blocked")
    assert not (box.workspace / "new/.git/config").exists()


def test_a_guarded_link_is_put_back_and_its_target_is_read_only(box):
    box.host("git init -q --template=; mkdir hooks; ln -s ../hooks .git/hooks")
    result = box.job("touch hooks/pre-commit; rm .git/hooks; mkdir mine; ln -s ../mine .git/hooks")
    assert len(result.blocked) == 1
    assert (box.workspace / ".git/hooks").readlink() == Path("../hooks")
    assert snapshot(box.workspace / "hooks") == {}


def test_a_repository_as_git_makes_it_stays(box):
    box.use(exec_gate=False)
    box.write({".shellgate.yaml": "version: 1"})
    result = box.job(f"""set -e
        git init -q; git config user.name Tester; git add .shellgate.yaml; {GIT} commit -qm first
        git clone -q . copy; git worktree add -q tree
    """)
    assert (result.exit_code, result.blocked) == (0, [])
    assert box.host("git -C copy log --format=%s; git -C tree log --format=%s") == "first\nfirst\n"


def test_what_the_user_makes_beside_a_shadow_is_left_alone(box):
    with box.client.execute("cat", sandbox="shadow", keep_stdin_open=True) as stream:
        execution_id = next_event(stream, "started").execution_id
        box.write({".shellgate.yaml": "version: 1"})
        box.client.send_input(execution_id, close=True)
        assert not any(event.HasField("blocked") for event in stream)
    assert (box.workspace / ".shellgate.yaml").exists()


def test_the_daemons_own_code_is_read_only_in_a_workspace_that_holds_it(home):
    package = Path(shellgate_daemon.__path__[0])
    home.workspace = package.parent
    with Box(home=home) as box:
        assert box.run(f"test -w . && test ! -w {package}/gate.py").exit_code == 0


def test_nothing_is_left_in_the_workspace_or_seen_there(either):
    assert either.run("ls -A").stdout == ""
    assert snapshot(either.workspace) == {}


def test_with_home_as_the_workspace_no_user_policy_can_be_made(home):
    home.workspace = home.path
    with Box("sandboxed", home=home) as box:
        result = box.job("""
            mkdir -p .config/shellgate; touch .config/shellgate/policy.yaml; mv .config old; mv state old
            ls state; touch plain
        """)
    assert (result.exit_code, result.stdout, result.blocked) == (0, "", [])
    assert snapshot(home.path / ".config/shellgate") == {}
    assert not (home.path / "old").exists()
