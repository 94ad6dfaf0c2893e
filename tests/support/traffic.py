"""A seeded mix of harmless calls, some cut short, for the soak and fault tests."""

import random
import shutil
from collections import Counter

from shellgate import Client, RefusedError, ShellgateError
from tests.support.daemon import ALLOW_ALL

POLICY = {
    **ALLOW_ALL,
    "rules": [{"decision": "deny", "command": "forbidden"}, {"decision": "escalate", "command": "uname"}],
}


class Traffic:
    """Each method makes one call, and asserts what must hold however a helper process was killed."""

    def __init__(self, daemon, sleepers):
        self.daemon = daemon
        self.client = daemon.client
        self.sleepers = sleepers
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
            return work.__name__, error.reason or error.code.name
        return work.__name__, ""

    def echo(self, chance):
        text = str(chance.random())
        result = self.client.run(f"echo {text}", request_id=text)
        assert result.stdout == text + "\n" or _was_killed(result)

    def pipe(self, chance):
        data = chance.randbytes(chance.randrange(300_000))
        result = self.client.run("cat", stdin=data, fail_on_escalate=True)
        assert result.stdout_bytes == data or _was_killed(result)

    def leave_a_child(self, chance):
        self.client.run(f"setsid {self.sleepers} &")

    def time_out(self, chance):
        result = self.client.run(self.tree, timeout_ms=chance.randint(1, 20))
        assert result.timed_out or _was_killed(result)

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
        result = self.client.run("head -1", pty=True, stdin="typed\n")
        assert "typed" in result.stdout or _was_killed(result)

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
        self.client.run("echo a\n" * chance.randint(200, 400), fail_on_escalate=True)

    def search(self, chance):
        with self.client.grep("x") as stream:
            _read_some(stream, chance)

    def sandboxed(self, chance):
        self.client.run(self.tree, sandbox="workspace", timeout_ms=chance.randint(1, 20))


def _read_some(stream, chance):
    for _ in range(chance.randint(0, 3)):
        next(stream, None)


def _was_killed(result):
    return result.cancelled or result.exited.signal == 9


def unpaired_runs(client):
    """The commands whose audit records are not one start and one end."""
    starts, ends, token = Counter(), Counter(), ""
    while True:
        page = client.list_records(page_size=1000, page_token=token)
        starts.update(record.execution_id for record in page.records if record.kind == "start")
        ends.update(record.execution_id for record in page.records if record.kind in ("exit", "interrupted"))
        if not (token := page.next_page_token):
            assert starts
            return {run: (starts[run], ends[run]) for run in starts if (starts[run], ends[run]) != (1, 1)}
