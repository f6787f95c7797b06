"""An audit's results as flat tables, for notebooks, prompt work and BI tools."""

import polars as pl

from triage_audit.audit.results.findings import Findings
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.metrics.measurement.intervals import Estimate
from triage_audit.weeks import Week

_METRICS = pl.Schema(
    [(name, pl.String) for name in ("week", "metric")]
    + [(name, pl.Float64) for name in ("value", "low", "high")]
    + [("reason", pl.String)]
)
LABEL_COLUMNS = (
    *("week", "id", "created_at", "text", "verdict", "score", "model_version", "segments"),
    *("label", "weight", "stratum", "inclusion_probability", "is_settled", "batch"),
    *("risk", "clues"),
)
_WEEKS = ("week", "inquiries", "flagged", "sampled", "labelled", "state", "provisional", "alarm")


def label_table(snapshot: Snapshot, first: Week | None, last: Week | None) -> pl.DataFrame:
    """Without the text. A spot check's rows have no week, and beside weekly ones weigh nothing."""
    rows = snapshot.weighted(snapshot.weeks_between(first, last))
    if first or last:
        return rows
    spotted = snapshot.items.filter(pl.col("batch").is_in(snapshot.spot_checks))
    spotted = spotted.drop_nulls("label").with_columns(weight=float(rows.is_empty()))
    return pl.concat([rows, spotted], how="diagonal")


def metric_table(findings: Findings) -> pl.DataFrame:
    figures = {week.week: week for week in findings.weeks} | {"pooled": findings.pooled}
    rows = [
        {"week": week, "metric": name, **vars(metric)}
        for week, of_week in figures.items()
        for name, metric in vars(of_week).items()
        if isinstance(metric, Estimate)
    ]
    return pl.DataFrame(rows, schema=_METRICS)


def week_table(findings: Findings) -> pl.DataFrame:
    rows = [[getattr(week, name) for name in _WEEKS] for week in findings.weeks]
    return pl.DataFrame(rows, _WEEKS, orient="row")
