"""Follows each value of one run to what it reads, writes, reaches or starts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from shellgate_policy.actions import Action, Effect, Read
from shellgate_policy.analysis import hosts
from shellgate_policy.analysis.files import ACCESSES, Files, absolute, name_globs
from shellgate_policy.analysis.identity import trusted_folders
from shellgate_policy.catalog.catalog import common_variables
from shellgate_policy.catalog.describe import Description
from shellgate_policy.catalog.entries import FINAL, Kind, Role, Use, role_for, with_effects
from shellgate_policy.catalog.languages.find import FOUND
from shellgate_policy.catalog.printed import Selected, is_word
from shellgate_policy.shell.commands import Command
from shellgate_policy.shell.unknowns import known_start
from shellgate_policy.values import Span, Unknown, Value, shown

STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
_TRANSFERS = frozenset({Kind.COPY, Kind.MOVE, Kind.LINK})
_REMOTES = {Kind.SOURCE: Kind.READ_TREE, Kind.TARGET: Kind.WRITE_TREE, Kind.LOCATION: Kind.PATH}
_CHANGING = frozenset({Kind.WRITE, Kind.WRITE_TREE, Kind.EDIT, Kind.DELETE, Kind.DELETE_TREE, Kind.INTO})
_LOOKED_IN = frozenset({Kind.LIST, Kind.READ, Kind.READ_TREE, Kind.SEARCH})
_STARTING = FINAL | {Kind.PROGRAM}
_PREPARING = frozenset({Kind.TEXT, Kind.FILTER, Kind.CHDIR, Kind.ASSIGN})


class Start(NamedTuple):
    """Something that a run starts in turn."""

    use: Use
    variable: str = ""
    """The variable that names it, if no argument does."""


class Trace:
    """The findings on one run. What it starts is only collected, in `starts`."""

    def __init__(self, command: Command, description: Description, files: Files) -> None:
        self.command = command
        self.description = description
        self.effects = description.behaviour.effects
        self.caveat = description.behaviour.caveat
        self.disguise = ""
        self.altered = False
        self.actions: list[Action] = []
        self.starts: list[Start] = []
        self.scope = command.scope
        """After its own changes of folder and variables."""
        self.names_project = False
        self._files = files
        self._named: tuple[str, ...] = ()

    def follow_all(self) -> None:
        uses = self.description.uses
        self._prepare(uses)
        for use in uses:
            if not use.position and isinstance(use.value, str) and use.value.startswith("~/"):
                use = use._replace(value=self.scope.inherited.get("HOME", "/") + use.value[1:])
            if use.role.kind not in _PREPARING:
                self.follow(use)
        if self.scope.changed:
            self._judge_variables()

    def span(self, position: int) -> Span:
        return self.command.spans[position] if position else self.command.span

    def add(self, effect: Effect) -> None:
        self.effects = with_effects(self.effects, frozenset({effect}))

    def doubt(self, caveat: str) -> None:
        self.caveat = self.caveat or caveat

    def found(self, source: str, *, skips_hidden: bool = False) -> Unknown:
        """A value for the paths below those that the run looks in."""
        spelled = [use.value for use in self.description.uses if use.role.kind in _LOOKED_IN] or ["."]
        roots = [self._absolute(path) for path in spelled]
        if not all(isinstance(root, str) or root.below for root in roots):
            return Unknown(source)
        below = tuple(path for root in roots for path in ((root,) if isinstance(root, str) else root.below))
        rooted = all(known_start(path).startswith("/") for path in spelled)
        # A file that is named outright is printed whatever the filters say.
        filtered = not any(isinstance(root, Unknown) or os.path.isfile(root) for root in roots)
        return Selected(
            source,
            prefix="/" if rooted else "",
            below=below,
            cwd=None if rooted else self.scope.cwd,
            named=self._named if filtered else (),
            skips_hidden=skips_hidden and filtered and not self._named,
        )

    def _prepare(self, uses: Sequence[Use]) -> None:
        filters = []
        for use in uses:
            if use.role.kind == Kind.FILTER:
                filters.append(use.value)
            elif use.role.kind == Kind.CHDIR:
                folder = self._absolute(use.value)
                self.actions.append(Read(folder, self.span(use.position), names_only=True))
                self.scope = replace(self.scope, cwd=folder)
            elif use.role.kind == Kind.ASSIGN:
                self._assign(use.value)
        if filters:
            self._named = name_globs(filters)

    def _assign(self, assignment: Value) -> None:
        name, equals, value = known_start(assignment).partition("=")
        if equals:
            known = value if isinstance(assignment, str) else Unknown(assignment.source, value)
            self.scope = replace(self.scope, changed={**self.scope.changed, name: known})
        elif not isinstance(assignment, str):
            self.doubt(f"`{assignment.source}` may set any variable")

    def follow(self, use: Use, variable: str = "") -> None:
        kind = use.role.kind
        for value in _parts(use.role, self.found("{}") if use.value is FOUND else use.value):
            if kind == Kind.PROJECT and value in STANDARD_INPUT:
                self._follow_value(Kind.CODE, value, self.span(use.position))
            elif kind in _STARTING and (kind != Kind.SCRIPT or _is_stream(value)):
                self.starts.append(Start(use._replace(value=value), variable))
            else:
                self._follow_value(kind, value, self.span(use.position))
        if kind == Kind.SCRIPT:
            self.follow_freely(use)

    def follow_freely(self, use: Use) -> None:
        """Checks the arguments of a script, which gives them meanings of its own."""
        for position, argument in enumerate(use.arguments, use.position + 1):
            self._free(argument, self.span(position))

    def _follow_value(self, kind: Kind, value: Value, span: Span) -> None:
        if kind in ACCESSES:
            self._access(kind, value, span)
        elif kind == Kind.PATH:
            self._free(value, span)
        elif kind in (Kind.PROJECT, Kind.SCRIPT):
            self.names_project |= kind == Kind.SCRIPT
            self.project(_project_path(value) if kind == Kind.PROJECT else value, span)
        elif kind == Kind.OVERWRITE:
            self._overwrite(value, span)
        elif kind in _TRANSFERS:
            self._transfer(kind, value, span)
        elif kind in _REMOTES:
            self._remote(kind, value, span)
        elif kind in (Kind.URL, Kind.HOST):
            self._reach(value, span)
        elif kind == Kind.CODE:
            self.doubt(
                "it runs inline code, which cannot be checked; put the code in a file in the workspace"
            )
        elif kind == Kind.UNSAFE:
            self.doubt(f"`{shown(value)}` changes what it does in ways that cannot be followed")

    def _access(self, kind: Kind, path: Value, span: Span) -> None:
        if path in ("", "-"):
            return
        if kind in _CHANGING and path not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
            self._changes_files()
        self.actions += self._files.access(kind, self._absolute(path), span, self._named)

    def _changes_files(self) -> None:
        if Effect.READS_ONLY in self.effects:
            self.add(Effect.WRITES)

    def project(self, spelled: Value, span: Span) -> None:
        path = self._absolute(spelled)
        self.actions += self._files.access(Kind.READ, path, span)
        self.add(Effect.RUNS_PROJECT_CODE)
        if not self._files.in_workspace(path) and not self._files.is_built(path):
            self.doubt(f"it runs code from `{shown(spelled)}`, which is not known to be in the workspace")

    def _free(self, argument: Value, span: Span) -> None:
        if not isinstance(argument, str):
            if not is_word(argument):
                self._access(Kind.READ, Unknown(argument.source) if argument.prefix else argument, span)
            return
        for text in dict.fromkeys((argument, argument.partition("=")[2])):
            if hosts.is_url(text) and hosts.local_path(text) is None:
                self.actions.append(hosts.from_url(text, span))
            elif self._looks_like_path(path := hosts.local_path(text) or text):
                self._access(Kind.READ, path, span)

    def _looks_like_path(self, text: Value) -> bool:
        if not isinstance(text, str) or ".." in text.split("/"):
            return True
        if not text or text.startswith("-"):
            return False
        if text.startswith("/"):
            # `/api/users` and `/pattern/` are not paths on this machine.
            return os.path.lexists("/" + text.lstrip("/").partition("/")[0])
        return self._files.may_exist(self._absolute(text.partition("/")[0]))

    def _overwrite(self, value: Value, span: Span) -> None:
        if not isinstance(value, str):
            is_path = not is_word(value)
        else:
            # A tracked file that was deleted is not on disk, but restoring it loses nothing.
            is_path = bool(set(value) & set("*?[:")) or self._files.may_exist(self._absolute(value))
        if is_path:
            self.add(Effect.DESTRUCTIVE)
            self._access(Kind.WRITE, value, span)

    def _absolute(self, path: Value) -> Value:
        return absolute(path, self.scope.cwd)

    def _transfer(self, kind: Kind, source: Value, span: Span) -> None:
        uses = self.description.uses
        into = next((use for use in uses if use.role.kind == Kind.INTO), Use(Role(Kind.INTO), "."))
        folder = self._absolute(into.value)
        if isinstance(folder, str) and (into.flag or sum(use.role.kind == kind for use in uses) > 1):
            folder = os.path.join(folder, "")
        self._changes_files()
        self.actions += self._files.transfer(kind, source, folder, self.scope.cwd, span)

    def _remote(self, kind: Kind, value: Value, span: Span) -> None:
        if (path := hosts.local_path(value)) is not None:
            self._follow_value(_REMOTES[kind], path, span)
        elif isinstance(value, str) and "::" in value.partition("/")[0] and "[" not in value:
            self.doubt(f"`{value}` names a helper program or a daemon")
            self._reach(value.partition("::")[0], span)
        elif hosts.is_remote(value):
            self.add(Effect.NETWORK)
            self.actions.append(hosts.from_remote(value, span))
        else:
            self._follow_value(_REMOTES[kind], value, span)

    def _reach(self, url: Value, span: Span) -> None:
        if (path := hosts.local_path(url)) is not None:
            self._access(Kind.READ, path, span)
        else:
            self.add(Effect.NETWORK)
            self.actions.append(hosts.from_url(url, span))

    def _judge_variables(self) -> None:
        entry = self.description.entry
        every_program, launchers = common_variables()
        tables = [entry.env, every_program] if entry else [every_program]
        if self.effects - {Effect.READS_ONLY} or not entry or entry.commands or entry.name != self._program():
            tables.append(launchers)
        for name, value in self.scope.changed.items():
            if value == self.scope.inherited.get(name) or (value in (None, "/dev/null") and name != "PATH"):
                continue
            role = next((role for table in tables if (role := role_for(name, table))), None)
            if name == "PATH" and isinstance(value, str):
                self._judge_search_path(value)
            elif role and (role.kind == Kind.UNSAFE or value is None):
                self._disguised(f"`{name}` is changed, which can alter what it runs")
            elif role and value:
                self.follow(Use(role, value), name)

    def _program(self) -> Value:
        return self.description.invocation.program

    def _judge_search_path(self, search_path: str) -> None:
        trusted = trusted_folders(self.scope.inherited)
        for folder in search_path.split(":"):
            if folder in trusted or folder in self.scope.inherited.get("PATH", "").split(":"):
                continue
            reason = f"`PATH` is changed, so it may be a program from `{folder or '.'}`"
            if self._files.in_workspace(self._absolute(folder or ".")):
                self.disguise, self.altered = self.disguise or reason, True
                self.add(Effect.RUNS_PROJECT_CODE)
            else:
                self._disguised(reason)

    def _disguised(self, reason: str) -> None:
        self.disguise, self.altered = self.disguise or reason, True
        self.doubt(reason)


def _is_stream(script: Value) -> bool:
    """Whether it may be a pipe instead of a file, as `<(...)` is."""
    if not isinstance(script, str):
        return not script.below
    return script == "-" or os.path.normpath(script).lstrip("/").startswith(("dev/fd/", "dev/std", "proc/"))


def _parts(role: Role, value: Value) -> Iterator[Value]:
    if not role.part:
        yield value
    elif not isinstance(value, str):
        yield Unknown(value.source)
    elif role.part == "each":
        yield from filter(None, value.split(role.separator))
    elif role.part == "stem":
        yield from (value, value.rpartition(role.separator)[0])
    elif role.part == "before":
        yield value.partition(role.separator)[0]
    elif role.separator in value:
        yield value.partition(role.separator)[2]
    elif role.separator != "@":
        yield value


def _project_path(value: Value) -> Value:
    """Without the test's name (`a.py::test`) or Go's wildcard (`./pkg/...`)."""
    if not isinstance(value, str):
        return value
    path = value.partition("::")[0]
    return (path.removesuffix("...").rstrip("/") or path[:1]) if path.endswith("...") else path
