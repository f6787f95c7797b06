"""Label events resolved into final labels, for every consumer."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

Purpose = Literal["first", "overlap", "check", "stand_in", "second_look", "tie_break"]
FOLLOW_UPS = ("second_look", "tie_break")
"""The purposes that come after the first round."""
ITEM = ["batch", "id"]

_LABEL, _KIND, _PURPOSE = pl.col("label"), pl.col("kind"), pl.col("purpose")


ANSWER_COLUMNS = (
    *("label", "note", "channel", "recorded_at"),  # of the assignment's latest event
    "revision",  # how many events it has
    "is_skipped",
    "is_open",  # its reviewer is still to answer it
    "is_handed_on",
    "is_passed_over",  # left blank while later items were answered
)
ITEM_COLUMNS = (
    "label",  # the final one; null while open or unknown
    *("ruling", "ruling_note", "cause"),  # a lead's label and note, and why reviewers differed
    "ruled_by",  # of a conflict, until a correction follows
    "revision",  # how many of leads' events it has
    *("opinions", "open", "skipped"),  # how many assignments are labelled, open and skipped
    *("is_costly", "is_miss"),
    "is_single",  # one reviewer's label, with no other to come
    *("disagree", "is_conflict"),  # reviewers differ; and nothing has decided between them
    "is_unknown",  # skipped, passed over, in conflict, or with nobody blind to ask
    *("needs_second_look", "looks_again", "asks_a_third", "needs_ruling"),
    "is_settled",  # only a lead can change it now
)
BATCH_COLUMNS = (
    *("sampled", "labelled", "skipped", "unknown", "conflicts"),  # counts, without the checks
    "open",  # assignments
    "answered_at",  # the latest answer of the first round
    "is_complete",  # nothing is waiting
    "is_closed",  # complete, or past its deadline
    "is_provisional",  # shown, but kept from the baseline and the alarm
)


@dataclass(frozen=True)
class Resolved:
    """Each frame has its stored columns, and then those declared above."""

    answers: pl.DataFrame
    items: pl.DataFrame
    """Checks are among them."""
    batches: pl.DataFrame


def resolve(
    batches: pl.DataFrame,
    items: pl.DataFrame,
    assignments: pl.DataFrame,
    events: pl.DataFrame,
    costly: Sequence[str],
    now: datetime,
) -> Resolved:
    """A token's latest event supersedes its earlier ones, and a lead's ruling every reviewer's.

    Where reviewers disagree, the label is unknown until a third one makes a majority or a lead
    rules; but if all of them chose `costly` classes, the commonest stands, or else the first in
    `costly`. A batch closes once nothing in it is waiting, or at its deadline; in a closed batch,
    an item is settled once nothing about it is waiting.
    """
    latest = (
        events.lazy()
        .sort("number")
        .group_by("token")
        .agg(
            pl.last("kind", "label", "note", "channel", "recorded_at"),
            cause=pl.col("cause").filter(_KIND != "correction").last(),
            person=pl.last("person"),
            revision=pl.len(),
        )
    )
    rulings = latest.select(
        "token",
        "cause",
        "revision",
        ruling=_LABEL,
        ruling_note="note",
        ruled_by=pl.when(_KIND == "adjudication").then("person"),
    )
    ruled = items.lazy().join(rulings, on="token", how="left", maintain_order="left")
    ruled = ruled.with_columns(pl.col("revision").fill_null(0))
    # The default engine, which streams, takes twice as long over these windows.
    answers = _answers(assignments, latest, ruled).collect(engine="in-memory")
    resolved = _items(ruled, answers, batches, costly).collect(engine="in-memory")
    progress = _batches(batches, resolved, now)
    closed = progress.filter("is_closed")["batch"].implode()
    is_settled = pl.col("batch").is_in(closed) & ~pl.col("is_waiting") & _LABEL.is_not_null()
    return Resolved(
        answers.select(*assignments.columns, *ANSWER_COLUMNS),
        resolved.with_columns(is_settled=is_settled).select(*items.columns, *ITEM_COLUMNS),
        progress.select(*batches.columns, *BATCH_COLUMNS),
    )


def _answers(assignments: pl.DataFrame, latest: pl.LazyFrame, items: pl.LazyFrame) -> pl.LazyFrame:
    """An item that a reviewer left blank while answering later ones is passed over.

    Queues are in random order, so what someone never reached is missing at random. What they
    passed over may well be the hard cases.
    """
    is_blank, withdrawn_at = _KIND.is_null() | (_KIND == "undo"), pl.col("withdrawn_at")
    is_moot = pl.col("ruling").is_not_null() & _PURPOSE.is_in(["stand_in", "tie_break"])
    went_on_at = (
        pl.when(~is_blank)
        .then("recorded_at")
        .cum_min(reverse=True)
        .backward_fill()
        .over("batch", "reviewer", "assigned_at", order_by="token")
    )
    return (
        assignments.lazy()
        .join(latest.drop("cause", "person"), on="token", how="left", maintain_order="left")
        .join(items.select(*ITEM, "erased_at", "ruling"), on=ITEM, maintain_order="left")
        .with_columns(
            is_handed_on=withdrawn_at.is_not_null(),
            withdrawn_at=pl.min_horizontal("withdrawn_at", "erased_at"),
            went_on_at=went_on_at,
        )
        .with_columns(
            pl.col("revision").fill_null(0),
            is_skipped=_KIND.eq_missing("skip"),
            is_open=is_blank & withdrawn_at.is_null() & ~is_moot,
            is_passed_over=is_blank
            & pl.col("went_on_at").is_not_null()
            & (pl.col("went_on_at") < withdrawn_at).fill_null(True),
        )
        .drop("kind", "erased_at", "ruling", "went_on_at")
    )


def _items(
    items: pl.LazyFrame, answers: pl.DataFrame, batches: pl.DataFrame, costly: Sequence[str]
) -> pl.LazyFrame:
    gravity = _LABEL.replace_strict(costly, range(len(costly)), default=None)
    is_open, is_first_round = pl.col("is_open"), ~_PURPOSE.is_in(FOLLOW_UPS)
    by_item = (
        answers.lazy()
        .with_columns(votes=_LABEL.count().over(*ITEM, "label"))
        .sort("votes", gravity, descending=[True, False], nulls_last=True)
        .group_by(ITEM)
        .agg(
            commonest=_LABEL.first(),
            votes=pl.max("votes"),
            opinions=_LABEL.count(),
            asked=pl.len(),
            all_say_costly=_LABEL.is_in(costly).all(),
            open=is_open.sum(),
            open_first_round=(is_open & is_first_round).sum(),
            answered_at=pl.when(is_first_round).then("recorded_at").max(),
            skipped=pl.sum("is_skipped"),
            passed_over=pl.sum("is_passed_over"),
            looks_again=(_PURPOSE == "second_look").any(),
            asks_a_third=(_PURPOSE == "tie_break").any(),
            has_a_third=((_PURPOSE == "tie_break") & _LABEL.is_not_null()).any(),
        )
    )
    votes, opinions, is_idle = pl.col("votes"), pl.col("opinions"), pl.col("open") == 0
    has_a_majority = pl.col("has_a_third") & (2 * votes > opinions)
    is_decided = (votes == opinions) | has_a_majority | pl.col("all_say_costly")
    is_readable, is_sampled = pl.col("erased_at").is_null(), ~pl.col("is_check")
    # Every reviewer had been shown its verdict, so only a lead's ruling can label it.
    is_unasked = pl.col("asked").is_null() & ~pl.col("is_listed") & is_readable
    is_declined = (pl.col("skipped") > 0) | is_unasked
    counts = ("votes", "opinions", "open", "open_first_round", "skipped", "passed_over")
    return (
        items.join(by_item, on=ITEM, how="left", maintain_order="left")
        .join(
            batches.lazy().select("batch", "has_second_look", is_listed=_KIND == "likely_misses"),
            on="batch",
            maintain_order="left",
        )
        .with_columns(
            pl.col(counts).fill_null(0),
            pl.col("looks_again", "asks_a_third", "has_a_third").fill_null(False),
        )
        .with_columns(
            label=pl.coalesce("ruling", pl.when(is_decided).then("commonest")),
            disagree=votes < opinions,
            is_single=pl.col("ruling").is_null() & (opinions == 1) & is_idle,
        )
        .with_columns(
            is_costly=_LABEL.is_in(costly),
            is_conflict=_LABEL.is_null() & (opinions > 0),
            is_unknown=_LABEL.is_null() & ((opinions + pl.col("passed_over") > 0) | is_declined),
        )
        .with_columns(is_miss=(pl.col("is_costly") & ~pl.col("is_flagged")).fill_null(False))
        .with_columns(
            needs_second_look=pl.all_horizontal(
                "has_second_look", "is_miss", "is_single", is_readable, is_sampled
            )
            & ~pl.col("looks_again"),
            needs_ruling=is_readable
            & is_sampled
            & (pl.col("is_conflict") | (_LABEL.is_null() & is_declined & is_idle)),
        )
        .with_columns(
            is_waiting=(pl.col("is_conflict") & is_readable)
            | pl.col("needs_second_look")
            | ~is_idle
        )
        .drop("has_second_look", "commonest", "votes", "has_a_third", "all_say_costly")
    )


def _batches(batches: pl.DataFrame, items: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Batches without a miss close sooner, having nothing to look at again.

    So that they cannot flatter recall, a closed batch stays provisional until its deadline while
    one that was drawn before it waits for second looks or rulings. So do those drawn before the
    waiting one, if none of them has a miss.
    """
    is_sampled = ~pl.col("is_check")
    progress = items.group_by("batch").agg(
        pl.sum("open", "open_first_round"),
        answered_at=pl.max("answered_at"),
        sampled=is_sampled.sum(),
        labelled=(is_sampled & _LABEL.is_not_null()).sum(),
        skipped=(is_sampled * pl.col("skipped")).sum(),
        unknown=(is_sampled & pl.col("is_unknown")).sum(),
        conflicts=pl.sum("is_conflict"),
        has_a_miss=(is_sampled & pl.col("is_miss")).any(),
        is_complete=~pl.col("is_waiting").any(),
    )
    is_due, is_closed = pl.col("deadline_at") <= now, pl.col("is_closed")
    is_weekly, drawn_at = _KIND == "weekly", pl.col("drawn_at")
    first_waiting = drawn_at.filter(is_weekly, ~is_closed, pl.col("open_first_round") == 0).min()
    is_before = drawn_at < first_waiting
    is_safe_to_judge = is_before & (is_weekly & is_before & pl.col("has_a_miss")).any()
    is_held = is_weekly & ~is_due & first_waiting.is_not_null() & ~is_safe_to_judge
    return (
        batches.join(progress, on="batch", maintain_order="left")
        .with_columns(is_closed=pl.col("is_complete") | is_due)
        .with_columns(is_provisional=~is_closed | is_held)
    )


def last_call(drawn_at: datetime, deadline_at: datetime) -> datetime:
    """When the reminder is due: two days before the deadline, or half way through a short one."""
    return deadline_at - min(timedelta(days=2), (deadline_at - drawn_at) / 2)
