"""Deciding on a command that Claude Code will run itself: unconfined, and with all its environment."""

import os
import re
from collections.abc import Iterator
from contextlib import closing

from shellgate_cli.claude_code import guards
from shellgate_cli.claude_code.events import Event
from shellgate_cli.claude_code.exposure import secret_exposure
from shellgate_cli.terminal import visible
from shellgate_daemon.fleet.managed import machine_bundles
from shellgate_daemon.identity import local_user
from shellgate_policy.budget import Budget, OverBudgetError
from shellgate_policy.decision import Decision, Layer, Verdict
from shellgate_policy.requests import Context, Script
from shellgate_policy.rules.decide import decide
from shellgate_policy.rules.layers import Policy, PolicyText, Sources, load_policy
from shellgate_policy.settings import SandboxMode

# More than the daemon does in its own process: nothing else waits here, and a worker takes long to start.
_PARSER_BYTES, _STEPS = 8192, 50_000
_NEEDS_SANDBOX = (
    "The {} policy requires shellgate's sandbox, and Claude Code would run this outside it. "
    "Run commands through `shellgate mcp` instead."
)
_UNDER_ZSH = (
    "Claude Code runs this with zsh, of which only plain words can be checked. "
    "To be asked less, set CLAUDE_CODE_SHELL to the path of bash."
)


def decide_on(event: Event) -> tuple[str, str]:
    """The verdict and its reason. Raises PolicyError."""
    # The hook starts wherever the agent has gone, which must not change what a relative --policy names.
    os.chdir(event.workspace)
    policy = _load(event)
    verdict, reason = max(_opinions(event, policy), key=lambda opinion: opinion[0])
    return str(verdict), visible(reason, keep="\n")


def _load(event: Event) -> Policy:
    managed: tuple[str | PolicyText, ...] = (
        *event.managed,
        *machine_bundles(),
        guards.host_settings(event.workspace),
    )
    policy = load_policy(Sources(event.policy, managed), event.workspace)
    if stand_in := guards.for_missing_sandbox(policy):
        return load_policy(Sources(event.policy, (*managed, stand_in)), event.workspace)
    return policy


def _opinions(event: Event, policy: Policy) -> Iterator[tuple[Verdict, str]]:
    """Of the strictest, the first is given."""
    context = Context(event.workspace, event.cwd, dict(os.environ), local_user().name, confined=False)
    decision = _decide(policy, Script(event.command), context)
    if exposure := secret_exposure(event.command, decision, policy.settings.env):
        # The decision's own reason could quote the secret.
        yield max(decision.verdict, Verdict.ESCALATE), exposure
    yield decision.verdict, decision.reason
    if event.shell == "zsh" and decision.verdict == Verdict.ALLOW:
        yield _decide(policy, Script(event.command, "zsh"), context).verdict, _UNDER_ZSH
    if os.environ.get("CDPATH") and re.search(r"\b(?:cd|pushd)\b", event.command):
        moved = _decide(policy, Script(event.command, env={"CDPATH": os.environ["CDPATH"]}), context)
        yield moved.verdict, f"CDPATH is set, so `cd` may lead elsewhere. {moved.reason}"
    for chain in policy.layers:
        modes = (each.settings["sandbox.mode"] for each in chain.documents if "sandbox.mode" in each.settings)
        if chain.layer != Layer.USER and next(modes, SandboxMode.NONE) != SandboxMode.NONE:
            verdict = Verdict.DENY if chain.layer == Layer.MANAGED else Verdict.ESCALATE
            yield verdict, _NEEDS_SANDBOX.format(chain.layer)


def _decide(policy: Policy, script: Script, context: Context) -> Decision:
    try:
        return decide(policy, script, context, Budget(_PARSER_BYTES, _STEPS))
    except (OverBudgetError, RecursionError):
        from shellgate_policy.judge import Judge

        with closing(Judge(workers=1)) as judge:
            return judge.decide_in_worker(policy, script, context)
