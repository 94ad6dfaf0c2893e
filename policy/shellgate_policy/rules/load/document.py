"""Reads one policy file, and checks what its format alone cannot."""

import os
from typing import Any, NamedTuple, cast

from shellgate_policy.model.decision import Verdict
from shellgate_policy.model.rules import Default, Document, Kind, Rule
from shellgate_policy.rules.load.format import DECISION, MATCHERS, POLICY, SETTINGS, VERSION
from shellgate_policy.rules.load.groups import Groups, callers_of, check_groups
from shellgate_policy.rules.load.normalize import normalized
from shellgate_policy.rules.load.when import read_when
from shellgate_policy.support import yamlfile
from shellgate_policy.support.yamlfile import Node


class Example(NamedTuple):
    """A command or path that a rule says it matches, or does not match."""

    rule: Rule
    node: Node
    matches: bool


class Parsed(NamedTuple):
    """A policy file, with the parts that the loader still has to follow or check."""

    document: Document
    extends: Node | None
    catalogs: list[Node]
    examples: list[Example]
    keys: dict[str, Node]
    groups: Groups


def parse_document(text: str, name: str, *, verbatim: bool = False, observed: bool = False) -> Parsed:
    """`verbatim` is for presets, whose patterns need no second reading. `observed` is the default `mode`."""
    return read_document(yamlfile.parse(text, name), text, verbatim=verbatim, observed=observed)


def read_document(
    root: Node, text: str, *, verbatim: bool = False, observed: bool = False, groups: Groups | None = None
) -> Parsed:
    """`groups` are those of the bundle whose base it is."""
    name = root.file
    if not isinstance(root.value, dict):
        found = "is empty" if root.value == "" else "is not made of `key: value` pairs"
        raise root.error(f"the policy {found}", f"Start it with `version: {VERSION}`.")
    nodes = root.value
    if "version" in nodes:
        # A newer file must be refused for its version, not for a key that came with that version.
        POLICY.read(root._replace(value={"version": nodes["version"]}))
    if "rules" in nodes and not verbatim:
        nodes = nodes | {"rules": nodes["rules"]._replace(value=[*map(_normalized, nodes["rules"].items())])}
    data = POLICY.read(root._replace(value=nodes))
    if "version" not in nodes:
        raise root.error("the policy has no `version`", f"Start it with `version: {VERSION}`.")
    rule_nodes = nodes["rules"].items() if "rules" in nodes else []
    observed, groups = data.get("mode", observed), {**(groups or {}), **data.get("groups", {})}
    check_groups(groups)
    rules = [
        _rule(node, values, groups, observed)
        for node, values in zip(rule_nodes, data.get("rules", ()), strict=True)
    ]
    _check_ids(rule_nodes, rules)
    defaults = {
        key: Default(data[key], nodes[key].line) for key in ("default", "outside_workspace") if key in data
    }
    settings = {
        f"{section}.{key}": value for section in SETTINGS for key, value in data.get(section, {}).items()
    }
    settings |= {"exec_gate": data["exec_gate"]} if "exec_gate" in data else {}
    document = Document(
        name,
        text,
        tuple(rules),
        defaults.get("default"),
        defaults.get("outside_workspace"),
        settings,
        export=data.get("audit", {}).get("export"),
        observed=observed,
    )
    examples = [
        example for node, rule in zip(rule_nodes, rules, strict=True) for example in _examples(node, rule)
    ]
    return Parsed(
        document,
        nodes.get("extends"),
        nodes["catalog"].items() if "catalog" in nodes else [],
        examples,
        nodes,
        groups,
    )


def _normalized(rule: Node) -> Node:
    """The rule with each of its patterns as it is meant."""
    nodes = dict(rule.mapping())
    kind = next((name for name in nodes if name in MATCHERS), None)
    if kind is None or "decision" not in nodes:
        return rule
    stops = DECISION.read(nodes["decision"]) != Verdict.ALLOW
    exceptions = "command" if kind == "effect" else kind
    for key, read_as, stopping in (
        (kind, kind, stops),
        ("unless", exceptions, not stops),
        ("principals", "principals", stops),
        ("except_principals", "principals", not stops),
    ):
        if key in nodes:
            items = [
                item._replace(value=text)
                for item in nodes[key].items()
                for text in normalized(read_as, item.text().strip(), stops=stopping, folded=item.folded)
            ]
            nodes[key] = nodes[key]._replace(value=items)
    return rule._replace(value=nodes)


def _rule(node: Node, values: dict[str, Any], groups: Groups, in_observed_file: bool) -> Rule:
    nodes = node.mapping()
    kinds = [name for name in values if name in MATCHERS]
    if "decision" not in values:
        raise node.error("this rule has no `decision`", "Add `decision: allow`, `deny` or `escalate`.")
    if not kinds:
        raise node.error("this rule matches nothing", f"Add one of: {', '.join(MATCHERS)}.")
    if len(kinds) > 1:
        second = nodes[kinds[1]]
        raise (second.key or second).error(
            f"this rule has `{kinds[0]}` and `{kinds[1]}`", "Write a rule for each."
        )
    kind = kinds[0]
    stops = values["decision"] != Verdict.ALLOW
    if values.get("mode") and not (stops or in_observed_file):
        raise nodes["mode"].error("an allow cannot be observed", "Observe a deny or an escalate rule.")
    if "overrides" in values and (stops or kind in ("effect", "host")):
        raise nodes["overrides"].error("this is only for an allow of a command or a path", "Use `unless`.")
    if "containing" in values and not (stops and kind == "read"):
        raise nodes["containing"].error("this is only for a deny or an escalation of a `read`", "Remove it.")
    for key in (kind, "principals"):
        if values.get(key) == ():
            raise nodes[key].error(f"`{key}` is empty", "A text that starts with `#` or `&` needs quotes.")
    if "unless" in nodes:
        MATCHERS["command" if kind == "effect" else kind].read(nodes["unless"])
    written = [item for key in (kind, "unless", "principals") if key in nodes for item in nodes[key].items()]
    return Rule(
        values.get("id") or f"{os.path.basename(node.file)}:{node.line}",
        values["decision"],
        cast(Kind, kind),
        values[kind],
        values.get("unless", ()),
        callers_of(nodes, groups, stops=stops),
        values.get("reason", ""),
        node.line,
        lines={item.text(): item.line for item in written},
        examples=values.get("examples", {}).get("match", ()),
        observed=values.get("mode", in_observed_file),
        expires=values.get("expires"),
        when=read_when(nodes["when"], stops=stops) if "when" in nodes else None,
        overrides=values.get("overrides"),
        needs_login="containing" in values,
    )


def _check_ids(nodes: list[Node], rules: list[Rule]) -> None:
    lines: dict[str, int] = {}
    for node, rule in zip(nodes, rules, strict=True):
        if given := node.mapping().get("id"):
            if rule.id in lines:
                raise given.error(f"the id `{rule.id}` is already on line {lines[rule.id]}", "Rename one.")
            lines[rule.id] = given.line


def _examples(node: Node, rule: Rule) -> list[Example]:
    section = node.mapping().get("examples")
    lists = section.mapping().items() if section else ()
    return [Example(rule, item, key == "match") for key, items in lists for item in items.items()]
