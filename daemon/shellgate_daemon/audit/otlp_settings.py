"""Where and how to reach a collector: the endpoint, and OpenTelemetry's standard variables."""

import re
import socket
import ssl
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

import httpx

from shellgate_daemon.errors import StartupError

_PATH = "/v1/logs"
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+=[ -~]*", re.ASCII)


class OtlpSettings(NamedTuple):
    url: str
    headers: dict[str, str]
    tls: ssl.SSLContext
    timeout_seconds: float
    resource: dict[str, str]


def read_settings(endpoint: str, environ: Mapping[str, str]) -> OtlpSettings:
    def option(name: str) -> str:
        return environ.get(f"OTEL_EXPORTER_OTLP_LOGS_{name}") or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")

    headers = _pairs(option("HEADERS"), "OTEL_EXPORTER_OTLP_HEADERS")
    if not all(_HEADER.fullmatch(f"{name}={value}") for name, value in headers.items()):
        raise StartupError("OTEL_EXPORTER_OTLP_HEADERS holds a character that an HTTP header cannot.")
    timeout = option("TIMEOUT") or "10000"
    if not re.fullmatch(r"[1-9][0-9]{0,8}", timeout):
        raise StartupError("OTEL_EXPORTER_OTLP_TIMEOUT must be a positive number of milliseconds.")
    resource = {"service.name": "shellgate", "host.name": socket.gethostname()}
    resource |= _pairs(environ.get("OTEL_RESOURCE_ATTRIBUTES", ""), "OTEL_RESOURCE_ATTRIBUTES")
    resource["service.name"] = environ.get("OTEL_SERVICE_NAME") or resource["service.name"]
    tls = _tls(option("CERTIFICATE"), option("CLIENT_CERTIFICATE"), option("CLIENT_KEY"))
    return OtlpSettings(_url(endpoint), headers, tls, int(timeout) / 1000, resource)


def _url(endpoint: str) -> str:
    try:
        url = httpx.URL(endpoint)
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 65536:
        raise StartupError("--otlp-endpoint must be an OTLP/HTTP URL, such as https://collector:4318.")
    return str(url.copy_with(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH))


def _pairs(text: str, variable: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in text.split(",") if item.strip()]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise StartupError(f"{variable} must be a list like name=value,name=value.")
    return {name.strip(): unquote(value).strip() for name, _, value in pairs}


def _tls(authority: str, certificate: str, key: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority or None)
        if certificate:
            # An empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(certificate, key or None, password="")
    except OSError as error:
        files = ", ".join(filter(None, (authority, certificate, key)))
        raise StartupError(
            f"The OTEL_EXPORTER_OTLP_* certificate files ({files}) cannot be loaded: {error}."
        ) from error
    return context
