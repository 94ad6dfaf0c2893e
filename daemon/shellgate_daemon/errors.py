"""Faults that a caller is told about. Each class carries the status that it maps to."""

from typing import ClassVar


class DaemonError(Exception):
    """The message names the cause and the remedy. `reason` is a stable name for programs."""

    status: ClassVar[str] = "INTERNAL"

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class InvalidRequestError(DaemonError):
    status = "INVALID_ARGUMENT"


class NotFoundError(DaemonError):
    status = "NOT_FOUND"


class AlreadyExistsError(DaemonError):
    status = "ALREADY_EXISTS"


class RefusedError(DaemonError):
    status = "PERMISSION_DENIED"


class UnauthenticatedError(DaemonError):
    status = "UNAUTHENTICATED"


class PreconditionError(DaemonError):
    status = "FAILED_PRECONDITION"


class ExhaustedError(DaemonError):
    status = "RESOURCE_EXHAUSTED"


class UnavailableError(DaemonError):
    status = "UNAVAILABLE"


class WithdrawnError(DaemonError):
    status = "CANCELLED"


class TooSlowError(DaemonError):
    status = "DEADLINE_EXCEEDED"


class StartupError(Exception):
    """The daemon cannot start. The message names the cause and the remedy."""
