"""An audit's results as flat tables, for notebooks, prompt work and BI tools."""

import polars as pl

from triage_audit.audit import findings
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline

_METRICS = pl.Schema(
    dict.fromkeys(("week", "metric"), pl.String)
    | dict.fromkeys(("value", "low", "high"), pl.Float64)
    | {"reason": pl.String}
)
_WEEKS = ("week", "inquiries", "flagged", "sampled", "labelled", "state", "provisional", "alarm")


def labels(ledger: Ledger, first: str | None = None, last: str | None = None) -> pl.DataFrame:
    """One row a labelled item of the weekly series."""
    weighted = ledger.weighted(findings.weeks_between(Timeline(ledger), first, last))
    return ledger.with_text(weighted).select(
        *("week", "id", "created_at", "text", "verdict", "score", "model_version", "segments"),
        *("label", "weight", "stratum", "inclusion_probability", "is_settled"),
    )


def metrics(ledger: Ledger, first: str | None = None, last: str | None = None) -> pl.DataFrame:
    """One row a week and metric; the week `pooled` covers them all."""
    found = findings.findings(ledger, first, last)
    rows = [
        {"week": week["week"], "metric": name, **figure}
        for week in [*found["weeks"], {**found["pooled"], "week": "pooled"}]
        for name, figure in week.items()
        if isinstance(figure, dict) and "low" in figure
    ]
    return pl.DataFrame(rows, schema=_METRICS)


def weeks(ledger: Ledger, first: str | None = None, last: str | None = None) -> pl.DataFrame:
    """One row a week: its counts and the alarm's state."""
    found = findings.findings(ledger, first, last)["weeks"]
    return pl.DataFrame([[week[name] for name in _WEEKS] for week in found], _WEEKS, orient="row")
