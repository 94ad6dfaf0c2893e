"""Input for a running command."""

from dataclasses import dataclass

from shellgate_daemon.errors import PreconditionError
from shellgate_daemon.executions.execution import Execution
from shellgate_daemon.process.streams import TerminalSize


@dataclass(frozen=True, slots=True)
class Input:
    data: bytes
    close: bool
    interrupt: bool
    resize: TerminalSize | None


async def send_input(execution: Execution, sent: Input) -> None:
    process = execution.running_process()
    # The policy judged the command on the promise that its input was known.
    if (sent.data or sent.close) and not execution.spec.call.interactive:
        raise PreconditionError(
            "NOT_INTERACTIVE", "This command takes no input. Start it with keep_stdin_open or pty."
        )
    if sent.resize:
        if not process.streams.is_terminal:
            raise PreconditionError(
                "NO_TERMINAL", "This command has no terminal to resize. Start it with pty."
            )
        process.streams.resize(sent.resize)
    try:
        if sent.data:
            await process.streams.write(sent.data)
        if sent.interrupt:
            process.interrupt()
        if sent.close:
            await process.streams.end_input()
    except OSError as error:
        raise PreconditionError("INPUT_CLOSED", "The command's input is closed.") from error
