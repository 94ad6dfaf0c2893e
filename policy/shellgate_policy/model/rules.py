"""A policy file as data."""

from collections.abc import Mapping
from dataclasses import field
from datetime import date
from typing import Any, Literal, NamedTuple, TypeAlias

from shellgate_policy.model.callers import EVERYONE, Callers
from shellgate_policy.model.conditions import When
from shellgate_policy.model.decision import Layer, Verdict
from shellgate_policy.model.settings import ExportSettings
from shellgate_policy.support.records import unique_record
from shellgate_policy.support.yamlfile import Text

Kind: TypeAlias = Literal["command", "read", "write", "host", "effect"]


@unique_record
class Rule:
    """One item of a policy's `rules`: patterns of one kind, and the decision where one matches."""

    id: str
    """As given, or else the file's name and the rule's line."""
    decision: Verdict
    kind: Kind
    patterns: tuple[str, ...]
    unless: tuple[str, ...] = ()
    principals: Callers = EVERYONE
    reason: str = ""
    line: int = 0
    guards_folders: bool = False
    """Making a missing folder on the way to one of its paths is asked about, as that could be a link."""
    lines: Mapping[str, int] = field(default_factory=dict)
    """Where each pattern, exception and principal was written."""
    examples: tuple[str, ...] = ()
    """What its author says that it matches."""
    mistake: str = ""
    """If set, it stands in for a rule that is miswritten in this way, and only ever "may" match."""
    observed: bool = False
    """What it would stop is reported, and nothing else changes."""
    expires: date | None = None
    """The last day, in UTC, of an allow, or of the exceptions to any other rule."""
    when: When | None = None
    overrides: tuple[str, ...] | None = None
    """Makes an allow narrow: it overrides the defaults and, in the extended files, only these rules."""
    needs_login: bool = False
    """Its patterns name files, and it holds only for those with a password or a token in them."""


class Default(NamedTuple):
    """The verdict for what no rule matches, and the line that sets it."""

    verdict: Verdict
    line: int = 0


@unique_record
class Document:
    """One policy file."""

    name: str
    """Its path, or the name of a preset or a bundle."""
    text: str = ""
    rules: tuple[Rule, ...] = ()
    default: Default | None = None
    outside_workspace: Default | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Only those that it sets, by dotted key."""
    catalogs: tuple[str | Text, ...] = ()
    export: ExportSettings | None = None
    observed: bool = False
    """Its defaults, settings and catalogs are not in force. Each rule says so for itself."""


class Chain(NamedTuple):
    """The files of one layer."""

    layer: Layer
    documents: tuple[Document, ...]
    """A file, then the one that it extends, and so on."""

    @property
    def catalogs(self) -> list[str | Text]:
        """The catalog files that they name. A later one overrides an earlier one."""
        return [path for document in reversed(self.documents) for path in document.catalogs]
