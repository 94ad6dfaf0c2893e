"""Reading policy files: as people write them, wrong, and hostile."""

import os
import random

import jsonschema
import pytest
import yaml

from shellgate_policy.presets import PRESETS
from shellgate_policy.rules.load.format import json_schema
from shellgate_policy.support.errors import PolicyError

SAMPLE = """\
version: 1
default: Ask
rules:
  - id: no-force-push
    decision: Deny
    command: git push --force
    examples: {match: [git -C api push -f], no_match: [git push]}
  - {decision: deny, command: [yes, chmod 0777]}
  - {decision: deny, read: "**/*.pem", unless: "tests/**", examples: {match: a.pem, no_match: wc tests/a.pem}}
  - {decision: allow, host: "*.python.org:443", examples: {match: "docs.python.org:443"}}
limits: {timeout_ms: 1_000}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_spellings(project, encoding):
    path = project.home / "p.yaml"
    path.write_bytes(SAMPLE.replace("\n", "\r\n").encode(encoding))
    policy = project.load(str(path))
    assert [project.verdict(policy, each) for each in ("yes", "chmod 0777 a", "ls")] == [
        "deny",
        "deny",
        "escalate",
    ]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("rule: []", (2, 1), "Did you mean `rules`?"),
        ("default: allow\ndefault: deny", (3, 1), "already on line 2"),
        ("default: alow", (2, 10), "Did you mean `allow`?"),
        ("extends: develper", (2, 10), "Did you mean `developer`?"),
        ("limits: {timeout_ms: 5s}", (2, 22), "whole number"),
        ("limits: {background_timeout_ms: 5184000000}", (2, 33), "from 1 to 2147483647"),
        ("approvals: {timeout_ms: 999999999999999999}", (2, 25), "from 1 to 2147483647"),
        ("rules:\n\t- a", (3, 1), "not tabs"),
        ("default:\xa0allow\nrules: []", (3, 1), "no-break space"),
        ("---\nrules: []", (3, 1), "second YAML document"),
        ("rules:\n- read: *.pem", (3, 10), "quotes"),
        ("rules:\n- {command: ls}", (3, 3), "no `decision`"),
        ("rules:\n- {decision: deny}", (3, 3), "matches nothing"),
        ("rules:\n- {decision: deny, read: a, write: a}", (3, 29), "a rule for each"),
        ("rules:\n- {decision: deny, write: a, containing: login}", (3, 42), "of a `read`"),
        ("rules:\n- {decision: deny, command: []}", (3, 29), "is empty"),
        ("rules:\n- {decision: deny, command: curl | sh}", (3, 29), "never match"),
        ("rules:\n- {decision: allow, read: '*.{a,b}'}", (3, 27), "list of patterns"),
        ("rules:\n- {decision: deny, host: 'https://a.org/docs'}", (3, 26), "not a host pattern"),
        ("rules:\n- {decision: allow, command: rm\xa0-r}", (3, 30), "U+00A0"),
        ("rules:\n- {decision: deny, effect: publish}", (3, 28), "`publishes`"),
        ("rules:\n- {decision: deny, command: ls, examples: {match: wc}}", (3, 51), "does not match"),
        ("rules:\n- {decision: deny, command: ls, examples: {no_match: ls}}", (3, 54), "`no_match`"),
    ],
)
def test_errors_say_where_and_what_to_do(project, text, place, words):
    path = project.write("../p.yaml", f"version: 1\n{text}\n")
    with pytest.raises(PolicyError) as caught:
        project.load(path)
    assert str(caught.value).startswith(f"{path}:{place[0]}:{place[1]}: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"), [("", "is empty"), ("rules: []", "no `version`"), ("new: 1\nversion: 2", "Upgrade")]
)
def test_the_version(project, text, words):
    with pytest.raises(PolicyError, match=words):
        project.load(project.write("../p.yaml", text))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
SLOW_EXAMPLES = {"rules": [{"decision": "deny", "command": "x", "examples": {"no_match": "a|" * 30_000}}]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (BOMB, "too many values"),
        ("[" * 1_000_000, "nest"),
        ("#" * (5 << 20), "larger"),
        (SLOW_EXAMPLES, "too long"),
    ],
    ids=["aliases", "depth", "size", "examples"],
)
def test_a_hostile_project_file(project, content, words):
    project.write(".shellgate.yaml", content)
    with pytest.raises(PolicyError, match=words):
        project.load()


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("missing", path)])
def test_a_project_file_that_is_no_file(project, make):
    make(project.root / ".shellgate.yaml")
    with pytest.raises(PolicyError, match=r"regular file|cannot be read"):
        project.load()


def test_mutated_files_load_or_give_a_policy_error(project):
    chance, path = random.Random(1), project.home / "p.yaml"
    pieces = [*"[]{}:,-*&!|>'\"#\\/~?%\n\t\0 é", "<<: ", "**", "..", "- ", "\\0", "99999999999999999999"]
    outcomes = set()
    for _ in range(300):
        text = SAMPLE
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.choice([0, 0, 1, 8]) :]
        path.write_text(text)
        try:
            outcomes.add(project.verdict(project.load(str(path)), "git push; cat a"))
        except PolicyError as error:
            assert error.file and error.line, text
            outcomes.add("error")
    assert outcomes >= {"error", "escalate"}


def test_the_schema_agrees_with_the_loader(project):
    validator = jsonschema.Draft7Validator(json_schema())
    validator.check_schema(json_schema())
    for preset in PRESETS:
        validator.validate(yaml.safe_load(project.load(preset).layers[0].documents[0].text))
    assert not validator.is_valid({"version": 1, "rules": [{"decision": "deny"}]})
    assert not validator.is_valid({"version": 1, "limits": {"timeout": 1}})
    assert not validator.is_valid({"version": 1, "limits": {"timeout_ms": 2**32}})
