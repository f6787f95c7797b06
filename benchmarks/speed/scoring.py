"""Metrics of a million string labels, beside PyCM."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from pycm import ConfusionMatrix

import triage_audit
from benchmarks.speed import tickets
from benchmarks.speed.audits import Bench
from benchmarks.speed.measuring import Comparison, measure, median_seconds, python, typical

_SCRIPT = """
import sys, pandas, pycm
rows = pandas.read_csv(sys.argv[1])
matrix = pycm.ConfusionMatrix(rows["truth"].tolist(), rows["verdict"].tolist())
print(matrix.overall_stat, matrix.class_stat, matrix.CI("TPR"), matrix.CI("PPV"))
"""


def _labels(bench: Bench) -> pl.DataFrame:
    path = tickets.parquet(bench.scratch, 1, 1_000_000)
    return pl.read_parquet(path, columns=["id", "verdict", "truth"])


def api(bench: Bench) -> Iterator[Comparison]:
    labels = _labels(bench)
    actual, predicted = labels["truth"].to_list(), labels["verdict"].to_list()

    def peer() -> object:
        matrix = ConfusionMatrix(actual, predicted)
        return matrix.CI("TPR"), matrix.CI("PPV")

    theirs = median_seconds(peer)
    for library, frame in {"polars": labels, "pandas": labels.to_pandas()}.items():
        ours = median_seconds(
            partial(triage_audit.score, frame, predicted="verdict", actual="truth", costly="urgent")
        )
        yield Comparison(
            f"`triage_audit.score` on a million string labels, from {library}",
            f"{1000 * ours:.0f} ms",
            "PyCM, from lists",
            f"{1000 * theirs:.0f} ms",
            f"{theirs / ours:.2f}× the speed",
            "5× the speed",
            theirs / ours >= 5,
        )


def command(bench: Bench) -> Iterator[Comparison]:
    _labels(bench).write_csv(path := bench.folder / "labels.csv")
    options = ("--predicted", "verdict", "--actual", "truth", "--costly", "urgent")
    ours = typical(partial(measure, python("-m", "triage_audit", "score", path, *options)))
    theirs = typical(partial(measure, python("-c", _SCRIPT, path)))
    speed = theirs.seconds / ours.seconds
    yield Comparison(
        "`score` on those labels as CSV, whole process",
        str(ours),
        "a pandas and PyCM script",
        str(theirs),
        f"{speed:.2f}× the speed",
        "2× the speed",
        speed >= 2,
    )
