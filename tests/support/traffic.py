"""A seeded mix of harmless calls, some cut short, for the soak and fault tests."""

import os
import random
import shutil
import signal
from collections import defaultdict

from shellgate import Client, RefusedError, ShellgateError
from tests.support.daemon import ALLOW_ALL

SOAK_CALLS = int(os.environ.get("SHELLGATE_SOAK_CALLS", "0"))
"""Set by `make soak`, which makes the soak, fault and fuzz tests longer."""

POLICY = {
    **ALLOW_ALL,
    "rules": [{"decision": "deny", "command": "forbidden"}, {"decision": "escalate", "command": "uname"}],
}


class _KilledError(Exception):
    """The daemon says that it stopped a command because a helper process was killed."""


class Traffic:
    """Each method makes one call, and asserts what must hold however a helper process was killed."""

    def __init__(self, daemon, sleepers):
        self.daemon = daemon
        self.client = daemon.client
        self.sleepers = sleepers
        self.killed = set()
        """The pids that the test has killed. Until its exec, a command looks like a helper."""
        self.tree = f"setsid {sleepers} & (trap '' TERM; {sleepers}) & echo up; {sleepers}"
        self.weights = {
            self.echo: 30,
            self.pipe: 10,
            self.leave_a_child: 4,
            self.time_out: 8,
            self.hang_up: 10,
            self.disconnect: 4,
            self.background: 8,
            self.terminal: 4,
            self.denied: 6,
            self.escalated: 6,
            self.long_script: 4,
            self.search: 3 * bool(shutil.which("rg")),
            self.sandboxed: 3 * bool(shutil.which("bwrap")),
        }

    def call(self, seed):
        """Returns the name of the call, with the error's reason if it failed."""
        chance = random.Random(seed)
        (work,) = chance.choices(list(self.weights), list(self.weights.values()))
        try:
            work(chance)
        except ShellgateError as error:
            return work.__name__, "" if error.reason == "REJECTED" else error.reason or error.code.name
        except _KilledError:
            return work.__name__, "KILLED"
        return work.__name__, ""

    def run(self, command, **options):
        result = self.client.run(command, **options)
        was_hit = result.exited.signal == signal.SIGKILL and result.started.pid in self.killed
        if was_hit or "was killed" in result.exited.stop_reason:
            raise _KilledError
        return result

    def echo(self, chance):
        text = str(chance.random())
        result = self.run(f"echo {text}", request_id=text)
        assert result.stdout == text + "\n", result.exited

    def pipe(self, chance):
        data = chance.randbytes(chance.randrange(300_000))
        result = self.run("cat", stdin=data, fail_on_escalate=True)
        assert result.stdout_bytes == data, result.exited

    def leave_a_child(self, chance):
        self.run(f"setsid {self.sleepers} &")

    def time_out(self, chance):
        result = self.run(self.tree, timeout_ms=chance.randint(1, 20))
        assert result.timed_out, result.exited

    def hang_up(self, chance):
        with self.client.execute(chance.choice([self.tree, "yes"])) as stream:
            _read_some(stream, chance)

    def disconnect(self, chance):
        with Client(self.daemon.address) as client:
            stream = client.execute(self.tree)
            _read_some(stream, chance)

    def background(self, chance):
        execution_id = list(self.client.execute(self.tree, background=True))[-1].execution_id
        try:
            with self.client.attach(execution_id) as watcher:
                _read_some(watcher, chance)
        finally:
            assert self.client.cancel(execution_id).HasField("exited")

    def terminal(self, chance):
        result = self.run("head -1", pty=True, stdin="typed\n")
        assert "typed" in result.stdout, result.exited

    def denied(self, chance):
        try:
            self.client.run("forbidden", fail_on_escalate=True)
        except RefusedError:
            return
        raise AssertionError("a denied command ran")

    def escalated(self, chance):
        approve = chance.choice([True, False, None])
        with self.client.execute("uname") as stream:
            for event in stream:
                if event.HasField("approval_pending"):
                    if approve is None:
                        return
                    self.client.resolve_approval(event.approval_pending.approval_id, approve=approve)
                assert approve or not event.HasField("started")

    def long_script(self, chance):
        self.run("echo a\n" * chance.randint(200, 400), fail_on_escalate=True)

    def search(self, chance):
        with self.client.grep("x") as stream:
            _read_some(stream, chance)

    def sandboxed(self, chance):
        self.run(self.tree, sandbox="workspace", timeout_ms=chance.randint(1, 20))


def _read_some(stream, chance):
    for _ in range(chance.randint(0, 3)):
        next(stream, None)


def unpaired_runs(client):
    """The commands that were let through or started, and lack exactly one end in the audit log."""
    kinds, token = defaultdict(list), ""
    while True:
        page = client.list_records(page_size=1000, page_token=token)
        for record in page.records:
            if record.tool == "bash" and record.verdict in ("", "allow") and "midway" not in record.details:
                kinds[record.execution_id].append(record.kind)
        if not (token := page.next_page_token):
            assert any("exit" in each for each in kinds.values())
            return {run: each for run, each in kinds.items() if not _is_whole(each)}


def _is_whole(kinds):
    story = [kind for kind in reversed(kinds) if kind not in ("decision", "approval")]
    # The daemon may be killed between starting a command and recording that.
    return story in (["start", "exit"], ["start", "interrupted"], ["interrupted"], ["not_started"])
