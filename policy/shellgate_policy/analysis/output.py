"""What is known of a run's standard output."""

import os

from shellgate_policy.analysis.files import Files, real_path
from shellgate_policy.analysis.tracing import Trace
from shellgate_policy.catalog.entries import Kind, Output
from shellgate_policy.values import Unknown, Value, shown


def printed(trace: Trace, files: Files) -> Value:
    prints, scope = trace.description.behaviour.prints, trace.scope
    source = "$(" + " ".join(map(shown, trace.command.argv[:8])) + ")"
    if prints == Output.UNKNOWN or trace.caveat or trace.disguise:
        return Unknown(source)
    if prints in (Output.PATHS, Output.VISIBLE_PATHS):
        return trace.found(source, skips_hidden=prints == Output.VISIBLE_PATHS)
    if prints == Output.WORD:
        return files.word(source, scope.cwd)
    if prints == Output.NUMBER:
        return Unknown(source, numeric=True)
    if prints == Output.TEMP:
        folder = scope.changed.get("TMPDIR", scope.inherited.get("TMPDIR")) or "/tmp"
        return os.path.join(folder, "tmp.XXXXXXXXXX\n") if isinstance(folder, str) else Unknown(source)
    if prints == Output.REPOSITORY:
        return _repository(scope.cwd) or Unknown(source)
    if any(use.role.kind == Kind.READ and use.value != "-" for use in trace.description.uses):
        return Unknown(source)
    if prints == Output.STDIN:
        return scope.stdin
    return Unknown(source, below=() if isinstance(scope.stdin, str) else scope.stdin.below)


def _repository(cwd: Value) -> str | None:
    if not isinstance(cwd, str):
        return None
    folder = real_path(cwd)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder + "\n"
