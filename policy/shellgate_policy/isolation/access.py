"""What all the layers of a policy say of a path, in the form that mounts need."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from shellgate_policy.isolation.git_files import control_patterns
from shellgate_policy.isolation.observations import Observations
from shellgate_policy.model.decision import Layer, Verdict
from shellgate_policy.model.locations import PROJECT_FILES
from shellgate_policy.model.requests import Context
from shellgate_policy.model.rules import Chain, Document, Kind, Rule
from shellgate_policy.rules.match.paths import PathIndex, Position, absolute_glob, anchor
from shellgate_policy.rules.match.policy import Policy
from shellgate_policy.rules.match.precedence import Finding, Hit, ask_layer, default_of
from shellgate_policy.rules.match.situation import at_start
from shellgate_policy.support.globs import MAYBE, NO, YES, Glob, Match, escape
from shellgate_policy.support.paths import is_within, names_of

__all__ = [
    "TEMP_FOLDERS",
    "Access",
    "PathRules",
    "Position",
    "in_force",
    "restricts",
    "settings_names",
    "shared_temp_folders",
]

TEMP_FOLDERS = ("/tmp", "/var/tmp")
"""The sandbox has its own."""

_ANY_NAME = "\0"
_TIGHTENING = (Layer.MANAGED, Layer.PROJECT)


class Access(NamedTuple):
    """The verdicts on reading and writing one path. Each is None where no rule matches."""

    read: Verdict | None = None
    write: Verdict | None = None
    guarded: bool = False
    """A command must not bring it into being."""

    @property
    def hides(self) -> bool:
        return restricts(self.read)

    @property
    def follows_links(self) -> bool:
        """At a link, it also holds for what that leads to."""
        return self.hides or self.guarded


def restricts(verdict: Verdict | None) -> bool:
    return verdict is not None and verdict > Verdict.ALLOW


def settings_names(policy: Policy) -> set[str]:
    """The files that are hidden if they hold a login, each from the top of a project."""
    rules = (rule for chain in policy.layers for each in chain.documents for rule in each.rules)
    names = (
        text.removeprefix("/").removeprefix("**/") for r in rules if r.needs_login for text in r.patterns
    )
    return {name for name in names if "*" not in name}


def shared_temp_folders() -> set[str]:
    return {*TEMP_FOLDERS, anchor("$TMPDIR", "/")[0]}


def in_force(policy: Policy, context: Context) -> dict[Rule, Match]:
    """Whether each path rule that depends on the caller or on conditions applies, as things are now."""
    found = {}
    for rule in policy.views[0].varying_path_rules:
        match = rule.principals.include(context.principal)
        match = min(match, at_start(context, rule)) if match and rule.when else match
        found[rule] = NO if match == MAYBE and rule.decision is Verdict.ALLOW else match
    return found


class PathRules:
    """Says of any path whether a sandbox may show it and let it be written."""

    def __init__(
        self,
        policy: Policy,
        workspace: str,
        principal: str,
        git_folders: Sequence[str] = (),
        applying: Mapping[Rule, Match] | None = None,
    ) -> None:
        """`applying` is from `in_force`. By default, it is that for this process's own environment."""
        if applying is None:
            applying = in_force(policy, Context(workspace, workspace, os.environ, principal))
        self.applying = applying
        self._doubted: set[Rule] = set()
        self.workspace = workspace
        self._documents: dict[Rule, Document] = {}
        self._known: dict[tuple[tuple[Rule, ...], tuple[Rule, ...]], Access] = {}
        self._sieves: dict[object, re.Pattern[str]] = {}
        self._guards = set(_guards(policy, git_folders))
        own = Document("sandbox", rules=(*self._guards, *_from_settings(policy)))
        self._chains = [Chain(Layer.BUILTIN, (own,)), *policy.layers]
        for chain in self._chains:
            for document in chain.documents:
                for rule in document.rules:
                    if rule.kind in ("read", "write") and (match := applying.get(rule, YES)):
                        mounted = rule if document is own else _as_mounted(rule, workspace)
                        self._documents[mounted] = document
                        self._doubted.update([mounted] * (match == MAYBE))
        self._broad = self._set_broad_allows_apart()
        denials = [rule for rule in self._documents if (rule.kind, rule.decision) == ("write", Verdict.DENY)]
        self._spelled_out = _rule("write", Verdict.DENY, _plain_patterns(denials))
        self._index = PathIndex([*self._documents, self._spelled_out], workspace)

    def position(self, path: str) -> Position:
        return self._index.at(path)

    def at(self, path: str) -> Access:
        return self.access(self._index.at(path).of_file(path), is_folder=os.path.isdir(path))

    def access(self, position: Position, *, is_folder: bool = False) -> Access:
        """A folder is mounted for the sake of what it holds, so it gets the access of any name in it."""
        position = position.step(_ANY_NAME) if is_folder else position
        key = (position.matched, position.excepted)
        if key not in self._known:
            rules = position.rules()
            read, write = self._verdict(rules, "read"), self._verdict(rules, "write")
            if read is Verdict.ALLOW and self._verdict(set(rules) - self._broad, "read") is Verdict.DENY:
                read = Verdict.ESCALATE  # So it is shown only to a command that names it.
            forbidden = self._spelled_out in rules and write is Verdict.DENY and not restricts(read)
            self._known[key] = Access(read, write, forbidden or not self._guards.isdisjoint(rules))
        return self._known[key]

    def hides_for_login(self, file: str) -> bool:
        """Whether nothing but a login in it keeps it from being shown."""
        return self.at(file).hides and not self.access(self._index.at(file)).hides

    def notable(self, position: Position, names: Iterable[str]) -> Iterator[str]:
        """The names in a folder that a pattern may match. This is many times quicker than a step for each."""
        if position.nodes not in self._sieves:
            globs = {glob for node in position.nodes for glob in node.children.items}
            # Any name beyond ASCII passes, since it may have other spellings.
            choices = [*sorted(map(_roughly, globs)), r".*[^\0-\x7f]"]
            self._sieves[position.nodes] = re.compile("|".join(choices), re.DOTALL)
        sieve = self._sieves[position.nodes].match
        return (name for name in names if sieve(name.lower()))

    def restricting_globs(self) -> Iterator[tuple[str, list[str], list[str]]]:
        """Each deny or escalate rule's kind, its globs that can match in the workspace, and its `unless`."""
        inside = escape(self.workspace)
        for rule in (rule for rule in self._documents if restricts(rule.decision) and not rule.needs_login):
            globs = [absolute_glob(text, self.workspace) for text in rule.patterns]
            if near := [glob for glob in globs if is_within(glob, inside) or "/**/" in glob]:
                yield rule.kind, near, [absolute_glob(text, self.workspace) for text in rule.unless]

    def spelled_out(self, seen: Observations) -> set[str]:
        """The existing paths outside the workspace that patterns lead to before any `**`."""
        found: set[str] = set()
        for text in {text for rule in self._documents for text in (*rule.patterns, *rule.unless)}:
            names = list(takewhile("**".__ne__, names_of(absolute_glob(text, self.workspace))))
            while names[-1:] == ["*"]:
                names.pop()  # The folder has the access of any name in it.
            paths = ["/"]
            for glob in map(Glob, names):
                paths = [
                    below for path in paths if self._is_outside(path) for below in _fitting(path, glob, seen)
                ]
            for path in filter(seen.exists, filter(self._is_outside, paths)):
                parent, name = os.path.split(path)
                found.update((os.path.join(os.path.realpath(parent), name), os.path.realpath(path)))
        return set(filter(self._is_outside, found)) - {"/"}

    def _set_broad_allows_apart(self) -> set[Rule]:
        """An allow for a folder does not show programs the secrets in it. One that names a secret does."""
        reads = [rule for rule in self._documents if rule.kind == "read" and rule.patterns]
        allows = [rule for rule in reads if rule.decision is Verdict.ALLOW]
        denials = PathIndex(
            [rule for rule in reads if allows and rule.decision is Verdict.DENY], self.workspace
        )
        broad = set()
        for rule in allows:
            places = {text: denials.at(absolute_glob(text, self.workspace)) for text in rule.patterns}
            naming = tuple(text for text, place in places.items() if place.rules() or place.if_login)
            self._documents[replace(rule, patterns=naming)] = self._documents[rule]
            if naming != rule.patterns:
                broad.add(rule)
        return broad

    def _is_outside(self, path: str) -> bool:
        return not any(is_within(path, folder) for folder in (self.workspace, "/proc", "/dev"))

    def _verdict(self, rules: Iterable[Rule], kind: Kind) -> Verdict | None:
        hits: dict[Document | None, list[Hit]] = {}
        for rule in rules:
            if rule.kind == kind:
                hits.setdefault(self._documents.get(rule), []).append(
                    Hit(rule, MAYBE if rule in self._doubted else YES)
                )
        findings: list[Finding] = []
        for chain in self._chains:
            files = ((document, hits.get(document, ())) for document in chain.documents)
            findings += ask_layer(chain.layer, files, default_of(chain, "outside_workspace"))
        strictest = max((each.verdict for each in findings if each.rule), default=None)
        if strictest is not Verdict.ALLOW:
            return strictest
        # Only the user opens a path, and not against the default of a layer that tightens.
        opened = any(each.rule and each.layer not in _TIGHTENING for each in findings)
        opposed = any(restricts(each.verdict) and each.layer in _TIGHTENING for each in findings)
        return Verdict.ALLOW if opened and not opposed else None


def _roughly(glob: Glob) -> str:
    """A regular expression for the glob's first and last plain pieces, and the longest between them."""
    pieces = glob.pieces
    if len(pieces) > 2:
        pieces = [pieces[0], max(pieces[1:-1], key=len), pieces[-1]]
    return ".*".join(re.escape(piece.lower()) for piece in pieces) + r"\Z"


def _fitting(folder: str, glob: Glob, seen: Observations) -> list[str]:
    if glob.literal is not None:
        return [os.path.join(folder, glob.literal)]
    seen.note(folder)
    with suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder) if glob.fits(name)]
    return []


def _rule(kind: Kind, verdict: Verdict, patterns: Iterable[str], unless: Iterable[str] = ()) -> Rule:
    return Rule("sandbox", verdict, kind, tuple(patterns), tuple(unless))


def _guards(policy: Policy, git_folders: Sequence[str]) -> list[Rule]:
    """The files that would let a command run code outside, or change the rules."""
    return [
        _rule(
            "write", Verdict.DENY, [*(f"/**/{name}" for name in PROJECT_FILES), *map(escape, policy.files)]
        ),
        _rule("write", Verdict.ESCALATE, *control_patterns(git_folders)),
    ]


def _from_settings(policy: Policy) -> list[Rule]:
    hidden = [*policy.protected, *policy.settings.sandbox.hidden]
    return [
        _rule("read", Verdict.DENY, map(escape, hidden)),
        _rule("write", Verdict.ALLOW, map(escape, policy.settings.sandbox.writable)),
    ]


def _plain_patterns(rules: Iterable[Rule]) -> list[str]:
    patterns = (pattern.removesuffix("/**") for rule in rules for pattern in rule.patterns)
    return [text if text[0] in "/~$" else f"./{text}" for text in patterns if Glob(text).literal]


def _as_mounted(rule: Rule, workspace: str) -> Rule:
    """Leaves out the patterns that speak of what a command names, and would be wrong as a mount."""

    def folder(pattern: str) -> str:
        return os.path.normpath(os.path.join(*anchor(pattern.rstrip("*"), workspace)))

    if rule.decision is Verdict.ALLOW:
        # The sandbox has a temp folder of its own.
        shared = shared_temp_folders()
        return replace(rule, patterns=tuple(text for text in rule.patterns if folder(text) not in shared))
    if (rule.kind, rule.decision) == ("write", Verdict.ESCALATE):
        # Git itself must write to its folder. The files in it that can run code are guarded apart.
        return replace(rule, patterns=tuple(t for t in rule.patterns if not folder(t).endswith("/.git")))
    return rule
