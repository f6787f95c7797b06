"""Helper processes that live as long as their standard input stays open.

Tied to a pipe, they cannot outlive a command, even a killed one.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping

from triage_audit.errors import DEBUG


def start(module: str, *arguments: str, env: Mapping[str, str]) -> "subprocess.Popen[str]":
    """Run a module of this package. Leaving the result's `with` block ends it and waits."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if os.environ.get(DEBUG) else subprocess.DEVNULL,
        env={**os.environ, "PYTHONIOENCODING": "utf-8", **env},
        encoding="utf-8",
        start_new_session=True,  # Ctrl-C is for the command, which still has states to report
    )


def when_released(action: Callable[[], object]) -> None:
    """In the helper: call `action` from a thread once the command lets go."""

    def wait() -> None:
        os.read(0, 1)
        action()

    threading.Thread(target=wait, daemon=True).start()
