"""The alarm's state week by week: a function of batches, labels and recorded decisions."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from triage_audit.audit.ledger import Ledger
from triage_audit.metrics.alarm import BASELINE_WEEKS, Reading, watch
from triage_audit.weeks import BEGINNING, shift

State = Literal["learning", "steady", "alarmed", "unknown", "broken"]
Decision = dict[str, Any]
_END = "9999-W01"


@dataclass(frozen=True)
class Alarm:
    """The alarm as it stands in some week."""

    floor: float | None
    baseline: tuple[str, ...]
    """The baseline's weeks, or those gathered so far."""
    is_learning: bool
    evidence: float
    below: str | None
    began: str | None

    @property
    def is_raised(self) -> bool:
        return self.below is not None

    @property
    def weeks_to_learn(self) -> int:
        return BASELINE_WEEKS - len(self.baseline)


class Timeline:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._decisions: list[Decision] = ledger.decisions.to_dicts()
        self._readings: dict[tuple[tuple[str, ...], float | None], list[Reading]] = {}
        self.unrecorded = self._implied_decisions()
        """What the config and the labels have decided since decisions were last stored."""
        self._decisions += self.unrecorded

    @property
    def current(self) -> Alarm:
        return self.alarm(_END)

    def alarm(self, week: str) -> Alarm:
        """Weeks without a closed, labelled batch carry the alarm as it last stood."""
        judged = self.ledger.judged
        floor, baseline = self._in_force("floor", week).get("floor"), self._baseline(week)
        standing = baseline if len(baseline) == BASELINE_WEEKS else ()
        known = bisect_right(judged, week)
        if known and (standing, floor) not in self._readings:
            self._readings[standing, floor] = watch(
                [self.ledger.tallies[name] for name in judged],
                baseline=[place for place, name in enumerate(judged) if name in standing],
                floor=floor,
            )
        reading = self._readings[standing, floor][known - 1] if known else Reading()
        began = None if reading.began is None else judged[reading.began]
        is_learning = not standing or week <= standing[-1]
        return Alarm(floor, baseline, is_learning, reading.evidence, reading.below, began)

    def state(self, week: str) -> State:
        tally, alarm = self.ledger.tallies.get(week), self.alarm(week)
        if tally is None:
            return "broken"
        if not tally.labelled.any():
            return "unknown"
        if alarm.is_raised:
            return "alarmed"
        if alarm.is_learning:
            return "learning"
        return "steady" if week in self.ledger.judged and tally.labelled.all() else "unknown"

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

    def _in_force(self, kind: str, week: str) -> Decision:
        earlier = [decision for decision in self.decisions(kind) if decision["first_week"] <= week]
        return earlier[-1] if earlier else {}

    def _baseline(self, week: str) -> tuple[str, ...]:
        start = self.learns_from(week)
        for decision in self.decisions("baseline"):
            if decision["first_week"] == start:
                return tuple(decision["weeks"])
        return tuple([name for name in self.ledger.judged if name >= start][:BASELINE_WEEKS])

    def _implied_decisions(self) -> list[Decision]:
        ledger, implied = self.ledger, list[Decision]()
        floor = ledger.audit.config.alerts.recall_floor
        if floor != self._in_force("floor", _END).get("floor"):
            first_week = ledger.judged[-1] if ledger.judged else BEGINNING
            implied.append({"kind": "floor", "first_week": first_week, "floor": floor})
        start, baseline = self.learns_from(_END), self._baseline(_END)
        is_stored = any(decision["first_week"] == start for decision in self.decisions("baseline"))
        if len(baseline) == BASELINE_WEEKS and not is_stored:
            # While an earlier batch is open, the order of labelling must not pick the baseline.
            within = pl.col("week").is_between(pl.lit(start), pl.lit(baseline[-1]))
            if not ledger.series.filter(within)["is_provisional"].any():
                implied.append({"kind": "baseline", "first_week": start, "weeks": list(baseline)})
        return implied
