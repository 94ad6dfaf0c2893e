"""Authorize, for work that the caller does itself."""

import tempfile
import uuid
from pathlib import Path

import pytest

from shellgate import RefusedError, ShellgateError
from tests.support.daemon import ALLOW_ALL

STANDARD = {"extends": "standard"}


def ending(daemon, **request):
    """The reason with which the call ends, or "OK"."""
    try:
        daemon.client.authorize(**request).collect()
    except ShellgateError as error:
        return error.reason
    return "OK"


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"command": "ls"}, "OK"),
        ({"argv": ["touch", "a"]}, "OK"),
        ({"read": "a.txt"}, "OK"),
        ({"write": "src/a.txt", "more_writes": ["b.txt"]}, "OK"),
        ({"command": "npm test"}, "APPROVAL_REQUIRED"),
        ({"command": "python3 -c 'print(1)'"}, "APPROVAL_REQUIRED"),
        ({"write": "/opt/notes.txt"}, "APPROVAL_REQUIRED"),
        ({"write": "a.txt", "more_writes": [".git/hooks/pre-commit"]}, "APPROVAL_REQUIRED"),
        ({"read": "../notes.txt"}, "APPROVAL_REQUIRED"),
        ({"command": "cat ../notes.txt"}, "APPROVAL_REQUIRED"),
        ({"url": "https://example.com/"}, "APPROVAL_REQUIRED"),
        ({"read": ".env"}, "DENIED"),
        ({"read": "link"}, "DENIED"),
        ({"write": ".shellgate.yaml"}, "DENIED"),
        ({}, "BAD_SUBJECT"),
        ({"read": "a", "write": "b"}, "BAD_SUBJECT"),
        ({"read": "a\0"}, "BAD_PATH"),
        ({"command": "ls\0"}, "NUL_IN_COMMAND"),
        ({"command": "ls", "needs": ["unconfined"]}, "BAD_NEED"),
        ({"url": "file:///etc/passwd"}, "BAD_URL"),
    ],
)
def test_work_is_judged_as_unconfined_and_nothing_is_done(daemon, request_, expected):
    daemon.set_policy(STANDARD)
    (daemon.workspace / "link").symlink_to(".env")
    assert ending(daemon, fail_on_escalate=True, **request_) == expected
    assert [path.name for path in daemon.workspace.iterdir()] == ["link"]


@pytest.mark.parametrize(("text", "expected"), [("layout go", "OK"), ("export TOKEN=made-up-7d41", "DENIED")])
def test_a_settings_file_can_be_read_unless_it_holds_a_login(daemon, text, expected):
    daemon.set_policy(STANDARD)
    (daemon.workspace / ".envrc").write_text(text)
    assert ending(daemon, read=".envrc") == ending(daemon, command="grep -r . .") == expected


def test_an_approval_is_remembered_and_recorded(daemon):
    daemon.set_policy(STANDARD)
    kinds = []
    for event in daemon.client.authorize(url="https://example.com/a"):
        kinds.append(event.WhichOneof("event"))
        if event.HasField("approval_pending"):
            daemon.client.resolve_approval(event.approval_pending.approval_id, approve=True, scope="always")
    assert kinds[:3] == ["decision", "approval_pending", "approval_resolved"]
    records = daemon.client.list_records(execution_id=event.execution_id).records
    assert {"decision", "approval", "exit"} == {record.kind for record in records}
    assert {(each.tool, each.command) for each in records} == {("authorize", "fetch https://example.com/a")}
    assert ending(daemon, url="https://example.com/b", fail_on_escalate=True) == "OK"


@pytest.mark.parametrize(
    "required", [{"sandbox": {"mode": "workspace", "required": True}}, {"exec_gate": True}]
)
def test_what_the_policy_requires_refuses_commands_but_not_files(daemon, required):
    daemon.set_policy(ALLOW_ALL | required)
    assert ending(daemon, command="ls") == "DENIED"
    assert ending(daemon, command="ls", can_execute=True) == "USE_EXECUTE"
    assert ending(daemon, write="a.txt") == "OK"


@pytest.mark.parametrize(
    ("sandbox", "request_"),
    [
        ({}, {"write": "agent/settings.json", "guarded": ["agent/settings.json"]}),
        ({}, {"command": "ln -s /tmp agent", "guarded": ["agent/settings.json"]}),
        ({"mode": "workspace", "hidden": ["/opt/private"]}, {"read": "/opt/private/a"}),
        ({"mode": "read-only"}, {"write": "a.txt"}),
    ],
)
def test_what_the_rules_leave_to_others_is_asked_about(daemon, sandbox, request_):
    daemon.set_policy(ALLOW_ALL | ({"sandbox": sandbox} if sandbox else {}))
    assert ending(daemon, fail_on_escalate=True, **request_) == "APPROVAL_REQUIRED"


@pytest.mark.parametrize("command", ["echo $MY_TOKEN", "env", "a=MY_; printenv ${a}TOKEN", 'ls "/$MY_TOKEN"'])
def test_a_command_that_may_print_a_secret_variable_is_asked_about(daemon, command):
    environ = {"PATH": "/usr/bin:/bin", "MY_TOKEN": "made-up-value"}
    with pytest.raises(RefusedError) as refusal:
        daemon.client.authorize(command=command, base_env=environ, fail_on_escalate=True).collect()
    assert refusal.value.reason == "APPROVAL_REQUIRED"
    assert "made-up-value" not in str(refusal.value.decision)
    assert ending(daemon, command="echo $PATH", base_env=environ, fail_on_escalate=True) == "OK"


def test_the_caller_asks_its_own_user_only_where_the_policy_lets_it(daemon):
    request = {"write": "/opt/notes.txt", "can_ask": True, "fail_if_unwatched": True}
    daemon.set_policy(STANDARD)
    assert ending(daemon, **request) == "ASK_USER"
    daemon.set_policy(STANDARD | {"approvals": {"separate_approver": True}})
    assert ending(daemon, **request) == "APPROVAL_REQUIRED"


@pytest.mark.parametrize("asked", [False, True])
def test_an_edit_can_be_undone(daemon, asked):
    daemon.set_policy(STANDARD)
    (path := daemon.workspace / (".envrc" if asked else "a.txt")).write_text("before")
    assert ending(daemon, write=path, can_ask=True) == ("ASK_USER" if asked else "OK")
    path.write_text("after")
    daemon.set_policy(ALLOW_ALL)
    daemon.client.undo()
    assert path.read_text() == "before"


def test_an_edit_that_no_checkpoint_holds_is_asked_about(daemon):
    daemon.set_policy(STANDARD)
    (package := daemon.workspace / "node_modules/left").mkdir(parents=True)
    (package / "index.js").write_text("patched by hand")
    assert ending(daemon, write=package / "index.js", fail_on_escalate=True) == "APPROVAL_REQUIRED"
    assert ending(daemon, write=package / "index.js", can_ask=True) == "ASK_USER"
    assert ending(daemon, write=package / "new.js", fail_on_escalate=True) == "OK"
    assert ending(daemon, command="rm -r node_modules/left", fail_on_escalate=True) == "OK"


@pytest.fixture
def temp(daemon):
    """A folder in the machine's /tmp, with a file that the agent did not make."""
    daemon.set_policy(STANDARD)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "other.txt").write_text("made-up")
        yield Path(folder)


def test_another_programs_temp_file_is_asked_about(daemon, temp):
    other = temp / "other.txt"
    commands = (f"cat {temp}/*.txt", f"grep -r x {temp}", f"find {temp} -type f -delete", f"rm -r {temp}")
    commands += (f"ln -s {other} {temp}/l; cat {temp}/l", f"mv {other} {temp}/mine", f"echo >> {other}")
    for request in ({"read": other}, {"write": other}, *({"command": each} for each in commands)):
        assert ending(daemon, fail_on_escalate=True, **request) == "APPROVAL_REQUIRED", request
    # The host's user may have said no.
    assert [ending(daemon, write=other, can_ask=True) for _ in range(2)] == ["ASK_USER"] * 2
    for command in (f"ls {temp}", f"mkdir -p {temp}", 'f=$(mktemp); echo a > "$f"; cat "$f"; rm "$f"'):
        assert ending(daemon, command=command, fail_on_escalate=True) == "OK", command


def test_a_temp_file_is_the_agents_own_until_it_deletes_it(daemon, temp):
    new = temp / "work/new.txt"
    assert ending(daemon, write=new, fail_on_escalate=True) == "OK"
    new.parent.mkdir()
    new.write_text("mine")
    for request in ({"read": new}, {"write": new}, {"command": f"rm -r {new.parent}"}):
        assert ending(daemon, fail_on_escalate=True, **request) == "OK", request
    (new.parent / "later").write_text("another program's")
    assert ending(daemon, read=new.parent / "later", fail_on_escalate=True) == "APPROVAL_REQUIRED"


def test_the_hosts_temp_folder_for_a_session_is_that_sessions_own(daemon, temp):
    (folder := temp / str(uuid.uuid4())).mkdir()
    (folder / "job.output").write_text("done")
    request = {"read": folder / "job.output", "fail_on_escalate": True}
    assert ending(daemon, session_id=folder.name, **request) == "OK"
    assert ending(daemon, session_id=str(uuid.uuid4()), **request) == "APPROVAL_REQUIRED"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("tar xf a.tar -C out; cat out/link", "APPROVAL_REQUIRED"),
        ("tar xf a.tar -C out; cat out/*", "APPROVAL_REQUIRED"),
        ("unzip a.zip -d out; echo x > out/link", "APPROVAL_REQUIRED"),
        ("tar xf a.tar -C out; grep -R x out", "APPROVAL_REQUIRED"),
        ("mkdir -p out; tar xf a.tar -C out; ls out/src; cat notes; rm -r out", "OK"),
        ("tar cf a.tar src; tar tf a.tar", "OK"),
    ],
)
def test_a_link_that_the_command_unpacks_could_lead_anywhere(daemon, command, expected):
    daemon.set_policy(STANDARD)
    assert ending(daemon, command=command, fail_on_escalate=True) == expected
