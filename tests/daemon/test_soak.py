"""Mixed calls under random faults leave nothing behind. `make soak` runs the long form."""

import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from shellgate.v1.exec_pb2 import EXECUTION_STATE_EXITED
from tests.support.daemon import Daemon
from tests.support.traffic import POLICY, Traffic, unpaired_runs
from tests.support.waiting import has_ended, wait_until

CALLS = int(os.environ.get("SHELLGATE_SOAK_CALLS", "300"))
CLIENTS = 8
# What a call may fail with when an approver says no, or one of the daemon's helpers is killed under it.
EXPECTED = {"", "REJECTED", "APPROVAL_REQUIRED", "KEEPER_LOST", "SEARCH_FAILED", "NO_SANDBOX"}


def make_trouble(daemon, chance):
    if chance.random() < 0.5:
        limits = {"kill_grace_ms": chance.randint(1, 30)}
        daemon.set_policy(
            chance.choice(["rules: [", {**POLICY, "limits": limits, "exec_gate": chance.random() < 0.3}])
        )
        return
    with suppress(psutil.Error, IndexError):
        chance.choice([process for process in daemon.descendants() if "python" in process.name()]).kill()


def come_to_rest(daemon, sleepers):
    """Returns the daemon's memory, and its descriptors less those that lead to an idle helper."""
    wait_until(
        lambda: all(found.state >= EXECUTION_STATE_EXITED for found in daemon.client.list_executions())
    )
    assert sleepers.alive() == []
    wait_until(lambda: not any(map(has_ended, daemon.descendants())), "zombies to be reaped")
    process = psutil.Process(daemon.process.pid)
    return process.memory_info().rss, process.num_fds() - 2 * len(daemon.descendants())


def test_soak(sleepers):
    with Daemon({**POLICY, "limits": {"kill_grace_ms": 20}}) as daemon, ThreadPoolExecutor(CLIENTS) as pool:
        traffic, troubling = Traffic(daemon, sleepers), threading.Lock()

        def step(seed):
            if seed % 25 == 0:
                with troubling:
                    make_trouble(daemon, random.Random(seed))
            return traffic.call(seed)

        outcomes = Counter(pool.map(step, range(CALLS // 2)))
        memory_before, descriptors_before = come_to_rest(daemon, sleepers)
        outcomes.update(pool.map(step, range(CALLS // 2, CALLS)))
        memory, descriptors = come_to_rest(daemon, sleepers)
        print(outcomes, (memory_before >> 20, memory >> 20), (descriptors_before, descriptors))

        assert {reason for _, reason in outcomes} <= EXPECTED
        assert sum(count for (_, reason), count in outcomes.items() if not reason) > 0.9 * CALLS
        assert memory - memory_before < 20 << 20
        # Idle helpers hold one or two each, and their number varies.
        assert descriptors - descriptors_before <= 2 * CLIENTS
        assert [entry for entry in daemon.logs() if "traceback" in entry] == []
        assert unpaired_runs(daemon.client) == {}
        assert daemon.home.shellgate("audit", "verify", "--state-dir", daemon.state_dir).returncode == 0
