"""Review through files: a blind export, and an import that stores all of its labels or none."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from triage_audit.audit import blinding, decisions, recording
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.recording import Entry, Recorder, RefusedError
from triage_audit.errors import AuditError
from triage_audit.files import sheets
from triage_audit.files.tables import ROW, as_text, column, read_table
from triage_audit.names import find_column, value_key

MAX_IMPORT_BYTES = 100 * 2**20
MAX_IMPORT_ROWS = 200_000
_MOST_CAUSES_SHOWN = 50


@dataclass(frozen=True)
class Imported:
    stored: int
    unchanged: int
    blank: int
    follow_ups: int
    """Items that a follow-up round has added to the queues."""


def export(
    audit: Audit, path: Path, name: str, week: str | None, *, conflicts: bool = False
) -> int:
    """Write a reviewer's open items, or the conflicts for a lead. Returns how many."""
    _protect(audit, path)
    ledger = Ledger.read(audit)
    if week and week not in ledger.batches["batch"]:
        raise AuditError(f"There is no batch {week}. `triage-audit status` lists the open ones.")
    if conflicts:
        rows = blinding.conflicts(ledger, audit.lead(name))
    else:
        rows = ledger.queue(ledger.reviewer(name)).filter("is_open")
    rows = ledger.with_text(rows.filter(batch=week) if week else rows)
    config = audit.config
    items = rows.select("text", item="token")
    sheets.write_review_sheet(path, items, config.classes.all, config.review.guideline)
    return rows.height


def import_labels(audit: Audit, path: Path, name: str, *, is_correction: bool = False) -> Imported:
    rows = read_labels(path, "item")
    problems = Problems(path)
    with audit.store.write() as tx:
        ledger = decisions.record_implied(audit, tx).ledger
        person = audit.lead(name) if is_correction else recording.person(ledger, name)
        recorder = Recorder(ledger, tx, person, "file", is_correction=is_correction)
        labelled = problems.distinct(rows.with_columns(pl.col("key").str.to_lowercase()), audit)
        for number, token, label, note in labelled:
            try:
                recorder.add(Entry(token, label=label, note=note))
            except RefusedError as refusal:
                problems.add(number, str(refusal))
        problems.raise_any()
        follow_ups = recorder.store()
    stored = len(recorder.events)
    return Imported(stored, len(labelled) - stored, rows["label"].null_count(), follow_ups)


def read_labels(path: Path, key: str) -> pl.DataFrame:
    """The file's rows as number, key, label and note."""
    table = read_table(path, [key, "label"], limit=MAX_IMPORT_BYTES)
    if table.height > MAX_IMPORT_ROWS:
        raise AuditError(f"{path.name} has over {MAX_IMPORT_ROWS:,} rows. Split it.")
    if key == "item" and find_column("id", table.columns) and not find_column(key, table.columns):
        raise AuditError(
            f"{path.name} has ids, not items. Say how they were picked, with --chosen."
        )
    note = find_column("note", table.columns)
    return table.select(
        number=ROW,
        key=as_text(table, column(table.columns, key, path.name)),
        label=as_text(table, column(table.columns, "label", path.name)),
        note=as_text(table, note) if note else pl.lit(None, pl.String),
    )


class Problems:
    """Every problem of one file, by cause."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: dict[str, list[int]] = defaultdict(list)

    def add(self, row: int, cause: str) -> None:
        self._rows[cause].append(row)

    def distinct(self, rows: pl.DataFrame, audit: Audit) -> list[tuple[int, str, str, str | None]]:
        """The labelled rows, one a key. A key with two different labels is a problem."""
        first: dict[str, tuple[int, str, str, str | None]] = {}
        for number, key, label, note in rows.drop_nulls("label").iter_rows():
            if key is None:
                self.add(number, "there is a label but nothing to say what it is for")
                continue
            earlier, _, other, _ = first.setdefault(key, (number, key, label, note))
            if (
                len({audit.config.classes.class_of(it) or value_key(it) for it in (label, other)})
                > 1
            ):
                self.add(number, f"the same item has another label in row {earlier}")
        return list(first.values())

    def raise_any(self) -> None:
        if not self._rows:
            return
        causes = sorted(self._rows.items(), key=lambda problem: problem[1][0])
        lines = [f"  {_row_list(rows)}: {cause}" for cause, rows in causes[:_MOST_CAUSES_SHOWN]]
        if len(causes) > len(lines):
            lines.append(f"  and {len(causes) - len(lines):,} more")
        raise AuditError("\n".join([f"Nothing was imported from {self._path.name}:", *lines]))


def _row_list(rows: list[int]) -> str:
    more = f" and {len(rows) - 20:,} more" if len(rows) > 20 else ""
    return ", ".join(f"row {row}" for row in rows[:20]) + more


def _protect(audit: Audit, path: Path) -> None:
    """An export may replace an earlier one, but no other file, and no unimported labels."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        rows = read_labels(path, "item").drop_nulls("label")
    except AuditError:
        raise AuditError(f"{path} exists and is not an export. Choose another name.") from None
    with audit.store.read() as tx:
        stored = set(tx.query("label_events", batch=None).select("token", "label").rows())
    typed = {
        (key, audit.config.classes.class_of(label)) for key, label in rows["key", "label"].rows()
    }
    if typed - stored:
        raise AuditError(
            f"{path} holds labels that are not imported yet. Import it, or choose another name."
        )
