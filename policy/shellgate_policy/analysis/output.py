"""What is known of a run's standard output."""

import os
import re
from dataclasses import replace

from shellgate_policy.analysis.files import real_path
from shellgate_policy.analysis.go import go_setting
from shellgate_policy.analysis.tracing import Trace
from shellgate_policy.catalog.entries import Kind, Output
from shellgate_policy.catalog.printed import some_word
from shellgate_policy.values import Unknown, Value, shown

_PLAIN = re.compile(r"(?!.*\.\.)(?![/.])\S+")


def printed(trace: Trace) -> Value:
    prints, scope = trace.description.behaviour.prints, trace.scope
    source = "$(" + " ".join(map(shown, trace.command.argv[:8])) + ")"
    if prints == Output.UNKNOWN or trace.caveat or trace.disguise:
        return Unknown(source)
    if prints in (Output.PATHS, Output.VISIBLE_PATHS):
        return trace.found(source, skips_hidden=prints == Output.VISIBLE_PATHS)
    if prints == Output.WORD:
        return some_word(source, scope.cwd) if _is_plain(trace) else Unknown(source)
    if prints == Output.NUMBER:
        return Unknown(source, numeric=True)
    if prints == Output.TEMP:
        folder = scope.changed.get("TMPDIR", scope.inherited.get("TMPDIR")) or "/tmp"
        return os.path.join(folder, "tmp.XXXXXXXXXX\n") if isinstance(folder, str) else Unknown(source)
    if prints == Output.GO_SETTING:
        invocation = trace.description.invocation
        alone = len(invocation.words) == 2 and not invocation.flags
        setting = go_setting(invocation.words[1], scope) if alone else None
        return setting + "\n" if setting else Unknown(source)
    if prints == Output.REPOSITORY:
        return _repository(scope.cwd) or Unknown(source)
    if any(use.role.kind == Kind.READ and use.value != "-" for use in trace.description.uses):
        return Unknown(source)
    if prints == Output.STDIN:
        return scope.stdin
    if isinstance(scope.stdin, str):
        return Unknown(source)
    return replace(scope.stdin, source=source, prefix="")


def _is_plain(trace: Trace) -> bool:
    """A program may echo an argument that it does not understand, so those must be plain words too."""
    entry, invocation = trace.description.entry, trace.description.invocation
    texts = [*invocation.words, *(flag.value for flag in invocation.flags if flag.value)]
    if entry is None or any(flag.name not in entry.flags for flag in invocation.flags):
        return False
    return all(isinstance(text, str) and _PLAIN.fullmatch(text) for text in texts)


def _repository(cwd: Value) -> str | None:
    if not isinstance(cwd, str):
        return None
    folder = real_path(cwd)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder + "\n"
