"""What each person may see, and the record of what they have been shown.

Each function that returns something to show also records it, in the same transaction. From then
on that person is never asked to label those inquiries, and cannot change their labels of them.
"""

import polars as pl

from triage_audit.audit.ledger import Ledger
from triage_audit.metrics.labels import ITEM
from triage_audit.store import Transaction

_BATCHES_OF_RESULTS = 4


def unfinished(ledger: Ledger, person: str) -> set[str]:
    """The batches in which `person` has open items, or may yet be asked for more."""
    batches = set(ledger.answers.filter("is_open", reviewer=person)["batch"])
    if person in ledger.audit.config.review.reviewers:
        batches |= set(ledger.batches.filter(pl.col("open") > 0, ~pl.col("is_closed"))["batch"])
    return batches


def settled_for(ledger: Ledger, person: str) -> pl.DataFrame:
    """The items (batch, id) that `person` may be told are settled.

    An apparent miss settles later than other items, so in an overdue batch that they have not
    finished, that would give verdicts away.
    """
    is_over = ~pl.col("batch").is_in(unfinished(ledger, person))
    return ledger.items_and_checks.filter("is_settled", is_over).select(ITEM)


def snapshot(ledger: Ledger, person: str, *, hides_disputes: bool = True) -> Ledger:
    """The ledger without what `person` may not see yet.

    A lead rules blind too, so a batch is also hidden from them while it has conflicts, until its
    deadline.
    """
    hidden = unfinished(ledger, person)
    if hides_disputes and person in ledger.audit.config.review.leads:
        hidden |= set(ledger.batches.filter(pl.col("conflicts") > 0, ~pl.col("is_closed"))["batch"])
    is_hidden = pl.col("batch").is_in(hidden)
    own = ledger.answers.filter(is_hidden, reviewer=person)
    return ledger.without(hidden, {*ledger.items.filter(is_hidden)["id"], *own["id"]})


def for_report(ledger: Ledger, tx: Transaction, lead: str) -> Ledger:
    """The snapshot behind a lead's report. Its figures can give away any answered item."""
    seen = snapshot(ledger, lead)
    _reveal(seen, tx, lead, seen.quotable.filter(pl.col("opinions") > 0), _own(seen, lead))
    return seen


def conflicts(ledger: Ledger, tx: Transaction, lead: str, batch: str | None = None) -> pl.DataFrame:
    """The items on which `lead` may rule now: token, batch, id, and what reviewers said.

    Besides conflicts, they are the skipped items that nobody else could be asked about.
    """
    seen = snapshot(ledger, lead, hides_disputes=False)
    waiting = seen.quotable.filter("needs_ruling", pl.col("batch") == (batch or pl.col("batch")))
    # That their own label is not among the conflicts tells them the other reviewer's.
    _reveal(seen, tx, lead, waiting.filter("is_conflict"), _own(seen, lead).drop_nulls("label"))
    return with_opinions(seen, waiting.select("token", *ITEM))


def own_results(ledger: Ledger, tx: Transaction, reviewer: str) -> pl.DataFrame:
    """A reviewer's latest settled labels beside the verdict and the final label."""
    seen = snapshot(ledger, reviewer)
    settled = seen.quotable.filter("is_settled").select(*ITEM, "verdict", final="label")
    rows = (
        seen.queue(reviewer)
        .drop_nulls("label")
        .unique(ITEM, keep="first", maintain_order=True)
        .join(settled, on=ITEM, maintain_order="left")
    )
    latest = rows["batch"].unique(maintain_order=True).head(_BATCHES_OF_RESULTS)
    is_shown = pl.col("batch").is_in(latest.implode())
    # The verdicts that are shown tell how many flagged items are among the rest.
    _reveal(seen, tx, reviewer, _own(seen, reviewer).filter(is_shown))
    return rows.filter(is_shown).select(*ITEM, "label", "verdict", "final")


def with_opinions(ledger: Ledger, items: pl.DataFrame) -> pl.DataFrame:
    """Add `labels` and `notes`, without names or order: either would mark a second look."""
    opinions = ledger.answers.group_by(ITEM).agg(
        labels=pl.col("label").drop_nulls().sort(), notes=pl.col("note").drop_nulls().sort()
    )
    return items.join(opinions, on=ITEM).sort("batch", "token", descending=[True, False])


def _own(seen: Ledger, person: str) -> pl.DataFrame:
    return seen.queue(person).join(seen.quotable, on=ITEM, how="semi")


def _reveal(seen: Ledger, tx: Transaction, person: str, *shown: pl.DataFrame) -> None:
    known = seen.tables["reveals"].filter(person=person)
    new = pl.concat(rows.select("id") for rows in shown).unique().join(known, on="id", how="anti")
    tx.append("reveals", new.with_columns(person=pl.lit(person), revealed_at=seen.now))
