"""Git keeps its branches and worktrees in files that are otherwise read-only."""

import pytest

from shellgate_daemon.sandbox.git import differs_only_in_branches
from tests.support.sandboxing import GIT
from tests.support.waiting import next_event

CONFIG = '[remote "origin"]\nurl = /a\n[branch "a"]\nremote = origin\ndescription = old\n'


@pytest.fixture
def box(box):
    box.host(f"""
        git init -q --bare {box.outside}/remote.git; git init -q -b main
        {GIT} commit -q --allow-empty -m first; git remote add origin {box.outside}/remote.git
        git push -q origin main:feature
    """)
    return box


@pytest.mark.parametrize(
    ("command", "tracking"),
    [
        ("git push -qu origin main", "main"),
        ("git switch -q feature", "feature"),
        ("git checkout -q -b a origin/feature && git branch -m a b", "b"),
        ("git worktree add -q -b tree tree origin/feature", "tree"),
    ],
)
def test_upstreams_are_recorded(box, command, tracking):
    result, _ = box.approve(command)
    assert (result.exit_code, result.stderr, result.blocked) == (0, "", [])
    assert box.host(f"git config branch.{tracking}.remote") == "origin\n"
    assert box.job("echo >> .git/config").exit_code == 1


def test_worktrees_can_be_removed_and_pruned(box):
    box.host("git worktree add -q a; git worktree add -q b; git worktree add -q c; rm -r b")
    result, _ = box.approve("git worktree remove a && git worktree prune")
    assert (result.exit_code, result.stderr, result.blocked) == (0, "", [])
    assert box.host("ls; ls .git/worktrees") == "c\nc\n"


def test_what_a_hook_adds_meanwhile_is_undone(box):
    box.write({".git/hooks/post-checkout": "#!/bin/sh\nprintf '[core]\\npager = true\\n' >> .git/config"})
    before = box.host("chmod +x .git/hooks/post-checkout; cat .git/config")
    assert len(box.run("git switch -q feature").blocked) == 1
    assert box.host("cat .git/config") == before


def test_it_stays_read_only_beside_unseen_code(box):
    box.write({"job.sh": "true"})
    before = box.host("cat .git/config")
    box.run("git switch -q feature; bash job.sh")
    with box.client.execute("cat", keep_stdin_open=True) as stream:
        next_event(stream, "started")
        box.run("git switch -q -c other origin/feature")
    assert box.host("cat .git/config") == before


def test_a_command_that_starts_meanwhile_is_watched_too(box):
    box.write({"job.sh": "read; printf '[core]\\npager = true\\n' >> .git/config"})
    with box.client.execute("cat; git switch -q feature", keep_stdin_open=True) as first:
        first_id = next_event(first, "started").execution_id
        with box.client.execute("bash job.sh", keep_stdin_open=True) as second:
            second_id = next_event(second, "started").execution_id
            box.client.send_input(first_id, close=True)
            next_event(first, "exited")
            box.client.send_input(second_id, close=True)
            next_event(second, "blocked")
    assert "pager" not in box.host("cat .git/config")


@pytest.mark.parametrize(
    ("new", "passes"),
    [
        (CONFIG.replace('"a"', '"b"'), True),
        (CONFIG.partition("[branch")[0], True),
        (CONFIG + '[branch "b"]\nremote = .\nmerge = refs/heads/a', True),
        (CONFIG + "remote = ./elsewhere", False),
        (CONFIG + "mergeoptions = -s mine", False),
        (CONFIG + "[core] pager = true", False),
        (CONFIG + "[include]\npath = other", False),
        (CONFIG.replace("/a", "/b"), False),
        (None, False),
    ],
)
def test_only_branches_may_change(new, passes):
    assert differs_only_in_branches(CONFIG, new) is passes
