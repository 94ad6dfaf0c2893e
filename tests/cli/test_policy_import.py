"""`shellgate policy import claude-code`. What a result means is tested by deciding on commands with it."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from shellgate_cli.app import build_app
from shellgate_cli.claude_code.permissions.importing import import_settings
from shellgate_policy.errors import PolicyError
from tests.support.deciding import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return Project(tmp_path, monkeypatch)


def imported(project, preset="readonly", file=".claude/settings.json", **permissions):
    """The loaded policy, and the note on each setting that has one."""
    result = import_settings(project.write(file, json.dumps({"permissions": permissions})), preset)
    notes = {
        source: note for note, *sources in (each.split("\n  ") for each in result.notes) for source in sources
    }
    return project.load(project.write("../imported.yaml", result.policy)), notes


def check(project, policy, notes, source, note, hits, verdict, misses, otherwise):
    assert notes.get(source, "").startswith(note) and bool(note) == (source in notes)
    expected = dict.fromkeys(hits, verdict) | dict.fromkeys(misses, otherwise)
    assert {command: project.verdict(policy, command) for command in expected} == expected


@pytest.mark.parametrize(
    ("rule", "note", "allowed", "asked"),
    [
        ("Bash(npm test)", "", ["npm test"], ["npm test x", "npm test --watch", "npm test -- -u", "npm ci"]),
        ("Bash(frob 'a b')", "", ['frob "a b"'], ["frob a b", "frob 'a b' -f", "frob 'a b' c"]),
        ("Bash(frob a?)", "", ["frob 'a?'"], ["frob ab"]),
        ("Bash(npm run build:*)", "", ["npm run build", "npm run build -- -w"], ["npm run builder"]),
        ("Bash(frob *)", "", ["frob", "frob a -b"], ["frobnicate", "frob && frib", "./frob"]),
        ("Bash(npm run lint*)", "", ["npm run lint:fix"], ["npm run build"]),
        (" Bash(./job.py:*) ", "", ["./job.py x"], ["./sed"]),
        ("Bash", "", ["frob"], []),
        ("Bash(git commit -m:*)", "Wider", ["git commit -m x"], ["git commit --amend"]),
        ("Bash(python -m pytest:*)", "Wider", ["python -m pytest -q"], ["python job.py -m pytest"]),
        ("Bash(bash -c:*)", "Left out", [], ["bash job.sh -c"]),
        ("Bash(frob --dry-run:*)", "Left out", [], ["frob all --dry-run"]),
        ("Bash(git push --dry-run)", "Left out", [], ["git push --dry-run --no-dry-run"]),
        ("Bash(git * main)", "Left out", [], ["git push main --force"]),
        ("Bash(* --version)", "Left out", [], ["frob all --version"]),
        ("Bash(CI=1 frob:*)", "Left out", [], ["frob"]),
        ("Bash(frob && frib)", "Left out", [], ["frob", "frib"]),
        ("Bash(:*)", "Left out", [], ["frob"]),
        ("Bash()", "Left out", [], ["frob"]),
        ("Bash(frob '*')", "Left out", [], ["frob a"]),
        ("Read(~/notes/**)", "Wider", ["cat ~/notes/a"], ["cat ~/other"]),
        ("Read(//opt/data/*.csv)", "Wider", ["cat /opt/data/a.csv"], ["cat /opt/data/a.txt"]),
        ("Edit(/src/**)", "Wider", ["echo > src/a"], ["echo > lib/src/a", "echo > /src/a"]),
        ("Edit", "Wider", ["echo > a"], ["echo > ../a", "echo > .git/config", "echo > .claude/x"]),
        ("Edit(**)", "Wider", ["echo > a"], ["echo > .mcp.json", "echo > .vscode/tasks.json"]),
        ("WebFetch(domain:a.example)", "Wider", ["curl https://a.example"], ["curl https://b.example"]),
        ("WebFetch", "Left out", [], ["curl https://a.example"]),
        ("WebFetch(domain:a.*)", "Left out", [], ["curl https://a.b.example"]),
        ("mcp__github__*", "Left out", [], []),
    ],
)
def test_an_allow_is_never_widened_silently(project, rule, note, allowed, asked):
    check(
        project, *imported(project, allow=[rule]), f"allow {rule}", note, allowed, "allow", asked, "escalate"
    )


@pytest.mark.parametrize(
    ("rule", "note", "denied", "allowed"),
    [
        ("Bash(git push:*)", "", ["git push", "env git -C src push x"], ["git status"]),
        ("Bash(git push --force*)", "", ["git push --force-with-lease"], ["git push"]),
        ("Bash(sudo rm:*)", "", ["sudo rm a"], ["rm a"]),
        ("Bash(mkfs*)", "", ["mkfs.ext4 a"], ["ls"]),
        ("Bash(*)", "", ["ls"], []),
        ("Bash(npm publish)", "Stricter", ["npm publish", "npm publish --tag a"], ["npm test"]),
        ("Bash(frob ~/a)", "Stricter", ["frob ~/a"], ["frob a"]),
        ("Bash(frob -r ~*)", "", ["frob -r ~", "frob -r ~/a/b"], ["frob -r a"]),
        ("Bash(git push* main)", "Approximate", ["git push main", "git push a main"], ["git push a"]),
        ("Bash(git * main)", "Approximate", ["git merge main", "git push -q a main"], ["git merge a"]),
        ("Bash(git push * --force *)", "Approximate", ["git push a b --force"], ["git push a"]),
        ("Bash(* install)", "Approximate", ["frob install", "frob a install"], ["frob a"]),
        ("Bash(cat *.pem)", "Approximate", ["cat a b.pem"], ["cat a"]),
        ("*", "Narrower", ["ls"], []),
        ("Read(*.pem)", "", ["cat src/a.pem", "echo > a.pem"], ["cat a.txt"]),
        ("Read(secrets/**)", "", ["cat secrets/a", "cat src/secrets/a"], ["cat secrets.txt"]),
        ("Read(./locked.txt)", "Stricter", ["cat locked.txt"], ["cat README.md"]),
        ("Read(~/notes)", "", ["cat ~/notes/a"], []),
        ("Edit(/src/*.py)", "", ["echo > src/app.py"], ["cat src/app.py", "echo > job.py"]),
        ("Write(//opt/a)", "", ["echo > /opt/a"], ["echo > opt/a"]),
        ("Edit", "Stricter", ["echo > a"], ["ls 2>/dev/null"]),
        ("WebFetch(domain:*.example)", "Stricter", ["curl https://a.example"], ["curl https://a.test"]),
        ("Bash(*secret*)", "NOT ENFORCED", [], []),
        ("Bash(while:*)", "NOT ENFORCED", [], []),
        ("Bash([[ *)", "NOT ENFORCED", [], []),
        ("Bash(git push", "NOT ENFORCED", [], []),
        ("Bash(run_in_background:true)", "NOT ENFORCED", [], []),
        ("Read(~bob/a)", "NOT ENFORCED", [], []),
        ("WebFetch(https://a.example)", "NOT ENFORCED", [], []),
        ("WebSearch", "NOT ENFORCED", [], []),
    ],
)
def test_a_deny_is_never_dropped_silently(project, rule, note, denied, allowed):
    result = imported(project, "developer", deny=[rule], allow=["Bash"])
    check(project, *result, f"deny {rule}", note, denied, "deny", allowed, "allow")


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("Bash(frob * | sh)", "frob a | cat"),
        ("Bash(frob a*b*c)", "frob a b c"),
        ("Bash(frob * a * b)", "frob x a y b"),
        ("Bash(CI=1 frob:*)", "frob a"),
        ('Bash(frob "$A b")', "frob a"),
    ],
)
def test_a_deny_that_cannot_be_expressed_asks_instead(project, rule, command):
    result = imported(project, deny=[rule], allow=["Bash"])
    check(project, *result, f"deny {rule}", "Changed", [command], "escalate", ["frib"], "allow")


def test_deny_beats_ask_and_ask_beats_allow(project):
    policy, _ = imported(project, allow=["Bash(frob:*)"], ask=["Bash(frob a:*)"], deny=["Bash(frob a b:*)"])
    verdicts = [project.verdict(policy, command) for command in ("frob", "frob a", "frob a b")]
    assert verdicts == ["allow", "escalate", "deny"]


@pytest.mark.parametrize("key", ["allow", "ask"])
def test_no_rule_opens_what_the_preset_denies(project, key):
    policy, _ = imported(project, **{key: ["Bash", "Read(//**)", "Edit(//**)"]})
    for command in ("cat .env", "cat ~/.ssh/id_rsa", "gh auth token", "echo > /dev/sda"):
        assert project.verdict(policy, command) == "deny"


def test_a_leading_slash_in_the_users_settings_starts_from_their_folder(project):
    policy, _ = imported(
        project, file="../.claude/settings.json", allow=["Edit(/plans/**)"], deny=["Read(/a)"]
    )
    verdicts = [project.verdict(policy, each) for each in ("cat ~/.claude/a", "cat a", "echo > plans/a")]
    assert verdicts == ["deny", "allow", "escalate"]


@pytest.mark.parametrize(
    ("mode", "note", "verdicts"),
    [
        ("default", "", ["escalate", "escalate", "escalate"]),
        ("acceptEdits", "Wider", ["escalate", "allow", "allow"]),
        ("dontAsk", "Changed", ["deny", "escalate", "deny"]),
        ("bypassPermissions", "Left out", ["escalate", "escalate", "escalate"]),
        ("plan", "NOT ENFORCED", ["escalate", "escalate", "escalate"]),
    ],
)
def test_modes_and_further_folders(project, mode, note, verdicts):
    policy, notes = imported(project, defaultMode=mode, additionalDirectories=["../docs/"], Deny=["Bash"])
    assert notes.get(f"defaultMode {mode}", "").partition(":")[0].partition(",")[0] == note
    assert notes["permissions.Deny"].startswith("NOT ENFORCED")
    assert project.verdict(policy, "cat ../docs/a") == "allow"
    assert [project.verdict(policy, each) for each in ("frob", "echo > a", "echo > ../docs/a")] == verdicts


PIECES = [*"*?[]{}()\\'\"$|&;:#!~/=- \n\t\x1b\u2028é", "git", "a", " -f", "..", "domain:", ":*", " * "]
RULES = st.builds(
    "{}({})".format,
    st.sampled_from(["Bash", "Bash", "Read", "Edit", "WebFetch"]),
    st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
)


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(rules=st.lists(RULES, min_size=8, max_size=8))
def test_the_result_always_loads(project, rules):
    policy, _ = imported(project, allow=rules, deny=rules, additionalDirectories=[each[5:] for each in rules])
    assert project.verdict(policy, "cat .env") == "deny"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_saved_on_windows(project, encoding):
    text = json.dumps({"permissions": {"deny": ["Read(café)"]}}, indent=2, ensure_ascii=False)
    plain = import_settings(project.write("plain.json", text), "readonly")
    (project.root / "saved.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert import_settings(str(project.root / "saved.json"), "readonly") == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"permissions": {\n"deny": ["Bash",]}}', r"json:2:\d+: this is not JSON"),
        ('{"permissions": {"deny": ["Bash"], "deny": []}}', "`deny` is repeated"),
        ('{"permissions": {"deny": "Bash"}}', "`permissions.deny` is not a list of texts"),
        ('{"permissions": {"deny": [{"tool": "Bash"}]}}', "not a list of texts"),
        ("[]", "no `permissions`"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_bad_files_are_refused(project, text, message):
    with pytest.raises(PolicyError, match=message):
        import_settings(project.write("settings.json", text), "readonly")


def test_the_command_prints_or_writes_a_policy_and_never_overwrites(project):
    settings = project.write("s.json", '{"permissions": {"allow": ["Bash(frob:*)", "WebSearch"]}}')
    output = project.root / "p.yaml"

    def shellgate(*flags):
        return CliRunner().invoke(
            build_app(["policy"]), ["policy", "import", "claude-code", settings, *flags]
        )

    printed = shellgate()
    assert (printed.exit_code, "allow WebSearch" in printed.stderr) == (0, True)
    assert shellgate("-o", str(output)).exit_code == 0
    assert project.verdict(project.load(str(output)), "frob") == "allow"
    again = shellgate("--preset", "developer", "-o", str(output))
    assert (again.exit_code, output.read_text()) == (2, printed.stdout)
