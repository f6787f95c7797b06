"""What checks and flagged items show about each judged week's reviewers."""

import polars as pl

from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.metrics.drift.alarm import Trust
from triage_audit.metrics.raters.recognition import Spell, Work, spells
from triage_audit.metrics.raters.resolution import ITEM
from triage_audit.weeks import Week


class Attentiveness:
    """How far each judged week's reviewers showed that they recognise the costly class."""

    def __init__(self, snapshot: Snapshot) -> None:
        works = _works(snapshot)
        self.spells = spells(works)
        self._suspected = {week for spell in self.spells for week in spell.weeks}
        self._doubted = {week for spell in self.doubts for week in spell.weeks}
        self._proven = {work.week for work in works if work.passed or work.missed}

    @property
    def doubts(self) -> list[Spell]:
        return [spell for spell in self.spells if spell.is_doubted]

    def trust(self, week: Week) -> Trust:
        if week in self._doubted:
            return "doubted"
        is_confirmed = week in self._proven and week not in self._suspected
        return "confirmed" if is_confirmed else "unconfirmed"


def _works(snapshot: Snapshot) -> list[Work]:
    """A check counts only while its original is still a miss."""
    misses = snapshot.items.filter("is_miss")["id"].implode()
    judged = snapshot.series.filter(pl.col("week").is_in(snapshot.judged))
    is_check, is_flagged = pl.col("is_check"), pl.col("is_flagged")
    is_costly = pl.col("label").is_in(snapshot.config.classes.costly)
    counts = (
        snapshot.answers.drop_nulls("label")
        .join(snapshot.items_and_checks.select(*ITEM, "is_check", "is_flagged"), on=ITEM)
        .filter(~is_check | pl.col("id").is_in(misses))
        .join(judged.select("batch", "week"), on="batch")
        .group_by("week", "reviewer")
        .agg(
            passed=(is_check & is_costly).sum(),
            failed=(is_check & ~is_costly).sum(),
            flagged=is_flagged.sum(),
            caught=(is_flagged & is_costly).sum(),
            missed=(~is_check & ~is_flagged & is_costly).sum(),
        )
        .sort("week", "reviewer")
    )
    return [Work(**row) for row in counts.iter_rows(named=True)]
