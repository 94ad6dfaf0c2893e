"""The daemon when it is killed, or runs out of something."""

import os
import random
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import psutil
import pytest

from shellgate import ShellgateError
from tests.support.daemon import Daemon
from tests.support.programs import require, unavailable
from tests.support.traffic import POLICY, Traffic, unpaired_runs
from tests.support.waiting import next_event, wait_until

KILLS = max(2, int(os.environ.get("SHELLGATE_SOAK_CALLS", "0")) // 1000)


def test_sigkill_at_random_moments(home, sleepers):
    for round_number in range(KILLS):
        with Daemon(POLICY, home=home) as daemon, ThreadPoolExecutor(4) as pool:
            seeds = range(100 * round_number, 100 * round_number + 60)
            calls = [pool.submit(Traffic(daemon, sleepers).call, seed) for seed in seeds]
            random.Random(round_number).choice(calls[5:40]).result()
            daemon.process.kill()
        sleepers.wait_for(0)
    with Daemon(POLICY, home=home) as daemon:
        assert unpaired_runs(daemon.client) == {}
    assert home.shellgate("audit", "verify", "--state-dir", home.state_dir).returncode == 0


def test_no_descriptors_left(sleepers):
    with Daemon() as daemon:
        daemon.client.run("true")
        running = daemon.client.execute(str(sleepers))
        execution_id = next_event(running, "started").execution_id
        process = psutil.Process(daemon.process.pid)
        limits = process.rlimit(resource.RLIMIT_NOFILE)
        process.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        # The long one is decided in a worker, which cannot start either.
        for command in "touch marker", "touch marker\n" * 2000:
            with pytest.raises(ShellgateError, match="Too many open files") as error:
                daemon.client.run(command, fail_on_escalate=True)
            assert error.value.code is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert daemon.client.cancel(execution_id).exited.cancelled
        process.rlimit(resource.RLIMIT_NOFILE, limits)
        assert daemon.client.run("ls").stdout == ""


@pytest.fixture
def small_disk(home):
    home.state_dir.mkdir()
    mount = [require("mount"), "-t", "tmpfs", "-o", "size=2m,mode=700", "none", home.state_dir]
    if subprocess.run(mount, capture_output=True).returncode:
        unavailable("mounting a small disk needs root")
    yield home.state_dir
    subprocess.run(["umount", "--lazy", home.state_dir], check=True)


def test_a_full_disk_stops_new_commands_and_loses_no_end(home, small_disk, sleepers):
    with Daemon(home=home) as daemon:
        running = daemon.client.execute(str(sleepers))
        execution_id = next_event(running, "started").execution_id
        with suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(4 << 20))
        with pytest.raises(ShellgateError, match="audit") as error:
            for number in range(1000):
                daemon.client.run(f"touch {number}")
        assert (error.value.code, (home.workspace / str(number)).exists()) == (
            grpc.StatusCode.UNAVAILABLE,
            False,
        )
        assert daemon.client.cancel(execution_id).exited.cancelled
        (small_disk / "filler").unlink()
        assert daemon.client.run("true").exit_code == 0
        wait_until(lambda: unpaired_runs(daemon.client) == {}, "the missing records")
    assert home.shellgate("audit", "verify", "--state-dir", small_disk).returncode == 0
