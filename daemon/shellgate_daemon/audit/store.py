"""Every change to the log, each as one transaction. Nothing here waits for a lock."""

import fcntl
import os
import secrets
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from shellgate_daemon.audit import database
from shellgate_daemon.audit.records import Entry, Kind, chain_hash, compact_json
from shellgate_daemon.errors import StartupError

_INSERT = f"INSERT INTO records ({database.COLUMNS}) VALUES ({', '.join('?' * (len(Entry._fields) + 2))})"
_BATCH = 500
"""Records indexed or pruned in one transaction, so that appends get a turn in between."""
_PRUNE_STEP = 10
_DAY_US = 86_400_000_000


@dataclass(frozen=True, slots=True)
class Retention:
    """None keeps the limit that the log has, so a passing daemon cannot shorten another's retention."""

    max_days: float | None = None
    max_mib: float | None = None

    def __post_init__(self) -> None:
        if any(limit is not None and not 0 < limit < 1e9 for limit in (self.max_days, self.max_mib)):
            raise StartupError("--audit-max-days and --audit-max-mib must be above 0 and below a billion.")


class Change(NamedTuple):
    """An entry, and what it means for its call."""

    entry: Entry
    running: bool | None = None
    """Whether a command may be running from now on. None changes nothing."""
    ran: bool | None = None
    """Whether a retry of this request must not run. None changes nothing."""
    request_key: bytes = b""


class Store:
    """For one thread at a time."""

    def __init__(self, state_dir: str, retention: Retention) -> None:
        self.path = database.path_in(state_dir)
        self._locks = os.path.join(os.path.dirname(self.path), "audit-writers")
        self._daemon = secrets.token_hex(8)
        self._lock: int | None = None
        os.makedirs(state_dir, 0o700, exist_ok=True)
        os.makedirs(self._locks, 0o700, exist_ok=True)
        self._db = database.open_for_writing(self.path)
        try:
            self._file = os.stat(self.path)
            with self._transaction():
                database.create_schema(self._db, self.path)
                self._announce_self()
                self._set_retention(retention)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()
        if self._lock is not None:
            with suppress(OSError):
                os.unlink(os.path.join(self._locks, self._daemon))
            os.close(self._lock)
            self._lock = None

    def append(self, changes: Sequence[Change]) -> None:
        with self._transaction():
            for change in changes:
                self._track(change, self._insert(change.entry))

    def find_request(self, key: bytes) -> str | None:
        rows = self._db.execute("SELECT execution_id FROM requests WHERE key = ? LIMIT 1", (key,)).fetchall()
        return rows[0][0] if rows else None

    def mark_interrupted(self) -> None:
        """Closes the runs of dead daemons. The write lock makes sure that only one daemon does."""
        with self._transaction():
            alive = {name for name in os.listdir(self._locks) if self._is_alive(name)}
            runs = self._db.execute("SELECT * FROM open_runs ORDER BY sequence").fetchall()
            for execution_id, daemon, sequence in runs:
                if daemon not in alive:
                    self._insert(self._interruption(execution_id, sequence))
                    self._db.execute("DELETE FROM open_runs WHERE execution_id = ?", (execution_id,))

    def index(self) -> bool:
        """Adds a batch of records to the indexes. Tells whether more are waiting."""
        with self._transaction():
            chain = database.read_chain(self._db)
            done = max(chain.indexed, chain.pruned)
            end = min(chain.head, done + _BATCH)
            self._db.execute("UPDATE records SET indexed = 1 WHERE sequence BETWEEN ? AND ?", (done + 1, end))
            latest, disorder = chain.latest_us, chain.disorder_us
            times = "SELECT CAST(time_us AS INTEGER) FROM records WHERE sequence BETWEEN ? AND ? "
            for (moment,) in self._db.execute(times + "ORDER BY sequence", (done + 1, end)):
                latest, disorder = max(latest, moment), max(disorder, min(latest - moment, latest))
            self._db.execute(
                "UPDATE chain SET (indexed, latest_us, disorder_us) = (?, ?, ?)", (end, latest, disorder)
            )
        return end < chain.head

    def prune(self) -> bool:
        """Removes a batch of the oldest records, if retention asks for it. Tells whether the log shrank."""
        with self._transaction():
            before = database.read_chain(self._db)
            days, mib = before.max_days, before.max_mib
            oldest_kept = now_us() - days * _DAY_US
            # Both limits have some slack, or a full log would gain a prune record for every other record.
            if self._aged(oldest_kept - days * _DAY_US / 100, 1):
                cause = "age"
                self._remove(self._aged(oldest_kept, _BATCH))
            elif self._used_mib() > mib:
                cause = "size"
                for _ in range(_BATCH // _PRUNE_STEP):
                    if self._used_mib() > 0.95 * mib:
                        self._remove(_PRUNE_STEP)
            else:
                return False
            after = database.read_chain(self._db)
            if after.pruned > before.pruned:
                self._note(Kind.PRUNE, through=after.pruned, through_hash=after.pruned_hash, cause=cause)
            return after.pruned > before.pruned + 1

    def checkpoint(self) -> None:
        self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _transaction(self) -> sqlite3.Connection:
        # SQLite would go on writing to a deleted file without a word.
        if not os.path.samestat(os.stat(self.path), self._file):
            raise OSError("the file was replaced")
        self._db.execute("BEGIN IMMEDIATE")
        return self._db

    def _insert(self, entry: Entry) -> int:
        # The head is kept apart from the records, so removing the last ones leaves a gap that stays.
        row = self._db.execute("SELECT head + 1, head_hash FROM chain").fetchone()
        if row is None:
            raise sqlite3.DatabaseError("the head of the chain is missing")
        sequence: int = row[0]
        digest = chain_hash(row[1], sequence, entry)
        self._db.execute(_INSERT, (sequence, *entry, digest))
        self._db.execute("UPDATE chain SET head = ?, head_hash = ?", (sequence, digest))
        return sequence

    def _note(self, kind: Kind, **details: object) -> None:
        self._insert(Entry(now_us(), kind, details=compact_json(details)))

    def _track(self, change: Change, sequence: int) -> None:
        execute, call, key = self._db.execute, change.entry.execution_id, change.request_key
        if change.running:
            execute("INSERT OR IGNORE INTO open_runs VALUES (?, ?, ?)", (call, self._daemon, sequence))
        elif change.running is not None:
            execute("DELETE FROM open_runs WHERE execution_id = ?", (call,))
        if key and change.ran:
            execute("INSERT INTO requests VALUES (?, ?, ?)", (sequence, key, call))
        elif key and change.ran is not None:
            execute("DELETE FROM requests WHERE key = ? AND execution_id = ?", (key, call))

    def _announce_self(self) -> None:
        """Holds a lock that only this process's end releases. Unlike a pid, it is never reused."""
        self._lock = os.open(os.path.join(self._locks, self._daemon), os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def _is_alive(self, daemon: str) -> bool:
        path = os.path.join(self._locks, daemon)
        try:
            with open(path, "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            os.unlink(path)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return False

    def _interruption(self, execution_id: str, sequence: int) -> Entry:
        query = f"SELECT {database.COLUMNS} FROM records WHERE sequence = ?"
        row = self._db.execute(query, (sequence,)).fetchone()
        opening = database.to_record(row).entry if row else Entry(0, "", execution_id=execution_id)
        details = compact_json({"opened_by": sequence})
        return opening._replace(
            time_us=now_us(), kind=Kind.INTERRUPTED, verdict="", rule_id="", details=details
        )

    def _set_retention(self, retention: Retention) -> None:
        chain = database.read_chain(self._db)
        wanted = (retention.max_days or chain.max_days, retention.max_mib or chain.max_mib)
        if wanted != (chain.max_days, chain.max_mib):
            self._db.execute("UPDATE chain SET max_days = ?, max_mib = ?", wanted)
            self._note(Kind.RETENTION, max_days=wanted[0], max_mib=wanted[1])

    def _aged(self, before_us: float, at_most: int) -> int:
        """How many records in a row, from the oldest, date from before then."""
        times = self._db.execute("SELECT time_us FROM records ORDER BY sequence LIMIT ?", (at_most,))
        young = [not isinstance(moment, int) or moment >= before_us for (moment,) in times]
        return [*young, True].index(True)

    def _used_mib(self) -> float:
        pages, free, size = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return float((pages - free) * size / (1 << 20))

    def _remove(self, count: int) -> None:
        rows = self._db.execute("SELECT sequence, hash FROM records ORDER BY 1 LIMIT ?", (count,)).fetchall()
        if rows:
            self._db.execute("UPDATE chain SET pruned = ?, pruned_hash = ?", rows[-1])
            self._db.execute("DELETE FROM records WHERE sequence <= ?", rows[-1][:1])
            self._db.execute("DELETE FROM requests WHERE sequence <= ?", rows[-1][:1])


def now_us() -> int:
    return time.time_ns() // 1000
