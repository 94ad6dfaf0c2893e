"""How one client's `true` fares while another client does its worst."""

import itertools
import multiprocessing
import statistics
import time
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path

from benchmarks.subjects import shellgate
from benchmarks.timing import Row, compared, timed
from shellgate import Client

_SAMPLES = 1000
# Each size matters: short inputs are read in the daemon itself, and long ones in a worker.
_WORST_FOR_THE_PARSER = [
    shape * (size // len(shape))
    for size in (128, 512, 2048, 16384)
    for shape in ("a|", ")", "a=(", "{", "<<a ", "$(")
]


def under_load(project: Path) -> list[Row]:
    spawner = multiprocessing.get_context("spawn")
    with shellgate(project) as daemon:
        true = partial(daemon.client.run, "true")
        figures = {"idle median": statistics.median(timed(true) for _ in range(_SAMPLES))}
        for name, nuisance in {
            "p99 beside a flood": _flood,
            "p99 beside the parser's worst": _confuse,
        }.items():
            began = spawner.Event()
            other = spawner.Process(target=nuisance, args=(daemon.client.address, began))
            other.start()
            try:
                has_begun = began.wait(30)
                times, deadline = list[float](), time.monotonic() + 15
                while len(times) < _SAMPLES or time.monotonic() < deadline:
                    times.append(timed(true))
                if not (has_begun and other.is_alive()):
                    raise RuntimeError(f"the other client was not at work throughout, so there is no {name}")
            finally:
                other.kill()
                other.join()
            figures[name] = statistics.quantiles(times, n=100)[-1]
    return compared("`true` beside another client", figures)


def _flood(address: str, began: Event) -> None:
    client = Client(address)
    for _ in range(100):
        for _ in client.execute("yes", max_output_bytes=1 << 32, timeout_ms=3000):
            began.set()


def _confuse(address: str, began: Event) -> None:
    client = Client(address)
    for script in itertools.islice(itertools.cycle(_WORST_FOR_THE_PARSER), 1_000_000):
        began.set()
        client.check(script)
