"""An audit's results as flat tables, for notebooks, prompt work and BI tools."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from triage_audit.audit.findings import findings, weeks_between
from triage_audit.audit.ledger import Ledger
from triage_audit.plain import Json

_METRICS = pl.Schema(
    [(name, pl.String) for name in ("week", "metric")]
    + [(name, pl.Float64) for name in ("value", "low", "high")]
    + [("reason", pl.String)]
)
_WEEKS = ("week", "inquiries", "flagged", "sampled", "labelled", "state", "provisional", "alarm")


@dataclass(frozen=True)
class Frames:
    ledger: Ledger
    first: str | None
    last: str | None

    @cached_property
    def findings(self) -> Json:
        return findings(self.ledger, self.first, self.last)

    def labels(self) -> pl.DataFrame:
        """A spot check's rows have no week. Beside weekly ones they weigh nothing."""
        ledger = self.ledger
        rows = ledger.weighted(weeks_between(ledger, self.first, self.last))
        if not (self.first or self.last):
            spotted = ledger.items.filter(pl.col("batch").is_in(ledger.spot_checks))
            spotted = spotted.drop_nulls("label").with_columns(weight=float(rows.is_empty()))
            rows = pl.concat([rows, spotted], how="diagonal")
        return ledger.with_text(rows).select(
            *("week", "id", "created_at", "text", "verdict", "score", "model_version", "segments"),
            *("label", "weight", "stratum", "inclusion_probability", "is_settled", "batch"),
        )

    def metrics(self) -> pl.DataFrame:
        rows = [
            {"week": week["week"], "metric": name, **figure}
            for week in [*self.findings["weeks"], {**self.findings["pooled"], "week": "pooled"}]
            for name, figure in week.items()
            if isinstance(figure, dict) and "low" in figure
        ]
        return pl.DataFrame(rows, schema=_METRICS)

    def weeks(self) -> pl.DataFrame:
        rows = [[week[name] for name in _WEEKS] for week in self.findings["weeks"]]
        return pl.DataFrame(rows, _WEEKS, orient="row")
