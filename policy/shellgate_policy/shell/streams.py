"""Redirects, and what is known of standard input and output."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from shellgate_policy.actions import Action, Host, Read, Write
from shellgate_policy.shell.state import Outcome, State, merged
from shellgate_policy.shell.syntax import DoubtError, Redirect, UnknownCodeError
from shellgate_policy.shell.unknowns import absolute, concatenate, known_start, moved
from shellgate_policy.values import Span, Unknown, Value

if TYPE_CHECKING:
    from shellgate_policy.shell.expansion import Expander
    from shellgate_policy.shell.walker import Walker

SOME_INPUT = Unknown("standard input")
SOME_OUTPUT = Unknown("the output")

_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]*)/(.*)", re.DOTALL)
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")


@dataclass(slots=True)
class Input:
    value: Value
    cwd: Value
    """Where the paths in it were written."""
    reader: object = None

    def seen_by(self, reader: object, cwd: Value) -> Value:
        """Only the first reader is sure to get the text from its start."""
        if isinstance(self.value, Unknown):
            return self.value if cwd == self.cwd else moved(self.value)
        self.reader = self.reader or reader
        return self.value if self.reader is reader or not self.value else SOME_INPUT


class Redirection(NamedTuple):
    stdin: Value | None = None
    moves_output: bool = False
    may_fail: bool = False


def printing(state: State, output: Value) -> State:
    if state.printed is None or output == "":
        return state
    is_first = state.printed == ""
    if isinstance(state.printed, Unknown):
        return state if state.printed is SOME_OUTPUT else state._replace(printed=SOME_OUTPUT)
    return state._replace(printed=output if is_first else concatenate([state.printed, output], "the output"))


def redirect(expander: "Expander", redirects: tuple[Redirect, ...]) -> Redirection:
    """Reports what the redirects open."""
    stdin: Value | None = None
    moves_output = may_fail = False
    before = expander.state
    for each in redirects:
        content: Value = SOME_INPUT
        if each.operator.startswith("<<"):
            content = expander.text(each.target.parts, each.target.source)
            content = content + "\n" if each.operator == "<<<" and isinstance(content, str) else content
            is_silent = True
        else:
            targets = _open(expander, each)
            is_silent = targets == ["/dev/null"]
            content = "" if is_silent else content
            is_standard = each.operator[-1] == "&" and targets in (["1"], ["2"])
            may_fail |= not (is_silent or (is_standard and not expander.walker.closes_descriptors))
            is_silent |= each.operator == "<"
        stdin = content if each.descriptor == 0 else stdin
        moves_output |= each.descriptor == 1 or not is_silent
    if expander.state.variables != before.variables:
        raise DoubtError("a redirect sets a variable; set it in a command of its own")
    return Redirection(stdin, moves_output, may_fail)


def follow_redirected(
    walker: "Walker", redirection: Redirection, state: State, follow: Callable[[State], Outcome]
) -> Outcome:
    start = printing(state, SOME_OUTPUT) if redirection.moves_output else state
    with walker.reading(redirection.stdin, state.cwd):
        outcome = follow(start)
    # If a file cannot be opened, the command does not run.
    return Outcome(outcome.succeeded, merged([*outcome.failed, start])) if redirection.may_fail else outcome


def _open(expander: "Expander", redirect: Redirect) -> list[Value]:
    targets = expander.fields(redirect.target)
    if expander.walker.posix and redirect.target.literal is None:  # dash neither splits it nor expands globs.
        targets = [*targets, expander.text(redirect.target.parts, redirect.target.source)]
    for target in dict.fromkeys(targets):
        if redirect.operator[-1] == "&":
            if isinstance(target, str) and re.fullmatch(r"[0-9]+-?|-", target):
                expander.walker.closes_descriptors |= target.endswith("-")
                continue
            if redirect.target.literal is None or re.search(r"[^\w./-]", str(target)):
                raise UnknownCodeError(
                    f"bash expands the word after `{redirect.operator}` twice; use `> FILE 2>&1`"
                )
        for action in _opening(redirect, target, expander.state.cwd):
            expander.walker.report(action)
    return targets


def _opening(redirect: Redirect, target: Value, cwd: Value) -> list[Action]:
    if isinstance(target, str) and (socket := _SOCKET.fullmatch(target)):
        return [_host(socket[1], socket[2], redirect.span)]
    path = absolute(target, cwd)
    actions: list[Action] = []
    if isinstance(target, Unknown) and not target.below:
        start = known_start(target)[:9]
        if "/dev/tcp/".startswith(start) or "/dev/udp/".startswith(start):
            actions.append(Host(Unknown(target.source), redirect.span))
    if "<" in redirect.operator:
        actions.append(Read(path, redirect.span))
    if ">" in redirect.operator:
        actions.append(Write(path, redirect.span))
    return actions


def _host(name: str, port: str, span: Span) -> Host:
    import ipaddress  # Rarely needed, and slow to import.

    host: Value = name.lower().removesuffix(".")
    if not _HOST_NAME.fullmatch(str(host)):
        try:
            host = str(ipaddress.ip_address(name))
        except ValueError:
            host = Unknown(name)
    return Host(host, span, int(port) if re.fullmatch(r"[0-9]{1,5}", port) else None)
