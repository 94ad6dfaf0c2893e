"""Follows a simple command: expands it, then finds the function, builtin or program that it names."""

from functools import partial

from shellgate_policy.model.unknowns import concatenate
from shellgate_policy.model.values import Span, Unknown, Value
from shellgate_policy.shell.builtins.call import Call, Declared
from shellgate_policy.shell.builtins.table import dispatch
from shellgate_policy.shell.expand.braces import expand_braces
from shellgate_policy.shell.expand.expansion import Expander, expansions
from shellgate_policy.shell.expand.redirects import Redirection, follow_redirected, redirect
from shellgate_policy.shell.runtime.state import Frame, Outcome, State, Variable, any_status, combined, merged
from shellgate_policy.shell.runtime.streams import SOME_INPUT, SOME_OUTPUT, printing
from shellgate_policy.shell.runtime.walker import Walker
from shellgate_policy.shell.syntax.nodes import Assignment, DoubtError, Node, Simple, Word
from shellgate_policy.support.records import record

_NOT_REDIRECTED = Redirection()


@record
class _Expanded:
    argv: tuple[Value, ...]
    spans: tuple[Span, ...]
    declared: dict[int, Declared]
    redirection: Redirection
    hidden: dict[str, Variable | None]
    """What the assignments before the command hide while it runs."""


def follow_simple(walker: Walker, node: Simple, states: list[State]) -> Outcome:
    visit = object()
    argv = tuple([word.literal for word in node.words if type(word) is Word and word.literal is not None])
    if len(argv) == len(node.words) and not node.assignments and not node.redirects:
        # Most commands have nothing to expand or to undo.
        walker.budget.spend(len(argv) * len(states))
        plain = _Expanded(argv, tuple([word.span for word in node.words]), {}, _NOT_REDIRECTED, {})
        return combined([_run(Expander(walker, state, []), node, plain, visit, state) for state in states])
    return combined(
        [
            _follow_expanded(expander, node, command, visit)
            for state in states
            for expander, command in expansions(walker, state, partial(_expand, node))
        ]
    )


def _follow_expanded(expander: Expander, node: Simple, command: _Expanded, visit: object) -> Outcome:
    walker, start = expander.walker, expander.state
    run = partial(_run, expander, node, command, visit)
    outcome = follow_redirected(walker, command.redirection, start, run) if node.redirects else run(start)
    if command.redirection.stdin is not None and "exec" in command.argv:
        walker.stdin.value = SOME_INPUT  # The redirect lasts.
    if not command.hidden:
        return outcome
    return Outcome(*([_restored(end, command.hidden, start.cwd) for end in ends] for ends in outcome))


def _expand(node: Simple, expander: Expander) -> _Expanded:
    argv: list[Value] = []
    spans: list[Span] = []
    declared = {}
    for word in node.words:
        if isinstance(word, Assignment):
            if word.elements is not None and node.redirects:  # It is assigned even if they fail.
                raise DoubtError(f"`{word.source}` cannot be followed beside a redirect; remove that")
            declared[len(argv)], argument = _declared(expander, word)
            fields = [argument]
        elif word.literal is not None:
            argv.append(word.literal)
            spans.append(word.span)
            continue
        else:
            fields = expander.fields(word)
        argv += fields
        spans += [word.span] * len(fields)
    expander.budget.spend(len(argv))
    hidden: dict[str, Variable | None] = {}
    if not argv:
        if node.assignments and any(each.target.literal is None for each in node.redirects):
            raise DoubtError(
                "shells differ on whether a redirect sees the assignment beside it; separate them"
            )
        for assignment in node.assignments:
            expander.perform(assignment)
    redirection = redirect(expander, node.redirects) if node.redirects else _NOT_REDIRECTED
    for assignment in node.assignments if argv else ():
        expander.prefixed = tuple(hidden)
        hidden.setdefault(assignment.name, _assign_for_command(expander, assignment))
    expander.prefixed = ()
    return _Expanded(tuple(argv), tuple(spans), declared, redirection, hidden)


def _declared(expander: Expander, word: Assignment) -> tuple[Declared, Value]:
    if word.subscript is not None or (word.elements is None and _has_braces(expander, word)):
        raise DoubtError(f"`{word.source}` cannot be followed here; assign it in a command of its own")
    if word.elements is not None:
        elements = tuple(field for element in word.elements for field in expander.fields(element))
        return Declared(word.name, elements, word.appends), word.source
    value = expander.assigned(word.value, word.source.partition("=")[2])
    argument = concatenate([word.name + "+" * word.appends + "=", value], word.source)
    return Declared(word.name, value, word.appends), argument


def _has_braces(expander: Expander, word: Assignment) -> bool:
    return expand_braces(word.value, expander.budget) != [word.value]


def _assign_for_command(expander: Expander, assignment: Assignment) -> Variable | None:
    """Returns the variable that it hides."""
    name = assignment.name
    is_plain = assignment.elements is None and assignment.subscript is None
    if not is_plain or expander.variable(name).attributes - {"=", "~"}:
        raise DoubtError(f"`{assignment.source}` cannot be followed before a command; assign it on its own")
    value = expander.assigned(assignment.value, assignment.source.partition("=")[2])
    hidden = expander.state.variables.get(name)
    expander.assign_scalar(name, value, assignment.appends)
    expander.put(name, Variable(expander.scalar(name), exported=True, attributes=frozenset("=")))
    return hidden


def _restored(state: State, hidden: dict[str, Variable | None], cwd: Value) -> State:
    for name, old in hidden.items():
        current = state.variables.get(name)
        if current is None or current.attributes != {"="}:  # Shells differ on whether a change lasts.
            restored: Variable | None = Variable(
                Unknown(f"${name}"), True, (old or Variable(None)).attributes
            )
        else:
            restored = old.moved() if old and state.cwd != cwd else old
        state = state.with_variable(name, restored)
    return state


def _run(expander: Expander, node: Simple, command: _Expanded, visit: object, state: State) -> Outcome:
    if not command.argv:  # `$(<file)` is the file's content.
        return any_status([state if command.redirection.stdin is None else printing(state, SOME_OUTPUT)])
    expander.state = state
    name = command.argv[0]
    if isinstance(name, str) and (body := state.functions.get(name)):
        return _call(expander.walker, body, command.argv[1:], state)
    return dispatch(
        Call(expander, command.argv, command.spans, node.span, visit, command.declared, bool(command.hidden))
    )


def _call(walker: Walker, body: Node, arguments: tuple[Value, ...], state: State) -> Outcome:
    if any(running is body for running in walker.calls):
        raise DoubtError("a function calls itself, which cannot be followed; use a loop")
    entered = state._replace(arguments=arguments, frames=(*state.frames, Frame(state.arguments, {})))
    outer = walker.returned, walker.loops
    walker.returned, walker.loops = [], []
    walker.calls.append(body)
    try:
        outcome = combined([walker.node(body, [entered]), any_status(walker.returned)])
    finally:
        walker.returned, walker.loops = outer
        walker.calls.pop()
    walker.may_trap(outcome.states)  # A subshell that ends with the function still has its locals.
    return Outcome(*(merged(end.returned(len(state.frames)) for end in ends) for ends in outcome))
