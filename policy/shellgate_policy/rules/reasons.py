"""Puts a verdict into words for the agent: what was refused, and what to do instead."""

from collections.abc import Sequence

from shellgate_policy.actions import Action, Host, Opaque, Read, Run, Write
from shellgate_policy.decision import Layer, Ruling, Verdict, describe
from shellgate_policy.rules.model import Finding
from shellgate_policy.rules.paths import is_within
from shellgate_policy.values import shown

MAX_SUBJECT = 120
MAX_REASONS = 3

_ASK = "Do without it, or ask the user."


def for_action(action: Action, finding: Finding, workspace: str) -> str:
    rule = finding.rule
    if finding.verdict == Verdict.ALLOW:
        return f"Allowed by rule `{rule.id}`." if rule else "Allowed by default."
    if isinstance(action, Opaque):
        start = (
            "The script cannot be read with confidence"
            if action.unreadable
            else "The script cannot be followed"
        )
        return f"{start}: {_sentence(action.reason)}"
    subject = _subject(action, workspace)
    outcome = "is denied" if finding.verdict == Verdict.DENY else "needs approval"
    if not finding.sure:
        return f"{subject} {outcome}: {_doubt(action, finding, workspace)}"
    if rule is None:
        return f"{subject} {outcome}: {_default(action, finding, workspace)}"
    layer = "" if finding.layer == Layer.USER else f"{finding.layer.replace('builtin', 'built-in')} "
    advice = _sentence(rule.reason) or (_ASK if finding.denies else "")
    if finding.below:
        advice = f"It takes in {_path(finding.below, workspace)}. {_narrow(action)} {advice}"
    return f"{subject} {outcome} under {layer}rule `{rule.id}`. {advice}".rstrip()


def for_decision(verdict: Verdict, rulings: Sequence[Ruling]) -> str:
    if verdict == Verdict.ALLOW:
        return "Allowed by the policy."
    reasons = list(dict.fromkeys(ruling.reason for ruling in rulings if ruling.verdict == verdict))
    more = [f"({len(reasons) - MAX_REASONS} more not shown.)"] if len(reasons) > MAX_REASONS else []
    return " ".join(reasons[:MAX_REASONS] + more)


def _subject(action: Run | Read | Write | Host, workspace: str) -> str:
    if isinstance(action, Run):
        return f"Running {_quoted(describe(action)[1])}"
    if isinstance(action, Host):
        return f"Reaching {_quoted(shown(action.name))}"
    if isinstance(action, Read):
        verb = "Listing" if action.names_only else "Reading"
    else:
        verb = "Removing" if action.deletes else "Writing"
    return f"{verb} {_path(shown(action.path), workspace)}"


def _doubt(action: Run | Read | Write | Host, finding: Finding, workspace: str) -> str:
    against = f"rule `{finding.rule.id}`" if finding.rule else "the policy's default"
    if finding.below:
        return f"it may take in {_path(finding.below, workspace)}, which {against} covers. {_narrow(action)}"
    if isinstance(action, Run):
        if all(isinstance(word, str) for word in action.argv):
            cause = action.disguise or action.caveat or "its arguments can be read in several ways"
            return f"it may match {against}, since {_sentence(cause)}"
        return f"part of it is not known before it runs, and may match {against}. Spell the values out."
    if isinstance(action, Host):
        return f"its host or port is not known before it runs, and may match {against}. Spell it out."
    if isinstance(action, Write) and isinstance(action.path, str) and finding.rule:
        return f"it may put files where {against} applies. Write to a new subfolder, or name the files."
    risk = f"may match {against}" if finding.rule else "may lie outside the workspace"
    return f"the path is not known before it runs, and {risk}. Spell the path out."


def _default(action: Run | Read | Write | Host, finding: Finding, workspace: str) -> str:
    if isinstance(action, Run):
        cause = action.disguise if action.disguise and not action.caveat else action.caveat
        return _sentence(cause) if cause else f"no rule allows it. {_ASK}"
    if isinstance(action, Host):
        if finding.layer == Layer.BUILTIN:
            return "it is a private or local address, and no host rule names it."
        return f"no rule allows this host. {_ASK}"
    what = _path(finding.below, workspace) if finding.below else "it"
    return f"{what} lies outside the workspace. Use a path inside it."


def _narrow(action: Action) -> str:
    if isinstance(action, Read):
        return "Name the files or subfolders, limit them with `--include`, or search with `rg` or `git grep`."
    return "Name the files or subfolders instead."


def _path(path: str, workspace: str) -> str:
    inside = is_within(path, workspace) and workspace != "/"
    return _quoted(path[len(workspace) + 1 :] or "." if inside else path)


def _quoted(text: str) -> str:
    line = text[: MAX_SUBJECT + 1].partition("\n")[0]
    return f"`{line}`" if line == text and len(line) <= MAX_SUBJECT else f"`{line[:MAX_SUBJECT]}...`"


def _sentence(text: str) -> str:
    text = text.strip() if len(text) < 1000 else text[:1000] + "..."
    return text if not text or text[-1] in ".!?" else text + "."
