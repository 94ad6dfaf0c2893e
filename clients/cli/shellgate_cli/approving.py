"""Showing a request to a person at a terminal, and taking their answer."""

import sys
from typing import Literal

from shellgate import AsyncClient, ShellgateError
from shellgate.v1.approval_pb2 import Approval
from shellgate_cli import keyboard
from shellgate_cli.terminal import note, visible

_SCOPES: dict[str, Literal["once", "session", "always"]] = {
    "y": "once",
    "yes": "once",
    "s": "session",
    "session": "session",
    "a": "always",
    "always": "always",
}
_REFUSALS = ("n", "no", "")


def describe(approval: Approval) -> str:
    """Every line of the requester's text stands behind a bar, so none can pass for one of ours.

    What needs approval comes last, where a long command cannot push it off the screen.
    """
    lines = [visible(f"Request {approval.approval_id} from {approval.principal}, in {approval.working_dir}")]
    if approval.description:
        lines += ["The requester says:", *_quoted(approval.description)]
    if approval.env:
        lines += [
            "With the variables:",
            *(f"  | {visible(f'{k}={v}')}" for k, v in sorted(approval.env.items())),
        ]
    if approval.stdin:
        lines += ["With the input:", *_quoted(approval.stdin.decode(errors="surrogateescape"))]
    if approval.interactive:
        lines.append("More input can be sent to it once it runs.")
    lines += [f"{visible(approval.tool)}:", *_quoted(approval.command), "Needs approval:"]
    for action in approval.actions:
        lines += [f"  {action.kind} {visible(action.subject)}", f"      {visible(action.reason)}"]
        if action.HasField("proposal"):
            lines.append(
                f"      A grant would allow {action.proposal.kind} `{visible(action.proposal.text)}`."
            )
    return "\n".join(lines)


async def ask(client: AsyncClient, approval: Approval) -> bool:
    """Returns False if input ended before an answer."""
    lasting = any(action.HasField("proposal") for action in approval.actions)
    offered = ["once", *["session"] * (lasting and bool(approval.session_id)), *["always"] * lasting]
    choices = ", ".join(
        {"once": "[y]es", "session": "this [s]ession", "always": "[a]lways"}[s] for s in offered
    )
    print("\n" + describe(approval), file=sys.stderr)
    while True:
        keyboard.forget_typed_ahead()
        print(f"Approve? {choices}, [N]o, then any comment: ", end="", file=sys.stderr, flush=True)
        if (line := await keyboard.read_line()) is None:
            return False
        word, _, comment = line.partition(" ")
        choice = word.lower().rstrip(",.:")
        if choice in _REFUSALS or _SCOPES.get(choice) in offered:
            try:
                await client.resolve_approval(
                    approval.approval_id,
                    approve=choice in _SCOPES,
                    scope=_SCOPES.get(choice, "once"),
                    comment=comment,
                )
            except ShellgateError as error:
                note(str(error))
            return True


def _quoted(text: str) -> list[str]:
    return [f"  | {visible(line)}" for line in text.removesuffix("\n").split("\n")]
