"""What each person may see without learning a verdict too early."""

import polars as pl

from triage_audit.audit.ledger import Ledger
from triage_audit.metrics.labels import ITEM


def unfinished(ledger: Ledger, person: str) -> set[str]:
    """The batches in which `person` has open items, or may yet get a second look."""
    batches = set(ledger.answers.filter("is_open", reviewer=person)["batch"])
    if person in ledger.audit.config.review.reviewers:
        may_ask_again = pl.col("has_second_look") & (pl.col("open_first_round") > 0)
        batches |= set(ledger.batches.filter(may_ask_again, ~pl.col("is_closed"))["batch"])
    return batches


def conflicts(ledger: Ledger, lead: str) -> pl.DataFrame:
    """The items on which `lead` may rule now: token, batch, id, and what reviewers said."""
    is_ready = ~pl.col("batch").is_in(unfinished(ledger, lead))
    return with_opinions(
        ledger, ledger.items.filter("is_conflict", is_ready).select("token", *ITEM)
    )


def with_opinions(ledger: Ledger, items: pl.DataFrame) -> pl.DataFrame:
    """Add `labels` and `notes`, without names or order: either would mark a second look."""
    opinions = (
        ledger.answers.drop_nulls("label")
        .group_by(ITEM)
        .agg(labels=pl.col("label").sort(), notes=pl.col("note").drop_nulls().sort())
    )
    return items.join(opinions, on=ITEM).sort("batch", "token", descending=[True, False])


def hidden_batches(ledger: Ledger, lead: str) -> set[str]:
    """The batches whose figures `lead` must not see yet; open conflicts would show in them."""
    disputed = ledger.batches.filter(pl.col("conflicts") > 0, ~pl.col("is_closed"))["batch"]
    return unfinished(ledger, lead) | set(disputed)


def settled_answers(ledger: Ledger, reviewer: str) -> pl.DataFrame:
    """A reviewer's own labels beside the verdict and the final label, where nothing is waiting."""
    settled = ledger.items.filter(
        "is_settled", ~pl.col("batch").is_in(unfinished(ledger, reviewer))
    )
    return (
        ledger.queue(reviewer)
        .drop_nulls("label")
        .unique(ITEM, keep="first", maintain_order=True)
        .join(settled.select(*ITEM, "verdict", final="label"), on=ITEM, maintain_order="left")
        .select(*ITEM, "label", "verdict", "final")
    )
