"""Running commands: latency, throughput, memory, concurrency and cancelling."""

import asyncio
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from benchmarks import peers
from benchmarks.subjects import Daemon, bare, empty_server, shellgate
from benchmarks.timing import Row, compared, interleaved, timed
from shellgate import AsyncClient

_UNCAPPED = 1 << 32
_MEGABYTE = 1_000_000
_AT_ONCE = 200


def against_peers(project: Path) -> list[Row]:
    peers.install()
    (project / "text").write_bytes((b"x" * 99 + b"\n") * _MEGABYTE)
    with ExitStack() as stack:
        client = stack.enter_context(shellgate(project)).client
        runners: dict[str, peers.Run] = {
            "floor": partial(bare, cwd=project),
            "shellgate": lambda command: client.run(command, max_output_bytes=_UNCAPPED).stdout,
            "SWE-ReX": stack.enter_context(peers.swe_rex(project)),
        }
        empty = stack.enter_context(empty_server(project))
        quick = runners | {
            "codex exec-server": stack.enter_context(peers.codex_stdio(project)),
            "empty gRPC stream": lambda command: empty.run(command).stdout,
        }
        bulk = runners | {"codex exec-server": stack.enter_context(peers.codex_websocket(project))}
        return _race("`true`", quick, "true", 0, 2000) + _race(
            "100 MB of text", bulk, "cat text", 100 * _MEGABYTE, 15
        )


def _race(name: str, runners: dict[str, peers.Run], command: str, size: int, rounds: int) -> list[Row]:
    return interleaved(
        name, {who: partial(_expect, run, command, size) for who, run in runners.items()}, rounds
    )


def _expect(run: peers.Run, command: str, size: int) -> None:
    if (found := len(run(command))) != size:
        raise RuntimeError(f"{command} gave {found} bytes, not {size}")


def memory(project: Path) -> list[Row]:
    def gigabyte(daemon: Daemon, look: Callable[[], None]) -> None:
        for _ in daemon.client.execute("yes | head -c 1000000000", max_output_bytes=_UNCAPPED):
            look()

    def stalled(daemon: Daemon, look: Callable[[], None]) -> None:
        with daemon.client.execute("yes", max_output_bytes=_UNCAPPED) as stream:
            next(stream)
            for _ in range(300):
                time.sleep(0.01)
                look()

    return [_growth(project, "1 GB of output", gigabyte), _growth(project, "A stalled client", stalled)]


def _growth(project: Path, name: str, work: Callable[[Daemon, Callable[[], None]], None]) -> Row:
    with shellgate(project) as daemon:
        daemon.client.run("yes | head -c 10")
        process = psutil.Process(daemon.pid)
        sizes = [process.memory_info().rss]
        work(daemon, lambda: sizes.append(process.memory_info().rss))
    return Row(name, "growth of the daemon", (max(sizes) - sizes[0]) / 2**20, "MiB")


def at_once(project: Path) -> list[Row]:
    def popen(command: str) -> None:
        pipes = subprocess.PIPE
        for process in [
            subprocess.Popen(["bash", "-c", command], stdout=pipes, stderr=pipes) for _ in range(_AT_ONCE)
        ]:
            process.communicate()

    async def gather(address: str, command: str) -> None:
        async with AsyncClient(address) as client:
            await asyncio.gather(*(client.run(command) for _ in range(_AT_ONCE)))

    with shellgate(project) as daemon, asyncio.Runner() as loop:

        def through_daemon(command: str) -> None:
            loop.run(gather(daemon.client.address, command))

        cold = {
            "floor": timed(partial(popen, "sleep 1")),
            "shellgate": timed(partial(through_daemon, "sleep 1")),
        }
        rows = compared("200 `sleep 1` at once, first time", cold)
        for command in "sleep 1", "true":
            contenders = {"floor": partial(popen, command), "shellgate": partial(through_daemon, command)}
            rows += interleaved(f"200 `{command}` at once", contenders, 5)
        helpers = psutil.Process(daemon.pid).children(recursive=True)
        share = sum(helper.memory_full_info().pss for helper in helpers) / len(helpers)
    return [*rows, Row("200 commands at once", "memory of each keeper", share / 2**20, "MiB")]


def cancelling(project: Path) -> list[Row]:
    floors, cancels = [], []
    with shellgate(project) as daemon:
        for _ in range(100):
            floors.append(timed(partial(bare, "true")))
            with daemon.client.execute("sleep 60 & sleep 60 & sleep 60 & echo up; wait") as stream:
                execution_id = next(event.execution_id for event in stream if event.HasField("stdout"))
                cancels.append(timed(partial(daemon.client.cancel, execution_id)))
    medians = {"floor (`true`)": statistics.median(floors), "shellgate": statistics.median(cancels)}
    return compared("Cancel a tree of 4", medians)
