"""Carries the possible states of the shell through lists, pipelines, subshells and traps."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from shellgate_policy.model.actions import Action, Opaque
from shellgate_policy.model.requests import Shell
from shellgate_policy.model.unknowns import either, moved
from shellgate_policy.model.values import Span, Value
from shellgate_policy.shell.runtime.commands import Command, Observer, Scope
from shellgate_policy.shell.runtime.globs import Disk, Glob
from shellgate_policy.shell.runtime.state import Outcome, State, Trap, any_status, merged
from shellgate_policy.shell.runtime.streams import SOME_INPUT, SOME_OUTPUT, Descriptors, Input, printing
from shellgate_policy.shell.syntax.crosscheck import disagreement
from shellgate_policy.shell.syntax.cursor import Cursor
from shellgate_policy.shell.syntax.nodes import (
    MAX_NESTING,
    TOO_DEEP,
    Block,
    DoubtError,
    Node,
    Pipeline,
    Redirected,
    Simple,
    Statement,
    UnknownCodeError,
    Unreadable,
    block_of,
)
from shellgate_policy.shell.syntax.parser import parse
from shellgate_policy.support.budget import Budget

PERHAPS_ERREXIT = "perhaps errexit"


@dataclass(slots=True, eq=False, repr=False)
class Loop:
    """The states in which `break` or `continue` left the body of a running loop."""

    broken: list[State]
    continued: list[State]


class Walker(ABC):
    """One run of one shell. It reports what it finds to the observer. A subclass follows single commands."""

    def __init__(
        self, scope: Scope, observer: Observer, budget: Budget, shell: Shell, name: Value, may_be_old: bool
    ) -> None:
        self.scope = scope
        self.budget = budget
        self.shell = shell
        self.posix = shell == "sh"
        self.may_be_old = may_be_old
        """The shell may be bash 3.2."""
        self.script_name = name
        self.depth = scope.depth
        self.stdin = Input(scope.stdin, scope.cwd)
        self.descriptors = Descriptors(is_nested=scope.depth > 0)
        self._is_negated = False
        """Under `!`, bash ignores `set -e` only if that was on before."""
        self._may_be_killed = False
        self.is_in_trap = False
        self.is_tested = False
        """In a condition, where `set -e` does not apply."""
        self.loops: list[Loop] = []
        self.calls: list[Node] = []
        self.returned: list[State] = []
        self.exited: list[State] = []
        self.aborted: list[State] = []
        self._observer = observer
        self._disk = Disk(observer, budget)
        self._globs: dict[tuple[Glob, str], list[list[Value]]] = {}
        self._is_out_of_order = False
        """Something may run later or more often than where it is written."""
        self._is_salvaging = False
        """The script is unreadable already, so a further doubt would tell nothing."""
        self._reported: set[object] = set()
        self._outputs: dict[object, Value] = {}
        self._trapped: dict[int, tuple[Trap, list[State]]] = {}

    @abstractmethod
    def follow(self, node: Node, states: list[State]) -> Outcome:
        """Follows one command. Callers use `node`, which adds the limits and handles a DoubtError."""

    def parse(self, text: str, within: Span | None) -> Block:
        """Reads code for this shell. Every script comes through here, so that each is cross-checked."""
        cursor = Cursor(text, self.budget, self.posix, within, self.depth, 0, self.may_be_old)
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            doubt = DoubtError("the script is not valid Unicode; write such bytes as escapes for `printf`")
            return cursor.unreadable(0, doubt)
        if self.shell == "zsh":
            from shellgate_policy.shell.syntax.plain import parse_plain  # Rarely needed, and slow to import.

            script = parse_plain(cursor)
        else:
            script = parse(cursor)
        if reason := disagreement(cursor):
            self.report(Opaque(reason, within or Span(0, len(text))))
        return script

    def whole(self, script: Block, start: State) -> Value:
        output = self._once(script, start)
        # A glob may match what a later line writes, if the two run side by side, in a loop or in a trap.
        if self._globs and any(self._disk.expand(*key) != seen for key, seen in self._globs.items()):
            self.stdin = Input(self.scope.stdin, self.scope.cwd)
            output = self._once(script, start)
        return output

    def report(self, action: Action) -> None:
        if action not in self._reported:
            self._reported.add(action)
            self._observer.action(action)

    def report_command(self, command: Command) -> Value:
        scope = command.scope
        key = (command.span, command.modelled, command.argv, scope.cwd, scope.stdin, *scope.changed.items())
        if (output := self._outputs.get(key)) is None:
            output = self._outputs[key] = self._observer.command(command)
        return output

    def glob(self, glob: Glob, source: str) -> list[list[Value]]:
        results = self._disk.expand(glob, source)
        if self._is_out_of_order or self._trapped:
            self._globs.setdefault((glob, source), results)
        return results

    def may_exit(self, states: list[State]) -> None:
        self.exited = merged(self.exited + states)

    @contextmanager
    def out_of_order(self) -> Iterator[None]:
        before, self._is_out_of_order = self._is_out_of_order, True
        try:
            yield
        finally:
            self._is_out_of_order = before

    @contextmanager
    def redirected(self, stdin: Value | None, cwd: Value, moves_errors: bool = False) -> Iterator[None]:
        """If errors go to a pipe whose reader has gone, any message kills the subshell that prints it."""
        before = self.stdin, self._may_be_killed
        self.stdin = self.stdin if stdin is None else Input(stdin, cwd)
        self._may_be_killed |= moves_errors and self._is_out_of_order
        try:
            yield
        finally:
            self.stdin, self._may_be_killed = before

    def script(self, script: Block, states: list[State]) -> Outcome:
        """Follows text that the shell reads line by line: the script itself, or what it gives to `eval`."""
        outer, self.aborted = self.aborted, []
        depth = len(states[0].frames)
        outcome, line_start = any_status(states), states
        for statement in script:
            reaching = outcome.states
            if isinstance(statement.pipelines[0].stages[0], Unreadable):
                # After a syntax error nothing on its line runs, not even an `exit` before it.
                reaching = merged(reaching + line_start)
            outcome = self.block((statement,), reaching)
            if self.aborted and (statement.terminator != ";" or statement is script[-1]):
                resumed = [state.returned(depth) for state in self.aborted]
                outcome = Outcome(outcome.succeeded, merged(outcome.failed + resumed))
                outer, self.aborted = merged(outer + self.aborted), []
            if statement.terminator == "\n":
                line_start = outcome.states
        self.aborted = outer
        return outcome

    def block(self, block: Block, states: list[State], tested: bool = False) -> Outcome:
        before, self.is_tested = self.is_tested, self.is_tested or tested
        outcome = None
        try:
            for statement in block:
                states = outcome.states if outcome else states
                if statement.terminator == "&":
                    outcome = any_status(merged(self._background(statement, state) for state in states))
                else:
                    outcome = self._list(statement.pipelines, states)
        finally:
            self.is_tested = before
        return outcome or any_status(states)

    def node(self, node: Node, states: list[State]) -> Outcome:
        if not states:
            return any_status(states)
        self.budget.spend(len(states) * (1 + (len(states[0].variables) >> 3)))
        self.may_trap(states)
        if self._may_be_killed:
            self.may_exit([state for state in states if state.printed])
        levels = type(node) is not Redirected
        self.depth += levels
        try:
            if self.depth > MAX_NESTING + 1:
                raise DoubtError(TOO_DEEP)
            return self.follow(node, states)
        except DoubtError as doubt:
            unreadable = not isinstance(doubt, UnknownCodeError)
            if not self._is_salvaging:
                self.report(Opaque(str(doubt), node.span, unreadable))
            if self.depth <= MAX_NESTING:
                self._salvage(node, states, unreadable)
            return any_status([printing(state, SOME_OUTPUT) for state in states])
        finally:
            self.depth -= levels
            if self._trapped and not all(trap.on_exit_only for trap, _ in self._trapped.values()):
                self.stdin.seen_by(object(), "")  # A trap may run now, and read from it.

    def subshell(self, body: Block, state: State, keeps_traps: bool = False) -> list[State]:
        """Follows a subshell, and returns the states in which it may end.

        A simple command in a pipeline or in the background `keeps_traps`: if an expansion fails there, bash
        runs the EXIT trap with that command's variables.
        """
        if state.traps and not keeps_traps:
            state = state._replace(traps=tuple(trap for trap in state.traps if not trap.on_exit_only))
        outer = self.loops, self.returned, self.exited, self.aborted
        self.loops = [Loop([], [])] if self.loops else []
        self.returned, self.exited, self.aborted = [], [], []
        try:
            ends = self.block(body, [state]).states + self.returned + self.exited + self.aborted
            ends += [end for loop in self.loops for end in loop.broken + loop.continued]
        finally:
            self.loops, self.returned, self.exited, self.aborted = outer
        self.may_trap(ends)
        return ends

    def outputs(
        self, body: Block, state: State, inherits_errexit: bool = False, keeps_traps: bool = False
    ) -> list[Value]:
        """What a subshell may print."""
        options = state.options if inherits_errexit else _unsure_of_errexit(state.options)
        is_fresh = state.printed == "" and options is state.options
        start = state if is_fresh else state._replace(printed="", options=options)
        return _outputs(self.subshell(body, start, keeps_traps), state.cwd)

    def detached(self, body: Block, state: State, reads_pipe: bool) -> State:
        """Follows a process substitution, and returns the state of the shell that started it."""
        with self.out_of_order(), self.redirected(SOME_INPUT if reads_pipe else None, state.cwd):
            self.subshell(body, state._replace(printed=None, options=_unsure_of_errexit(state.options)))
        return printing(state, SOME_OUTPUT) if reads_pipe else state

    def piped_from(self, body: Block, state: State) -> Value:
        """Follows `< <(...)`, and says what can be read from it."""
        self.stdin.seen_by(body, state.cwd)
        with self.out_of_order():
            return either(self.outputs(body, state), SOME_INPUT.source)

    def _salvage(self, node: Node, states: list[State], unreadable: bool) -> None:
        """Reports what can still be made out in a node. None of it changes the state after the node."""
        from shellgate_policy.shell.syntax.salvage import salvaged  # Rarely needed.

        was_salvaging, self._is_salvaging = self._is_salvaging, self._is_salvaging or unreadable
        outer = self.loops, self.returned, self.exited, self.aborted
        self.loops, self.returned, self.exited, self.aborted = [], [], [], []
        try:
            for statement in salvaged(node, self.budget):
                # An `exit` may have lost the condition that it stood under.
                states = self.block((statement,), states, tested=True).states or states
        finally:
            self.loops, self.returned, self.exited, self.aborted = outer
            self._is_salvaging = was_salvaging

    def _once(self, script: Block, start: State) -> Value:
        ends = self.script(script, [start]).states + self.exited + self.returned
        self.may_trap(ends + [end.returned(0).interrupted() for end in ends if end.traps])
        if self._trapped:
            self._follow_traps()
        return either(_outputs(ends, start.cwd), SOME_OUTPUT.source)

    def _list(self, pipelines: tuple[Pipeline, ...], states: list[State]) -> Outcome:
        succeeded: list[State] = states
        failed: list[State] = []
        was_tested, was_negated = self.is_tested, self._is_negated
        for pipeline in pipelines:
            self.is_tested = was_tested or pipeline is not pipelines[-1]
            self._is_negated = was_negated or pipeline.negated
            entering = failed if pipeline.joiner == "||" else succeeded
            if len(pipeline.stages) == 1:
                good, bad = self.node(pipeline.stages[0], entering)
            else:
                good = bad = merged([self._pipe(pipeline.stages, state) for state in entering])
            if not (self.is_tested or pipeline.negated):
                bad = self._surviving(bad, pipeline)
            if pipeline.negated:
                good, bad = bad, good
            succeeded = merged(succeeded + good) if pipeline.joiner == "||" else good
            failed = merged(failed + bad) if pipeline.joiner == "&&" else bad
        self.is_tested, self._is_negated = was_tested, was_negated
        return Outcome(succeeded, failed)

    def _surviving(self, failed: list[State], pipeline: Pipeline) -> list[State]:
        """Those of the states of a failed command that `set -e` lets go on."""
        stopped = [state for state in failed if not state.options.isdisjoint(("errexit", PERHAPS_ERREXIT))]
        if not stopped:
            return failed
        self.may_exit(stopped)
        is_sure = isinstance(pipeline.stages[0], Simple) and not self._is_negated
        return [state for state in failed if not (is_sure and "errexit" in state.options)]

    def _pipe(self, stages: tuple[Node, ...], state: State) -> State:
        output: Value = ""
        before = self.stdin, self._is_out_of_order
        self._is_out_of_order = True
        try:
            for stage in stages:
                outputs = self.outputs(block_of(stage), state, keeps_traps=isinstance(stage, Simple))
                output = either(outputs, SOME_OUTPUT.source)
                self.stdin = Input(output, state.cwd)
        finally:
            self.stdin, self._is_out_of_order = before
        return printing(state, output)

    def _background(self, statement: Statement, state: State) -> State:
        self.stdin.seen_by(statement, state.cwd)
        keeps_traps = any(isinstance(stage, Simple) for stage in statement.pipelines[0].stages)
        with self.out_of_order():
            self.subshell((replace(statement, terminator=";"),), state.with_printed(None), keeps_traps)
        return printing(state, SOME_OUTPUT)

    def may_trap(self, states: list[State]) -> None:
        for state in states:
            for trap in state.traps:
                self.budget.spend(2)
                seen = self._trapped.get(id(trap), (trap, []))[1]
                # Other traps may interrupt it, or follow its `exit`.
                others = tuple(other for other in state.traps if other is not trap)
                self._trapped[id(trap)] = trap, merged([*seen, state._replace(traps=others, printed=None)])

    def _follow_traps(self) -> None:
        """A trap may run in any state that the shell was in after it was set."""
        self.stdin = Input(SOME_INPUT, "")
        self.is_tested = self.is_in_trap = True
        while self._trapped:
            trap, states = self._trapped.popitem()[1]
            for state in states:
                self.returned = []
                ends = self.script(trap.body, [state]).states
                self.may_trap(ends)
                if not trap.on_exit_only and (self.returned or any(end != state for end in ends)):
                    reason = "a trap changes the shell's state at an unknown moment; end it with `exit`"
                    self.report(Opaque(reason, trap.body[0].pipelines[0].stages[0].span))
        self.is_tested = self.is_in_trap = False


def _unsure_of_errexit(options: frozenset[str]) -> frozenset[str]:
    """Whether `set -e` reaches into a substitution depends on the shell and its options."""
    return options - {"errexit"} | {PERHAPS_ERREXIT} if "errexit" in options else options


def _outputs(ends: list[State], cwd: Value) -> list[Value]:
    outputs: list[Value] = []
    for end in ends:
        printed = SOME_OUTPUT if end.traps else end.printed or ""
        printed = printed if end.cwd == cwd else moved(printed)
        if printed not in outputs:
            outputs.append(printed)
    return outputs or [SOME_OUTPUT]
