"""What earlier weeks can teach the draw of a later one."""

import polars as pl

from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.metrics.alarm import BASELINE_WEEKS
from triage_audit.metrics.labels import ITEM
from triage_audit.metrics.sampling import REFERENCE_ROWS, History
from triage_audit.store import Transaction


def week_of_inquiry(audit: Audit) -> pl.Expr:
    return pl.col("created_at").dt.convert_time_zone(audit.config.timezone).dt.strftime("%G-W%V")


def worth_keeping(rows: pl.DataFrame, inquiries: int, flagged: int) -> pl.DataFrame:
    """The part of a week's pull that a later draw can learn from: both groups in proportion."""
    group = pl.when("is_flagged").then(flagged).otherwise(inquiries - flagged)
    return rows.filter(
        pl.col("position") <= (group.cast(pl.Int64) * REFERENCE_ROWS / inquiries).ceil()
    )


def history_before(audit: Audit, tx: Transaction, week: str) -> History:
    """The baseline's verdicts, and the labels of every kind of batch."""
    ledger = Ledger.within(audit, tx)
    reference = tx.query(
        "reference",
        first_week=Timeline(ledger).learns_from(week),
        week=week,
        weeks=BASELINE_WEEKS,
    )
    labelled = (
        ledger.items.drop_nulls("label")
        .join(ledger.batches.select("batch", "kind"), on="batch", maintain_order="left")
        .with_columns(week=week_of_inquiry(audit), stratum=pl.when(kind="weekly").then("stratum"))
        .filter(pl.col("week") < week)
    )
    texts = tx.query("texts", batches=labelled["batch"].unique().to_list())
    return History(
        reference,
        labelled.join(texts, on=ITEM, maintain_order="left").select(
            "week", "text", "score", "stratum", flagged="is_flagged", costly="is_costly"
        ),
        [tally for name, tally in ledger.tallies.items() if name < week and tally.labelled.any()],
    )
