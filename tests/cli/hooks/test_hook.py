"""`shellgate hook HOST`, with a real daemon. A real shell stands in for the host's."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from shellgate_cli.hooks import hosts
from shellgate_cli.hooks.flags import read_flags
from shellgate_cli.hooks.supervisor import answer
from tests.support.bundles import BundleServer, denying
from tests.support.daemon import ALLOW_ALL, SHELLGATE
from tests.support.deciding import rule
from tests.support.programs import require
from tests.support.waiting import wait_until

BASH = {"SHELL": shutil.which("bash")}
STANDARD = {"extends": "standard"}
PATCH = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: {}\n@@\n-a\n+b\n*** End Patch"
# Each host's tool, and the key of its input, for a command, a read, a write and a fetch.
TOOLS = {
    "claude-code": "Bash:command Read:file_path Edit:file_path WebFetch:url",
    "codex": "Bash:command view_image:path apply_patch:command",
    "gemini": "run_shell_command:command read_file:file_path write_file:file_path web_fetch:prompt",
    "opencode": "bash:command read:filePath edit:filePath webfetch:url",
    "cursor": "Shell:command Read:file_path Write:file_path WebFetch:url",
    "copilot": "bash:command view:path create:path web_fetch:url",
}
CAN_ASK = ("claude-code", "copilot")


class Reply(NamedTuple):
    verdict: str
    reason: str
    command: str | None


def event(host, kind, value, cwd, tool=None, more=None, **fields):
    name, key = TOOLS[host].split()[["run", "read", "write", "fetch"].index(kind)].split(":")
    given = {key: PATCH.format(value) if name == "apply_patch" else value} | (more or {})
    tool, cwd = tool or name, str(cwd)
    usual = {"tool_name": tool, "tool_input": given, "cwd": cwd, "session_id": "s"}
    envelope = {
        "gemini": usual | {"hook_event_name": "BeforeTool"},
        "opencode": {"tool": tool, "args": given, "directory": cwd, "sessionID": "s"},
        "cursor": usual | {"hook_event_name": "preToolUse", "conversation_id": "s", "workspace_roots": [cwd]},
        "copilot": {"toolName": tool, "toolArgs": json.dumps(given), "cwd": cwd, "sessionId": "s"},
    }.get(host, usual | {"hook_event_name": "PreToolUse"})
    return json.dumps(envelope | fields)


def reply_in(host, printed):
    """As the host reads it. With no verdict, the host goes on to its own checks."""
    output = json.loads(printed or "{}")
    specific = output.get("hookSpecificOutput", {})
    claude = (specific, "permissionDecision", "permissionDecisionReason", specific.get("updatedInput"))
    fields, verdict, reason, given = {
        "gemini": (output, "decision", "reason", specific.get("tool_input")),
        "opencode": (output, "decision", "reason", output.get("args")),
        "cursor": (output, "permission", "agent_message", output.get("updated_input")),
        "copilot": (output, "permissionDecision", "permissionDecisionReason", output.get("modifiedArgs")),
    }.get(host, claude)
    return Reply(fields.get(verdict, "none"), fields.get(reason, ""), given and given["command"])


class Agent:
    """Asks the hook in this process, and runs what it is told to."""

    def __init__(self, daemon, monkeypatch):
        self.daemon, self.root, self._monkeypatch = daemon, daemon.workspace, monkeypatch
        self.env = daemon.home.env | BASH | {"SHELLGATE_ADDRESS": daemon.address}
        daemon.set_policy(STANDARD)

    def answer(self, host, data):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.root)
            patch.setattr(os, "environ", self.env)
            return answer(hosts.load(host), read_flags([]), data)

    def send(self, host, text):
        return reply_in(host, self.answer(host, text.encode()))

    def ask(self, value, kind="run", host="claude-code", **fields):
        return self.send(host, event(host, kind, value, fields.pop("cwd", self.root), **fields))

    def shell(self, line, cwd=None):
        options = {"cwd": cwd or self.root, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 60}
        return subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=False, **options)


@pytest.fixture
def agent(daemon, monkeypatch):
    return Agent(daemon, monkeypatch)


def hook(home, command, *flags, env=None, cwd=None):
    text = event("claude-code", "run", command, cwd or home.workspace)
    result = home.shellgate("hook", "claude-code", *flags, input=text, env=BASH | (env or {}))
    assert result.returncode == 0, result.stderr
    return reply_in("claude-code", result.stdout)


@pytest.mark.parametrize("host", TOOLS)
def test_each_host_is_answered_in_its_own_terms(agent, host):
    go, question = ("allow", "none"), "ask" if host in CAN_ASK else "deny"
    for kind, value in [("run", "ls"), ("read", "a.txt"), ("write", "b.txt")]:
        assert agent.ask(value, kind, host).verdict in go, kind
    for kind, value in [("run", "cat .env"), ("read", ".env"), ("write", ".shellgate.yaml")]:
        assert agent.ask(value, kind, host).verdict == "deny", kind
    escalated = [("run", "git push"), ("write", "/opt/a"), ("fetch", "https://example.com/")]
    for kind, value in escalated[: len(TOOLS[host].split()) - 1]:
        reply = agent.ask(value, kind, host)
        assert (reply.verdict, "shellgate approve" in reply.reason) == (question, True), kind


@pytest.mark.parametrize("host", TOOLS)
def test_what_is_not_understood_is_denied(agent, host):
    for text in ("", "[]", "{}", "[" * 100_000):
        assert agent.send(host, text).verdict == "deny"
    assert agent.ask("ls", host=host, tool="NewShell").verdict == "deny"
    assert agent.ask(["ls"], host=host).verdict == "deny"
    assert agent.ask("ls", host=host, cwd="relative").verdict == "deny"
    later = {"hook_event_name": "PostToolUse", "toolResult": {}, "args": None}
    assert agent.ask("ls", host=host, **later).verdict == "deny"


@pytest.mark.parametrize("host", TOOLS)
def test_project_code_runs_confined_and_is_recorded(agent, host):
    require("bwrap")
    (agent.root / ".env").write_text("KEY=made-up-value\n")
    (agent.root / "job.sh").write_text("echo ran $API_TOKEN; cat .env; exit 3\n")
    agent.env["API_TOKEN"] = "made-up-token"
    reply = agent.ask("sh job.sh", host=host)
    assert (reply.verdict in ("allow", "none"), "run 'sh job.sh'" in reply.command) == (True, True)
    result = agent.shell(reply.command)
    assert (result.returncode, result.stdout, "--need" in result.stderr) == (3, "ran\n", True)
    [record, *_] = agent.daemon.client.list_records(kind="exit").records
    assert (record.command, record.session_id) == ("sh job.sh", "s")


@pytest.mark.parametrize("host", TOOLS)
def test_an_edit_can_be_undone(agent, host):
    (path := agent.root / "b.txt").write_text("before")
    assert agent.ask(str(path), "write", host).verdict != "deny"
    path.write_text("after")
    agent.daemon.client.undo()
    assert path.read_text() == "before"


def test_a_command_too_long_to_rewrite_is_denied(agent):
    def reply_for(size):
        return agent.ask(f"python3 - <<'E'\nprint(len('{'é' * (size // 2)}'))\nE")

    assert agent.shell(reply_for(120_000).command).stdout == "60000\n"
    reply = reply_for(128 << 10)
    assert (reply.verdict, "128 KiB" in reply.reason) == ("deny", True)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_rewritten_command_that_outlives_its_daemon_says_to_try_again(home, restarts):
    line = hook(home, "git status").command
    home.stop_user_daemons()
    if restarts:
        (other := home.path / "other").mkdir()
        home.shellgate("start", cwd=other)
    options = {"cwd": home.workspace, "env": home.env, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-c", line], check=False, **options)
    assert (done.returncode, "run the command again" in done.stderr) == (125, True), done.stderr


def test_the_host_runs_only_what_would_be_the_same_in_the_sandbox(agent):
    for command in ("ls -l 2>/dev/null | head", "mkdir a && echo x > a/b", "rm -f a.txt"):
        assert agent.ask(command)[::2] == ("allow", None), command
    for command in ("git diff", "tail /tmp/log", "ps ax", "make", "./ls"):
        assert " run " in agent.ask(command).command, command


def test_what_a_file_holds_cannot_lead_a_command_to_a_secret(agent):
    require("bwrap")
    (agent.root / ".env").write_text("KEY=made-up-value\n")
    agent.env["API_TOKEN"] = "made-up-token"
    agent.shell("ln -s ../.env link; tar cf a.tar link; rm link; mkdir out; echo '$API_TOKEN' > template")
    for command in ("tar xf a.tar -C out; cat out/link", "envsubst < template", "jq -n env"):
        reply = agent.ask(command)
        assert (reply.verdict, "made-up" in agent.shell(reply.command or command).stdout) == ("allow", False)
    for command in ("tar xf a.tar -C out; cat out/new", "envsubst < template", "jq -n env"):
        fields = {"hook_event_name": "beforeShellExecution", "command": command, "cwd": str(agent.root)}
        assert agent.send("cursor", json.dumps(fields)).verdict == "ask"


def test_a_command_gets_what_a_file_tool_wrote_in_the_temp_folder_and_no_more(agent):
    require("bwrap")

    def run(command):
        return agent.shell(agent.ask(command).command).stdout

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        job, other, secret = (Path(folder, name) for name in ("job.sh", "other", ".env"))
        other.write_text("another program's")
        verdicts = [agent.ask(str(path), "write").verdict for path in (job, other, secret)]
        assert verdicts == ["allow", "ask", "allow"]
        job.write_text("echo first")
        secret.write_text("KEY=made-up-value")
        assert run(f"sh {job}; ls -A {folder}") == "first\njob.sh\n"
        assert agent.ask(str(job), "read").verdict == "allow"

        run(f"echo echo second > {job}")
        assert run(f"sh {job}") == "second\n"
        assert "sandbox's own temp folder" in agent.ask(str(job), "read").reason

        run(f"python3 -c \"import os; os.remove('{job}'); os.symlink('{other}', '{job}')\"")
        job.write_text("echo third")
        assert (run(f"sh {job}"), other.read_text()) == ("third\n", "another program's")


def test_cd_lasts_and_the_hosts_rules_see_each_program(agent):
    (agent.root / "src").mkdir()
    reply = agent.ask("cd src && python3 -c 'print(\"fi; }\")'")
    assert reply.command.startswith("true || cd src || python3 -c ")
    assert agent.shell(f"{reply.command} && pwd -P").stdout == f"fi; }}\n{agent.root}/src\n"


def test_the_hosts_approval_counts_once_and_only_for_what_was_shown(agent):
    agent.daemon.set_policy(STANDARD | {"rules": [rule("escalate", command="uname")]})
    reply = agent.ask("uname; id -u")
    assert (reply.verdict, agent.shell(reply.command).returncode) == ("ask", 0)
    assert agent.daemon.client.list_records(kind="approval").records[0].command == "uname; id -u"
    assert agent.ask(reply.command).verdict == "deny"
    agent.daemon.set_policy(STANDARD | {"rules": [rule("escalate", command=["uname", "id"])]})
    assert agent.shell(reply.command).returncode == 126


def test_an_agent_can_state_a_need(agent):
    require("bwrap")
    (agent.root / ".env").write_text("KEY=made-up-value\n")
    reply = agent.ask("shellgate run --need secret:.env 'wc -l < .env'")
    assert (reply.verdict, agent.shell(reply.command).stdout) == ("ask", "1\n")


def test_an_approver_who_watches_is_asked_and_can_be_remembered(agent):
    client = agent.daemon.client

    def approve(changes):
        pending = next(change.pending for change in changes if change.HasField("pending"))
        client.resolve_approval(pending.approval_id, approve=True, scope="always")

    with client.watch_approvals() as changes:
        wait_until(lambda: agent.ask("git push", host="gemini").verdict == "allow")
        (approver := threading.Thread(target=approve, args=[changes])).start()
        assert agent.ask("https://example.com/a", "fetch").verdict == "allow"
        approver.join()
    assert agent.ask("see https://example.com/b", "fetch", "gemini").verdict == "allow"


def test_a_command_is_judged_where_codex_really_runs_it(agent):
    (agent.root / "config").write_text("the project's")
    line = agent.ask("cat config", host="codex").command
    assert agent.shell(line).stdout == "the project's"
    assert agent.shell(line, cwd="/opt").returncode == 126


def test_the_folder_that_codexs_model_names_is_not_the_workspace(agent):
    (other := agent.root.parent / "other").mkdir(exist_ok=True)
    reply = agent.ask("touch a", host="codex", cwd=other)
    assert (reply.verdict, "outside the workspace" in reply.reason) == ("deny", True)


def test_cursors_other_spellings(agent):
    (agent.root / ".env").write_text("KEY=made-up-value\n")
    assert agent.ask("touch a", host="cursor", more={"cwd": "/opt"}).verdict == "deny"
    glob = {"pattern": "", "glob": "**/*", "output_mode": "files_with_matches"}
    assert agent.ask("", host="cursor", tool="Grep", tool_input=glob).verdict == "allow"
    assert agent.ask("", host="cursor", tool="Grep", tool_input=glob | {"pattern": "K"}).verdict == "deny"
    own = event("cursor", "run", "ls", agent.root, cursor_version="3")
    assert agent.send("claude-code", own).verdict == "none"


def test_a_host_that_cannot_rewrite_asks_about_project_code(agent):
    fields = {"hook_event_name": "beforeShellExecution", "command": "npm test", "cwd": str(agent.root)}
    assert agent.send("cursor", json.dumps(fields))[::2] == ("ask", None)


@pytest.mark.parametrize(
    "path", ["@.env", " .env\n", "%2Eenv", "~/.ssh/id_rsa", "link/../.env", "file://~/.ssh/id_rsa"]
)
def test_a_path_is_judged_as_any_host_may_read_it(agent, path):
    (agent.root / "link").symlink_to("/usr/bin")
    assert agent.ask(path, "read").verdict == "deny"


def test_an_edit_or_a_patch_cannot_show_or_move_a_secret_file(agent):
    (agent.root / ".env").write_text("KEY=made-up-value\n")
    for host in ("claude-code", "gemini", "opencode", "cursor"):
        assert agent.ask(".env", "write", host).verdict == "deny", host
    moving = {"command": PATCH.replace("a.txt", ".env").format("copy.txt")}
    assert agent.ask("", "write", "codex", more=moving).verdict == "deny"


def test_a_search_does_not_show_a_secret_file(agent):
    def search(**given):
        return agent.ask("", tool="Grep", tool_input={"pattern": "KEY", **given}).verdict

    assert search() == "allow"
    (agent.root / ".env").write_text("KEY=made-up-value\n")
    assert "allow" not in (search(path=".env"), search(path=[".", ".env"]), search(glob="*.py,.env"))
    assert search(glob="*.py") == "allow"


def test_a_search_leaves_out_the_files_that_would_stop_it(agent):
    agent.daemon.set_policy(STANDARD | {"rules": [rule("deny", read="vault")]})
    for name in (".env", ".env.example", "app/.env.local", "app/tls/server.key", "vault/a", "app/a.py"):
        (agent.root / name).parent.mkdir(parents=True, exist_ok=True)
        (agent.root / name).write_text("KEY\n")
    search = event("claude-code", "run", "", agent.root, tool="Grep", tool_input={"pattern": "KEY"})
    printed = agent.daemon.home.shellgate("hook", "claude-code", input=search, env=agent.env).stdout
    glob = json.loads(printed)["hookSpecificOutput"]["updatedInput"]["glob"]
    found = agent.shell(f"{require('rg')} --hidden -l --glob='{glob}' KEY .").stdout
    assert sorted(found.split()) == ["./.env.example", "./app/a.py"]
    (agent.root / ".env.a,b").write_text("KEY\n")
    assert agent.send("claude-code", search).verdict == "deny"


@pytest.mark.parametrize("name", [".git/config", ".git/modules/a/config", ".kube/config"])
def test_a_search_keeps_other_files_of_a_hidden_ones_name(agent, name):
    agent.daemon.set_policy(STANDARD)
    for each in (name, "config/a"):
        (agent.root / each).parent.mkdir(parents=True, exist_ok=True)
        (agent.root / each).write_text(
            "url = https://me:made-up-7d41@example.test\n" * (each == name) + "KEY\n"
        )
    search = event("claude-code", "run", "", agent.root, tool="Grep", tool_input={"pattern": "KEY"})
    printed = agent.daemon.home.shellgate("hook", "claude-code", input=search, env=agent.env).stdout
    glob = json.loads(printed)["hookSpecificOutput"]["updatedInput"]["glob"]
    assert agent.shell(f"{require('rg')} --hidden -l --glob='{glob}' KEY .").stdout == "./config/a\n"


def test_a_rewritten_command_may_run_as_long_as_a_background_one(agent):
    agent.daemon.set_policy(STANDARD | {"limits": {"background_timeout_ms": 7_000_000}})
    assert agent.shell(agent.ask("python3 -c pass").command).returncode == 0
    assert [each.started.timeout_ms for each in agent.daemon.client.list_executions()].count(7_000_000) == 1


def test_managed_requirements_hold(agent):
    agent.daemon.set_policy(STANDARD | {"approvals": {"separate_approver": True}})
    assert agent.ask("git push").verdict == "deny"
    for required in ({"exec_gate": True}, {"sandbox": {"mode": "workspace"}}):
        agent.daemon.set_policy(ALLOW_ALL | required)
        reply = agent.ask("ls")
        assert (reply.verdict, " run ls " in reply.command) == ("allow", True)


def test_an_allow_does_not_lift_the_hosts_own_plan_mode_or_sandbox(agent):
    assert agent.ask("touch a", permission_mode="plan").verdict == "none"
    reply = agent.ask("make", more={"dangerouslyDisableSandbox": True})
    assert (reply.verdict, " run make " in reply.command) == ("none", True)
    assert agent.ask("cat .env", permission_mode="plan").verdict == "deny"
    assert agent.ask("", tool="mcp__notes__add").verdict == "none"


def test_what_only_bash_is_known_to_read_right_goes_to_bash(agent):
    assert agent.ask("echo $x[1]")[::2] == ("allow", None)
    agent.env["SHELL"] = require("zsh")
    assert agent.ask("ls -l")[::2] == ("allow", None)
    assert " run " in agent.ask("echo $x[1]").command
    assert agent.ask("cat $HOME/.ssh/id_rsa").verdict == "deny"


def test_changing_the_hosts_settings_is_asked_about_under_any_policy(agent):
    agent.daemon.set_policy(ALLOW_ALL)
    (agent.root / ".claude").mkdir()
    (agent.root / ".claude/settings.json").touch()
    for command in (
        "echo {} > .claude/settings.local.json",
        "sed -i s/a/b/ ~/.claude/settings.json",
        "cd .claude && mv settings.json a",
        "mv .claude a",
        "echo {} > .mcp.json",
        "echo {} > ~/.claude.json",
        "ln -s src ~/.claude",
        "cp -r src/. .claude",
        "touch /etc/claude-code/managed-settings.json",
    ):
        assert agent.ask(command).verdict == "ask", command
    assert agent.ask("cat .claude/settings.json; touch .claude/notes.md").verdict == "allow"
    agent.env["CLAUDE_CONFIG_DIR"] = f"{agent.env['HOME']}/conf[é]"
    assert agent.ask("~/conf[é]/settings.json", "write").verdict == "ask"


def test_a_secret_variable_is_asked_about_or_withheld(agent):
    assert agent.ask("env").verdict == "allow"
    agent.env["API_TOKEN"] = "hunter2"
    for command in (
        "echo $API_TOKEN",
        "printenv API_TOKEN",
        "printenv API_'TOKEN'",
        "a=API; eval echo '$'${a}_TOKEN",
        "printenv $(cat job.py)",
        "env -u A | sort",
        "export -p",
        "set",
    ):
        assert agent.ask(command).verdict == "ask", command
    assert agent.ask("set -e; export A=1; env A=1 ls; printenv HOME; jq .env a.json").verdict == "allow"
    for command in ("cat $API_TOKEN/.env", "eval cat '$API_'TOKEN/.env"):
        assert "hunter2" not in agent.ask(command).reason
    agent.daemon.set_policy(STANDARD | {"env": {"pass": ["API_*"]}})
    assert agent.ask("echo $API_TOKEN").verdict == "allow"


def test_the_hosts_shell_does_not_get_a_cd_that_its_variables_could_redirect(agent):
    agent.env["OLDPWD"] = str(agent.root)
    assert agent.ask("cd - && cat app.py")[::2] != ("allow", None)
    agent.env["CDPATH"] = "/etc"
    assert agent.ask("c'd' src && cat app.py")[::2] != ("allow", None)


def test_the_first_releases_flags_work_wherever_the_agent_has_gone(home):
    (below := home.workspace / "src").mkdir()
    for name, command in ((".shellgate.yaml", "uname"), ("src/managed.yaml", "id")):
        (home.workspace / name).write_text(
            json.dumps({"version": 1, "rules": [rule("deny", command=command)]})
        )
    flags = ("--policy", "readonly", "--managed-policy=managed.yaml")
    place = {"env": {"CLAUDE_PROJECT_DIR": str(below)}, "cwd": below}
    verdicts = [hook(home, each, *flags, **place).verdict for each in ("ls", "touch a", "uname", "id")]
    assert verdicts == ["allow", "ask", "deny", "deny"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--polcy", "readonly"], "--polcy"),
        (["--policy"], "needs a value"),
        (["--deadline=0"], "whole seconds"),
        (["--managed-policy", "broken.yaml"], "broken.yaml:2"),
    ],
)
def test_bad_flags_are_a_deny(home, flags, cause):
    (home.workspace / "broken.yaml").write_text("version: 1\nrulez: []\n")
    reply = hook(home, "ls", *flags)
    assert (reply.verdict, cause in reply.reason) == ("deny", True)


def test_it_imports_neither_the_command_line_nor_the_policy(agent):
    text = event("claude-code", "run", "frob '\x1b[2J'; git push", agent.root)
    env = agent.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = agent.daemon.home.shellgate("hook", "claude-code", input=text, env=env)
    assert reply_in("claude-code", result.stdout).verdict == "ask"
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not modules & {"typer", "rich", "shellgate_policy.engine", "shellgate_daemon"}


@pytest.mark.parametrize(
    "library", ["raise ImportError('broken')", "print('noise', flush=True); raise SystemExit(0)"]
)
def test_a_broken_installation_is_a_deny(home, library):
    (home.path / "shlex.py").write_text(library)
    assert hook(home, "ls", env={"PYTHONPATH": str(home.path)}).verdict == "deny"


def test_it_exits_2_if_it_cannot_answer(home):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as nobody_reads:
        result = home.shellgate("hook", "claude-code", input="", stdout=nobody_reads)
    assert (result.returncode, "refused" in result.stderr) == (2, True)
    assert home.shellgate("hook", "clod", input="").returncode == 2


@pytest.mark.parametrize(
    ("target", "number", "cause"),
    [
        ("hook", signal.SIGALRM, "longer than"),
        ("hook", signal.SIGTERM, "SIGTERM"),
        ("child", signal.SIGKILL, "crashed"),
    ],
)
def test_the_deadline_a_signal_or_a_crash_is_a_deny(home, target, number, cause):
    with home.start("hook", "claude-code", stdin=subprocess.PIPE) as process:
        (child,) = wait_until(psutil.Process(process.pid).children)
        (child if target == "child" else process).send_signal(number)
        reply = reply_in("claude-code", process.stdout.read())
    assert (process.returncode, reply.verdict, cause in reply.reason) == (0, "deny", True)


def test_the_machines_bundle_binds_it_and_a_missing_one_is_a_deny(home, tmp_path):
    (etc := home.path / "etc/shellgate").mkdir(parents=True)
    machine = [require("bwrap"), "--dev-bind", "/", "/", "--bind", etc.parent, "/etc"]
    argv = [*machine, *SHELLGATE, "hook", "claude-code", "--policy", home.write_policy(ALLOW_ALL)]

    def ask(command, **env):
        options = {"cwd": home.workspace, "env": home.env | BASH | env, "text": True, "timeout": 60}
        text = event("claude-code", "run", command, home.workspace)
        return reply_in("claude-code", subprocess.check_output(argv, input=text, **options))

    server = BundleServer(tmp_path)
    try:
        server.publish(1, denying("uname"))
        server.subscription(etc / "subscription.yaml")
        reply = ask("uname")
    finally:
        server.stop()
    assert (reply.verdict, "bundle:default:1" in reply.reason) == ("deny", True)
    reply = ask("ls", XDG_STATE_HOME=str(home.path / "other"))
    assert (reply.verdict, "no verified policy bundle" in reply.reason) == ("deny", True)
