"""The alarm week by week: a function of batches, labels and recorded decisions."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl

from triage_audit.audit.state.attentiveness import Attentiveness
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.audit.state.watch_history import WatchHistory, day_of
from triage_audit.metrics.drift.alarm import JudgedWeek, Reading, Reference, watch
from triage_audit.metrics.drift.baseline import BASELINE_WEEKS
from triage_audit.store.rows import Decision, Floor, NewBaseline
from triage_audit.weeks import BEGINNING, END, Week, week_of


@dataclass(frozen=True)
class Alarm:
    """The alarm as it stands in some week."""

    floor: float | None
    baseline: tuple[Week, ...]
    """The baseline's weeks, or those gathered so far."""
    baseline_stands: bool
    evidence: float
    below: Reference | None
    began: Week | None
    may_have_dropped: bool
    """The unknown labels could be hiding a drop."""
    odd_weeks: tuple[Week, ...]

    @property
    def is_raised(self) -> bool:
        return self.below is not None

    @property
    def weeks_to_learn(self) -> int:
        """At least this many: a baseline with too little evidence goes on past its 12 weeks."""
        return 0 if self.baseline_stands else max(BASELINE_WEEKS - len(self.baseline), 1)


def configured_floor(snapshot: Snapshot) -> Floor:
    """The floor in the config, which holds from the latest closed week."""
    first_week = snapshot.judged[-1] if snapshot.judged else BEGINNING
    return Floor(first_week, snapshot.config.alerts.recall_floor)


@lru_cache(maxsize=4)  # labelling an open batch leaves the judged weeks as they were
def _replayed(*weeks: JudgedWeek) -> list[Reading]:
    return list(watch(weeks))


class AlarmHistory:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._decisions = list(snapshot.records.decisions)
        self._readings: dict[Week, list[Reading]] = {}
        if self._floor(END) != snapshot.config.alerts.recall_floor:  # not on record yet
            self._decisions.append(configured_floor(snapshot))

    @cached_property
    def attentiveness(self) -> Attentiveness:
        return Attentiveness(self.snapshot)

    @cached_property
    def watch(self) -> WatchHistory:
        return WatchHistory(self.snapshot)

    @cached_property
    def trusted(self) -> list[Week]:
        """The judged weeks whose labels are not in doubt."""
        return [
            week for week in self.snapshot.judged if self.attentiveness.trust(week) != "doubted"
        ]

    @property
    def current(self) -> Alarm:
        return self.alarm(END)

    def alarm(self, week: Week) -> Alarm:
        """Weeks without a closed, labelled batch carry the alarm as it last stood."""
        judged = self.snapshot.judged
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

    def began(self, until: Week = END) -> Week | None:
        """While either detector's alarm stands, the week in which the drop began."""
        drop = self.watch.drop if until == END else None
        return week_of(day_of(drop.began)) if drop else self.alarm(until).began

    def decisions[D: Decision](self, kind: type[D], until: Week = END) -> list[D]:
        return [it for it in self._decisions if isinstance(it, kind) and it.first_week <= until]

    def learns_from(self, week: Week) -> Week:
        """The first week that may be in the baseline that holds in `week`."""
        accepted = self.decisions(NewBaseline, week)
        return accepted[-1].learns_from if accepted else BEGINNING

    def _watch(self, start: Week) -> list[Reading]:
        if start not in self._readings:
            left_out = self._drawn_afterwards() if start == BEGINNING else set()
            weeks = [
                JudgedWeek(
                    self.snapshot.tallies[week],
                    self._floor(week),
                    self.attentiveness.trust(week),
                    may_be_baseline=week >= start and week not in left_out,
                )
                for week in self.snapshot.judged
            ]
            self._readings[start] = _replayed(*weeks)
        return self._readings[start]

    def _drawn_afterwards(self) -> set[Week]:
        """Older weeks that were drawn once a baseline's worth was labelled. They do not move it."""
        series = self.snapshot.series
        first = series.filter(pl.col("week").is_in(self.snapshot.judged))
        first = first.sort("answered_at", "week", nulls_last=True).head(BASELINE_WEEKS)
        if first.height < BASELINE_WEEKS:
            return set()
        is_later = pl.col("drawn_at") > first["answered_at"].max()
        return set(
            series.filter(is_later, pl.col("week") < first["week"].min(), kind="weekly")["week"]
        )

    def _floor(self, week: Week) -> float | None:
        floors = self.decisions(Floor, week)
        return floors[-1].recall if floors else None
