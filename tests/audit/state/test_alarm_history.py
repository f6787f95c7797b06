"""Weeks and decisions, and the alarm's history that follows from them."""

from types import SimpleNamespace

import polars as pl
import pytest

from support.tallies import tally
from triage_audit import weeks
from triage_audit.audit.state.alarm_history import AlarmHistory
from triage_audit.store.rows import Floor, NewBaseline

TALLIES = {
    "h": tally((0, 400, 10, 9), (1, 100, 20, 4), (2, 4500, 200, 0)),  # high: recall is 0.95
    "l": tally((0, 200, 10, 9), (1, 300, 20, 14), (2, 4500, 200, 0)),  # low: 0.46
}
TALLIES["d"] = TALLIES["h"]  # as high, but its reviewers are in doubt


def week(number):
    return weeks.shift("2026-W01", number - 1)


def history_of(course, *decisions):
    kinds = {week(number): kind for number, kind in enumerate(course, 1)}
    floors = [None, *(it.recall for it in decisions if isinstance(it, Floor))]
    series = pl.DataFrame({"week": list(kinds), "kind": "weekly", "drawn_at": 0, "answered_at": 1})
    history = AlarmHistory(
        SimpleNamespace(
            config=SimpleNamespace(alerts=SimpleNamespace(recall_floor=floors[-1])),
            records=SimpleNamespace(decisions=decisions),
            judged=list(kinds),
            tallies={name: TALLIES[kind] for name, kind in kinds.items()},
            series=series,
        )
    )
    history.attentiveness = SimpleNamespace(
        trust=lambda it: "doubted" if kinds[it] == "d" else "confirmed"
    )
    return history


@pytest.mark.parametrize(
    ("course", "decisions", "raised", "baseline"),
    [
        ("hhhhhhhhhhhhhhhh", [], "................", (1, 12)),
        ("hhhhhhhhhhhhlhhh", [], "................", (1, 12)),
        ("hhhhhhhhhhhhllll", [], ".............AAA", (1, 12)),
        ("hhhhhlllllllllll", [], "......AAAAAAAAAA", (1, 5)),
        ("hhhhhhhhhhhhlllhhh", [], ".............AAA..", (1, 12)),
        ("hhhhhhhhhhhhlllddd", [], ".............AAAAA", (1, 12)),
        (
            "hhhhhhhhhhhhllllll",
            [NewBaseline(week(17), week(13), None)],
            ".............AAA..",
            (13, 18),
        ),
        ("llllll", [], "......", (1, 6)),
        ("llllll", [Floor(week(1), 0.9)], ".AAAAA", (1, 6)),
        ("llllll", [Floor(week(4), 0.9)], "....AA", (1, 6)),
    ],
)
def test_the_alarm_week_by_week(course, decisions, raised, baseline):
    history = history_of(course, *decisions)
    assert "".join(".A"[history.alarm(it).is_raised] for it in history.snapshot.judged) == raised
    assert list(history.current.baseline) == weeks.week_range(*map(week, baseline))
