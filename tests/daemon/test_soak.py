"""Mixed calls under random faults leave nothing behind. `make soak` runs the long form."""

import random
import statistics
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import psutil
import pytest

from shellgate.v1.events_pb2 import VERDICT_DENY
from shellgate.v1.exec_pb2 import EXECUTION_STATE_EXITED
from tests.support.daemon import Daemon
from tests.support.traffic import POLICY, SOAK_CALLS, Traffic, unpaired_runs
from tests.support.waiting import has_ended, wait_until

pytestmark = pytest.mark.linux("a subreaper")

CALLS = SOAK_CALLS or 360
CLIENTS = 8
ROUNDS = 10 if SOAK_CALLS else 3
CALLS_A_FAULT = 20
# What a call may fail with when one of the daemon's helpers is killed under it, or the exec gate comes on.
EXPECTED = {"", "KILLED", "KEEPER_LOST", "RIPGREP_FAILED", "NO_SANDBOX", "APPROVAL_REQUIRED"}


class Trouble:
    def __init__(self, daemon, killed):
        self.daemon = daemon
        self.killed = killed
        self.made = Counter()
        self._lock = threading.Lock()

    def make(self, number):
        kinds = [self.reload, self.kill_a_helper, self.break_the_policy, self.kill_a_helper]
        with self._lock, suppress(psutil.Error, IndexError):
            (kind := kinds[number % len(kinds)])(number)
            self.made[kind.__name__] += 1

    def reload(self, number):
        probe = {"decision": "deny", "command": f"probe-{number}"}
        changes = {"limits": {"kill_grace_ms": 1 + number % 30}, "exec_gate": number % 3 == 1}
        self.daemon.set_policy({**POLICY, **changes, "rules": [*POLICY["rules"], probe]})
        assert self.daemon.client.check(probe["command"]).verdict == VERDICT_DENY

    def break_the_policy(self, number):
        self.daemon.set_policy("rules: [")

    def kill_a_helper(self, number):
        helper = random.Random(number).choice(list(filter(is_python, self.daemon.descendants())))
        self.killed.add(helper.pid)
        helper.kill()


def is_python(process):
    return process.name().startswith("python")


class Holdings(NamedTuple):
    memory_mib: int
    descriptors: int
    helpers: int


def come_to_rest(daemon, sleepers):
    def only_helpers_are_left():
        with suppress(psutil.Error):
            left = daemon.descendants()
            return all((is_python(each) or each.name() == "bwrap") and not has_ended(each) for each in left)

    wait_until(
        lambda: all(found.state >= EXECUTION_STATE_EXITED for found in daemon.client.list_executions())
    )
    assert sleepers.alive() == []
    wait_until(only_helpers_are_left, "no command and no zombie to be left")
    process = psutil.Process(daemon.process.pid)
    return Holdings(process.memory_info().rss >> 20, process.num_fds(), len(daemon.descendants()))


def test_soak(sleepers):
    with Daemon({**POLICY, "limits": {"kill_grace_ms": 20}}) as daemon, ThreadPoolExecutor(CLIENTS) as pool:
        traffic = Traffic(daemon, sleepers)
        trouble = Trouble(daemon, traffic.killed)

        def step(seed):
            if seed % CALLS_A_FAULT == 0:
                trouble.make(seed // CALLS_A_FAULT)
            return traffic.call(seed)

        outcomes, rests = Counter(), []
        for first in range(0, CALLS, CALLS // ROUNDS):
            outcomes.update(pool.map(step, range(first, first + CALLS // ROUNDS)))
            rests.append(come_to_rest(daemon, sleepers))
        print(outcomes, trouble.made, *rests, sep="\n")

        assert len(trouble.made) == 3
        assert {reason for _, reason in outcomes} <= EXPECTED
        for kind in {kind for kind, _ in outcomes}:
            assert outcomes[kind, ""] > sum(n for (name, why), n in outcomes.items() if name == kind and why)
        assert sum(count for (_, reason), count in outcomes.items() if not reason) > 0.8 * CALLS
        # The number of idle helpers varies, within bounds that do not depend on the number of calls.
        assert max(rest.helpers for rest in rests) <= 6 * CLIENTS
        assert max(rest.descriptors for rest in rests) <= 16 * CLIENTS
        # The first round fills caches.
        memory = [rest.memory_mib for rest in rests[1:]]
        half = len(memory) // 2
        assert statistics.median(memory[half:]) - statistics.median(memory[:half]) < 12
        assert [entry for entry in daemon.logs() if "traceback" in entry] == []
        assert unpaired_runs(daemon.client) == {}
        assert daemon.home.shellgate("audit", "verify", "--state-dir", daemon.state_dir).returncode == 0
