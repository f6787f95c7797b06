"""The Python API, for notebooks."""

from pathlib import Path
from typing import Any

import polars as pl

from triage_audit.audit import scoring
from triage_audit.files.tables import ROW
from triage_audit.plain import Json


def score(
    frame: Any, *, predicted: str, actual: str, costly: object, weight: str | None = None
) -> Json:
    """What `triage-audit score --json` prints, for a polars or pandas frame."""
    table = _table(frame, [predicted, actual, *filter(None, [weight])])
    return scoring.score(table, "The frame", predicted, actual, str(costly), weight)


def agree(frame: Any) -> Json:
    """What `triage-audit agree --json` prints, for a polars or pandas frame."""
    return scoring.agree(_table(frame, list(frame.columns)), "The frame")


class AuditResults:
    """An audit as it stands now, optionally between two weeks such as "2026-W01"."""

    def __init__(
        self,
        config: Path | str = "audit.toml",
        *,
        first: str | None = None,
        last: str | None = None,
    ) -> None:
        from triage_audit.audit.context import Audit
        from triage_audit.audit.frames import Frames
        from triage_audit.audit.ledger import Ledger
        from triage_audit.weeks import parse_week

        ledger = Ledger.read(Audit.open(config))
        self._frames = Frames(ledger, first and parse_week(first), last and parse_week(last))

    def report(self) -> Json:
        """What `triage-audit report --json` prints."""
        return self._frames.findings

    def weeks(self) -> pl.DataFrame:
        """One row a week: its counts and the alarm's state."""
        return self._frames.weeks()

    def metrics(self) -> pl.DataFrame:
        """One row a week and metric; the week `pooled` covers them all."""
        return self._frames.metrics()

    def labels(self) -> pl.DataFrame:
        """One row a labelled inquiry, with its final label and weight."""
        return self._frames.labels()


def _table(frame: Any, needed: list[str]) -> pl.DataFrame:
    if not isinstance(frame, pl.DataFrame):
        # Converting is most of the work, so other columns stay behind.
        frame = pl.from_pandas(
            frame[list(dict.fromkeys(needed))] if set(needed) <= set(frame) else frame
        )
    table: pl.DataFrame = frame.with_row_index(ROW)
    return table
