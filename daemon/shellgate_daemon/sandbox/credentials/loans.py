"""Adding lent files and variables to a launch."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from shellgate_daemon.gate.permit import Approved, Clearance, LetThrough
from shellgate_daemon.masking.values import secret_values
from shellgate_daemon.operations.runner import Launch
from shellgate_policy.isolation.credentials import Loan, registry_loan
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.model.actions import Effect, Run, hides_code
from shellgate_policy.support.paths import is_within, read_small_file

_LOGIN = re.compile(r"(token|secret|password|_auth|ident)\w*\W*[=:]|://\S+@", re.IGNORECASE)


def with_loan(launch: Launch, loan: Loan, writable: Iterable[str] = ()) -> Launch:
    """A file in the workspace is left out: a command could have put a link there."""
    kinds = dict.fromkeys(loan.files, Kind.READ_ONLY) | dict.fromkeys(writable, Kind.WRITABLE)
    mounts = [
        Mount(kind, os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)), real)
        for path, kind in kinds.items()
        if (real := os.path.realpath(path)) == path or not is_within(path, launch.call.workspace)
    ]
    launch.gate.masks.add(_secrets(loan))
    job = launch.job._replace(env={**loan.variables, **launch.job.env})
    return replace(
        launch, job=job, lent=(*launch.lent, *mounts), lent_settings=(*launch.lent_settings, *loan.settings)
    )


def with_registry_loans(launch: Launch) -> Launch:
    """Lends to the whole command what its package managers need."""
    clearances = launch.gate.permit.clearances()
    for clearance in clearances:
        if isinstance(run := clearance.ruling.action, Run) and not isinstance(clearance, LetThrough):
            loan = registry_loan(run, launch.call.base_env or os.environ)
            if loan and _may_lend(loan, clearance, clearances):
                launch = with_loan(launch, loan)
    return launch


def with_lent_mounts(planned: Sequence[Mount], launch: Launch) -> list[Mount]:
    kept = (mount for mount in planned if not any(is_within(mount.path, lent.path) for lent in launch.lent))
    return [*kept, *dict.fromkeys(launch.lent)]


def _secrets(loan: Loan) -> set[str]:
    """Only the logins: the address of a registry, for one, is in ordinary output too."""
    lines = [line for file in loan.files for line in read_small_file(file).splitlines()]
    lines += [f"{name}={value}" for name, value in loan.variables.items()]
    return secret_values("\n".join(filter(_LOGIN.search, lines)))


def _may_lend(loan: Loan, clearance: Clearance, clearances: list[Clearance]) -> bool:
    """A remembered answer holds for the run and the logins that were shown, and not for new neighbours."""
    if not isinstance(clearance, Approved):
        actions = [each.ruling.action for each in clearances]
        return not any(
            hides_code(a) or (isinstance(a, Run) and Effect.INSTALLS in a.effects) for a in actions
        )
    if clearance.approver:
        return loan.warning in clearance.ruling.reason
    neighbours = (each.ruling.action for each in clearances if each is not clearance)
    return clearance.ruling.lends == loan.names and not any(map(hides_code, neighbours))
