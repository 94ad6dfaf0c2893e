"""What `run`, `grep` and `fetch` do with the events that the gate sends."""

import asyncio
from typing import Any, Self

import grpc

from shellgate import AsyncClient, RefusedError, ShellgateError
from shellgate.v1.events_pb2 import ApprovalPending, ApprovalResolved
from shellgate_cli import approving, keyboard
from shellgate_cli.terminal import note


class Escalations:
    """At a terminal it asks the person there. Elsewhere it waits only if an approver is watching."""

    def __init__(self, client: AsyncClient) -> None:
        self.keyboard_is_free = True
        self._client = client
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for question in self._questions.values():
            question.cancel()

    def see(self, event: Any) -> None:
        """Takes any response of Execute, Grep or Fetch. Raises RefusedError if nobody could answer."""
        match event.WhichOneof("event"):
            case "approval_pending":
                self._pending(event.approval_pending)
            case "approval_resolved":
                self._resolved(event.approval_resolved)
            case "blocked":
                note(f"blocked: {event.blocked.reason}")

    def _pending(self, pending: ApprovalPending) -> None:
        if self.keyboard_is_free and keyboard.at_terminal():
            self._questions[pending.approval_id] = asyncio.create_task(self._ask(pending.approval_id))
        elif pending.watchers:
            note(f"waiting for approval of request {pending.approval_id}")
        else:
            reasons = " ".join(dict.fromkeys(action.reason for action in pending.actions[:3]))
            advice = (
                "Nobody is there to approve it: run it at a terminal, or start `shellgate approve` first."
            )
            raise RefusedError(f"{reasons}\n{advice}", grpc.StatusCode.PERMISSION_DENIED, "APPROVAL_REQUIRED")

    def _resolved(self, resolved: ApprovalResolved) -> None:
        if question := self._questions.pop(resolved.approval_id, None):
            question.cancel()
        elif resolved.approved:
            note(f"approved by {resolved.approver}" + (f": {resolved.comment}" if resolved.comment else ""))

    async def _ask(self, approval_id: str) -> None:
        async with self._one_at_a_time:
            try:
                for approval in await self._client.list_approvals():
                    if approval.approval_id == approval_id and not await approving.ask(
                        self._client, approval
                    ):
                        await self._client.resolve_approval(approval_id, approve=False)
            except ShellgateError as error:
                note(f"waiting for approval of request {approval_id}. {error}")
