"""Gitignore-style path patterns, and an index that matches all of them in one pass over a path's names."""

import os
import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from shellgate_policy.model.decision import Verdict
from shellgate_policy.model.rules import Rule
from shellgate_policy.support.globs import Glob, GlobMap, escape
from shellgate_policy.support.logins import holds_login
from shellgate_policy.support.paths import home, is_within, names_of, real_folder

_REMEMBERED_PATHS = 512
_MISTAKES = (
    (r"^!", "starts with `!`", "Put exceptions under `unless`."),
    (r"(?<!\\)\{[^{}]*,[^{}]*\}", "holds braces, which are not expanded", "Write a list of patterns."),
    (r"^~[^/]", "names another user's home", "Write the full path, or start with `./` for a file."),
    (
        r"^\$(?!(?:HOME|TMPDIR)(?:/|$))",
        "starts with a variable",
        "Only `~`, `$HOME` and `$TMPDIR` are known.",
    ),
    (r"[*?].*/\.\.(?:/|$)", "has `..` after a wildcard", "Write the path without it."),
    (r"\w\\\w", "holds a backslash", "Separate folders with `/`."),
)


def check_path(text: str) -> None:
    """Raises ValueError, with a message and a suggestion."""
    for mistake, problem, suggestion in _MISTAKES:
        if re.search(mistake, text):
            raise ValueError(f"the path `{text[:80]}` {problem}", suggestion)


def anchor(text: str, workspace: str) -> tuple[str, str]:
    """The folder from which a path in a policy starts, and the rest of it."""
    first, _, rest = text.partition("/")
    if first in ("~", "$HOME"):
        return home(), rest
    if first == "$TMPDIR":
        folder = os.environ.get("TMPDIR", "")
        return real_folder(folder if os.path.isabs(folder) else "/tmp"), rest
    return ("/", rest) if first == "" else (workspace, text)


def is_relative(text: str) -> bool:
    return text.partition("/")[0] not in ("", "~", "$HOME", "$TMPDIR")


def from_home(text: str, folder: str) -> str:
    """The pattern, with `folder` in place of the home if it starts there."""
    first, slash, rest = text.partition("/")
    return escape(folder) + slash + rest if first in ("~", "$HOME") else text


def absolute_glob(text: str, workspace: str) -> str:
    folder, rest = anchor(text, workspace)
    if is_relative(text) and "/" not in text.rstrip("/") and text.rstrip("/") not in (".", ".."):
        rest = "**/" + rest
    return os.path.normpath(f"{escape(folder.rstrip('/'))}/{rest}")


def _spellings(text: str, workspace: str, *, follow_links: bool) -> set[str]:
    """A pattern with and without its links. An allow follows none, or a new link could widen it."""
    names = names_of(absolute_glob(text, workspace))
    plain = []
    for name in names if follow_links else names[: text.startswith("/")]:
        if (literal := Glob(name).literal) is None:
            break
        plain.append(literal)
    resolved = escape(os.path.realpath("/" + "/".join(plain)))
    return {"/".join(names), "/".join([*names_of(resolved), *names[len(plain) :]])}


def ignores_case(folder: str) -> bool:
    """Whether its file system takes `.ENV` for `.env`, as macOS's and Windows' do."""
    parent, name = os.path.split(folder)
    if name == name.swapcase():
        return parent != folder and ignores_case(parent)
    try:
        return os.path.samefile(folder, os.path.join(parent, name.swapcase()))
    except OSError:
        return False


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


class _Caseless(GlobMap["_Node"]):
    def setdefault(self, glob: Glob, item: "_Node") -> "_Node":
        return super().setdefault(Glob(_folded(glob.text)), item)

    def fitting(self, text: str) -> list["_Node"]:
        return super().fitting(_folded(text))


class _Node:
    __slots__ = ("children", "deep", "excepts", "if_login", "loops", "matches", "stops")

    def __init__(self, caseless: bool, loops: bool = False) -> None:
        self.children: GlobMap[_Node] = _Caseless() if caseless else GlobMap()
        self.deep: _Node | None = None
        """Where `**` leads."""
        self.loops = loops
        self.matches: list[Rule] = []
        self.if_login: list[Rule] = []
        self.excepts: list[Rule] = []
        self.stops: dict[Rule, None] = {}
        """The deny and escalate rules that match further down."""


class Position(NamedTuple):
    """How far a path has got through the patterns. What matches a folder covers all below it."""

    nodes: tuple[_Node, ...] = ()
    matched: tuple[Rule, ...] = ()
    excepted: tuple[Rule, ...] = ()
    if_login: tuple[Rule, ...] = ()
    """The rules that name this very path, but match only if its file holds a login. See `of_file`."""

    @staticmethod
    def joined(positions: list["Position"]) -> "Position":
        return Position(
            tuple(node for each in positions for node in each.nodes),
            tuple(rule for each in positions for rule in each.matched),
            tuple(rule for each in positions for rule in each.excepted),
        )

    def step(self, name: str) -> "Position":
        reached: list[_Node] = []
        staying: tuple[_Node, ...] = ()
        for node in self.nodes:
            reached += node.children.fitting(name)
            staying += (node,) if node.loops else ()
        if not reached:
            is_same = len(staying) == len(self.nodes) and not self.if_login
            return self if is_same else Position(staying, self.matched, self.excepted)
        return self.entering(reached, staying)

    def entering(self, reached: list[_Node], staying: tuple[_Node, ...] = ()) -> "Position":
        reached += [node.deep for node in reached if node.deep]
        excepted = dict.fromkeys([*self.excepted, *(rule for node in reached for rule in node.excepts)])
        return Position(
            tuple(dict.fromkeys([*staying, *(node for node in reached if node.children.items)])),
            tuple(dict.fromkeys([*self.matched, *(rule for node in reached for rule in node.matches)])),
            tuple(excepted),
            tuple(rule for node in reached for rule in node.if_login if rule not in excepted),
        )

    def of_file(self, path: str) -> "Position":
        """With the rules that match for what the file now holds."""
        if self.if_login and holds_login(path):
            return self._replace(matched=tuple(dict.fromkeys(self.matched + self.if_login)))
        return self

    def rules(self) -> list[Rule]:
        return [rule for rule in self.matched if rule not in self.excepted]

    def stops_below(self, *, anchored: bool = False) -> list[Rule]:
        """The deny and escalate rules that may match further down; if `anchored`, not through a `**`."""
        nodes = [node for node in self.nodes if not (anchored and node.loops)]
        return [rule for node in nodes for rule in node.stops if rule not in self.excepted]

    def stops_of_new(self, stem: str) -> list[Rule]:
        """Those that a new entry may match, of whose name only the start is known.

        A rule for one plain name at any depth (`**/.git`) is left out, or every such write would ask.
        """
        reached = [
            child
            for node in self.nodes
            for glob, child in node.children.items.items()
            if not (node.loops and glob.literal) and any(map(glob.may_start_with, (stem, _folded(stem))))
        ]
        position = Position(excepted=self.excepted).entering(reached)
        rules = [rule for rule in position.matched if rule not in self.excepted] + position.stops_below()
        return [rule for rule in rules if rule.decision != Verdict.ALLOW]

    def wanted_names(self) -> tuple[list[str], bool]:
        """The plain names that lead straight to a deny or escalate rule, and whether others might too."""
        nodes = [node for node in self.nodes if node.stops]
        names = [name for node in nodes if not node.loops for name in node.children.literals]
        return names, any(node.loops or node.children.has_wildcards for node in nodes)


class PathIndex:
    """A tree of the rules' path patterns. `at(path)` gives the path's position in it."""

    def __init__(self, rules: Iterable[Rule], workspace: str) -> None:
        self._caseless = ignores_case(workspace) or ignores_case(home())
        self._top = _Node(self._caseless)
        samples: dict[Hashable, Rule] = {}
        for rule in rules:
            allows = rule.decision == Verdict.ALLOW
            if not allows:
                samples.setdefault((rule.decision, rule.when, rule.observed and rule.id), rule)
            for text in rule.patterns:
                for glob in _spellings(text, workspace, follow_links=not allows):
                    node = self._add(glob, None if allows else rule)
                    (node.if_login if rule.needs_login else node.matches).append(rule)
            for text in rule.unless:
                for glob in _spellings(text, workspace, follow_links=allows):
                    self._add(glob, rule if allows else None).excepts.append(rule)
        self.samples = list(samples.values())
        """One rule of each sort that stops, to stand for all that an unknown path may match."""
        self._root = Position().entering([self._top])
        self._workspace = workspace, _follow(self._root, workspace)
        self.at = lru_cache(maxsize=_REMEMBERED_PATHS)(self._at)

    def _add(self, glob: str, stop: Rule | None) -> _Node:
        node = self._top
        for name in names_of(glob):
            if name == "**":
                node.deep = node.deep or (None if node.loops else _Node(self._caseless, loops=True))
                node = node.deep or node
                continue
            if stop:
                node.stops[stop] = None
            node = node.children.setdefault(Glob(name), _Node(self._caseless))
        return node

    def _at(self, path: str) -> Position:
        folder, position = self._workspace
        return (
            _follow(position, path[len(folder) :]) if is_within(path, folder) else _follow(self._root, path)
        )


def _follow(position: Position, path: str) -> Position:
    for name in path.split("/"):
        if name and position.nodes:
            position = position.step(name)
    return position
