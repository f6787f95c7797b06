"""Everything stored but the inquiries' text, read in one transaction with labels resolved."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.errors import AuditError, suggest
from triage_audit.metrics.labels import ITEM, resolve
from triage_audit.metrics.tally import Tally, pool, tally_weeks
from triage_audit.names import find_value
from triage_audit.store import Transaction


@dataclass(frozen=True)
class Ledger:
    """`batches`, `items` and `answers` are described by `metrics.labels.Resolved`."""

    audit: Audit
    now: datetime
    weeks: pl.DataFrame
    batches: pl.DataFrame
    strata: pl.DataFrame
    items: pl.DataFrame
    answers: pl.DataFrame
    decisions: pl.DataFrame

    @classmethod
    def read(cls, audit: Audit) -> Self:
        with audit.store.read() as tx:
            return cls.within(audit, tx)

    @classmethod
    def within(cls, audit: Audit, tx: Transaction, batch: str | None = None) -> Self:
        """The ledger as `tx` sees it, optionally of one batch alone."""
        now = weeks.now()
        resolved = resolve(
            tx.query("batches", batch=batch).with_columns(
                costly=pl.lit(audit.config.classes.costly)
            ),
            tx.query("items", batch=batch),
            tx.query("assignments", batch=batch),
            tx.query("label_events", batch=batch),
            now,
        )
        return cls(
            audit,
            now,
            weeks=tx.query("weeks"),
            batches=resolved.batches,
            strata=tx.query("strata", batch=batch),
            items=resolved.items,
            answers=resolved.answers,
            decisions=tx.query("decisions"),
        )

    @cached_property
    def series(self) -> pl.DataFrame:
        """The batch that speaks for each week: the drawn or imported one with more labels."""
        return (
            self.batches.filter(pl.col("kind").is_in(["weekly", "imported"]))
            .sort("week", "labelled", "kind")
            .unique("week", keep="last", maintain_order=True)
        )

    @cached_property
    def labelled(self) -> pl.DataFrame:
        """The series' items that have a final label, each with its week."""
        return self.items.drop_nulls("label").join(
            self.series.select("batch", "week"), on="batch", maintain_order="left"
        )

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Every week of the series, labelled or not, in calendar order."""
        strata = self.strata.join(self.series.select("batch", "week"), on="batch")
        columns = self.labelled.select("week", "stratum", "verdict", "label")
        return tally_weeks(strata, columns, self.audit.config.classes.ordered)

    def pooled(self, weeks: Collection[str]) -> Tally:
        return pool([tally for week, tally in self.tallies.items() if week in weeks])

    def weighted(self, weeks: Collection[str]) -> pl.DataFrame:
        """The labelled items of `weeks`, each with the weight it has in their pooled figures."""
        items = self.labelled.filter(pl.col("week").is_in(weeks))
        strata = items.select("week", "stratum").unique().sort("week", "stratum")
        weights = self.pooled(set(strata["week"])).weight if items.height else np.zeros(0)
        strata = strata.with_columns(weight=weights[weights > 0])
        return items.join(strata, on=["week", "stratum"], maintain_order="left")

    @cached_property
    def judged(self) -> list[str]:
        """The labelled weeks that are not provisional: all that baseline and alarm ever see."""
        return self.series.filter(~pl.col("is_provisional"), pl.col("labelled") > 0)[
            "week"
        ].to_list()

    def reviewer(self, name: str) -> str:
        """A configured reviewer, or a former one who still has items."""
        known = [*self.audit.config.review.reviewers, *self.answers["reviewer"].unique().sort()]
        if found := find_value(name, known):
            return found
        raise AuditError(
            f"{name!r} is not among review.reviewers. {suggest(name, dict.fromkeys(known))}"
        )

    def queue(self, reviewer: str) -> pl.DataFrame:
        """A reviewer's assignments in the order to do them: the latest week first.

        Tokens are random, so their order tells nothing about an item.
        """
        batches = self.batches.select("batch", "week", "kind")
        return (
            self.answers.filter(pl.col("withdrawn_at").is_null(), reviewer=reviewer)
            .join(batches, on="batch")
            .sort(
                ["week", "batch", pl.col("purpose") == "second_look", "token"],
                descending=[True, True, False, False],
            )
        )

    def with_text(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`rows` (batch, id, …) with each item's text."""
        with self.audit.store.read() as tx:
            texts = tx.query("texts", batches=rows["batch"].unique().to_list())
        return rows.join(texts, on=ITEM, how="left", maintain_order="left")
