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
        weighted = self.ledger.weighted(weeks_between(self.ledger, self.first, self.last))
        return self.ledger.with_text(weighted).select(
            *("week", "id", "created_at", "text", "verdict", "score", "model_version", "segments"),
            *("label", "weight", "stratum", "inclusion_probability", "is_settled"),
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
