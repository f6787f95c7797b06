"""The recall alarm, week by week: against the audit's own baseline, and against a floor.

Each week's bet is against the weeks before it, until those make a baseline that stands. So a drop
inside the first weeks is found as any other is, and the weeks before it stay the baseline.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from triage_audit.metrics.drift.baseline import Baseline, Level, is_surge, learn
from triage_audit.metrics.drift.detector import Detector
from triage_audit.metrics.drift.evidence import RECENT_WEEKS, Flags
from triage_audit.metrics.measurement.tally import Tally

Reference = Literal["baseline", "floor"]
Trust = Literal["confirmed", "unconfirmed", "doubted"]
"""Whether a week's reviewers showed that they still recognise the costly class."""

_THRESHOLD: dict[Reference, float] = {"baseline": 80.0, "floor": 1000.0}
"""The baseline's is lower because its recall is already a cautious one."""


@dataclass(frozen=True)
class JudgedWeek:
    """A closed week with labels."""

    tally: Tally
    floor: float | None = None
    trust: Trust = "confirmed"
    """A doubted week counts for nothing. An unconfirmed one does not count towards a recovery."""
    may_be_baseline: bool = True


@dataclass(frozen=True)
class Reading:
    """The alarm at the end of one week. Weeks are given by their indexes."""

    baseline: Baseline = field(default_factory=Baseline)
    evidence: float = 0.0
    """As a share of what raises the alarm."""
    below: Reference | None = None
    """While the alarm stands, what recall has fallen below."""
    began: int | None = None
    may_have_dropped: bool = False
    """The unknown labels could be hiding a drop."""
    odd: tuple[int, ...] = ()
    """The weeks so far that were unlike the others, and began no drop."""


def watch(weeks: Iterable[JudgedWeek], *, steady: Sequence[Tally] = ()) -> Iterator[Reading]:
    """One reading for each of `weeks`, in calendar order. No reading depends on a later week.

    `steady` are earlier weeks that are known to hold no drop, as in a simulation. They are learned
    from in one go, which is far quicker than betting on each.
    """
    monitor = _Monitor(steady)
    return (monitor.read(index, week) for index, week in enumerate(weeks, len(steady)))


class _Monitor:
    def __init__(self, steady: Sequence[Tally]) -> None:
        self._detectors = {name: Detector(threshold) for name, threshold in _THRESHOLD.items()}
        self._floor: float | None = None
        self._earlier = [Flags.of(week) for week in steady]
        self._gathered = dict(enumerate(steady))
        self._baseline = learn(self._gathered)
        self._odd: set[int] = set()

    def read(self, index: int, week: JudgedWeek) -> Reading:
        if week.floor != self._floor:  # a new floor says nothing about earlier weeks
            self._floor, self._detectors["floor"] = week.floor, Detector(_THRESHOLD["floor"])
        if week.trust != "doubted":
            self._bet(index, week)
            self._gather(index, week)
        name, leader = max(
            self._detectors.items(), key=lambda it: (it[1].began is not None, it[1].evidence)
        )
        if (began := leader.began) is not None:
            self._odd = {other for other in self._odd if other < began}
        odd = self._odd - set(self._baseline.weeks)
        if self._baseline.odd is not None:
            odd.add(self._baseline.odd)
        return Reading(
            baseline=self._baseline,
            evidence=leader.evidence,
            below=None if began is None else name,
            began=began,
            may_have_dropped=any(it.may_have_dropped for it in self._detectors.values()),
            odd=tuple(sorted(odd)),
        )

    def _bet(self, index: int, week: JudgedWeek) -> None:
        flags = Flags.of(week.tally)
        levels: dict[Reference, Level | None] = {
            "baseline": self._baseline.level,
            "floor": None if week.floor is None else Level(week.floor),
        }
        if is_surge(flags, self._earlier[-RECENT_WEEKS:]):
            self._odd.add(index)  # its many catches would wipe out the evidence of a drop
            levels = {}
        for name, level in levels.items():
            if level:
                detector, may_clear = self._detectors[name], week.trust == "confirmed"
                detector.add(index, week.tally, self._earlier, level, may_clear=may_clear)
                if detector.is_suspect:
                    self._odd.add(index)
        self._earlier.append(flags)

    def _gather(self, index: int, week: JudgedWeek) -> None:
        """Add the week to a baseline that does not stand yet, or take a drop's weeks out of it."""
        gathered, began = self._gathered, self._detectors["baseline"].began
        if began is not None:
            gathered = {other: tally for other, tally in gathered.items() if other < began}
        elif week.may_be_baseline and not self._baseline.stands:
            gathered = gathered | {index: week.tally}
        if len(gathered) != len(self._gathered):
            self._gathered, self._baseline = gathered, learn(gathered)
