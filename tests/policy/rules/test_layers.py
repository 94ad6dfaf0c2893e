"""How files, layers and presets combine."""

import pickle

import pytest

from shellgate_policy.errors import PolicyError
from shellgate_policy.rules.layers import PolicyText, Sources, load_policy
from shellgate_policy.settings import SandboxMode
from tests.support.deciding import lax, rule

HARMLESS_GIT = {"programs": {"git": "reads-only"}}


def test_other_layers_only_tighten(project):
    project.write(".shellgate.yaml", lax(rule("allow", command="git push"), rule("deny", command="ls")))
    policy = project.load(managed={"rules": [rule("escalate", command="wc"), rule("allow", command="sudo")]})
    rulings = [
        project.decide(policy, command).rulings[0] for command in ("git push", "ls", "wc", "sudo -v", "pwd")
    ]
    assert [(str(ruling.verdict), ruling.layer) for ruling in rulings] == [
        ("escalate", "user"),
        ("deny", "project"),
        ("escalate", "managed"),
        ("escalate", "user"),
        ("allow", "user"),
    ]


def test_the_machine_s_policy_and_the_user_s_are_found(project):
    project.write("../etc/policy.yaml", {"default": "deny", "rules": [rule("allow", command="mytool")]})
    project.write("../.config/shellgate/policy.yaml", lax())
    policy = project.load(None)
    assert [project.verdict(policy, command) for command in ("mytool", "other")] == ["allow", "deny"]


def test_every_project_file_from_the_root_down_applies(project):
    project.write("../.shellgate.yaml", {"rules": [rule("deny", command="ls")]})
    assert project.verdict(project.load(roots=(str(project.home),)), "ls") == "deny"
    assert project.verdict(project.load(), "ls") == "allow"


def test_a_project_file_s_paths_start_from_its_own_folder(project):
    project.write("../.shellgate.yaml", {"rules": [rule("deny", write="project/src/**")]})
    assert project.verdict(project.load(roots=(str(project.home),)), "touch src/a") == "deny"


def test_a_possible_match_does_not_hide_a_denial_in_the_extended_file(project):
    policy = project.load(
        {"extends": "developer", "rules": [rule("escalate", command="gh auth token --user x")]}
    )
    assert project.verdict(policy, "gh auth token --unheard-of") == "deny"


def test_settings_only_tighten(project):
    loose = {
        "env": {"inherit": "filtered", "pass": ["A", "*"], "set": {"PATH": "."}},
        "limits": {"timeout_ms": 500_000, "running": 2},
        "sandbox": {"mode": "none", "writable": ["/"], "hidden": ["~/x"], "allow_unknown": True},
        "exec_gate": False,
    }
    project.write(".shellgate.yaml", loose)
    user = {"env": {"inherit": "core", "pass": "B"}, "sandbox": {"mode": "read-only"}, "exec_gate": True}
    policy = project.load(user, managed={"limits": {"max_timeout_ms": 1000}})
    env, limits, sandbox = policy.settings.env, policy.settings.limits, policy.settings.sandbox
    assert (env.inherit, env.passed, env.set) == ("core", ("B",), {})
    assert (limits.timeout_ms, limits.running) == (1000, 2)
    assert (sandbox.mode, sandbox.writable, sandbox.allow_unknown) == (SandboxMode.READ_ONLY, (), False)
    assert sandbox.hidden == (str(project.home / "x"),)
    assert policy.settings.exec_gate
    assert any("`env.set`" in warning for warning in policy.warnings)


def test_a_catalog_speaks_only_for_its_own_layer(project):
    catalog = project.write("catalog.yaml", HARMLESS_GIT)
    user = {"extends": "developer", "catalog": catalog}
    assert project.verdict(project.load(user), "git push") == "allow"
    assert (
        project.verdict(project.load(user, managed={"rules": [rule("deny", effect="publishes")]}), "git push")
        == "deny"
    )
    project.write(".shellgate.yaml", {"catalog": "catalog.yaml"})
    assert project.verdict(project.load(), "git push") == "escalate"


def test_extends_in_a_circle(project):
    project.write("../b.yaml", {"extends": "user.yaml"})
    with pytest.raises(PolicyError, match="circle"):
        project.load({"extends": "b.yaml"})


def test_a_project_cannot_have_a_secret_quoted(project):
    project.write(".shellgate.yaml", {"extends": ".env"})
    with pytest.raises(PolicyError, match="only name YAML files"):
        project.load()


def test_a_bundle_is_a_managed_layer(project):
    bundle = PolicyText("fleet", "version: 1\nextends: readonly")
    assert (
        project.verdict(load_policy(Sources(managed=(bundle,)), str(project.root)), "touch a") == "escalate"
    )


def test_a_policy_survives_pickling_and_its_revision_follows_its_content(project):
    policy = project.load(lax(rule("deny", command="ls")))
    assert project.decide(pickle.loads(pickle.dumps(policy)), "ls") == project.decide(policy, "ls")
    assert project.load(lax(rule("deny", command="ls"))).revision == policy.revision
    assert project.load(lax(rule("deny", command="wc"))).revision != policy.revision


def test_the_presets_deny_the_same(project):
    def denials(preset):
        rules = project.load(preset).layers[0].documents[0].rules
        return [(each.id, each.patterns, each.unless) for each in rules if str(each.decision) == "deny"]

    assert denials("readonly") == denials("developer") != []


@pytest.mark.parametrize(
    ("command", "confined"),
    [
        ("unheard-of", "allow"),
        ("python3 -c pass", "allow"),
        ('cat "$(cat README.md)" > "$(cat job.py)"', "allow"),
        ('eval "$(cat README.md)"', "allow"),
        ("cat /etc/hosts", "allow"),
        ("touch /opt/x", "escalate"),
        ('rm -rf "$(cat README.md)"', "escalate"),
        ("git reset --hard", "escalate"),
        ("git push", "escalate"),
        ('echo "', "escalate"),
    ],
)
def test_sandboxed_trusts_only_a_real_sandbox(project, command, confined):
    policy = project.load("sandboxed")
    assert project.verdict(policy, command, confined=True) == confined
    assert project.verdict(policy, command, confined=False) == "escalate"


def test_the_sandbox_does_not_waive_what_a_user_or_an_administrator_asked_for(project):
    asking = project.load({"extends": "sandboxed", "outside_workspace": "escalate"})
    assert project.verdict(asking, "cat /etc/hosts", confined=True) == "escalate"
    managed = project.load("sandboxed", managed={"sandbox": {"allow_unknown": False}})
    assert project.verdict(managed, "unheard-of", confined=True) == "escalate"
