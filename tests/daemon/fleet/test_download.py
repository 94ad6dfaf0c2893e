"""The bounds of a download, and the proxy and authorities that it goes by."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shellgate_daemon.fleet.bundle import MAX_BYTES
from shellgate_daemon.fleet.download import download
from shellgate_policy.errors import PolicyError
from tests.support.relay import splice


def fetch(server, seconds=20):
    return download(server.url, "", str(server.authority.ca_file), seconds)


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda request: request.send(503), "status 503"),
        (lambda request: request.send(304), "status 304"),
        (lambda request: request.send(200, bytes(MAX_BYTES + 1)), "larger than 12 MiB"),
        (lambda request: request.send(302, Location=request.path), "status 302"),
        (lambda request: request.send(302, Location=f"http://{request.headers['Host']}/"), "type: http"),
        (lambda request: request.wfile.write(b"\x1b[2Jnonsense\r\n"), r"\\x1b\[2Jnonsense"),
    ],
    ids=["error", "unasked 304", "too large", "redirect loop", "redirect to http", "not http"],
)
def test_a_bad_answer_is_named(server, respond, cause):
    server.respond = respond
    with pytest.raises(PolicyError, match=cause):
        fetch(server)


def test_a_redirect_is_followed(server):
    server.respond = lambda request: (
        request.send(200, b"here") if request.path == "/moved" else request.send(307, Location="/moved")
    )
    assert fetch(server).body == b"here"


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_hung_up_on(server, opening):
    hung_up = threading.Event()

    def drip(request):
        try:
            request.wfile.write(opening)
            for _ in range(3000):
                request.wfile.write(b"x")
                hung_up.wait(0.02)
        except OSError:
            hung_up.set()

    server.respond = drip
    with pytest.raises(PolicyError, match="did not answer within 1 s"):
        fetch(server, 1)
    assert hung_up.wait(30)


def test_the_server_must_be_vouched_for(server, monkeypatch):
    server.body = b"here"
    with pytest.raises(PolicyError, match="CERTIFICATE_VERIFY_FAILED"):
        download(server.url, "", None, 20)
    with pytest.raises(PolicyError, match=r"missing\.pem cannot be loaded"):
        download(server.url, "", "missing.pem", 20)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.authority.ca_file))
    assert download(server.url, "", None, 20).body == b"here"


def test_an_error_does_not_quote_the_proxys_password(server, monkeypatch):
    monkeypatch.setenv("https_proxy", "http:/me:hunter2@127.0.0.1")
    with pytest.raises(PolicyError, match="proxy URL") as error:
        fetch(server)
    assert "hunter2" not in str(error.value)


def test_the_proxy_settings_are_honoured(server, monkeypatch):
    tunnels = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            tunnels.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", server.port)) as upstream:
                splice(self.connection, upstream)

    server.body = b"here"
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_port}")
        assert fetch(server).body == b"here"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert fetch(server).body == b"here"
    assert tunnels == [f"127.0.0.1:{server.port}"]
