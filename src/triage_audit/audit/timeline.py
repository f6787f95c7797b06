"""The alarm week by week: a function of batches, labels and recorded decisions."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from triage_audit.audit.checks import Recognition
from triage_audit.audit.ledger import Ledger
from triage_audit.metrics.alarm import Reading, Week, watch
from triage_audit.metrics.baseline import BASELINE_WEEKS
from triage_audit.weeks import BEGINNING, END, shift

Decision = dict[str, Any]


@dataclass(frozen=True)
class Alarm:
    """The alarm as it stands in some week."""

    floor: float | None
    baseline: tuple[str, ...]
    """The baseline's weeks, or those gathered so far."""
    baseline_stands: bool
    evidence: float
    below: str | None
    began: str | None
    may_have_dropped: bool
    """The unknown labels could be hiding a drop."""
    odd_weeks: tuple[str, ...]

    @property
    def is_raised(self) -> bool:
        return self.below is not None

    @property
    def weeks_to_learn(self) -> int:
        """At least this many: a baseline with too little evidence goes on past its 12 weeks."""
        return 0 if self.baseline_stands else max(BASELINE_WEEKS - len(self.baseline), 1)


def floor_decision(ledger: Ledger) -> Decision:
    """The configured floor, which holds from the latest closed week."""
    first_week = ledger.judged[-1] if ledger.judged else BEGINNING
    floor = ledger.audit.config.alerts.recall_floor
    return {"kind": "floor", "first_week": first_week, "floor": floor}


class Timeline:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._decisions: list[Decision] = ledger.decisions.to_dicts()
        self._readings: dict[str, list[Reading]] = {}
        if self._floor(END) != ledger.audit.config.alerts.recall_floor:  # nothing was written since
            self._decisions.append(floor_decision(ledger))

    @cached_property
    def recognition(self) -> Recognition:
        return Recognition(self.ledger)

    @cached_property
    def trusted(self) -> list[str]:
        """The judged weeks whose labels are not in doubt."""
        return [week for week in self.ledger.judged if self.recognition.trust(week) != "doubted"]

    @property
    def current(self) -> Alarm:
        return self.alarm(END)

    def alarm(self, week: str) -> Alarm:
        """Weeks without a closed, labelled batch carry the alarm as it last stood."""
        judged = self.ledger.judged
        known = bisect_right(judged, week)
        reading = self._watch(self.learns_from(week))[known - 1] if known else Reading()
        return Alarm(
            floor=self._floor(week),
            baseline=tuple(judged[index] for index in reading.baseline.weeks),
            baseline_stands=reading.baseline.stands,
            evidence=reading.evidence,
            below=reading.below,
            began=None if reading.began is None else judged[reading.began],
            may_have_dropped=reading.may_have_dropped,
            odd_weeks=tuple(judged[index] for index in reading.odd),
        )

    def decisions(self, kind: str) -> list[Decision]:
        return [decision for decision in self._decisions if decision["kind"] == kind]

    def learns_from(self, week: str) -> str:
        """The first week that may be in the baseline that holds in `week`."""
        first: str = self._in_force("new_baseline", week).get("weeks", [BEGINNING])[0]
        return first

    @property
    def next_week(self) -> str:
        """The week after the latest judged one."""
        return shift(self.ledger.judged[-1], 1) if self.ledger.judged else BEGINNING

    def _watch(self, start: str) -> list[Reading]:
        if start not in self._readings:
            left_out = self._drawn_afterwards() if start == BEGINNING else set()
            weeks = [
                Week(
                    self.ledger.tallies[week],
                    self._floor(week),
                    self.recognition.trust(week),
                    may_be_baseline=week >= start and week not in left_out,
                )
                for week in self.ledger.judged
            ]
            self._readings[start] = list(watch(weeks))
        return self._readings[start]

    def _drawn_afterwards(self) -> set[str]:
        """Older weeks that were drawn once a baseline's worth was labelled. They do not move it."""
        series = self.ledger.series
        first = series.filter(pl.col("week").is_in(self.ledger.judged))
        first = first.sort("answered_at", "week", nulls_last=True).head(BASELINE_WEEKS)
        if first.height < BASELINE_WEEKS:
            return set()
        is_later = pl.col("drawn_at") > first["answered_at"].max()
        return set(
            series.filter(is_later, pl.col("week") < first["week"].min(), kind="weekly")["week"]
        )

    def _floor(self, week: str) -> float | None:
        return self._in_force("floor", week).get("floor")

    def _in_force(self, kind: str, week: str) -> Decision:
        earlier = [decision for decision in self.decisions(kind) if decision["first_week"] <= week]
        return earlier[-1] if earlier else {}
