"""How well an audit's reviewers agree."""

from collections.abc import Collection

import polars as pl

from triage_audit.audit.ledger import Ledger
from triage_audit.metrics.agreement import Agreement, agreement
from triage_audit.metrics.labels import ITEM


def overlap_ratings(ledger: Ledger) -> pl.DataFrame:
    """batch, item, rater, label and weight of the items that two reviewers got at random.

    Later looks are left out: they are chosen by what happened first.
    """
    return (
        ledger.answers.filter(pl.col("purpose").is_in(["first", "overlap"]))
        .drop_nulls("label")
        .filter(pl.len().over(ITEM) > 1)
        .join(ledger.items.select(*ITEM, "inclusion_probability", item="token"), on=ITEM)
        .select(
            "batch",
            "item",
            "label",
            rater="reviewer",
            weight=(1 / pl.col("inclusion_probability")).fill_null(1),
        )
        .unique(["item", "rater"])
    )


def among(
    ledger: Ledger, ratings: pl.DataFrame, batches: Collection[str], *, by_pair: bool = True
) -> Agreement | None:
    """The agreement on those of `overlap_ratings` that are in `batches`, if there are any."""
    ratings = ratings.filter(pl.col("batch").is_in(batches))
    classes = ledger.audit.config.classes.ordered
    return agreement(ratings, classes, by_pair=by_pair) if ratings.height else None
