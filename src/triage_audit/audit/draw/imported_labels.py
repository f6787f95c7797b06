"""Labels that a team already has, by source id.

Only a complete or random set can stand for its week. Any other is kept in an unsampled batch,
which is listed and teaches the ranking but enters no estimate.
"""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from triage_audit import weeks
from triage_audit.audit.draw import batches, source_weeks
from triage_audit.audit.draw.earlier_weeks import week_of_inquiry
from triage_audit.audit.labels import assignment
from triage_audit.audit.labels.label_files import Chosen, Imported, Problems, read_labels
from triage_audit.audit.labels.recorder import Entry, RefusedError, person, recording
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.audit.state.transaction import Transaction
from triage_audit.errors import AuditError
from triage_audit.warehouse.counts import Counts
from triage_audit.warehouse.pull import Warehouse
from triage_audit.weeks import BatchId, Week

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def import_outside(audit: Audit, path: Path, name: str, chosen: Chosen) -> Imported:
    author = person(audit.snapshot(), name)
    problems, rows = Problems(path), read_labels(path, "id")
    labels = problems.distinct(rows, audit)
    if not labels:
        raise AuditError(f"{path.name} holds no labels.")
    warehouse, is_sample = Warehouse(audit.config, audit.folder), chosen in ("complete", "random")
    found = warehouse.find([id_ for _, id_, _, _ in labels])
    found = found.with_columns(week=week_of_inquiry(audit.config))
    week_of = dict(found.select("id", "week").rows())
    finished = weeks.last_finished(weeks.now(), audit.config.zone)
    for number, id_, _, _ in labels:
        if id_ not in week_of:
            problems.add(number, "the source has no inquiry with this id")
        elif is_sample and week_of[id_] > finished:
            problems.add(number, f"{week_of[id_]} is not over yet")
    problems.raise_any()
    counts = _sound_counts(audit, warehouse, sorted(set(week_of.values()))) if is_sample else {}
    kind = "imported" if is_sample else "unsampled"
    with audit.changing() as tx:
        for (week,), items in found.group_by("week"):
            _add(tx, kind, week, items.drop("week"), author, counts.get(week), chosen)
        snapshot = tx.snapshot()
        own = snapshot.answers.filter(pl.col("batch").str.starts_with(kind), reviewer=author)
        tokens = dict(own.select("id", "token").rows())
        with recording(snapshot, tx, author, f"{chosen} set") as recorder:
            for number, id_, label, note in labels:
                try:
                    # They were given on the source's own text, whatever has been erased here since.
                    recorder.add(Entry(tokens[id_], label=label, note=note, given_at=_LONG_AGO))
                except RefusedError as refusal:
                    problems.add(number, str(refusal))
            problems.raise_any()
    stored = len(recorder.events)
    return Imported(stored, len(labels) - stored, rows["label"].null_count(), 0)


def _sound_counts(audit: Audit, warehouse: Warehouse, labelled: list[Week]) -> dict[Week, Counts]:
    """The weeks' counts, once they have passed the gate."""
    periods = [
        weeks.period(week, audit.config.zone)
        for week in weeks.week_range(labelled[0], labelled[-1])
    ]
    pulled = warehouse.pull(periods, labelled, None)
    for week, problems in source_weeks.gate(audit, labelled, pulled).items():
        if problems:
            raise AuditError(f"Nothing was imported: in {week}, {'; '.join(problems)}.")
    return {week: pulled.counts[week] for week in labelled}


def _add(
    tx: Transaction,
    kind: str,
    week: Week,
    items: pl.DataFrame,
    author: str,
    counts: Counts | None,
    chosen: Chosen,
) -> None:
    name = BatchId(f"{kind}-{week}")
    if not tx.has_batch(name):
        batches.add_batch(tx, name, kind, week=week)
    new = items.join(tx.items(name), on="id", how="anti")
    stratum = (~pl.col("is_flagged")).cast(pl.Int32) if counts else pl.lit(None, pl.Int32)
    batches.add_items(tx, name, new.with_columns(stratum=stratum))
    asked = tx.assignments(name).filter(reviewer=author)
    unasked = items.join(asked, on="id", how="anti")["id"]
    assignment.assign(tx, name, [(id_, author, "first") for id_ in unasked])
    if counts is None:
        return
    held = tx.items(name)
    if chosen == "complete" and held.height < counts.inquiries:
        raise AuditError(
            f"Nothing was imported: the file labels {held.height:,} of the {counts.inquiries:,} "
            f"inquiries of {week}, so it is not complete. If they were picked by chance, "
            "use --chosen random."
        )
    if not tx.has_batch(week):
        source_weeks.record(tx, week, counts)
    strata = [
        {"stratum": number, "size": size, "pulled": size}
        | {"sampled": held.filter(stratum=number).height}
        for number, size in enumerate([counts.flagged, counts.inquiries - counts.flagged])
        if size
    ]
    tx.replace_strata(name, pl.DataFrame(strata))
