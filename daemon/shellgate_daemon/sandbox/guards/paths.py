"""Which paths are guarded: those that a write rule restricts, and git's files that no rule singles out."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from shellgate_daemon.sandbox.guards.git_places import GitPlaces, is_rebase_state
from shellgate_policy.isolation.access import Access, PathRules, restricts
from shellgate_policy.model.decision import Verdict
from shellgate_policy.support.paths import is_within

_REMEMBERED_FOLDERS = 1024


class Guarded(NamedTuple):
    """A path that a command may not simply change."""

    path: str
    top: str
    """What a person is asked about: the outermost guarded folder around it, or else the path itself."""
    verdict: Verdict | None
    """None if the rules leave it open."""
    danger: str = ""
    """What a person should know, and no rule says."""


class GuardedPaths:
    """Looks paths up in the rules. It is asked about every file that a command writes, so it is quick."""

    def __init__(self, rules: PathRules) -> None:
        self.rules = rules
        self._position = lru_cache(_REMEMBERED_FOLDERS)(rules.position)
        self._usual = lru_cache(_REMEMBERED_FOLDERS)(self._usual_access)
        self._access = lru_cache(1)(self._look_up)
        self._git = GitPlaces(rules.workspace)

    def find(self, path: str, *, is_folder: bool = False, is_link: bool = False) -> Guarded | None:
        """A path is guarded under each of its names, so also if the user has linked `.claude` to it."""
        if found := self._find(path, is_folder, is_link):
            return found
        for link, target in self._links.items():
            if is_within(path, target) and (
                found := self._find(link + path[len(target) :], is_folder, is_link)
            ):
                return found._replace(path=path)
        return None

    def _find(self, path: str, is_folder: bool, is_link: bool) -> Guarded | None:
        parent, _, name = path.rpartition("/")
        if restricts(verdict := self._access(path, is_folder).write):
            outer = self._find(parent, True, False) if parent else None
            return Guarded(path, outer.top if outer and outer.verdict is verdict else path, verdict)
        if is_folder:
            return None
        if name == ".git" or is_rebase_state(path):
            return Guarded(path, path, Verdict.ESCALATE)
        if is_link and (self._leads_on(path) or self._git.leads_on(path) or self._is_linked(path)):
            return Guarded(path, path, None, "As a link, it would let another folder supply guarded files.")
        danger = self._git.use_of(path)
        return Guarded(path, path, None, danger) if danger else None

    def may_hide(self, file: str) -> bool:
        """Whether it is hidden, or would be with a login in it."""
        parent, _, name = file.rpartition("/")
        position = self._position(parent or "/")
        is_notable = any(self.rules.notable(position, (name,)))
        return self._access(file, False).hides or (is_notable and bool(position.step(name).if_login))

    def moved(self, source: str, destination: str) -> Iterator[Guarded]:
        """The guarded paths that renaming a folder would take away or bring about. It walks the disk."""
        if self.are_alike(source, destination):
            return
        with os.scandir(source) as entries:
            for entry in list(entries):
                is_folder = entry.is_dir(follow_symlinks=False)
                ends = (entry.path, f"{destination}/{entry.name}")
                found = (self.find(end, is_folder=is_folder, is_link=entry.is_symlink()) for end in ends)
                yield from filter(None, found)
                if is_folder:
                    yield from self.moved(*ends)

    def are_alike(self, source: str, destination: str) -> bool:
        """Whether the same paths are guarded below two folders."""
        ends = (source, destination)
        return (
            self._position(source) == self._position(destination)
            and not self._git.leads_on(destination)
            and not any(is_within(a, b) or is_within(b, a) for a in ends for b in self._links.values())
        )

    @cached_property
    def _links(self) -> dict[str, str]:
        """The links at the workspace's top, or in its guarded folders, that supply guarded paths."""
        found, pending = {}, [self.rules.workspace]
        while pending:
            with suppress(OSError), os.scandir(folder := pending.pop()) as listing:
                entries = {each.name: each for each in listing if each.is_symlink() or each.is_dir()}
                for name in self.rules.notable(self._position(folder), entries):
                    path, access = f"{folder}/{name}", self._look_up(f"{folder}/{name}", False)
                    if access.hides or not (restricts(access.write) or self._leads_on(path)):
                        continue
                    if not entries[name].is_symlink():
                        pending.append(path)
                    elif not is_within(self.rules.workspace, target := os.path.realpath(path)):
                        found[path] = target
        return found

    def _is_linked(self, path: str) -> bool:
        return any(is_within(target, path) for target in self._links.values())

    def _look_up(self, path: str, is_folder: bool) -> Access:
        parent, _, name = path.rpartition("/")
        position = self._position(parent or "/")
        if any(self.rules.notable(position, (name,))):
            return self.rules.access(position.step(name), is_folder=is_folder)
        return self._usual(parent or "/")

    def _usual_access(self, folder: str) -> Access:
        return self.rules.access(self._position(folder), is_folder=True)

    def _leads_on(self, path: str) -> bool:
        """A link named `.claude` would let any folder supply `.claude/settings.json`."""
        position, everywhere = self._position(path), self._position(f"{self.rules.workspace}/\0").nodes
        particular = position._replace(nodes=tuple(node for node in position.nodes if node not in everywhere))
        return any(rule.kind == "write" for rule in particular.stops_below())
