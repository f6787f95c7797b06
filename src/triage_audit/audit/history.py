"""What earlier weeks can teach the draw of a later one."""

from collections.abc import Sequence

import polars as pl

from triage_audit.audit.batches import without_erased
from triage_audit.audit.checks import CheckPool
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.metrics.baseline import BASELINE_WEEKS
from triage_audit.metrics.labels import ITEM
from triage_audit.metrics.sampling import REFERENCE_ROWS, History
from triage_audit.store import Transaction
from triage_audit.warehouse.counts import Counts
from triage_audit.warehouse.pull import Pull


def week_of_inquiry(audit: Audit) -> pl.Expr:
    return pl.col("created_at").dt.convert_time_zone(audit.config.timezone).dt.strftime("%G-W%V")


def worth_keeping(rows: pl.DataFrame, counts: Counts) -> pl.DataFrame:
    """The part of a week's pull that a later draw can learn from: both groups in proportion."""
    group = pl.when("is_flagged").then(counts.flagged).otherwise(counts.inquiries - counts.flagged)
    return rows.filter(
        pl.col("position") <= (group.cast(pl.Int64) * REFERENCE_ROWS / counts.inquiries).ceil()
    )


class Past:
    """The baseline's verdicts and every label, read once for all the weeks about to be drawn.

    Each sees the earlier ones as if they were stored, so a backfill draws what weekly runs would.
    """

    def __init__(self, audit: Audit, pulled: Pull, to_draw: Sequence[str]) -> None:
        with audit.store.read() as tx:
            self.identity = audit.identity(tx)  # the pull has stored it
            ledger = Ledger.within(audit, tx)
            timeline, known = Timeline(ledger), sorted({*tx.query("kept_weeks")["week"], *to_draw})
            starts = {week: timeline.learns_from(week) for week in to_draw}
            self._baselines = {
                week: [other for other in known if start <= other < week][:BASELINE_WEEKS]
                for week, start in starts.items()
            }
            needed = set[str]().union(*self._baselines.values())
            stored = tx.query("reference", weeks=sorted(needed.difference(to_draw)))
            self._labelled, erased = _labelled(ledger, tx), tx.query("erasures")["id"]
        fresh = [
            without_erased(worth_keeping(pulled.rows(week), pulled.counts[week]), erased).select(
                week=pl.lit(week), text="text", flagged="is_flagged"
            )
            for week in needed.intersection(to_draw)
        ]
        self.checks = CheckPool(ledger, to_draw)
        self._reference = pl.concat([stored, *fresh])
        self._tallies = {week: it for week, it in ledger.tallies.items() if it.labelled.any()}

    def before(self, week: str) -> History:
        return History(
            self._reference.filter(pl.col("week").is_in(self._baselines[week])),
            self._labelled.filter(pl.col("week") < week),
            [tally for other, tally in self._tallies.items() if other < week],
        )


def _labelled(ledger: Ledger, tx: Transaction) -> pl.DataFrame:
    items = ledger.items.drop_nulls("label")
    texts = tx.query("texts", batches=items["batch"].unique().to_list())
    return items.join(texts, on=ITEM).select(
        "text", week=week_of_inquiry(ledger.audit), costly="is_costly"
    )
