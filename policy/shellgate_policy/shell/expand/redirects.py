"""Expands the redirects of a command, and reports the files and hosts that they open."""

import re
from collections.abc import Callable
from typing import NamedTuple

from shellgate_policy.model.actions import Action, Host, Read, Write
from shellgate_policy.model.temp_paths import with_example_names
from shellgate_policy.model.unknowns import absolute, known_start
from shellgate_policy.model.values import Span, Unknown, Value
from shellgate_policy.shell.expand.expansion import Expander
from shellgate_policy.shell.runtime.state import Outcome, State, merged
from shellgate_policy.shell.runtime.streams import SOME_INPUT, SOME_OUTPUT, printing
from shellgate_policy.shell.runtime.walker import Walker
from shellgate_policy.shell.syntax.nodes import DoubtError, ProcessSubstitution, Redirect, UnknownCodeError
from shellgate_policy.support.hostnames import canonical
from shellgate_policy.support.regexes import regex

_DESCRIPTOR = regex(r"(?:^|/)(?:stdin|0)$")
_SOCKET = regex(r"/dev/(?:tcp|udp)/([^/]*)/(.*)", re.DOTALL)


class Redirection(NamedTuple):
    """How the redirects of one command change its input, its output and its chance of running."""

    stdin: Value | None = None
    moves_output: bool = False
    may_fail: bool = False
    moves_errors: bool = False


def redirect(expander: Expander, redirects: tuple[Redirect, ...]) -> Redirection:
    """Reports what the redirects open."""
    stdin: Value | None = None
    moves_output = may_fail = shares_input = False
    walker, before = expander.walker, expander.state
    for each in redirects:
        content = _fed(expander, each)
        is_silent = True
        if content is None:
            targets = _open(expander, each)
            is_null = targets == ["/dev/null"]
            is_standard = each.operator[-1] == "&" and targets in (["1"], ["2"])
            content, is_silent = "" if is_null else SOME_INPUT, is_null or each.operator == "<"
            may_fail |= not (is_null or (is_standard and not walker.descriptors.may_be_closed))
            shares_input |= any(_may_be_standard_input(each, target) for target in targets)
        stdin = content if each.descriptor == 0 else stdin
        moves_output |= each.descriptor == 1 or not is_silent
    if expander.state.variables != before.variables:
        raise DoubtError("a redirect sets a variable; set it in a command of its own")
    if shares_input:  # Any part of it may be read through the other descriptor.
        walker.stdin.value = walker.stdin.value and SOME_INPUT
        stdin = stdin and SOME_INPUT
    moves_errors = any(each.descriptor == 2 and each.operator == ">&" for each in redirects)
    return Redirection(stdin, moves_output, may_fail, moves_errors)


def follow_redirected(
    walker: Walker, redirection: Redirection, state: State, follow: Callable[[State], Outcome]
) -> Outcome:
    start = printing(state, SOME_OUTPUT) if redirection.moves_output else state
    with walker.redirected(redirection.stdin, state.cwd, redirection.moves_errors):
        outcome = follow(start)
    # If a file cannot be opened, the command does not run.
    return Outcome(outcome.succeeded, merged([*outcome.failed, start])) if redirection.may_fail else outcome


def _fed(expander: Expander, redirect: Redirect) -> Value | None:
    """The text of a heredoc, a here-string or `< <(...)`."""
    parts = redirect.target.parts
    if redirect.operator.startswith("<<"):
        text = expander.text(parts, redirect.target.source)
        return text + "\n" if redirect.operator == "<<<" and isinstance(text, str) else text
    match redirect.operator, parts:
        case "<", [ProcessSubstitution(source, body)] if source[0] == "<":
            return expander.walker.piped_from(body, expander.state)
    return None


def _may_be_standard_input(redirect: Redirect, target: Value) -> bool:
    if redirect.operator[-1] == "&":
        return isinstance(target, str) and target[:1] == "0"
    if isinstance(target, Unknown):
        return "<" in redirect.operator and not target.below
    return "<" in redirect.operator and bool(_DESCRIPTOR.search(target))


def _open(expander: Expander, redirect: Redirect) -> list[Value]:
    expander.budget.spend()
    descriptors = expander.walker.descriptors
    targets = expander.fields(redirect.target)
    if expander.walker.posix and redirect.target.literal is None:  # dash neither splits it nor expands globs.
        targets = [*targets, expander.text(redirect.target.parts, redirect.target.source)]
    for target in dict.fromkeys(targets):
        if redirect.operator[-1] == "&":
            if isinstance(target, str) and re.fullmatch(r"[0-9]{1,9}-?|-", target):
                descriptors.copied(redirect.descriptor, target)
                continue
            if redirect.target.literal is None or re.search(r"[^\w./-]", str(target)):
                raise UnknownCodeError(
                    f"bash expands the word after `{redirect.operator}` twice; use `> FILE 2>&1`"
                )
        if target != "/dev/null":
            descriptors.opened(
                redirect.descriptor, ">" not in redirect.operator, "<" not in redirect.operator
            )
        for action in _opening(redirect, target, expander.state.cwd):
            expander.walker.report(action)
    return targets


def _opening(redirect: Redirect, target: Value, cwd: Value) -> list[Action]:
    if isinstance(target, str) and (socket := _SOCKET.fullmatch(target)):
        return [_host(socket[1], socket[2], redirect.span)]
    path = with_example_names(absolute(target, cwd))
    actions: list[Action] = []
    if isinstance(target, Unknown) and (target.prefix or not target.below):
        start = known_start(target)[:9]
        if "/dev/tcp/".startswith(start) or "/dev/udp/".startswith(start):
            actions.append(Host(Unknown(target.source), redirect.span))
    if "<" in redirect.operator:
        actions.append(Read(path, redirect.span))
    if ">" in redirect.operator:
        actions.append(Write(path, redirect.span))
    return actions


def _host(name: str, port: str, span: Span) -> Host:
    host = canonical(name) or Unknown(name)
    return Host(host, span, int(port) if re.fullmatch(r"[0-9]{1,5}", port) else None)
