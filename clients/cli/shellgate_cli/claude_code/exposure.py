"""Noticing a command that asks for a secret variable, which the daemon would have kept from it."""

import os
import re

from shellgate_policy.actions import Action, Run
from shellgate_policy.decision import Decision, Verdict
from shellgate_policy.environment import inherited, looks_secret
from shellgate_policy.settings import EnvSettings
from shellgate_policy.values import shown

_ONLY_FLAGS = r"\A(?: -\S*)*\Z"
# The arguments, each after a space, with which a program prints variables that it does not name.
_PRINTS_ALL = {
    "set": r"\A\Z",
    "env": r"\A(?: (?:-[uC] \S+|--(?:unset|chdir) \S+|-\S*|\w+=\S*))*+\Z",
    **dict.fromkeys(("printenv", "export", "declare", "typeset"), _ONLY_FLAGS),
    **dict.fromkeys(("jq", "gojq", "yq"), r"\$ENV\b|(?<![\w./\"$-])env\b(?![/-]|\.json)"),
    **dict.fromkeys(("awk", "gawk", "mawk"), r"\bENVIRON\b"),
}


def secret_exposure(command: str, decision: Decision, settings: EnvSettings) -> str:
    """Why the command needs approval, or nothing. The text never holds a variable's value."""
    passed = inherited(os.environ, settings)
    secrets = {name for name, value in os.environ.items() if name not in passed and looks_secret(name, value)}
    if not secrets:
        return ""
    if named := secrets.intersection(re.findall(r"\w+", command)):
        exposure = f"It uses {', '.join(sorted(named))}, which may hold a secret."
    elif "${!" in command or any(_prints_all(ruling.action) for ruling in decision.rulings):
        exposure = "It can print the environment, which holds secrets. Name the variables that you need."
    else:
        return ""
    rules = {ruling.rule_id or "default" for ruling in decision.rulings if ruling.verdict != Verdict.ALLOW}
    return exposure + (f" The policy also stops it ({', '.join(sorted(rules))})." if rules else "")


def _prints_all(action: Action) -> bool:
    if not isinstance(action, Run) or not (pattern := _PRINTS_ALL.get(shown(action.invocation.program))):
        return False
    return re.search(pattern, "".join(f" {shown(word)}" for word in action.argv[1:])) is not None
