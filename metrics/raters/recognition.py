"""Whether each reviewer still recognises the costly class.

A tired reviewer calls everything normal, and recall then looks perfect. Two things give that away:
failing checks, which are earlier misses mixed into a batch, and finding nothing costly even among
flagged items. Both add to a suspicion, as in Page's CUSUM, until a week clears the reviewer.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import log

_ATTENTIVE, _TIRED = 0.9, 0.3
"""The chance of passing a check."""
_DOUBT = 5.5
"""Three failed checks in a row reach this."""
_FLAG_WEIGHT = 0.75
"""Less than 1, since the model's precision can change too."""
_MEMORY = 12
_PRIOR_FALSE_FLAGS = 10


@dataclass(frozen=True)
class Work:
    """One reviewer's labels in one week."""

    week: str
    reviewer: str
    passed: int
    failed: int
    flagged: int
    """Flagged items that they labelled."""
    caught: int
    """Of those, the ones that they called costly."""
    missed: int
    """Other items that they called costly."""


@dataclass
class Spell:
    """Consecutive weeks of one reviewer's under suspicion."""

    reviewer: str
    works: list[Work] = field(default_factory=list)
    suspicion: float = 0.0
    is_doubted: bool = False
    is_over: bool = False

    @property
    def weeks(self) -> list[str]:
        return [work.week for work in self.works]

    def total(self, count: str) -> int:
        return sum(getattr(work, count) for work in self.works)


def spells(works: Sequence[Work]) -> list[Spell]:
    """Every spell of suspicion. `works` are in calendar order."""
    found: list[Spell] = []
    running: dict[str, Spell] = {}
    flags: dict[str, list[int]] = defaultdict(list)
    for _, of_week in groupby(works, key=lambda work: work.week):
        caught, flagged = (sum(flags[name][-_MEMORY:]) for name in ("caught", "flagged"))
        precision, team = caught / (flagged + _PRIOR_FALSE_FLAGS), list(of_week)
        for work in team:
            spell = running.pop(work.reviewer, None) or Spell(work.reviewer)
            spell.suspicion += _surprise(work, precision)
            if spell.suspicion <= 0 or _clears(work, spell):
                spell.is_over = True
                continue
            if not spell.works:
                found.append(spell)
            spell.works.append(work)
            spell.is_doubted |= spell.suspicion >= _DOUBT
            running[work.reviewer] = spell
        for name in ("caught", "flagged"):
            flags[name].append(sum(getattr(work, name) for work in team))
    return found


def _surprise(work: Work, precision: float) -> float:
    """The log of how much likelier `work` is from a tired reviewer than from an attentive one."""
    checks = work.passed * log(_TIRED / _ATTENTIVE)
    checks += work.failed * log((1 - _TIRED) / (1 - _ATTENTIVE))
    if work.passed or work.caught or work.missed:
        return checks
    return checks - _FLAG_WEIGHT * work.flagged * log(1 - precision)


def _clears(work: Work, spell: Spell) -> bool:
    """Flagged items are the easy ones, so recognising them does not make up for failed checks."""
    if work.failed:
        return False
    return bool(work.passed or work.missed or (work.caught and not spell.total("failed")))
