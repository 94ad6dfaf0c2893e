"""What the audit log costs as it grows tenfold. Run it as `python benchmarks/audit.py`."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

from shellgate_daemon.audit.log import AuditLog
from shellgate_daemon.audit.query import Filter, list_records
from shellgate_daemon.audit.verify import verify
from shellgate_daemon.call import Call
from shellgate_daemon.events import Exited, Started, Usage
from shellgate_policy.actions import Invocation, Run
from shellgate_policy.decision import Decision, Layer, Ruling, Verdict
from shellgate_policy.requests import Script

_STARTED = Started(1, "/bin/bash", "/project", 120_000, "subreaper")
_EXITED = Exited(0, 0, False, False, 3, Usage())


async def _record_commands(log: AuditLog, count: int) -> float:
    """The median time of one record, in seconds."""
    times = []
    for number in range(count):
        argv = ("git", "status", "--short", f"src/{number}")
        call = Call("bash", " ".join(argv), "dev", "/project", "/project", session_id=f"s{number // 50}")
        ruling = Ruling(Run(argv, Invocation("git")), Verdict.ALLOW, "", Layer.USER, "local-git")
        decision = Decision(Verdict.ALLOW, "Allowed.", "revision", (ruling,))
        start = time.perf_counter()
        await log.decision(call, decision, Script(call.command))
        await log.started(call, _STARTED, "revision")
        await log.exited(call, _EXITED, "revision")
        times.append((time.perf_counter() - start) / 3)
        if number % 300 == 0:
            await log.tidy()
    await log.tidy()
    return statistics.median(times)


def _show(name: str, work: Callable[[], object], repeats: int = 7) -> None:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"  {name:<18}{statistics.median(times) * 1e3:9.2f} ms")


async def main() -> None:
    with tempfile.TemporaryDirectory() as state, closing(AuditLog(state)) as log:
        for commands in (10_000, 90_000):
            await _record_commands(log, commands - 1000)
            recently = datetime.now(UTC)
            each = await _record_commands(log, 1000)
            print(f"{list_records(state, Filter(), 1).records[0].sequence} records")
            print(f"  {'append':<18}{each * 1e3:9.3f} ms")
            _show("open", lambda: AuditLog(state).close())
            filters = {
                "newest": Filter(),
                "a session": Filter(session_id="s1"),
                "denials": Filter(verdict="deny"),
                "since": Filter(since=recently),
                "until": Filter(until=recently),
            }
            for name, wanted in filters.items():
                _show(f"list {name}", partial(list_records, state, wanted))
            _show("verify", lambda: verify(state), repeats=1)


if __name__ == "__main__":
    asyncio.run(main())
