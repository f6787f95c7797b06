"""Waiting for other processes, and seeing what they leave behind."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

PATIENCE_SECONDS = 240


def eventually(check, what):
    """The first true result of `check`. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def answers(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url).is_success
    return False


def _living():
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = [line.split() for line in listing.splitlines()]
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid):
    parents, found = _living(), [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def alive(pids):
    return sorted(set(pids) & set(_living()))


@contextmanager
def background(command, log, **options):
    """A process whose output goes to `log`, ended with its descendants after the block."""
    with log.open("a") as output:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, start_new_session=True, **pipes | options)
    try:
        yield process
    finally:
        for pid in [process.pid, *descendants(process.pid)] if process.poll() is None else []:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def own_prefect(home):
    """An environment with no Prefect server configured, and `home` for Prefect's files."""
    kept = {name: value for name, value in os.environ.items() if "PREFECT_API_" not in name}
    return kept | {"PREFECT_HOME": str(home)}
