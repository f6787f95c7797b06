"""Alerts that a pull calls for, before any label exists."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from triage_audit.audit import outbox, wording
from triage_audit.audit.context import Audit
from triage_audit.i18n import _
from triage_audit.metrics.hints import Hint, unusual
from triage_audit.store import Transaction

_LOWEST_USUAL_SHARE = 0.02  # assumed until the audit has a history
_IMPROBABLE = 0.001
_LATE_SHARE = 0.02


def announce_pull(audit: Audit, tx: Transaction, week: str, *, quietly: bool) -> dict[str, str]:
    """Announce a broken, silent or unusual week. Returns notes for whoever ran it.

    `quietly` records the states without messages, for a backfill's one summary.
    """
    weeks = tx.query("weeks")
    row = weeks.row(by_predicate=pl.col("week") == week, named=True)
    if row["problems"] and not row["is_accepted"]:
        message = _(
            "Data problem: {week} was not audited, because {problems}. This is not a drift alarm. "
            "Fix the data and run `triage-audit run --week {week}`; add --accept if the week "
            "really was like that.",
            week=week,
            problems="; ".join(row["problems"]),
        )
        outbox.announce(tx, f"data {week}", "broken", None if quietly else message, week=week)
        return {}
    outbox.announce(tx, f"data {week}", outbox.FINE, None, week=week)
    warnings = early_warnings(weeks, row, audit.config.classes.costly)
    for kind, message in warnings.items():
        text = None if quietly else message
        outbox.announce(tx, f"{kind} {week}", "seen", text, week=week, is_routine=kind != "silence")
    blemishes = "; ".join(wording.blemishes(row))
    return warnings | ({"blemishes": f"{week}: {blemishes}."} if blemishes else {})


def early_warnings(weeks: pl.DataFrame, row: Mapping[str, Any], costly: str) -> dict[str, str]:
    """What the counts alone say about one of the stored `weeks`, by kind."""
    sound = weeks.filter(pl.col("week") < row["week"], pl.col("problems").list.len() == 0)
    warnings = {
        hint.kind: _hint(hint, row["week"])
        for hint in unusual(
            sound.select("inquiries", "flagged").rows(), row["inquiries"], row["flagged"]
        )
    }
    recent = sound.filter(pl.col("flagged") > 0).tail(12)
    # Half the usual share, to allow for a calm week.
    share = _LOWEST_USUAL_SHARE
    if recent.height:
        share = sum(recent["flagged"]) / sum(sound.tail(12)["inquiries"]) / 2
    if row["flagged"] or (1 - min(share, 1)) ** row["inquiries"] > _IMPROBABLE:
        return dict(warnings.items())
    silence = _(
        "The AI flagged nothing in {week}: not one of {inquiries} inquiries was marked {costly}. "
        "That is very unlikely by chance, so every {costly} inquiry may be waiting unseen. "
        "Check the model now.",
        week=row["week"],
        inquiries=f"{row['inquiries']:,}",
        costly=costly,
    )
    return {"silence": silence}


def announce_late_rows(tx: Transaction, recounted: Sequence[str], *, quietly: bool) -> list[str]:
    notes = []
    late = tx.query("weeks").filter(pl.col("week").is_in(recounted), pl.col("late_rows") > 0)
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
            outbox.announce(tx, f"late rows {week}", "seen", None if quietly else note, week=week)
    return notes


def _hint(hint: Hint, week: str) -> str:
    if hint.kind == "volume":
        return _(
            "A hint, not an alarm: {week} had {now} inquiries, where about {usual} is usual. "
            "Check that the source is complete.",
            week=week,
            now=f"{hint.now:,.0f}",
            usual=wording.rough(hint.usual),
        )
    return _(
        "A hint, not an alarm: the AI flagged {now} of inquiries in {week}, where about {usual} is "
        "usual. The inquiries may have changed, or the AI. This week's labels will help to tell.",
        week=week,
        now=f"{hint.now:.1%}",
        usual=f"{hint.usual:.1%}",
    )
