"""Two models side by side: versions, before and after a change, or a candidate's verdicts."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from triage_audit import plain
from triage_audit.audit import advice, findings, wording
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.errors import AuditError, suggest
from triage_audit.files.tables import ROW, as_text, column, read_table
from triage_audit.metrics import comparison
from triage_audit.names import find_value
from triage_audit.plain import Json
from triage_audit.weeks import BEGINNING, parse_week

Side = tuple[str, list[str]]
"""A model's name, and its weeks."""


class Comparer:
    """Compares within the closed, labelled weeks from `first` to `last`."""

    def __init__(self, ledger: Ledger, first: str | None = None, last: str | None = None) -> None:
        self._ledger, self._timeline = ledger, Timeline(ledger)
        asked = findings.weeks_between(ledger, first, last)
        self._weeks = ledger.poolable([week for week in self._timeline.trusted if week in asked])
        self._prices = advice.prices(ledger.audit.config)
        if not self._weeks:
            raise AuditError(
                "There is nothing to compare: none of these weeks is closed and labelled."
            )

    def versions(self, names: Sequence[str] = ()) -> Json:
        """By default the latest two. A week that two versions shared counts for neither."""
        version = pl.col("model_version")
        own = (
            self._ledger.items.filter(version.n_unique().over("batch") == 1, version.is_not_null())
            .join(self._ledger.series.select("batch", "week"), on="batch")
            .filter(pl.col("week").is_in(self._weeks))
            .group_by("model_version")
            .agg(pl.col("week").unique().sort())
            .sort(pl.col("week").list.max())
        )
        weeks = dict(own.rows())
        if len(weeks) < 2:
            raise AuditError(
                "Fewer than two model versions have labelled weeks of their own. Map "
                "source.columns.model_version, or use --change or --candidate."
            )
        if unknown := [name for name in names if name not in weeks]:
            raise AuditError(
                f"No labelled week is of version {unknown[0]!r}. {suggest(unknown[0], weeks)}"
            )
        return self._independent([(name, weeks[name]) for name in names or list(weeks)[-2:]])

    def change(self, name: str) -> Json:
        """Around a recorded change or a week, no further than the neighbouring changes."""
        changes = {it["note"]: it["first_week"] for it in self._timeline.decisions("change")}
        if note := find_value(name, changes):
            week = changes[note]
        elif name[:1].isdigit():
            week = parse_week(name)
        else:
            hint = suggest(name, changes) if changes else "Record one with `triage-audit change`."
            raise AuditError(f"No change is recorded as {name!r}. {hint}")
        starts = sorted({BEGINNING, week, *changes.values(), "9999"})
        start, _, end = starts[starts.index(week) - 1 :][:3]
        before = [other for other in self._weeks if start <= other < week]
        after = [other for other in self._weeks if week <= other < end]
        return self._independent([("before", before), ("after", after)])

    def candidate(self, path: Path) -> Json:
        """A file of id and verdict, on the inquiries already labelled."""
        self._require_labels("the audited model", self._weeks)
        labelled = self._ledger.weighted(self._weeks)
        verdicts = self._read_verdicts(path)
        if (missing := labelled.join(verdicts, on="id", how="anti")).height:
            raise AuditError(
                f"{path.name} lacks {missing.height:,} of the {labelled.height:,} labelled "
                f"inquiries, such as {missing['id'][0]!r}. Run the candidate on all "
                "that `triage-audit dump labels` writes, or limit the weeks with --from and --to."
            )
        pairs = labelled.join(verdicts, on="id", maintain_order="left").with_columns(
            first_flags="is_flagged"
        )
        sides = [("audited", self._weeks), (path.name, self._weeks)]
        found = self._describe(sides, comparison.paired(pairs, self._prices))
        if comparison.only_adds_flags(pairs):
            found["conclusion"] += (
                " It keeps every flag on the labelled inquiries; recall's interval assumes that it "
                "does on the others too."
            )
        return found

    def _read_verdicts(self, path: Path) -> pl.DataFrame:
        classes, table = self._ledger.audit.config.classes, read_table(path, ["id", "verdict"])
        cells = {
            name: as_text(table, column(table.columns, name, path.name))
            for name in ("id", "verdict")
        }
        rows = table.select(ROW, **cells).drop_nulls("id")
        unknown = [
            raw for raw in rows["verdict"].drop_nulls().unique() if not classes.class_of(raw)
        ]
        flagging = [
            raw
            for raw in rows["verdict"].drop_nulls().unique()
            if classes.class_of(raw) == classes.costly
        ]
        rows = rows.with_columns(second_flags=pl.col("verdict").is_in(flagging).fill_null(False))
        for wrong, cause in (
            (
                pl.col("verdict").is_in(unknown),
                f"the verdict is not one of {', '.join(classes.all)}",
            ),
            (
                pl.col("second_flags").n_unique().over("id") > 1,
                "this id has two different verdicts",
            ),
        ):
            if (bad := rows.filter(wrong)).height:
                raise AuditError(f"{path.name}, row {bad[ROW][0]}: {cause}.")
        return rows.select("id", "second_flags").unique()

    def _require_labels(self, name: str, weeks: Sequence[str]) -> None:
        if not weeks or not self._ledger.pooled(weeks).with_gaps_filled().labelled.all():
            raise AuditError(f"There are too few labels for {name!r} to compare yet.")

    def _independent(self, sides: Sequence[Side]) -> Json:
        for side in sides:
            self._require_labels(*side)
        first, second = (self._ledger.pooled(weeks) for _, weeks in sides)
        return self._describe(sides, comparison.independent(first, second, self._prices))

    def _describe(self, sides: Sequence[Side], found: dict[str, comparison.Difference]) -> Json:
        clear = [
            f"{'higher' if (difference.change.value or 0) > 0 else 'lower'} {name}"
            for name, difference in found.items()
            if difference.is_clear
        ]
        first, second = (
            {"name": name, "weeks": weeks, "span": wording.span(weeks)} for name, weeks in sides
        )
        conclusion = "These labels cannot tell the two apart: every interval includes no change."
        if clear:
            conclusion = f"Beside {first['name']!r}, {second['name']!r} has {' and '.join(clear)}."
        return {
            "first": first,
            "second": second,
            **plain.differences(found),
            "different": bool(clear),
            "conclusion": conclusion,
        }
