"""Which program needs which of the user's credentials, and what a question must say about lending them.

In a path, `~` is the home folder and `$NAME` one of the caller's variables. Variable names are globs.
"""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import takewhile
from string import Template
from typing import NamedTuple

from shellgate_policy.isolation.environment import looks_secret
from shellgate_policy.model.actions import Effect, Run
from shellgate_policy.model.decision import Decision, Ruling, Verdict
from shellgate_policy.support import yamlfile
from shellgate_policy.support.logins import holds_login
from shellgate_policy.support.paths import ancestors, home, is_within, read_small_file
from shellgate_policy.support.repository import repository_around

_ONLINE = frozenset({Effect.NETWORK, Effect.INSTALLS, Effect.PUBLISHES})


@dataclass(frozen=True, slots=True)
class Client:
    """A program that runs no project code, and so can have its credentials to itself."""

    files: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    """Those among them in which it keeps the tokens that it renews."""
    variables: tuple[str, ...] = ()
    """It gets the caller's values. A command that changes one has its own set-up, and is lent nothing."""
    options: tuple[str, ...] = ()
    """Variables that a command may set for it all the same."""
    hosts: tuple[str, ...] = ()
    """It reaches these without a further question."""
    offline: tuple[str, ...] = ()
    """Subcommands that need the credentials although they use no network."""
    helpers: tuple[str, ...] = ()
    """Programs that it starts and that may run project code. They go back to the command's sandbox."""
    uses: tuple[str, ...] = ()
    """Other clients, whose credentials it gets too."""
    computed: Mapping[str, str] = field(default_factory=dict)
    """Variables, each with the command that prints its value, as from a keyring."""
    unsafe: tuple[str, ...] = ()
    """Regexes for the arguments, one a line, with which it could give its credentials away."""


@dataclass(frozen=True, slots=True)
class Registry:
    """What git and package managers need to install from a private registry, or else to publish."""

    programs: tuple[str, ...]
    publishing: bool = False
    files: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """Globs for the project's own files, from the run's folder or one above. Those with a login are lent."""
    only_if: tuple[tuple[str, ...], str] | None = None
    """Files, and a regex that one of them must match. A relative path starts from the run's folder."""


class Loan(NamedTuple):
    """Credentials that exist on this machine."""

    files: list[str]
    variables: dict[str, str]
    settings: tuple[str, ...] = ()

    @property
    def names(self) -> str:
        return ", ".join([*self.files, *self.settings, *(f"${name}" for name in sorted(self.variables))])

    @property
    def warning(self) -> str:
        return f"All code that this command runs, hooks and package scripts included, can read {self.names}."


def clients() -> Mapping[str, Client]:
    return _table()[0]


def registry_loan(run: Run, environ: Mapping[str, str]) -> Loan | None:
    """What this run of a package manager needs, if anything. `environ` is the caller's, unfiltered."""
    if not run.effects & _ONLINE:
        return None
    needed = [
        registry
        for registry in _table()[1]
        if run.invocation.program in registry.programs
        and registry.publishing == (Effect.PUBLISHES in run.effects)
        and _applies(registry, run, environ)
    ]
    variables = matching((name for each in needed for name in each.variables), environ)
    secrets = {name: value for name, value in variables.items() if looks_secret(name, value)}
    files = existing((path for each in needed for path in each.files), environ)
    settings = _settings_with_logins([name for each in needed for name in each.settings], run, environ)
    return Loan(files, secrets, settings) if files or secrets or settings else None


def loans_asked(decision: Decision, environ: Mapping[str, str]) -> dict[Run, str]:
    """The names of what each escalated run would be lent, for `Context.loans`."""
    asked = (ruling.action for ruling in decision.rulings if ruling.verdict is Verdict.ESCALATE)
    return {
        run: loan.names for run in asked if isinstance(run, Run) and (loan := registry_loan(run, environ))
    }


def noting_loans(decision: Decision, environ: Mapping[str, str]) -> Decision:
    """Adds to a question what approving it would lend to code that the agent could have written."""
    if decision.verdict is not Verdict.ESCALATE:
        return decision
    warnings: dict[Ruling, str] = {
        ruling: loan.warning
        for ruling in decision.rulings
        if ruling.verdict is Verdict.ESCALATE
        and isinstance(ruling.action, Run)
        and (loan := registry_loan(ruling.action, environ))
    }
    rulings = (
        replace(r, reason=f"{r.reason} {warnings[r]}") if r in warnings else r for r in decision.rulings
    )
    reason = " ".join([decision.reason, *dict.fromkeys(warnings.values())])
    return replace(decision, reason=reason, rulings=tuple(rulings)) if warnings else decision


def expanded(texts: Iterable[str], environ: Mapping[str, str]) -> list[str]:
    """Leaves out each text whose variable is not set."""
    found = []
    for text in texts:
        with suppress(KeyError):
            found.append(Template(re.sub("^~", "$HOME", text)).substitute({"HOME": home(), **environ}))
    return list(filter(None, found))


def existing(paths: Iterable[str], environ: Mapping[str, str]) -> list[str]:
    """A variable may hold a list of paths, as KUBECONFIG does."""
    found = (os.path.normpath(path) for each in expanded(paths, environ) for path in each.split(os.pathsep))
    return [path for path in dict.fromkeys(found) if os.path.isabs(path) and os.path.exists(path)]


def matching(names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for each in names for name in environ if fnmatchcase(name, each)}


def _settings_with_logins(globs: list[str], run: Run, environ: Mapping[str, str]) -> tuple[str, ...]:
    """The home folder's are the user's, and not the project's."""
    own_home, found = environ.get("HOME") or home(), set[str]()
    for folder in (os.path.realpath(each) for each in run.folders if globs and isinstance(each, str)):
        repository = repository_around(folder)
        names = expanded(globs, {"GIT_DIR": glob.escape(repository.git_folder)} if repository else {})
        for top in takewhile(lambda up: not is_within(own_home, up), (folder, *ancestors(folder))):
            for name in names:
                found.update(glob.glob(os.path.join(glob.escape(top), name), recursive=True))
    return tuple(sorted(filter(holds_login, found)))


def _applies(registry: Registry, run: Run, environ: Mapping[str, str]) -> bool:
    if registry.only_if is None:
        return True
    paths, pattern = registry.only_if
    folders = [folder for folder in run.folders if isinstance(folder, str)] or ["/"]
    files = {os.path.join(folder, path) for folder in folders for path in expanded(paths, environ)}
    return any(re.search(pattern, read_small_file(file)) for file in files)


@cache
def _table() -> tuple[dict[str, Client], list[Registry]]:
    top = yamlfile.load(os.path.join(os.path.dirname(__file__), "credentials.yaml")).mapping()
    return (
        {name: _client(node) for name, node in top["clients"].mapping().items()},
        [_registry(node) for node in top["registries"].items()],
    )


def _client(node: yamlfile.Node) -> Client:
    keys = node.mapping(Client.__slots__)
    computed = keys.pop("computed").mapping() if "computed" in keys else {}
    return Client(
        computed={name: command.text() for name, command in computed.items()},
        **{key: tuple(value.texts()) for key, value in keys.items()},
    )


def _registry(node: yamlfile.Node) -> Registry:
    keys = node.mapping(Registry.__slots__)
    test = keys.pop("only_if").mapping() if "only_if" in keys else None
    return Registry(
        only_if=(tuple(test["files"].texts()), test["match"].text()) if test else None,
        publishing="publishing" in keys and keys.pop("publishing").boolean(),
        **{key: tuple(value.texts()) for key, value in keys.items()},
    )
