"""The Python client of the shellgate daemon. Events and replies are the messages of `shellgate.v1`."""

from shellgate._address import default_address
from shellgate._async_client import AsyncClient
from shellgate._client import Client
from shellgate._errors import RefusedError, ShellgateError
from shellgate._results import FetchResult, GrepResult, Result
from shellgate._streams import AsyncStream, Stream

__all__ = [
    "AsyncClient",
    "AsyncStream",
    "Client",
    "FetchResult",
    "GrepResult",
    "RefusedError",
    "Result",
    "ShellgateError",
    "Stream",
    "default_address",
]
