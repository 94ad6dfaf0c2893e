"""The policy file's format, as data. It both reads a file and describes it as a JSON Schema."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any, NamedTuple

from shellgate_policy.model.decision import Verdict
from shellgate_policy.model.settings import (
    MIB,
    ApprovalSettings,
    ExportSettings,
    Limits,
    SandboxMode,
    UndoSettings,
    Webhook,
)
from shellgate_policy.rules.load import webhooks
from shellgate_policy.rules.load.exports import check_absolute, check_endpoint, check_proxy
from shellgate_policy.rules.load.groups import read_groups
from shellgate_policy.rules.match.commands import split_command
from shellgate_policy.rules.match.hosts import parse_host
from shellgate_policy.rules.match.layer_rules import EFFECTS
from shellgate_policy.rules.match.paths import check_path
from shellgate_policy.support.durations import seconds_in
from shellgate_policy.support.errors import suggest
from shellgate_policy.support.regexes import regex
from shellgate_policy.support.yamlfile import Node

VERSION = 1

# No-break and zero-width spaces, curly quotes at the start, and a long dash in place of a flag's.
_PASTED = regex(r"[\xa0\u200b\u202f\u2060\ufeff]|^[\u2018\u201c]|(?<= )[\u2013\u2014](?=\w)")


class Shape(NamedTuple):
    """One part of the format: how to read it, and its JSON Schema."""

    read: Callable[[Node], Any]
    schema: Mapping[str, Any]

    def meaning(self, description: str) -> "Shape":
        return Shape(self.read, {"description": description, **self.schema})

    def by_default(self, value: int | None) -> "Shape":
        return self if value is None else Shape(self.read, {**self.schema, "default": value})


def _text(check: Callable[[str], object] = str) -> Shape:
    def read(node: Node) -> str:
        if not node.text().strip():
            raise node.error("a value is missing here", "A text that starts with `#` or `&` needs quotes.")
        try:
            check(node.text().strip())
        except ValueError as error:
            raise node.error(*error.args) from None
        return node.text().strip()

    return Shape(read, {"type": ["string", "number", "boolean"]})


def _pattern(check: Callable[[str], object]) -> Shape:
    """One pattern or several. A character pasted from a web page would make one silently never match."""

    def checked(text: str) -> None:
        if odd := _PASTED.search(text):
            raise ValueError(f"this holds the character U+{ord(odd[0]):04X}", "Type the pattern again.")
        check(text)

    return _some(_text(checked))


def _choice(choices: Mapping[str, object], **aliases: str) -> Shape:
    def read(node: Node) -> object:
        word = node.text().strip().lower().replace("_", "-")
        if (word := aliases.get(word, word)) not in choices:
            raise node.error(f"`{node.text()[:80]}` is not a possible value here", suggest(word, choices))
        return choices[word]

    return Shape(read, {"enum": [*choices, *aliases]})


def _number(least: int, most: int) -> Shape:
    def read(node: Node) -> int:
        if not least <= node.integer() <= most:
            raise node.error(f"this must be from {least} to {most}", "Leave the key out for the default.")
        return node.integer()

    return Shape(read, {"type": "integer", "minimum": least, "maximum": most})


def _some(item: Shape) -> Shape:
    """One item, or a list of them."""
    schema = {"anyOf": [item.schema, {"type": "array", "items": item.schema}]}
    return Shape(lambda node: tuple(map(item.read, node.items())), schema)


def _section(keys: Mapping[str, Shape], **more: object) -> Shape:
    def read(node: Node) -> dict[str, Any]:
        return {name: keys[name].read(value) for name, value in node.mapping(keys).items()}

    properties = {name: shape.schema for name, shape in keys.items()}
    return Shape(read, {"type": "object", "properties": properties, "additionalProperties": False, **more})


def _variables(node: Node) -> dict[str, str]:
    for name, value in node.mapping().items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise (value.key or value).error(
                f"`{name[:80]}` is not a variable's name", "Write `NAME: value`."
            )
    return {name: value.text() for name, value in node.mapping().items()}


def _version(node: Node) -> int:
    if node.text() not in (str(VERSION), f"{VERSION}.0"):
        newer = node.text().isdecimal() and node.text() != "0"
        hint = "Upgrade shellgate to read this file." if newer else f"Write `version: {VERSION}`."
        raise node.error(f"this shellgate reads policy version {VERSION}, not `{node.text()[:20]}`", hint)
    return VERSION


def _date(node: Node) -> date:
    """Only with the year first: 01/02/2027 is two different days. YAML writers may add a midnight."""
    parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]00:00(?::00)?Z?)?", node.text().strip())
    try:
        return date(*map(int, parts.groups() if parts else "000"))
    except ValueError:
        raise node.error(f"`{node.text()[:40]}` is not a date", "Write year-month-day: 2027-01-31.") from None


def _without_wildcards(text: str) -> None:
    check_path(text)
    if re.search(r"[*?]", text):
        raise ValueError(f"the path `{text[:80]}` has a wildcard", "Name one file or folder.")


_TEXTS = _some(_text())
_SWITCH = Shape(Node.boolean, {"type": "boolean"})
DECISION = _choice({str(verdict): verdict for verdict in Verdict}, ask="escalate")
_OBSERVES = _choice({"enforce": False, "observe": True})
_LOGIN = _choice({"login": True})
DATE = Shape(_date, {"type": "string", "format": "date"})
_PLACES = _pattern(_without_wildcards)

MATCHERS = {
    "command": _pattern(split_command).meaning("A program, its leading words, then flags."),
    "read": _pattern(check_path).meaning("Gitignore-style globs of paths that are read."),
    "write": _pattern(check_path).meaning("Gitignore-style globs of paths that are written or removed."),
    "host": _pattern(parse_host).meaning("Host names, addresses or CIDR ranges, with an optional port."),
    "effect": _some(_choice({name: name for name in EFFECTS})).meaning("What the catalog says a run does."),
}
_EXAMPLES = {
    "match": _TEXTS.meaning("Commands that the rule must match."),
    "no_match": _TEXTS.meaning("Commands that it must not match."),
}
_WHEN = {
    "branch": _TEXTS.meaning("Globs of the branch that is checked out, or that is pushed to."),
    "remote": _TEXTS.meaning("Globs of the repository's remotes, such as `example.org/acme/*`."),
    "workspace": _TEXTS.meaning("Globs of the workspace, or of a folder above it."),
    "kube_context": _TEXTS.meaning("Globs of the Kubernetes context."),
}
_RULE = _section(
    {
        "id": _text().meaning("The name by which decisions and the audit log refer to the rule."),
        "decision": DECISION.meaning("Within a file, the strictest matching rule wins."),
        **MATCHERS,
        "unless": _TEXTS.meaning("Exceptions: patterns of the rule's kind; for an effect, commands."),
        "containing": _LOGIN.meaning(
            "With `login`, a rule on reads stops only files with a password or token."
        ),
        "overrides": _TEXTS.meaning("The only rules of extended files that an allow overrides, by id."),
        "principals": _TEXTS.meaning(
            "The callers to whom the rule applies, by name, glob or `@group`. By default, all."
        ),
        "except_principals": _TEXTS.meaning("The callers to whom it does not apply."),
        "when": _section(_WHEN).meaning("Where the rule applies. Each key that is given must match."),
        "mode": _OBSERVES.meaning("With `observe`, what the rule would stop is only reported."),
        "expires": DATE.meaning("The last day, in UTC, of an allow, or of the exceptions to any other rule."),
        "reason": Shape(Node.text, {"type": "string"}).meaning("Tells the agent what to do instead."),
        "examples": _section(_EXAMPLES).meaning("Checked when the file loads."),
    },
    required=["decision"],
    oneOf=[{"required": [name]} for name in MATCHERS],
)

# Half of the wire's 32 bits, since a run's duration is its timeout and its grace together.
_MAX_NUMBER = 2**31 - 1
_POSITIVE, _ZERO_OR_MORE = _number(1, _MAX_NUMBER), _number(0, _MAX_NUMBER)
# The largest that every reader of JSON holds exactly.
_BYTES = _number(1, 2**53 - 1)
_LIMITS = {
    "timeout_ms": _POSITIVE.meaning("The timeout of a command or a search whose request gives none."),
    "timeout_ceiling_ms": _POSITIVE.meaning(
        "The longest that a request may ask for, and the longest wait in the queue."
    ),
    "background_timeout_ms": _POSITIVE.meaning("Both the default and the ceiling for a background command."),
    "kill_grace_ms": _ZERO_OR_MORE.meaning("The time between SIGTERM and SIGKILL."),
    "max_output_bytes": _BYTES.meaning("The cap on each output stream, where a request gives none."),
    "output_ceiling_bytes": _BYTES.meaning("The largest cap that a request may ask for."),
    # No request is larger.
    "script_bytes": _number(1, 16 * MIB).meaning("The largest command."),
    "running": _POSITIVE.meaning("How many commands and searches run at once."),
    "queued": _ZERO_OR_MORE.meaning("How many more wait for their turn."),
    "memory_bytes": _BYTES.meaning("The resident memory of a command's whole tree."),
    "cpu_seconds": _POSITIVE.meaning("The CPU time of a command's whole tree."),
    "file_size_bytes": _BYTES.meaning("The largest file that a command may write."),
    "open_files": _POSITIVE.meaning("How many files each process may have open."),
    "grep_matches": _POSITIVE.meaning("The most matches of a search. A request can only lower it."),
    # A line must fit in one message.
    "grep_line_chars": _number(1, 500_000).meaning("Where a line of a search's result is cut."),
    "fetch_bytes": _BYTES.meaning("The largest body of a fetch, both as sent and decompressed."),
    "fetch_timeout_ms": _POSITIVE.meaning("The timeout of a fetch whose request gives none."),
    "fetch_timeout_ceiling_ms": _POSITIVE.meaning("The longest that a fetch may ask for."),
    "fetch_redirects": _ZERO_OR_MORE.meaning("How many redirects a fetch follows."),
}

_WEBHOOK = _section(
    {
        "url": _text(webhooks.check_url).meaning("The HTTPS endpoint."),
        "secret_file": _text(webhooks.check_file).meaning(
            "Holds the signing secret. Commands cannot read it."
        ),
        "ca_file": _text(webhooks.check_file).meaning(
            "The endpoint's authorities. By default, the system's."
        ),
    },
    required=["url", "secret_file"],
)


def _webhook(node: Node) -> tuple[Webhook]:
    values = _WEBHOOK.read(node)
    if missing := next((key for key in ("url", "secret_file") if key not in values), None):
        raise node.error(f"`webhook` has no `{missing}`", "Give both `url` and `secret_file`.")
    return (Webhook(**{key: os.path.expanduser(value) for key, value in values.items()}),)


SETTINGS = {
    "env": _section(
        {
            "inherit": _choice({name: name for name in ("filtered", "core", "none")}).meaning(
                "Which of the caller's variables, or else the daemon's, commands get."
            ),
            "pass": _TEXTS.meaning("Names, or globs of names, that are inherited in any case."),
            "set": Shape(_variables, {"type": "object", "additionalProperties": _text().schema}).meaning(
                "Variables to set for every command."
            ),
        }
    ).meaning("The environment of commands."),
    "limits": _section(
        {key: _LIMITS[key].by_default(value) for key, value in asdict(Limits()).items()}
    ).meaning("Raising a default raises its ceiling with it, unless the ceiling is set too."),
    "approvals": _section(
        {
            "timeout_ms": _POSITIVE.by_default(ApprovalSettings().timeout_ms).meaning(
                "How long a request waits before it is refused."
            ),
            "separate_approver": _SWITCH.meaning("Whoever asked may not be the one who approves."),
            "webhook": Shape(_webhook, _WEBHOOK.schema).meaning(
                "Is told of each request and its end. Only for a managed or user layer."
            ),
        }
    ).meaning("How an escalation is put to a person."),
    "sandbox": _section(
        {
            "mode": _choice({str(mode): mode for mode in SandboxMode}).meaning("How commands are confined."),
            "required": _SWITCH.meaning(
                "Never run a command unconfined. True by default in a file that sets `mode`."
            ),
            "writable": _PLACES.meaning("Further paths that confined commands may write."),
            "hidden": _PLACES.meaning("Further paths that confined commands cannot see."),
            "allow_unknown": _SWITCH.meaning(
                "Do not ask about the unknown programs, inline code and unknown values of a confined command."
            ),
        }
    ).meaning("Whether commands are confined, and what they see."),
    "undo": _section(
        {
            "enabled": _SWITCH.meaning("Take a checkpoint before each command that may write."),
            "keep": _text(seconds_in).meaning(
                "How long a command can be undone, such as 12h. By default, 7d."
            ),
            "max_bytes": _BYTES.by_default(UndoSettings().max_bytes).meaning(
                "The size of one workspace's checkpoints."
            ),
            "skip": _pattern(check_path).meaning(
                "Globs of folders that tools rebuild. They are left out unless git tracks something in them."
            ),
        }
    ).meaning("The checkpoints from which a command's changes are taken back."),
}
_DURATION, _FILE = _text(seconds_in), _text(check_absolute)
_EXPORT = _section(
    {
        "endpoint": _text(check_endpoint).meaning("The URL of an OTLP/HTTP collector."),
        "max_lag": _DURATION.meaning("Refuse calls when export has stood still this long, such as 3d."),
        "interval": _DURATION.meaning("How often the status and the metrics are sent. By default, 60s."),
        "proxy": _text(check_proxy).meaning("An HTTP proxy. The user's proxy variables are not read."),
        "ca_file": _FILE.meaning("The authorities that vouch for the collector. By default, the system's."),
        "cert_file": _FILE.meaning("A client certificate, in PEM."),
        "key_file": _FILE.meaning("Its private key."),
        "headers_file": _FILE.meaning("Request headers, as one `name=value` a line."),
    },
    required=["endpoint"],
)


def _export(node: Node) -> ExportSettings:
    values = _EXPORT.read(node)
    if "endpoint" not in values:
        raise node.error("`export` has no `endpoint`", "Add the URL of an OTLP/HTTP collector.")
    if "key_file" in values and "cert_file" not in values:
        raise node.error("`key_file` has no effect without `cert_file`", "Add the client certificate.")
    times = {key: seconds_in(values[key]) for key in ("max_lag", "interval") if key in values}
    return ExportSettings(**values | times)


POLICY = _section(
    {
        "$schema": _text().meaning("Where an editor finds this schema. shellgate ignores it."),
        "version": Shape(_version, {"const": VERSION}).meaning("The version of this format."),
        "extends": _text().meaning("A preset, a file or `fleet`, which decides where no rule here matches."),
        "catalog": _TEXTS.meaning("Catalog files that describe further programs."),
        "default": DECISION.meaning("For programs and hosts that no rule matches."),
        "outside_workspace": DECISION.meaning("For paths outside the workspace that no rule matches."),
        "mode": _OBSERVES.meaning("With `observe`, what this managed file would stop is only reported."),
        "groups": Shape(read_groups, {"type": "object", "additionalProperties": _TEXTS.schema}).meaning(
            "Named lists of principals and system groups (`group:wheel`), for use as `@name` in this file."
        ),
        "base": Shape(
            lambda node: node, {"anyOf": [{"type": "string"}, {"$ref": "#/definitions/base"}]}
        ).meaning(
            "In a bundle: the user layer of those who have no policy file. A policy, a file or a preset."
        ),
        "rules": _some(_RULE).meaning("Each has a decision and one matcher. Their order does not count."),
        **SETTINGS,
        "audit": _section(
            {"export": Shape(_export, _EXPORT.schema).meaning("Where the audit log is sent.")}
        ).meaning("Only for a managed layer."),
        "exec_gate": _SWITCH.meaning("Check every program that a command starts, at any depth."),
    },
    required=["version"],
)


def json_schema() -> dict[str, Any]:
    keys = {
        name: {"$ref": f"#/properties/{name.replace('$', '%24')}"} for name in POLICY.schema["properties"]
    }
    inherited = {name: shape for name, shape in keys.items() if name not in ("base", "mode")}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "shellgate policy",
        **POLICY.schema,
        "definitions": {"base": {"type": "object", "properties": inherited, "additionalProperties": False}},
    }
