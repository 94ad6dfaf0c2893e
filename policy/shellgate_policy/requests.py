"""The questions that a policy can be asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from shellgate_policy.actions import Action
from shellgate_policy.values import Value

Shell: TypeAlias = Literal["bash", "sh", "zsh"]


class Pattern(NamedTuple):
    """What a grant covers, written as in a rule of that kind."""

    kind: Literal["command", "read", "write", "host"]
    text: str


@dataclass(frozen=True, slots=True)
class Context:
    """Who asks, and where. Paths are absolute, with links resolved."""

    workspace: str
    cwd: str
    """Outside the workspace, this is a read in its own right."""
    environ: Mapping[str, str]
    """What the command inherits, before the request's own `env`."""
    principal: str = ""
    confined: bool = False
    """The command will run in the sandbox."""
    grants: tuple[Pattern, ...] = ()


@dataclass(frozen=True, slots=True)
class Script:
    text: str
    shell: Shell = "bash"
    env: Mapping[str, str] = field(default_factory=dict)
    """Judged like `NAME=value command`."""
    stdin: Value = ""
    """Unknown where the caller can type more later."""


@dataclass(frozen=True, slots=True)
class Argv:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: Value = ""


@dataclass(frozen=True, slots=True)
class Exec:
    """A program that a running command starts. Only explicit deny and escalate rules apply."""

    executable: str
    argv: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Direct:
    """Actions that need no analysis: a search, a fetch, a connection. The defaults apply to hosts here."""

    actions: tuple[Action, ...]


Request: TypeAlias = Script | Argv | Exec | Direct
