"""The Python client of the shellgate daemon. Events and replies are the messages of `shellgate.v1`."""

from shellgate._address import Credentials, StrPath, default_address
from shellgate._async_client import AsyncClient
from shellgate._client import Client
from shellgate._errors import RefusedError, ShellgateError
from shellgate._requests import (
    ApplyOptions,
    CheckOptions,
    Command,
    ExecuteOptions,
    FetchOptions,
    GrepOptions,
    InputOptions,
    Limits,
    RecordFilters,
    Scope,
    TerminalSize,
)
from shellgate._results import FetchResult, GrepResult, Result
from shellgate._streams import AsyncStream, Stream

__all__ = [
    "ApplyOptions",
    "AsyncClient",
    "AsyncStream",
    "CheckOptions",
    "Client",
    "Command",
    "Credentials",
    "ExecuteOptions",
    "FetchOptions",
    "FetchResult",
    "GrepOptions",
    "GrepResult",
    "InputOptions",
    "Limits",
    "RecordFilters",
    "RefusedError",
    "Result",
    "Scope",
    "ShellgateError",
    "StrPath",
    "Stream",
    "TerminalSize",
    "default_address",
]
