"""What the layers say of a read or a write."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from shellgate_policy.catalog.printed import Selected
from shellgate_policy.model.actions import Read, Write
from shellgate_policy.model.decision import Layer, Verdict
from shellgate_policy.model.rules import Rule
from shellgate_policy.model.values import Unknown
from shellgate_policy.presets import PRESETS
from shellgate_policy.rules.match import disk
from shellgate_policy.rules.match.layer_rules import FileRules, LayerRules
from shellgate_policy.rules.match.paths import PathIndex, Position
from shellgate_policy.rules.match.precedence import Finding, Hit, Holds, ask_layer, finding_of, where_held
from shellgate_policy.support.budget import Budget
from shellgate_policy.support.globs import MAYBE, YES
from shellgate_policy.support.paths import is_within

_ANY_ENDING = "\0"
"""No pattern can spell it, so only a wildcard matches it."""


def _stops(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.verdict != Verdict.ALLOW]


def _settles_all_below(rule: Rule) -> bool:
    return not (rule.unless or rule.mistake or rule.when) and rule.overrides is None


def _maybe(layer: LayerRules, file_rules: FileRules, rule: Rule) -> Finding:
    return finding_of(layer.name, file_rules.document, Hit(rule, MAYBE))


class PathCheck:
    """One read or write, and the findings on it."""

    def __init__(
        self,
        action: Read | Write,
        layer_rules: Sequence[LayerRules],
        workspace: str,
        budget: Budget,
        holds: Holds,
        *,
        looks_below: bool,
    ) -> None:
        self._looks_below = looks_below
        self._action = action
        self._layers = layer_rules
        self._workspace = workspace
        self._budget = budget
        self._holds = holds
        self._writing = isinstance(action, Write)
        self._deletes = isinstance(action, Write) and action.deletes
        self._names_only = isinstance(action, Read) and action.names_only
        self.target: str | None = None
        """Where a known path leads."""
        self.spellings: Sequence[str] = ()
        """Its other names, along the links."""
        self.trees: dict[str, list[Finding]] = {}
        """For an unknown path, the places that it is at or below, with the findings on each."""
        path = action.path
        self.findings = self._known(path, action.recursive) if isinstance(path, str) else self._unknown(path)

    def _index(self, file_rules: FileRules) -> PathIndex:
        return file_rules.writes if self._writing else file_rules.reads

    def _known(self, path: str, recursive: bool) -> list[Finding]:
        self._budget.spend(3 + path.count("/") // 2)
        # Removing a link leaves its target alone.
        spellings, target = disk.resolve(path, self._workspace, follow_last=not self._deletes)
        if target is None or (disk.is_descriptor(target) and not self._is_device(target)):
            return self._anywhere()
        self.target, self.spellings = target, spellings
        findings = self._at(target)
        for spelling in spellings:
            findings += _stops(self._at(spelling, defaults=False))
        if recursive and not any(finding.verdict == Verdict.DENY for finding in findings):
            findings += self._below(target)
        if self._writing and not self._deletes:
            findings += self._may_create(target, recursive)
        return findings

    def _is_device(self, path: str) -> bool:
        return not self._deletes and disk.is_device(path, writing=self._writing)

    def _at(self, path: str, *, defaults: bool = True) -> list[Finding]:
        outside = defaults and not is_within(path, self._workspace) and not self._is_device(path)
        findings: list[Finding] = []
        for layer in self._layers:
            hits = (
                (file_rules.document, self._hits(self._index(file_rules), path)) for file_rules in layer.files
            )
            findings += ask_layer(layer.name, hits, layer.outside_workspace if outside else None)
        return findings

    def _hits(self, index: PathIndex, path: str) -> Sequence[Hit]:
        if not (position := index.at(path).of_file(path)).matched:
            return ()
        rules = position.rules()
        if rules and self._names_only and not os.path.isdir(path):
            # That a file exists is a fact about its folder: `ls .env` tells no secret.
            around = index.at(os.path.dirname(path)).rules()
            rules = [rule for rule in rules if rule.decision == Verdict.ALLOW or rule in around]
        return where_held([Hit(rule, YES) for rule in rules], self._holds)

    def _may_apply(self, rule: Rule) -> bool:
        return not rule.when or bool(self._holds(rule))

    def _positions(self, path: str) -> Iterator[tuple[LayerRules, FileRules, Position]]:
        """The path's position in each file whose rules can apply below it."""
        for layer in self._layers:
            for file_rules in layer.files:
                position = self._index(file_rules).at(path)
                yield layer, file_rules, position
                if any(map(_settles_all_below, position.matched)):
                    break

    def _below(self, root: str) -> list[Finding]:
        """On what exists below a folder."""
        action = self._action
        start = Position.joined([position for _, _, position in self._positions(root)])
        matters = start.stops_below() or any(rule.unless for rule in start.matched)
        if not (matters and self._looks_below) or os.path.islink(root) or not os.path.isdir(root):
            return []
        files_only, follows_links = (
            not (self._writing or self._names_only),
            not (self._deletes or action.skips_hidden),
        )
        excluded = action.excluded if isinstance(action, Read) else ()
        only = disk.Filter(action.skips_hidden, action.named, files_only, follows_links, excluded)
        # A program that skips hidden files skips ignored ones too; one that writes may not write this one.
        certain = self._deletes or not (self._writing or only.skips_hidden)
        found: dict[tuple[Rule | None, bool, bool], Finding] = {}
        unlisted: list[Finding] = []
        most = disk.MAX_OVERWRITTEN if self._writing and not self._deletes else disk.MAX_ENTRIES
        for path, is_link, position in disk.entries_to_check(root, start, only, most, self._budget):
            if position:
                unlisted += self._unlisted(path, position)
                continue
            if not self._is_in_tops(path, root):
                continue
            self._budget.spend(8 if is_link else 3)
            findings = _stops(self._at(path))
            findings = findings if certain else list(map(Finding.doubted, findings))
            if is_link and (target := disk.resolve(path, self._workspace)[1]):
                findings += map(Finding.doubted, _stops(self._at(target, defaults=False)))
            # The sandbox may waive a finding inside the workspace, so one outside it is kept apart.
            inside = is_within(path, self._workspace)
            for finding in findings:
                found.setdefault((finding.rule, finding.sure, inside), finding._replace(below=path))
            denied = any(finding.verdict == Verdict.DENY for finding in findings)
            if denied and inside == is_within(root, self._workspace):
                break
        return [*found.values(), *unlisted]

    def _unlisted(self, folder: str, position: Position) -> list[Finding]:
        """On what may lie in a folder that was not looked through."""
        possible = {*position.stops_below(), *position.rules()}
        return [
            _maybe(layer, file_rules, rule)._replace(below=folder, unlisted=True)
            for layer, file_rules, _ in self._positions(folder)
            # Or else every removal of a huge tree would ask, for fear of a `.git` in its depths.
            if not (self._writing and (layer.name == Layer.BUILTIN or file_rules.document.name in PRESETS))
            for rule in file_rules.document.rules
            if rule in possible and rule.decision != Verdict.ALLOW and self._may_apply(rule)
        ]

    def _is_in_tops(self, path: str, root: str) -> bool:
        tops = self._action.tops if isinstance(self._action, Write) else ()
        names = path[len(os.path.dirname(root)) :].split("/")
        return not tops or any(fnmatchcase(name, glob) for name in names for glob in tops)

    def _may_create(self, path: str, recursive: bool) -> list[Finding]:
        """On the paths that rules spell out below here, which an unpacked tree or a new link may create."""
        findings = [
            _maybe(layer, file_rules, rule)
            for layer, file_rules, position in self._positions(path)
            for rule in position.stops_below(anchored=True)
            if (recursive or rule.guards_folders) and self._may_apply(rule)
        ]
        return findings if findings and (recursive or not os.path.isdir(path)) else []

    def _unknown(self, path: Unknown) -> list[Finding]:
        if not path.below or "/" in path.below:
            return self._anywhere()  # whatever it starts with, the rest may hold `..`
        findings = [finding for root in path.below for finding in self._somewhere_below(root, path)]
        return list(map(Finding.doubted, _stops(findings)))

    def _somewhere_below(self, root: str, path: Unknown) -> list[Finding]:
        folder, _, stem = path.prefix.rpartition("/")
        stem = stem if folder == root.rstrip("/") and not path.splits else ""
        findings = self._tree(f"{root}/{stem}{_ANY_ENDING}" if stem else root)
        for name in disk.names_starting(stem, root, self._budget) if stem else ():
            findings += self._tree(f"{root}/{name}")
        # What `find` and its like print is there already. Any other name may be a new file's.
        if self._writing and not self._deletes and not isinstance(path, Selected):
            for layer, file_rules, position in self._positions(
                disk.resolve(root, self._workspace)[1] or root
            ):
                rules = filter(self._may_apply, position.stops_of_new(stem))
                findings += [_maybe(layer, file_rules, rule) for rule in rules]
        return findings

    def _tree(self, root: str) -> list[Finding]:
        self._budget.spend(3)
        spellings, target = disk.resolve(root, self._workspace)
        if target is None:
            return self._anywhere()
        self.trees[target] = self._at(target)
        findings = self.trees[target] + self._below(target)
        return findings + [finding for path in spellings for finding in self._at(path, defaults=False)]

    def _anywhere(self) -> list[Finding]:
        findings = []
        for layer in self._layers:
            for file_rules in layer.files:
                rules = filter(self._may_apply, self._index(file_rules).samples)
                findings += [_maybe(layer, file_rules, rule) for rule in rules]
            if layer.outside_workspace and layer.outside_workspace.verdict != Verdict.ALLOW:
                findings.append(layer.outside_workspace.doubted())
        return findings
