"""Alerts that a pull calls for, before any label exists."""

from collections.abc import Mapping, Sequence

import polars as pl

from triage_audit.audit.results import sentences
from triage_audit.audit.results.count_warnings import early_warnings
from triage_audit.audit.state import outbox
from triage_audit.audit.state.topics import FINE, Alert, Topic
from triage_audit.audit.state.transaction import Transaction
from triage_audit.i18n import _
from triage_audit.store.statements import Statements
from triage_audit.weeks import Week

_LATE_SHARE = 0.02


def announce_pull(tx: Transaction, week: Week, *, quietly: bool) -> list[str]:
    """Announce a broken, silent or unusual week. Returns notes for whoever ran it.

    `quietly` records the states without messages, for a backfill's one summary.
    """
    weeks = tx.weeks()
    row = weeks.row(by_predicate=pl.col("week") == week, named=True)
    if row["problems"] and not row["is_accepted"]:
        message = _(
            "Data problem: {week} was not audited, because {problems}. This is not a drift alarm. "
            "Fix the data and run `triage-audit run --week {week}`; add --accept if the week "
            "really was like that.",
            week=week,
            problems="; ".join(row["problems"]),
        )
        outbox.announce(
            tx, Alert(Topic.DATA.of(week), "broken", None if quietly else message, week)
        )
        return []
    outbox.announce(tx, Alert(Topic.DATA.of(week), FINE, week=week))
    warnings = early_warnings(weeks, row, tx.config.classes.costly_name)
    for topic, message in warnings.items():
        text = None if quietly else message
        outbox.announce(
            tx, Alert(topic.of(week), "seen", text, week, is_routine=topic != Topic.SILENCE)
        )
    blemishes = "; ".join(sentences.blemishes(row))
    return [*warnings.values(), *([f"{week}: {blemishes}."] if blemishes else [])]


def announce_ranking(tx: Transaction, failures: Mapping[str, str]) -> list[str]:
    """Say which sources of risk the latest draw had to do without, and why."""
    notes = [
        _(
            "The ranking went without {source}: {cause}. The figures stay right, but may be less "
            "certain.",
            source=source,
            cause=cause.rstrip("."),
        )
        for source, cause in failures.items()
    ]
    state = ", ".join(failures) or FINE
    outbox.announce(tx, Alert(Topic.HEALTH.of("ranking"), state, "\n".join(notes) or None))
    return notes


def announce_late_rows(tx: Statements, recounted: Sequence[Week], *, quietly: bool) -> list[str]:
    notes = []
    late = tx.weeks().filter(pl.col("week").is_in(recounted), pl.col("late_rows") > 0)
    for week, rows, late_rows in late.select("week", "source_rows", "late_rows").iter_rows():
        note = _(
            "{late} rows for {week} arrived after its batch was drawn from {rows}, and are not in "
            "its figures. While it has no labels, `triage-audit run --week {week} --redraw` "
            "includes them.",
            late=f"{late_rows:,}",
            week=week,
            rows=f"{rows:,}",
        )
        notes.append(note)
        if late_rows > _LATE_SHARE * rows:
            outbox.announce(
                tx, Alert(Topic.LATE_ROWS.of(week), "seen", None if quietly else note, week)
            )
    return notes
