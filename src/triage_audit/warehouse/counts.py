"""What the source holds for one period, summed up from its counts by verdict."""

from dataclasses import dataclass, field

import polars as pl

from triage_audit.config import Classes
from triage_audit.weeks import Period


@dataclass(frozen=True)
class Counts:
    """`source_rows` = `inquiries` + `repeats` + `no_id`."""

    source_rows: int
    inquiries: int
    flagged: int
    repeats: int
    no_id: int
    no_verdict: int
    unknown_verdict: int
    bad_score: int
    no_text: int
    quiet_hours: float
    """From the last inquiry to the end of the period."""
    model_version: str | None
    unknown_values: list[str] = field(default_factory=list)
    """The commonest verdicts that are no class; only those too frequent to be someone's words."""
    after_last_flag: int = 0
    """Inquiries with an unknown verdict that first appeared after the last flagged one."""


def summarise(
    groups: pl.DataFrame, repeats: pl.DataFrame, period: Period, classes: Classes
) -> Counts:
    """`groups` and `repeats` are this period's rows of `counts.sql` and `repeats.sql`."""
    verdicts = (
        groups.group_by("verdict")
        .agg(pl.sum("with_id"), pl.min("first_at"), pl.max("last_at"))
        .join(repeats.select("verdict", "repeats"), on="verdict", how="left", nulls_equal=True)
        .with_columns(inquiries=pl.col("with_id") - pl.col("repeats").fill_null(0))
        .sort("inquiries", "verdict", descending=True)
        .to_dicts()
    )
    flagged = [row for row in verdicts if classes.flags(row["verdict"])]
    classless = [row for row in verdicts if classes.class_of(row["verdict"]) is None]
    unknown = [row for row in classless if (row["verdict"] or "").strip()]
    last_flag = max((row["last_at"] for row in flagged), default=period.start)
    last_at = max((row["last_at"] for row in verdicts), default=period.start)
    totals = groups.select(pl.sum("source_rows", "with_id", "bad_score", "no_text")).row(
        0, named=True
    )
    versions = groups.group_by("model_version").agg(pl.sum("source_rows")).drop_nulls()

    def inquiries(rows: list[dict[str, int]]) -> int:
        return sum(row["inquiries"] for row in rows)

    return Counts(
        source_rows=totals["source_rows"],
        inquiries=inquiries(verdicts),
        flagged=inquiries(flagged),
        repeats=totals["with_id"] - inquiries(verdicts),
        no_id=totals["source_rows"] - totals["with_id"],
        no_verdict=inquiries(classless) - inquiries(unknown),
        unknown_verdict=inquiries(unknown),
        bad_score=totals["bad_score"],
        no_text=totals["no_text"],
        quiet_hours=(period.end - last_at).total_seconds() / 3600,
        model_version=max(versions.rows(), key=lambda row: row[::-1], default=[None])[0],
        unknown_values=[
            row["verdict"]
            for row in unknown[:3]
            if row["inquiries"] >= max(3, inquiries(unknown) / 10) and len(row["verdict"]) <= 30
        ],
        after_last_flag=inquiries([row for row in unknown if row["first_at"] >= last_flag]),
    )
