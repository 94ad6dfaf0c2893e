"""Waiting on a condition."""

import time

import psutil


def wait_until(condition, what="the condition", seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def next_event(stream, kind):
    """Reads a stream up to and including its next event of this kind, and returns that."""
    for event in stream:
        if event.HasField(kind):
            return event
    raise AssertionError(f"the stream ended without {kind}")


def read_until(stream, text):
    """Reads a command's events until its standard output has shown `text`. Returns that output."""
    output = ""
    while text not in output:
        output += next_event(stream, "stdout").stdout.text
    return output


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kinds(events):
    return [event.WhichOneof("event") for event in events if not event.HasField("progress")]
