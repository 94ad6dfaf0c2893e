"""A whole settings file as a policy, with a note on everything that did not carry over exactly."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import yaml

from shellgate_cli.claude_code.permissions.commands import translate_command
from shellgate_cli.claude_code.permissions.model import Decision, Rule, Translation, left_out
from shellgate_cli.claude_code.permissions.places import PROTECTED, translate_host, translate_path
from shellgate_cli.claude_code.permissions.settings import Permissions, read_permissions
from shellgate_cli.terminal import visible
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.decision import Layer, Verdict
from shellgate_policy.errors import PolicyError
from shellgate_policy.rules.document import parse_document
from shellgate_policy.rules.globs import escape
from shellgate_policy.rules.layers import Sources, load_policy

_DECISIONS: dict[str, Decision] = {"deny": "deny", "ask": "escalate", "allow": "allow"}
_KINDS = {
    "Bash": "command",
    "WebFetch": "host",
    **dict.fromkeys(("Read", "Grep"), "read"),
    **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "write"),
}
_RULE = re.compile(r"([\w*.:-]+)(?:\((.*)\))?", re.S)
_BASES = {
    "readonly": "Where no rule matches, `readonly` decides: it allows reading the workspace, and asks about "
    "every write that a command is seen to make. `--preset developer` asks less.",
    "developer": "Wider: where no rule matches, `developer` decides, and it allows everyday work.",
}
_MATCHING = (
    "A `command` rule matches the parsed command, so `git push` also matches `git -C api push`, "
    "`git push origin` also `git push --force origin`, and `npx tsc` also `tsc`. The paths that a command "
    "touches and the programs that it starts need rules of their own, as `make` does in `sudo make`. "
    "The policy holds in every workspace that uses it."
)


class Imported(NamedTuple):
    policy: str
    notes: list[str]


def import_settings(path: str, preset: str) -> Imported:
    """Raises PolicyError."""
    permissions = read_permissions(path)
    rules: list[dict[str, Any]] = []
    sources: dict[str, list[str]] = {}
    for source, translation in _translations(permissions):
        rules += [_as_data(rule, source) for rule in translation.rules]
        if translation.note:
            sources.setdefault(translation.note, []).append(source)
    notes = [_BASES[preset], _MATCHING]
    if restated := _denials(preset, rules):
        notes.append(f"The denials of `{preset}` are repeated here, so that no allow or ask overrides them.")
    notes += ["\n  ".join(map(visible, [note, *each])) for note, each in sources.items()]
    defaults = {"default": "deny", "outside_workspace": "deny"} if permissions.mode == "dontAsk" else {}
    comments = "".join(f"# {line}\n" for line in "\n".join(notes).split("\n"))
    policy = comments + _dump({"extends": preset, **defaults, "rules": rules + restated})
    parse_document(policy, "the imported policy")
    return Imported(policy, notes)


def _translations(permissions: Permissions) -> Iterator[tuple[str, Translation]]:
    catalog = Catalog([])
    for key, decision in _DECISIONS.items():
        for text in dict.fromkeys(permissions.lists[key]):
            try:
                translation = _loadable(_translate(decision, text.strip(), permissions.root, catalog))
            except ValueError as error:
                translation = left_out(decision, error.args[0])
            yield f"{key} {text}", translation
    for folder in dict.fromkeys(permissions.lists["additionalDirectories"]):
        yield f"additionalDirectories {folder}", _folder(folder, permissions.mode == "acceptEdits")
    yield f"defaultMode {permissions.mode}", _mode(permissions.mode)
    for key in permissions.other_keys:
        yield key, left_out("deny", "it has no counterpart here")


def _translate(decision: Decision, text: str, root: str, catalog: Catalog) -> Translation:
    if not (parts := _RULE.fullmatch(text)) or not re.sub(r"[\n\t]", "", text).isprintable():
        return left_out(decision, "it is not of the form `Tool` or `Tool(pattern)`")
    tool, pattern = parts[1], re.sub(r"\\([()])", r"\1", parts[2] or "").strip()
    if parts[2] is not None and not pattern and decision == "allow":
        return left_out(decision, "its parentheses are empty")
    if "*" in tool and decision != "allow" and not pattern:
        named = [name for name in _KINDS if fnmatchcase(name, tool)]
        rules = [rule for name in named for rule in _translate(decision, name, root, catalog).rules]
        if rules:
            return Translation(tuple(dict.fromkeys(rules)), f"Narrower: it covers only {', '.join(named)}.")
    match _KINDS.get(tool):
        case "command":
            return translate_command(decision, pattern, catalog)
        case "host":
            return translate_host(decision, pattern)
        case str(kind):
            return translate_path(decision, kind, pattern, root)
    return left_out(decision, "shellgate does not decide on this tool")


def _folder(folder: str, edits: bool) -> Translation:
    pattern = escape(os.path.normpath(folder))
    pattern = pattern if pattern.startswith(("/", "~")) else f"./{pattern}"
    rules = [Rule("allow", "read", (pattern,))]
    rules += [Rule("allow", "write", (f"{pattern}/*",), PROTECTED)] * edits
    try:
        return _loadable(Translation(tuple(rules), "" if edits else "Narrower: writes there need approval."))
    except ValueError as error:
        return left_out("allow", error.args[0])


def _mode(mode: str) -> Translation:
    match mode:
        case "default" | "manual":
            return Translation()
        case "acceptEdits":
            return translate_path("allow", "write", "./**", ".")
        case "dontAsk":
            return Translation(note="Changed: the defaults deny, but what a rule escalates is still asked.")
        case "plan":
            return left_out("deny", "the allow rules hold at all times")
    return left_out("allow", "what no rule allows is asked about")


def _loadable(translation: Translation) -> Translation:
    """Raises ValueError if a policy could not hold it."""
    try:
        parse_document(_dump({"rules": [_as_data(rule, "") for rule in translation.rules]}), "")
    except PolicyError as error:
        raise ValueError(error.message) from None
    return translation


def _denials(preset: str, rules: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The preset's, of each kind that is allowed or asked about here: a file's own rule beats its preset."""
    kinds = {key for rule in rules if rule["decision"] != "deny" for key in rule}
    chain = next(each for each in load_policy(Sources(preset), "/").layers if each.layer == Layer.USER)
    return [
        {
            "id": rule.id,
            **_as_data(Rule("deny", rule.kind, rule.patterns, rule.unless), ""),
            "reason": rule.reason,
        }
        for rule in chain.documents[0].rules
        if rule.decision == Verdict.DENY and rule.kind in kinds
    ]


def _as_data(rule: Rule, source: str) -> dict[str, Any]:
    data: dict[str, Any] = {"decision": rule.decision}
    for key, texts in ((rule.kind, rule.patterns), ("unless", rule.unless)):
        if texts:
            data[key] = texts[0] if len(texts) == 1 else list(texts)
    if source and rule.decision != "allow":
        data["reason"] = f"The user's settings say: {visible(source)}."
    return data


def _dump(keys: dict[str, Any]) -> str:
    return yaml.safe_dump({"version": 1, **keys}, sort_keys=False, allow_unicode=True, width=110)
