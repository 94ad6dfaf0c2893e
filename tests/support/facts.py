"""The analyzer's findings on a command, in the notation of the catalog's examples."""

import os

from shellgate_policy import yamlfile
from shellgate_policy.actions import Host, Opaque, Read, Run, Write
from shellgate_policy.analyze import analyze
from shellgate_policy.budget import Budget
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.requests import Context, Script

ENVIRON = {"PATH": "/usr/bin:/bin", "HOME": "/home/me"}


def actions_of(request, workspace, catalog=None):
    request = Script(request) if isinstance(request, str) else request
    context = Context(str(workspace), str(workspace), ENVIRON)
    return analyze(request, context, catalog or Catalog(), Budget(1 << 20, 1_000_000))


def facts_of(request, workspace, catalog=None):
    actions = actions_of(request, workspace, catalog)
    runs = [action for action in actions if isinstance(action, Run)]
    facts = {str(effect) for run in runs for effect in run.effects}
    facts |= {f"run {_name(run.invocation.program)}" for run in runs[1:]}
    facts |= {mark for mark in ("caveat", "disguise") for run in runs if getattr(run, mark)}
    return facts | {_fact(action, str(workspace)) for action in actions if not isinstance(action, Run)}


def parse_facts(text):
    return {fact.strip() for fact in text.split(", ") if fact.strip()}


def read_examples(file):
    """Each command in a catalog file's examples, with the facts that it lists."""
    lines = yamlfile.load(str(file)).mapping()["examples"].text().splitlines()
    parts = [line.rpartition(" => ") for line in lines if line.strip() and not line.startswith("#")]
    return [(command.strip(), parse_facts(facts)) for command, _, facts in parts]


def _fact(action, workspace):
    match action:
        case Read(names_only=True):
            verb = "list"
        case Read(recursive=True):
            verb = "search" if action.skips_hidden else "read-tree"
        case Read():
            verb = "read"
        case Write():
            verb = ("delete" if action.deletes else "write") + ("-tree" if action.recursive else "")
        case Host():
            return f"host {_name(action.name)}"
        case Opaque():
            return "opaque"
    return f"{verb} {_path(action.path, workspace)}"


def _name(value):
    return value if isinstance(value, str) else "?"


def _path(path, workspace):
    if not isinstance(path, str):
        return " ".join(f"{_path(root, workspace)}/**" for root in path.below) or "?"
    path = os.path.normpath(path)
    near = path.startswith(os.path.dirname(workspace))
    return os.path.relpath(path, workspace) if near else path
