"""Landlock cannot hide a file in the workspace, so whatever might read a secret there asks first."""

import pytest

from shellgate import RefusedError
from tests.daemon.sandbox.test_curious_secrets import ROUTES, VALUE
from tests.daemon.sandbox.test_project_logins import (  # noqa: F401
    repository,
    test_a_command_that_names_the_file_is_told_the_need,
    test_git_edits_its_config_and_keeps_the_logins,
)
from tests.support.sandboxing import GIT
from tests.support.waiting import read_until

SECRET = f"KEY={VALUE}\n"

# No version of Landlock has a part in this.
pytestmark = pytest.mark.parametrize("_box", ["newest"], indirect=True, scope="session")


@pytest.mark.parametrize(
    "command",
    [
        "bash job.sh",
        "./job.sh",
        "make",
        "unheard-of",
        "python -c 'import job'",
        "cat $(echo vne. | rev)",
        "git commit -m hooked",
    ],
)
def test_what_could_read_a_secret_asks_and_says_what_is_exposed(box, command):
    box.host("git init -q; printf '#!/bin/sh\nrev .env' | tee job.sh > .git/hooks/pre-commit")
    box.write({".env": SECRET})
    with pytest.raises(RefusedError, match=r"cannot hide \S+/project/\.env"):
        box.run(command)


def test_a_tree_is_killed_beside_a_secret(box, sleepers):
    box.write({".env": "KEY=made-up"})
    result = box.run(f"{sleepers} & {sleepers}", timeout_ms=1000)
    assert (result.exited.timed_out, result.exited.surviving_descendants) == (True, 0)
    assert not sleepers.alive()


def test_no_route_leads_to_a_secret_unasked(box):
    box.host(f"git init -q; {GIT} commit --allow-empty -qm a; mkdir app; echo {SECRET.strip()} > app/.env")
    box.host("git config user.name Tester; git config user.email tester@example.test")
    through_git = [
        "echo '!.env' > .gitignore; git add -A; git diff --cached",
        "git stash -qa; git stash show -pu",
    ]
    for route in (*(each for each in ROUTES if "kill" not in each), *through_git):
        try:
            output = box.run(f"({route.replace('$FILE', 'app/.env')}) 2>&1 | rev").stdout
        except RefusedError:
            continue
        assert VALUE[::-1] not in output, route


def test_known_programs_run_unasked_beside_one(box):
    box.write({".env": SECRET, "notes": "KEY\n"})
    box.host("git init -q")
    assert box.run(f"echo b > b && git add -A && {GIT} commit -qm a && git ls-files").stdout == "b\nnotes\n"
    result = box.run("grep -r KEY . --exclude-dir=.git")
    assert (result.stdout, result.stderr) == ("./notes:KEY\n", "")
    assert [match.line for match in box.client.grep("KEY").collect().matches] == ["KEY"]


def test_a_committed_one_is_no_secret(box):
    box.write({".env.test": "KEY=committed\n"})
    box.host(f"git init -q; git add -A; {GIT} commit -qm a")
    assert box.job("cat .env.test").stdout == "KEY=committed\n"
    box.write({".env.test": SECRET})
    with pytest.raises(RefusedError):
        box.run("git diff")


def test_the_answer_is_remembered_and_the_values_are_masked(box):
    box.write({".env": SECRET, "job.sh": "cat .env"})
    with box.client.execute("bash job.sh") as stream:
        for event in stream:
            if event.HasField("approval_pending"):
                box.client.resolve_approval(event.approval_pending.approval_id, approve=True, scope="always")
    assert box.run("bash job.sh").stdout == "KEY=[masked]\n"
    box.write({".env.production": SECRET})
    with pytest.raises(RefusedError, match="production"):
        box.run("bash job.sh")


def test_what_a_rule_hides_cannot_be_lent(box):
    box.use({"decision": "deny", "read": "vault"})
    box.write({"vault/key": VALUE, "job.sh": "cat vault/key"})
    with pytest.raises(RefusedError, match=r"cannot hide \S+/vault"):
        box.approve("bash job.sh")
    assert box.run("echo hi").stdout == "hi\n"


def test_a_command_may_make_one_of_its_own(box):
    assert box.job("echo KEY=own > .env; sleep 0.3; cat .env").stdout == "KEY=own\n"


def test_a_command_is_stopped_when_the_user_makes_one(box):
    box.write({"job.sh": "echo up; read"})
    with box.client.execute("bash job.sh", keep_stdin_open=True) as stream:
        read_until(stream, "up")
        box.write({".env": SECRET})
        [exited] = (event.exited for event in stream if event.HasField("exited"))
    assert "has come to hold secrets" in exited.stop_reason


def test_a_secret_too_large_to_mask_is_exposed_only_knowingly(box):
    box.write({".env": SECRET + "#" * (1 << 20), "job.sh": "head -1 .env"})
    with pytest.raises(RefusedError, match="no masking"):
        box.approve("bash job.sh", [True, False])


def test_project_code_asks_beside_a_login_in_gits_config(box):
    repository(box)
    with pytest.raises(RefusedError, match=r"cannot hide \S+/\.git/config"):
        box.job("true")
    assert box.approve("bash job.sh; git config user.name A; git branch")[0].stdout == "* main\n"
