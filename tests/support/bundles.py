"""An HTTPS server on loopback that hosts one signed bundle."""

import base64
import hashlib
import json
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shellgate_daemon.fleet.bundle import Bundle, sign
from shellgate_daemon.fleet.keys import public_text
from tests.support.certificates import Authority


def denying(*programs):
    """A policy's text."""
    return yaml.safe_dump({"version": 1, "rules": [{"decision": "deny", "command": list(programs)}]})


def altered(data, **fields):
    return json.dumps(json.loads(data) | fields).encode()


def tampered(data):
    payload = base64.b64decode(json.loads(data)["payload"]).replace(b"deny", b"allow")
    return altered(data, payload=base64.b64encode(payload).decode())


class BundleServer:
    """Serves `body` with an ETag, unless `respond` is set: a function that is given the request's handler."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self.key = Ed25519PrivateKey.generate()
        self.authority = Authority(folder)
        self.body, self.respond, self.statuses, self.port = b"", None, [], 0
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(*self.authority.server())
        self.start()
        self.url = f"https://127.0.0.1:{self.port}/bundle.json"

    def publish(self, revision, policy, *, keys=(), name="default", age=0):
        signed_at = datetime.now(UTC) - timedelta(seconds=age)
        self.body = sign(Bundle(name, revision, signed_at, policy), keys or [self.key])
        return self.body

    def subscription(self, path=None, keys=(), **entries):
        """Writes a subscription to this server, and gives its path."""
        path = path or self._folder / "subscription.yaml"
        trusted = [public_text(key.public_key()) for key in keys or [self.key]]
        usual = {"version": 1, "url": self.url, "keys": trusted, "ca_file": str(self.authority.ca_file)}
        draft = path.with_suffix(".new")
        draft.write_text(yaml.safe_dump({key: value for key, value in (usual | entries).items() if value}))
        return str(draft.replace(path))

    def start(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._http.socket = self._tls.wrap_socket(self._http.socket, True, do_handshake_on_connect=False)
        self._http.host, self.port = self, self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        host = self.server.host
        (host.respond or _Handler.send_bundle)(self)

    def send_bundle(self):
        body = self.server.host.body
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        if self.headers["If-None-Match"] == etag:
            self.send(304)
        else:
            self.send(200, body, ETag=etag)

    def send(self, status, body=b"", **headers):
        self.server.host.statuses.append(status)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
