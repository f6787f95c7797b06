"""Label events resolved into final labels, for every consumer."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

RULINGS = ("adjudication", "correction")
ITEM = ["batch", "id"]


@dataclass(frozen=True)
class Resolved:
    answers: pl.DataFrame
    """The assignments, with label, note, is_skipped, is_open and the latest event's time."""
    items: pl.DataFrame
    """The items, with the final label and cause, is_conflict, needs_second_look, is_settled."""
    batches: pl.DataFrame
    """The batches, with sampled, labelled, skipped, open, conflicts, is_closed, is_provisional."""


def resolve(
    batches: pl.DataFrame,
    items: pl.DataFrame,
    assignments: pl.DataFrame,
    events: pl.DataFrame,
    now: datetime,
) -> Resolved:
    """A token's latest event supersedes its earlier ones, and a lead's ruling every reviewer's.

    Where reviewers disagree, the first label stands until a lead rules. A batch closes once
    nothing in it is waiting, or at its deadline; in a closed batch, an item is settled once
    nothing about it is waiting.

    Batches without a miss close sooner, having nothing to look at again. So that they cannot
    flatter recall, a closed batch stays provisional while one whose first round ended no later
    still waits for second looks or rulings.
    """
    label, kind = pl.col("label"), pl.col("kind")
    latest = (
        events.lazy()
        .sort("number")
        .group_by("token")
        .agg(
            pl.last("kind", "label", "note", "recorded_at"),
            cause=pl.col("cause").drop_nulls().last(),
            order=pl.col("number").filter(kind == "label").min(),
        )
    )
    rulings = latest.filter(kind.is_in(RULINGS)).select("token", "cause", ruling=label)
    answers = (
        assignments.lazy()
        .join(latest.drop("cause"), on="token", how="left", maintain_order="left")
        .with_columns(
            is_skipped=kind.eq_missing("skip"),
            is_open=(kind.is_null() | (kind == "undo")) & pl.col("withdrawn_at").is_null(),
        )
        .drop("kind")
        .collect()
    )
    is_open, is_first_round = pl.col("is_open"), pl.col("purpose") != "second_look"
    by_item = (
        answers.lazy()
        .sort("order", nulls_last=True)
        .group_by(ITEM)
        .agg(
            first_label=label.first(ignore_nulls=True),
            opinions=label.count(),
            disagree=label.min() != label.max(),
            open=is_open.sum(),
            open_first_round=(is_open & is_first_round).sum(),
            answered_at=pl.col("recorded_at").filter(is_first_round).max(),
            skipped=pl.col("is_skipped").sum(),
            looks_again=(pl.col("purpose") == "second_look").any(),
        )
    )
    is_unruled = pl.col("ruling").is_null()
    waiting = pl.col("is_conflict") | pl.col("needs_second_look") | (pl.col("open") > 0)
    resolved = (
        items.lazy()
        .join(by_item, on=ITEM, how="left", maintain_order="left")
        .join(rulings, on="token", how="left", maintain_order="left")
        .join(
            batches.lazy().select("batch", "has_second_look", "costly"),
            on="batch",
            maintain_order="left",
        )
        .with_columns(
            pl.col("opinions", "open", "open_first_round", "skipped").fill_null(0),
            pl.col("disagree", "looks_again").fill_null(False),
            label=pl.coalesce("ruling", "first_label"),
        )
        .with_columns(
            is_costly=label == pl.col("costly"),
            is_conflict=pl.col("disagree") & is_unruled,
            is_single=is_unruled & (pl.col("opinions") == 1) & (pl.col("open") == 0),
        )
        .with_columns(is_miss=(pl.col("is_costly") & ~pl.col("is_flagged")).fill_null(False))
        .with_columns(
            needs_second_look=pl.all_horizontal("has_second_look", "is_miss", "is_single")
            & ~pl.col("looks_again")
        )
        .with_columns(is_waiting=waiting)
        .collect()
    )
    progress = resolved.group_by("batch").agg(
        pl.sum("skipped", "open", "open_first_round"),
        answered_at=pl.max("answered_at"),
        sampled=pl.len(),
        labelled=label.count(),
        conflicts=pl.sum("is_conflict"),
        is_complete=~pl.col("is_waiting").any(),
    )
    is_due, is_closed, ended = (
        pl.col("deadline_at") <= now,
        pl.col("is_closed"),
        pl.col("answered_at"),
    )
    waiting_since = ended.filter(
        ~is_closed, kind == "weekly", pl.col("open_first_round") == 0
    ).min()
    is_held = (kind == "weekly") & ~is_due & (ended >= waiting_since).fill_null(False)
    batches = (
        batches.join(progress, on="batch", maintain_order="left")
        .with_columns(is_closed=pl.col("is_complete") | is_due)
        .with_columns(is_provisional=~is_closed | is_held)
    )
    closed = batches.filter("is_closed")["batch"].implode()
    resolved = resolved.with_columns(
        is_settled=pl.col("batch").is_in(closed) & ~pl.col("is_waiting") & label.is_not_null()
    )
    return Resolved(answers, resolved.drop("costly", "has_second_look"), batches)
