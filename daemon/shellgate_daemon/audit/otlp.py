"""Sends the log to an OpenTelemetry collector, at least once. Commands never wait for it."""

import asyncio
import hashlib
import json
import logging
import os
import random
from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

import httpx

from shellgate_daemon import files
from shellgate_daemon.audit import database, otlp_messages
from shellgate_daemon.audit.otlp_settings import OtlpSettings, read_settings
from shellgate_daemon.audit.query import records_after
from shellgate_daemon.audit.records import FIRST_HASH
from shellgate_daemon.audit.verify import Anchor
from shellgate_daemon.errors import StartupError

_CURSOR_VERSION = 1
_BATCH = 100
_LONGEST_PAUSE = 30
"""In polling intervals."""
_START = Anchor(0, FIRST_HASH)

_log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    body: bytes
    size: int
    last: Anchor


class _RefusedError(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"the collector answered {response.status_code}")
        self.too_large = response.status_code == 413
        wait = response.headers.get("retry-after", "")
        self.retry_after = min(float(wait), 300) if wait.isascii() and wait.isdigit() else 0


class OtlpExporter:
    """Of the daemons that share a log and an endpoint, one exports at a time."""

    def __init__(
        self, state_dir: str, endpoint: str, environ: Mapping[str, str] = os.environ, interval: float = 1.0
    ) -> None:
        self._state_dir = state_dir
        self._settings = read_settings(endpoint, environ)
        self._interval = interval
        self._batch_size = _BATCH
        self._unsent: _Batch | None = None
        self._failures = 0
        name = hashlib.sha256(self._settings.url.encode()).hexdigest()[:16]
        self._cursor = os.path.join(state_dir, f"audit-export-{name}.json")
        self._read_cursor()
        self._client = _client(self._settings)

    async def run(self) -> None:
        """Runs until cancelled."""
        async with self._client:
            while True:
                try:
                    await self._export_pending()
                    pause = self._interval
                except Exception as error:
                    pause = self._pause_after(error)
                await asyncio.sleep(pause)

    async def _export_pending(self) -> None:
        with ExitStack() as turn:
            try:
                turn.enter_context(files.locked(self._cursor, wait=False))
            except BlockingIOError:
                return
            # A batch that failed is kept, so an outage costs no reading or encoding.
            while batch := self._unsent or await asyncio.to_thread(self._next_batch):
                self._unsent = batch
                await self._send(batch)
                await asyncio.to_thread(self._write_cursor, batch.last)
                self._unsent = None
                if self._failures:
                    _log.warning("Audit export has resumed.")
                    self._failures = 0

    async def _send(self, batch: _Batch) -> None:
        async with asyncio.timeout(self._settings.timeout_seconds):
            response = await self._client.post(self._settings.url, content=batch.body)
        if not response.is_success:
            raise _RefusedError(response)
        # The protocol forbids sending these again.
        if count := otlp_messages.rejected(response.content):
            _log.warning("The collector rejected %d audit records up to %d.", count, batch.last.sequence)

    def _pause_after(self, error: Exception) -> float:
        if not self._failures:
            _log.warning("Audit export failed, and will be retried: %s.", str(error) or type(error).__name__)
        self._failures += 1
        pause: float = (
            self._interval * min(2 ** min(self._failures, 8), _LONGEST_PAUSE) * random.uniform(0.5, 1)
        )
        if not isinstance(error, _RefusedError):
            return pause
        if error.too_large and self._unsent and self._unsent.size > 1:
            self._batch_size, self._unsent = self._unsent.size // 2, None
            return 0
        return max(pause, error.retry_after)

    def _next_batch(self) -> _Batch | None:
        cursor = self._read_cursor()
        with database.reading(self._state_dir) as db:
            chain = database.read_chain(db)
            known = db.execute("SELECT hash FROM records WHERE sequence = ?", cursor[:1]).fetchone()
            # If the last record sent is not in this log (a restored backup, a power cut), all is sent again.
            after = cursor.sequence if known == (cursor.hash,) else 0
            records = records_after(db, after, self._batch_size)
        if not records:
            return None
        missed = range(cursor.sequence + 1, chain.pruned + 1)
        if missed:
            _log.warning("%s", otlp_messages.gap_text(missed))
        body = otlp_messages.encode(self._settings.resource, chain.id, records, missed)
        return _Batch(body, len(records), Anchor(records[-1].sequence, records[-1].hash))

    def _read_cursor(self) -> Anchor:
        """A cursor that is missing or damaged costs only duplicates."""
        try:
            with open(self._cursor, "rb") as file:
                stored = json.load(file)
            if stored["version"] > _CURSOR_VERSION:
                raise StartupError(f"{self._cursor} is from a newer shellgate. Upgrade, or delete the file.")
            return Anchor(int(stored["sequence"]), str(stored["hash"]))
        except (OSError, ValueError, KeyError, TypeError):
            return _START

    def _write_cursor(self, cursor: Anchor) -> None:
        files.replace(self._cursor, json.dumps({"version": _CURSOR_VERSION, **cursor._asdict()}).encode())


def _client(settings: OtlpSettings) -> httpx.AsyncClient:
    headers = httpx.Headers(settings.headers)
    headers["content-type"] = "application/x-protobuf"
    try:
        return httpx.AsyncClient(headers=headers, verify=settings.tls, timeout=None)
    except (ValueError, ImportError, httpx.InvalidURL):
        # The error itself may quote the proxy's password.
        raise StartupError(
            "Audit export cannot use the proxy in https_proxy, http_proxy or all_proxy. Name an HTTP proxy."
        ) from None
