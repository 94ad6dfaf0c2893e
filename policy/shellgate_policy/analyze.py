"""From a request to its actions: follows the script, and each command into what it starts."""

import os
from collections.abc import Sequence
from dataclasses import replace

from shellgate_policy.actions import Action, Effect, Opaque, Read, Run, Write
from shellgate_policy.analysis.files import Files, absolute
from shellgate_policy.analysis.guesses import guesses
from shellgate_policy.analysis.identity import Identity, identify
from shellgate_policy.analysis.output import printed
from shellgate_policy.analysis.tracing import STANDARD_INPUT, Start, Trace, unknown_code
from shellgate_policy.analysis.variables import judge_variables
from shellgate_policy.budget import Budget, OverBudgetError
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.catalog.describe import Description, describe, describe_freely, free_invocation
from shellgate_policy.catalog.entries import Behaviour, Entry, Kind, Language, Output, Role, Style, Use
from shellgate_policy.catalog.languages import fd, xargs
from shellgate_policy.catalog.languages.find import FOUND
from shellgate_policy.catalog.printed import some_word
from shellgate_policy.requests import Argv, Context, Exec, Script, Shell
from shellgate_policy.shell.commands import Command, Scope
from shellgate_policy.shell.streams import SOME_INPUT
from shellgate_policy.shell.unknowns import moved
from shellgate_policy.shell.walk import walk
from shellgate_policy.values import NO_SPAN, Span, Unknown, Value, shown

MAX_DEPTH = 64

_SHELLS: dict[Language | None, Shell] = {Language.BASH: "bash", Language.SH: "sh", Language.ZSH: "zsh"}
_READS_ONLY = frozenset({Effect.READS_ONLY})
_PLACEHOLDER = Opaque("")
_OWN_SCRIPT = Behaviour(frozenset({Effect.RUNS_PROJECT_CODE}))


def analyze(
    request: Script | Argv | Exec, context: Context, catalog: Catalog, budget: Budget
) -> list[Action]:
    if isinstance(request, Exec):
        return _executed(request, catalog)
    analyzer = _Analyzer(context, catalog, budget, request.stdin)
    scope = Scope(context.cwd, context.environ, request.env, request.stdin)
    if isinstance(request, Script):
        walk(request.text, scope, analyzer, budget, shell=request.shell)
    elif request.argv:
        analyzer.command(Command(request.argv, (NO_SPAN,) * len(request.argv), NO_SPAN, scope))
    return analyzer.finish()


def _executed(request: Exec, catalog: Catalog) -> list[Action]:
    """A program may go by the name of its file or, like busybox, by its first argument."""
    runs: dict[str, Action] = {}
    for name in map(os.path.basename, (request.executable, *request.argv[:1])):
        entry = catalog.entry(name)
        argv = (request.executable, *request.argv[1:])
        description = describe(entry, argv) if entry else _unknown(name, argv)
        behaviour = description.behaviour
        run = Run(argv, description.invocation, NO_SPAN, behaviour.effects, behaviour.caveat)
        runs.setdefault(entry.name if entry else name, run)
    return list(runs.values())


def _unknown(name: Value, argv: Sequence[Value]) -> Description:
    if isinstance(name, str):
        return describe_freely(name, argv, Behaviour(caveat=f"the catalog does not know `{name}`"))
    description = describe_freely(
        name, argv, Behaviour(caveat=f"`{name.source}` is not known before it runs")
    )
    return description._replace(invocation=replace(description.invocation, open_ended=True))


class _Analyzer:
    """The walk's observer."""

    def __init__(self, context: Context, catalog: Catalog, budget: Budget, stdin: Value) -> None:
        self._not_pipes = ("", stdin, SOME_INPUT)
        self._caller_types = isinstance(stdin, Unknown)
        self._context = context
        self._catalog = catalog
        self._budget = budget
        self._files = Files(context.workspace, budget)
        self.actions: list[Action] = []

    def finish(self) -> list[Action]:
        return list(dict.fromkeys([*self.actions, *self._files.through_links(self.actions)]))

    def action(self, action: Action) -> None:
        self._files.note_writes([action], by_build=False)
        self.actions.append(action)

    def command(self, command: Command) -> Value:
        argv = command.argv
        if command.modelled:
            invocation = free_invocation(argv[0], argv[1:])
            self.actions.append(Run(argv, invocation, command.span, _READS_ONLY, harmless=True))
            return Unknown(f"$({shown(argv[0])})")
        return self._run(command, identify(argv[0], command.scope, self._catalog, self._files))

    def _run(self, command: Command, identity: Identity) -> Value:
        self._budget.spend(4 + len(command.argv))
        if command.scope.depth > MAX_DEPTH:
            raise OverBudgetError(f"commands are nested more than {MAX_DEPTH} deep")
        trace = Trace(command, self._describe(command, identity), self._files)
        if identity.file is not None:
            trace.project(identity.file, command.spans[0])
            trace.names_project = True
            trace.disguise = f"it is the file `{shown(command.argv[0])}`, not an installed program"
        trace.follow_all()
        if trace.scope.changed:
            judge_variables(trace)
        if self._caller_types and trace.description.behaviour.interactive:
            trace.follow(Use(Role(Kind.OPAQUE), Unknown("input that is sent later")))
        place = len(self.actions)
        self.actions.append(_PLACEHOLDER)  # keeps the run ahead of what it starts, which may change it
        self.actions += trace.actions
        own, trace.actions = trace.actions, []
        outputs = [self._start(trace, start) for start in trace.starts]
        self._check_folder(trace, own)
        builds = Effect.RUNS_PROJECT_CODE in trace.effects or trace.has_style(Style.COMPILER)
        self._files.note_writes(own, by_build=builds and not trace.caveat)
        if trace.caveat:
            self._check_doubt(trace)
        self.actions += trace.actions
        if trace.caveat or identity.entry is None:
            self.actions += guesses(trace, self._catalog)
        harmless = _is_harmless(trace)
        self.actions[place] = Run(
            command.argv,
            trace.description.invocation,
            command.span,
            trace.effects,
            trace.caveat,
            trace.disguise,
            harmless and not trace.disguise,
            identity.file,
            trace.altered,
        )
        if harmless and len(outputs) == 1 and outputs[0] is not None:
            return outputs[0]
        return printed(trace)

    def _describe(self, command: Command, identity: Identity) -> Description:
        if identity.entry:
            return describe(identity.entry, command.argv, piped=command.scope.stdin not in self._not_pipes)
        if identity.file is not None:
            return describe_freely(identity.name, command.argv, _OWN_SCRIPT)
        return _unknown(identity.name, command.argv)

    def _check_folder(self, trace: Trace, own: Sequence[Action]) -> None:
        """Programs look at the folder that they run in, whether or not an argument names it."""
        cwd = trace.scope.cwd
        if cwd == self._context.workspace or self._files.in_workspace(cwd):
            return
        span = trace.command.span
        trace.actions.append(Read(cwd, span, names_only=True))
        if Effect.RUNS_PROJECT_CODE in trace.effects and not trace.names_project:
            trace.doubt(f"it runs the code in `{shown(cwd)}`, which is not known to be in the workspace")
        names_writes = any(isinstance(action, Write) for action in own)
        if Effect.WRITES in trace.effects and trace.description.is_subcommand and not names_writes:
            trace.actions.append(Write(cwd, span))

    def _check_doubt(self, trace: Trace) -> None:
        """A wrapper whose own flags are in doubt may run any part of its arguments."""
        entry = trace.description.entry
        if entry is None or not entry.kinds & {Kind.COMMAND, Kind.TOOL, Kind.SHELL}:
            return
        altered = entry.behaviour.harmless and any(
            use.role.kind == Kind.UNSAFE for use in trace.description.uses
        )
        if trace.description.in_doubt or altered:
            trace.actions.append(
                unknown_code(f"what `{entry.name}` runs is unclear: {trace.caveat}", trace.span(0))
            )

    def _start(self, trace: Trace, start: Start) -> Value | None:
        """Follows what a run starts. Gives its output, where that is the run's own."""
        use, scope = start.use, trace.scope
        direct = not start.variable and not use.flag and use.role.kind != Kind.PROGRAM
        changed = {name: value for name, value in scope.changed.items() if name != start.variable}
        scope = replace(scope, changed=changed, depth=scope.depth + 1)
        if scope.cwd != trace.command.scope.cwd:
            use = use._replace(arguments=tuple(map(moved, use.arguments)))
            scope = replace(scope, stdin=moved(scope.stdin))
        if use.role.kind == Kind.MODULE:
            return self._module(trace, use, scope)
        scope = scope if direct else replace(scope, stdin=SOME_INPUT)
        if use.role.kind == Kind.SCRIPT:
            return self._script_from_input(trace, use, scope)
        if use.role.kind == Kind.SHELL:
            return self._shell(trace, use, scope)
        if use.role.kind == Kind.PROGRAM:
            self.command(_nested(trace, use, (use.value, some_word("...", scope.cwd)), scope))
            return None
        return self._commands(trace, use, scope)

    def _commands(self, trace: Trace, use: Use, scope: Scope) -> Value | None:
        argv = (use.value, *use.arguments)
        language = _language(trace)
        if use.role.kind == Kind.TOOL:
            argv = (self._tool(trace, use.value), *use.arguments)
        if use.role.kind == Kind.SUBCOMMAND:
            argv = (trace.description.invocation.program, *argv)
        if language == Language.FD:
            argv = fd.command(argv)
        if language in (Language.FIND, Language.FD):
            visible = trace.description.behaviour.prints == Output.VISIBLE_PATHS
            argv = tuple(trace.found("{}", skips_hidden=visible) if word is FOUND else word for word in argv)
        if language != Language.XARGS:
            return self.command(_nested(trace, use, argv, scope))
        built = xargs.commands(argv, trace.description.invocation.flags, scope.stdin)
        outputs = [
            self.command(_nested(trace, use, each, replace(scope, stdin=SOME_INPUT))) for each in built
        ]
        # It runs any number of times, which leaves only a description of its output true.
        output = outputs[0] if len(outputs) == 1 else None
        return replace(output, several=True, parts=()) if isinstance(output, Unknown) else None

    def _tool(self, trace: Trace, spelled: Value) -> Value:
        name = (
            spelled[:1] + spelled[1:].partition("@")[0].partition("==")[0]
            if isinstance(spelled, str)
            else spelled
        )
        if name != spelled or not isinstance(name, str) or not self._catalog.entry(name):
            trace.add(Effect.INSTALLS)
            trace.add(Effect.NETWORK)
        return name

    def _module(self, trace: Trace, use: Use, scope: Scope) -> Value | None:
        name = use.value
        command = _nested(trace, use, (name, *use.arguments), scope)
        if not isinstance(name, str):
            return self._run(command, Identity(name))
        entry = self._catalog.module(shown(trace.description.invocation.program), name)
        own = self._own_module(name, scope.cwd, entry)
        if own is not None:
            trace.project(own, trace.span(use.position))
        if own is not None and entry is None:
            trace.follow_freely(use)
            trace.description = _wrapping(trace.description, False)
            return None
        trace.description = _wrapping(trace.description, own is None)
        return self._run(command, Identity(name, entry))

    def _own_module(self, name: str, cwd: Value, entry: Entry | None) -> Value | None:
        top = name.partition(".")[0]
        # A folder without `__init__.py` does not hide an installed module.
        places = [f"{top}.py", f"{top}/__init__.py"] + ([] if entry else [top, f"src/{top}", f"src/{top}.py"])
        paths = (absolute(place, cwd) for place in places if top and "/" not in top)
        return next((path for path in paths if self._files.may_exist(path)), None)

    def _script_from_input(self, trace: Trace, use: Use, scope: Scope) -> Value | None:
        if use.value not in STANDARD_INPUT:
            scope = replace(scope, stdin=Unknown(shown(use.value)))
            trace.follow(use._replace(role=use.role._replace(kind=Kind.READ)))
        if _language(trace) in _SHELLS:
            # Its commands inherit what is left of the script as their input.
            script = use._replace(value=scope.stdin, arguments=("sh", *use.arguments))
            return self._shell(trace, script, replace(scope, stdin=SOME_INPUT))
        if scope.stdin != "":
            trace.follow(use._replace(role=use.role._replace(kind=Kind.CODE)))
        if not isinstance(scope.stdin, str):
            trace.actions.append(
                unknown_code("it runs code from its input, which is not known", trace.span(0))
            )
        return None

    def _shell(self, trace: Trace, use: Use, scope: Scope) -> Value | None:
        shell = _SHELLS.get(_language(trace))
        # Only a shell has positional parameters; `watch` and its like join their arguments.
        parts = (use.value,) if shell else (use.value, *use.arguments)
        span = trace.span(use.position)
        if unknown := [part for part in parts if not isinstance(part, str)]:
            reason = f"it runs {unknown[0].source} as shell code, which is not known before it runs"
            trace.actions.append(unknown_code(reason, span))
            return None
        text, arguments = " ".join(map(shown, parts)), use.arguments if shell else ()
        return walk(text, scope, self, self._budget, shell=shell or "sh", arguments=arguments, span=span)


def _is_harmless(trace: Trace) -> bool:
    behaviour = trace.description.behaviour
    wraps = behaviour.harmless and any(not start.variable for start in trace.starts)
    return wraps and not trace.caveat and trace.effects <= _READS_ONLY | behaviour.effects


def _language(trace: Trace) -> Language | None:
    return trace.description.entry.language if trace.description.entry else None


def _wrapping(description: Description, harmless: bool) -> Description:
    return description._replace(behaviour=description.behaviour._replace(harmless=harmless))


def _nested(trace: Trace, use: Use, argv: tuple[Value, ...], scope: Scope) -> Command:
    spelled = (
        trace.command.spans[use.position : use.position + 1 + len(use.arguments)] if use.position else ()
    )
    span = Span(spelled[0].start, max(each.end for each in spelled)) if spelled else trace.command.span
    return Command(argv, (*spelled, *[span] * len(argv))[: len(argv)], span, scope)
