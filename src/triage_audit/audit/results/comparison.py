"""Two models side by side: versions, before and after a change, or a candidate's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from triage_audit.audit.results import advice
from triage_audit.audit.state.alarm_history import AlarmHistory
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.errors import AuditError, suggest
from triage_audit.files.headers import ROW
from triage_audit.files.tables import as_text, column, read_table
from triage_audit.metrics.measurement import differences
from triage_audit.metrics.measurement.differences import Contrast
from triage_audit.names import find_value
from triage_audit.store.rows import Change
from triage_audit.weeks import BEGINNING, END, Week, parse_week, span


@dataclass(frozen=True)
class Side:
    """One of the two models."""

    name: str
    weeks: list[Week]
    span: str


@dataclass(frozen=True)
class Comparison(Contrast):
    first: Side
    second: Side
    different: bool
    conclusion: str


class Comparer:
    """Compares within the closed, labelled weeks from `first` to `last`."""

    def __init__(
        self, snapshot: Snapshot, first: Week | None = None, last: Week | None = None
    ) -> None:
        self._snapshot, self._history = snapshot, AlarmHistory(snapshot)
        asked = snapshot.weeks_between(first, last)
        self._weeks = snapshot.poolable([week for week in self._history.trusted if week in asked])
        self._prices = advice.prices(snapshot.config)
        if not self._weeks:
            raise AuditError(
                "There is nothing to compare: none of these weeks is closed and labelled."
            )

    def versions(self, names: Sequence[str] = ()) -> Comparison:
        """By default the latest two. A week that two versions shared counts for neither."""
        version = pl.col("model_version")
        own = (
            self._snapshot.items.filter(
                version.n_unique().over("batch") == 1, version.is_not_null()
            )
            .join(self._snapshot.series.select("batch", "week"), on="batch")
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
        return self._independent(
            *(self._side(name, weeks[name]) for name in names or list(weeks)[-2:])
        )

    def change(self, name: str) -> Comparison:
        """Around a recorded change or a week, no further than the neighbouring changes."""
        changes = {it.note: it.first_week for it in self._history.decisions(Change)}
        if note := find_value(name, changes):
            week = changes[note]
        elif name[:1].isdigit():
            week = parse_week(name)
        else:
            hint = suggest(name, changes) if changes else "Record one with `triage-audit change`."
            raise AuditError(f"No change is recorded as {name!r}. {hint}")
        start = max((it for it in changes.values() if it < week), default=BEGINNING)
        end = min((it for it in changes.values() if it > week), default=END)
        before = [other for other in self._weeks if start <= other < week]
        after = [other for other in self._weeks if week <= other < end]
        return self._independent(self._side("before", before), self._side("after", after))

    def candidate(self, path: Path) -> Comparison:
        """A file of id and verdict, on the inquiries already labelled."""
        audited = self._side("the audited model", self._weeks)
        labelled = self._snapshot.weighted(self._weeks)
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
        remark = ""
        if differences.only_adds_flags(pairs):
            remark = (
                " It keeps every flag on the labelled inquiries; recall's interval assumes that it "
                "does on the others too."
            )
        sides = replace(audited, name="audited"), replace(audited, name=path.name)
        return _conclude(*sides, differences.paired(pairs, self._prices), remark)

    def _read_verdicts(self, path: Path) -> pl.DataFrame:
        classes, table = self._snapshot.config.classes, read_table(path, ["id", "verdict"])
        cells = {
            name: as_text(table, column(table.columns, name, path.name))
            for name in ("id", "verdict")
        }
        rows = table.select(ROW, **cells).drop_nulls("id")
        unknown = [
            raw for raw in rows["verdict"].drop_nulls().unique() if not classes.class_of(raw)
        ]
        flagging = [raw for raw in rows["verdict"].drop_nulls().unique() if classes.flags(raw)]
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

    def _side(self, name: str, weeks: list[Week]) -> Side:
        if not weeks or not self._snapshot.pooled(weeks).with_gaps_filled().labelled.all():
            raise AuditError(f"There are too few labels for {name!r} to compare yet.")
        return Side(name, weeks, span(weeks))

    def _independent(self, first: Side, second: Side) -> Comparison:
        before, after = (self._snapshot.pooled(side.weeks) for side in (first, second))
        return _conclude(first, second, differences.independent(before, after, self._prices))


def _conclude(first: Side, second: Side, contrast: Contrast, remark: str = "") -> Comparison:
    clear = [
        f"{'higher' if (difference.change.value or 0) > 0 else 'lower'} {name}"
        for name, difference in vars(contrast).items()
        if difference.is_clear
    ]
    conclusion = "These labels cannot tell the two apart: every interval includes no change."
    if clear:
        conclusion = f"Beside {first.name!r}, {second.name!r} has {' and '.join(clear)}."
    return Comparison(
        **vars(contrast),
        first=first,
        second=second,
        different=bool(clear),
        conclusion=conclusion + remark,
    )
