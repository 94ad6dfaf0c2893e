"""Follows a script without running it, and tells an observer all that it may do."""

import re

from shellgate_policy.actions import Opaque
from shellgate_policy.budget import Budget
from shellgate_policy.requests import Shell
from shellgate_policy.shell.commands import Observer, Scope
from shellgate_policy.shell.cursor import Cursor
from shellgate_policy.shell.lexer import parse
from shellgate_policy.shell.plain import parse_plain
from shellgate_policy.shell.state import State, Variable
from shellgate_policy.shell.syntax import MAX_NESTING, TOO_DEEP, DoubtError
from shellgate_policy.shell.walker import Walker
from shellgate_policy.values import Span, Unknown, Value

_START_UP_VARIABLES = (
    "BASH_ENV",
    "BASH_FUNC_",
    "BASH_COMPAT",
    "BASHOPTS",
    "SHELLOPTS",
    "POSIXLY_CORRECT",
    "PS4",
    "GLOBIGNORE",
    "EXECIGNORE",
    "ZDOTDIR",
)


def walk(
    text: str,
    scope: Scope,
    observer: Observer,
    budget: Budget,
    *,
    shell: Shell = "bash",
    arguments: tuple[Value, ...] = (),
    span: Span | None = None,
) -> Value:
    """Returns what is known of the script's output, and raises nothing but OverBudgetError.

    `arguments` are $0, $1 and so on. For nested code, `span` is reported for everything inside it.
    """
    whole = span or Span(0, len(text))
    for name, value in scope.changed.items():
        if value is not None and name.startswith(_START_UP_VARIABLES):
            reason = f"`{name}` changes how a shell starts; leave it unset"
            observer.action(Opaque(reason, whole, unreadable=False))
    variables = {name: Variable(value, exported=value is not None) for name, value in scope.changed.items()}
    for name in ("IFS", "PWD"):  # A shell sets these afresh.
        variables.pop(name, None)
    start = State(scope.cwd, variables, arguments[1:], printed="")
    try:
        if scope.depth > MAX_NESTING:
            raise DoubtError(TOO_DEEP)
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise DoubtError("the script is not valid Unicode; write such bytes as escapes for `printf`")
        cursor = Cursor(text, budget, posix=shell == "sh", within=span, depth=scope.depth)
        script = parse_plain(cursor) if shell == "zsh" else parse(cursor)
        script_name = arguments[0] if arguments else Unknown("$0")
        return Walker(scope, observer, budget, shell, script_name).whole(script, start)
    except DoubtError as doubt:
        observer.action(Opaque(str(doubt), whole))
    except RecursionError:  # The limit on nesting cannot know how deep the caller's own stack is.
        observer.action(Opaque(TOO_DEEP, whole))
    return Unknown("the output")
