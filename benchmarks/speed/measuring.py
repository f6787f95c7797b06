"""The time and memory of a command with all its children, and the rows that report them."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REPEATS = 5
"""Of anything that takes about a second or less. The median counts."""

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s CPU), {self.megabytes:,.0f} MB"


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: str
    beside: str
    theirs: str
    ratio: str
    target: str = ""
    is_met: bool | None = None


@dataclass(frozen=True)
class Timing:
    work: str
    small: str
    three_years: str


def python(*arguments: str | Path) -> Command:
    return [sys.executable, *arguments]


def measure(command: Command) -> Usage:
    """Memory is the peak of the process tree's summed resident sizes, sampled every 20 ms."""
    with tempfile.TemporaryFile("w+") as output:
        cpu, start = _children_cpu(), time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=output)
        peak, tree, samples = 0, [process], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if (samples := samples + 1) % 10 == 0:
                    tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in tree))
            time.sleep(0.02 if samples > 100 else 0.005)
        usage = Usage(time.perf_counter() - start, _children_cpu() - cpu, peak / 1e6)
        if process.returncode:
            output.seek(0)
            sys.stderr.write(output.read())
            raise subprocess.CalledProcessError(process.returncode, command)
    return usage


def typical(once: Callable[[], Usage], repeats: int = REPEATS) -> Usage:
    return sorted((once() for _ in range(repeats)), key=lambda usage: usage.seconds)[repeats // 2]


def median_seconds(work: Callable[[], object]) -> float:
    """In this process, after one call to warm up."""
    times = []
    for _ in range(REPEATS + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
