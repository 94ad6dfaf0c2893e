"""One conditional GET, bounded in size and time. It uses the system's proxy settings and authorities."""

import http.client
import re
import socket
import ssl
import time
import urllib.error
import urllib.request
from contextlib import suppress
from typing import Any, NamedTuple

from shellgate_daemon.fleet.bundle import MAX_BYTES
from shellgate_daemon.fleet.threads import detached
from shellgate_policy.errors import PolicyError

_CREDENTIALS = re.compile(r"[^\s/]*@|\?\S*")


class Download(NamedTuple):
    body: bytes
    etag: str


def download(url: str, etag: str, ca_file: str | None, seconds: float) -> Download | None:
    """None if `etag` still holds. Raises PolicyError."""
    https = _Https(ca_file)
    try:
        # A socket's timeout bounds neither DNS nor a server that sends a byte now and then.
        return detached(lambda: _get(https, url, etag, seconds)).result(seconds)
    except TimeoutError:
        https.hang_up()
        raise PolicyError(f"the server did not answer within {seconds:g} s") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        # Some of urllib's errors quote the proxy's URL, or the one that a redirect gave.
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        text = _CREDENTIALS.sub("", str(cause)[:2000])
        raise PolicyError(ascii(text[:200])[1:-1] or type(cause).__name__) from None


class _Https(urllib.request.HTTPSHandler):
    """Remembers its connections, so that another thread can end them."""

    def __init__(self, ca_file: str | None) -> None:
        super().__init__()
        self._ca_file = ca_file
        self._connections: list[http.client.HTTPSConnection] = []

    def https_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(self._connect, req)

    def hang_up(self) -> None:
        for connection in self._connections:
            with suppress(OSError):
                if opened := connection.sock:
                    opened.shutdown(socket.SHUT_RDWR)

    def _connect(self, host: str, *_: Any, **options: Any) -> http.client.HTTPSConnection:
        try:
            tls = ssl.create_default_context(cafile=self._ca_file)
        except OSError as error:
            raise PolicyError(
                f"the authorities in {self._ca_file} cannot be loaded: {error.strerror}"
            ) from None
        self._connections.append(http.client.HTTPSConnection(host, context=tls, **options))
        return self._connections[-1]


def _get(https: _Https, url: str, etag: str, seconds: float) -> Download | None:
    deadline = time.monotonic() + seconds
    headers = {"User-Agent": "shellgate"} | ({"If-None-Match": etag} if etag else {})
    try:
        with _opener(https).open(urllib.request.Request(url, headers=headers), timeout=seconds) as response:
            tag = response.headers.get("ETag", "")
            return Download(_body(response, deadline), tag if tag.isascii() and tag.isprintable() else "")
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.NOT_MODIFIED and etag:
            return None
        raise PolicyError(f"the server answered with status {error.code}") from None


def _opener(https: _Https) -> urllib.request.OpenerDirector:
    """Knows no scheme but HTTPS, so a redirect cannot lead to another."""
    opener = urllib.request.OpenerDirector()
    proxies = {scheme: proxy for scheme, proxy in urllib.request.getproxies().items() if scheme == "https"}
    for handler in (
        https,
        urllib.request.ProxyHandler(proxies),
        urllib.request.UnknownHandler(),
        _Redirects(),
        urllib.request.HTTPDefaultErrorHandler(),
        urllib.request.HTTPErrorProcessor(),
    ):
        opener.add_handler(handler)
    return opener


class _Redirects(urllib.request.HTTPRedirectHandler):
    max_redirections = 5

    def redirect_request(self, req: Any, fp: Any, *rest: Any, **named: Any) -> urllib.request.Request | None:
        # urllib would read the redirect's own body, however long.
        fp.close()
        return super().redirect_request(req, fp, *rest, **named)


def _body(response: http.client.HTTPResponse, deadline: float) -> bytes:
    body = bytearray()
    while chunk := response.read1(1 << 16):
        body += chunk
        if len(body) > MAX_BYTES:
            raise PolicyError(f"it is larger than {MAX_BYTES >> 20} MiB")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)
