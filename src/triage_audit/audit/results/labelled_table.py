"""Metrics and agreement of one already labelled table, with no audit behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from triage_audit.audit.results import sentences
from triage_audit.audit.results.figures import Figures, figures_of
from triage_audit.errors import AuditError, suggest
from triage_audit.files.headers import ROW
from triage_audit.files.numbers import numbers
from triage_audit.files.tables import as_text, by_name, column
from triage_audit.i18n import _
from triage_audit.metrics.measurement import estimates
from triage_audit.metrics.raters.agreement import SOUND_KAPPA, Agreement, agreement
from triage_audit.names import column_key, find_column, find_value, value_key

MAX_CLASSES = 200
LONG_FORM = ("item", "rater", "label")
_NOT_RATERS = {"item", "itemid", "id", "text", "note", "notes", "comment", "subject", "no"}


@dataclass(frozen=True)
class TableScore(Figures):
    """Its four cells are weighted if the table is."""

    classes: list[str]
    rows: int
    unlabelled: int
    no_verdict: int
    weighted: bool
    assumption: str


@dataclass(frozen=True)
class TableAgreement(Agreement):
    why_low: str | None


def score_table(
    table: pl.DataFrame,
    where: str,
    predicted: str,
    actual: str,
    costly: Sequence[str],
    weight: str | None,
) -> TableScore:
    """A row without a label is left out; one without a verdict was not flagged."""
    verdict, label = (column(table.columns, name, where) for name in (predicted, actual))
    rows = table.select(verdict=by_name(verdict), label=by_name(label))
    if weight:
        rows = rows.with_columns(weight=_weights(table, where, weight, label))
    cells = estimates.count_cells(rows)
    cells = cells.with_columns(as_text(cells, "verdict"), as_text(cells, "label"))
    values = pl.concat([cells["label"], cells["verdict"]]).unique()
    classes = _classes(values, where, "the two columns")
    merged = _as_one(costly, set(classes.values()), where)
    cells = cells.with_columns(pl.col("verdict", "label").replace(classes).replace(merged))
    labelled = cells.drop_nulls("label")
    if labelled.is_empty():
        raise AuditError(f"{where} has no labelled rows.")
    ordered = _ordered(labelled, next(iter(merged.values()), costly[0]), where)
    results = estimates.score_cells(labelled, ordered)
    if weight:
        assumption = _(
            "This assumes that each row stands for as many inquiries as its weight says."
        )
    else:
        assumption = _(
            "This assumes that the rows are a random sample. If they were picked another way, "
            "give each a weight."
        )
    figures = figures_of(results, ordered)
    return TableScore(
        **vars(figures) | vars(figures.estimated),
        classes=ordered,
        rows=int(labelled["len"].sum()),
        unlabelled=int(cells.filter(pl.col("label").is_null())["len"].sum()),
        no_verdict=int(labelled.filter(pl.col("verdict").is_null())["len"].sum()),
        weighted=bool(weight),
        assumption=assumption,
    )


def agreement_in(table: pl.DataFrame, where: str) -> TableAgreement:
    """`table` has item, rater and label, or one column a rater."""
    is_long = find_column("rater", table.columns)
    ratings = (_long if is_long else _wide)(table, where).drop_nulls("label")
    classes = _classes(ratings["label"].unique(maintain_order=True), where, "the labels")
    raters = _spellings(ratings["rater"].unique(maintain_order=True))
    ratings = ratings.with_columns(
        pl.col("label").replace_strict(classes), pl.col("rater").replace_strict(raters)
    ).unique(LONG_FORM, keep="first", maintain_order=True)
    if (twice := ratings.filter(~pl.struct("item", "rater").is_first_distinct())).height:
        raise AuditError(
            f"{where}, row {twice[ROW][0]}: {twice['rater'][0][:30]} has already given this item "
            "another label. Keep one."
        )
    if ratings["rater"].n_unique() < 2:
        raise AuditError(
            f"{where} needs labels by two raters or more: in columns item, rater and label, "
            "or in one column a rater."
        )
    names = sorted(set(classes.values()))
    found = agreement(ratings.drop(ROW), names if len(names) > 1 else [*names, f"not {names[0]}"])
    return TableAgreement(**vars(found), why_low=sentences.why_low(found, SOUND_KAPPA))


def _long(table: pl.DataFrame, where: str) -> pl.DataFrame:
    cells = {name: as_text(table, column(table.columns, name, where)) for name in LONG_FORM}
    ratings = table.select(ROW, **cells).drop_nulls("label")
    for name in LONG_FORM[:2]:
        if (blank := ratings.filter(pl.col(name).is_null())).height:
            raise AuditError(f"{where}, row {blank[ROW][0]}: there is a label but no {name}.")
    return ratings


def _wide(table: pl.DataFrame, where: str) -> pl.DataFrame:
    """Every column is a rater's, unless it names the items or shares no label with another."""
    names = [name for name in table.columns if name != ROW and column_key(name) not in _NOT_RATERS]
    cells = table.select(ROW, *(as_text(table, name) for name in names))
    used = {name: cells[name].drop_nulls().unique() for name in names}
    keys = {name: set(map(value_key, it)) for name, it in used.items() if len(it) <= MAX_CLASSES}
    naming_items = {
        name for name, it in keys.items() if table.height > 5 and len(it) == table.height
    }
    few = {name: it for name, it in keys.items() if name not in naming_items}
    raters = [name for name in few if any(few[name] & few[other] for other in few if other != name)]
    # Raters and classes may both be called 1 and 2, or A and B.
    if raters and all(len(name) > 1 and value_key(name) in few[name] for name in raters):
        raise AuditError(f"{where} starts with labels. Put the raters' names in a row above them.")
    ratings = cells.select(ROW, *map(by_name, raters or few))
    ratings = ratings.unpivot(index=ROW, variable_name="#rater", value_name="#label")
    return ratings.select(ROW, item=ROW, rater="#rater", label=pl.col("#label").cast(pl.String))


def _classes(values: pl.Series, where: str, what: str) -> dict[str, str]:
    if len(values) > 5 * MAX_CLASSES or len(set(_spellings(values).values())) > MAX_CLASSES:
        raise AuditError(
            f"In {where}, {what} hold over {MAX_CLASSES} classes. Are they the right ones?"
        )
    return _spellings(values)


def _spellings(values: pl.Series) -> dict[str, str]:
    """Each spelling to the one that stands for it: the plainest, whatever the rows' order."""
    chosen: dict[str, str] = {}
    spellings = sorted(
        values.drop_nulls(), key=lambda value: (value != value_key(value), len(value), value)
    )
    return {value: chosen.setdefault(value_key(value), value) for value in spellings}


def _weights(table: pl.DataFrame, where: str, name: str, label: str) -> pl.Series:
    weight = numbers(table, column(table.columns, name, where))
    is_valid = (weight.is_finite() & (weight >= 0)).fill_null(False)
    if (bad := table.filter(~is_valid, as_text(table, label).is_not_null())).height:
        raise AuditError(f"{where}, row {bad[ROW][0]}: {name} should be a plain number, 0 or more.")
    return table.select(weight).to_series()


def _as_one(costly: Sequence[str], classes: set[str], where: str) -> dict[str, str]:
    """Each of several costly classes to the name that they share."""
    if len(costly) == 1:
        return {}
    found = [find_value(name, classes) for name in costly]
    if None in found:
        missing = costly[found.index(None)]
        raise AuditError(f"{where} has no class {missing!r}. {suggest(missing, sorted(classes))}")
    names = list(dict.fromkeys(filter(None, found)))
    return dict.fromkeys(names, "/".join(names))


def _ordered(cells: pl.DataFrame, costly: str, where: str) -> list[str]:
    """The classes in use, the costly one first."""
    verdicts, labels = (set(cells[name].drop_nulls()) for name in ("verdict", "label"))
    found = find_value(costly, verdicts | labels)
    others = sorted((verdicts | labels) - {found})
    if found is None and len(others) > 1:
        shown = ", ".join(name[:20] for name in others[:10])
        raise AuditError(f"{where} has no class {costly!r}. Its classes are: {shown}.")
    if verdicts and not verdicts & labels and len(others) > 1:
        raise AuditError(
            f"In {where}, the predicted and the actual column have no class in common."
        )
    return [found or costly, *(others or [f"not {costly}"])]
