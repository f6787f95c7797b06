"""The audit at one moment: the stored facts with their labels resolved. It does no I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Self

import numpy as np
import polars as pl

from triage_audit.audit.state.topics import free_of_labels
from triage_audit.config.schema import Config
from triage_audit.errors import AuditError, suggest
from triage_audit.i18n import _
from triage_audit.metrics.measurement.blending import blend
from triage_audit.metrics.measurement.tally import Tally, poolable, tally_weeks
from triage_audit.metrics.raters.resolution import FOLLOW_UPS, ITEM, Resolved, resolve
from triage_audit.names import find_value
from triage_audit.store.rows import Records
from triage_audit.weeks import BatchId, Week, span

OF_THE_WATCH = pl.col("kind").is_in(["watch_check", "likely_misses"])
"""Of a batch. Their labels enter no estimate."""


@dataclass(frozen=True)
class Snapshot:
    """Its frames have their table's columns, and those declared in `raters.resolution`."""

    config: Config
    now: datetime
    records: Records
    scope: BatchId | Sequence[BatchId] | None = None
    """The batches that were read, if not all were."""
    hidden: frozenset[BatchId] = frozenset()
    """The batches that `without` took the labels and verdicts from."""
    withheld: frozenset[str] = frozenset()
    """The inquiries that must not be quoted or named."""

    def without(self, batches: Collection[BatchId], ids: Collection[str]) -> Self:
        """As if nobody had touched `batches`, and with `ids` withheld from the others.

        Nothing computed from the result can depend on what those batches hold.
        """
        if not batches:
            return self
        is_shown, stored = ~pl.col("batch").is_in(batches), self.records
        secret = pl.col("verdict", "score", "stratum", "is_flagged", "risk", "clues")
        records = replace(
            stored,
            assignments=stored.assignments.filter(is_shown),
            label_events=stored.label_events.filter(is_shown),
            items=stored.items.with_columns(pl.when(is_shown).then(secret)),
            outbox=free_of_labels(stored.outbox) if self.scope is None else stored.outbox,
        )
        return replace(self, records=records, hidden=frozenset(batches), withheld=frozenset(ids))

    @cached_property
    def _resolved(self) -> Resolved:
        stored = self.records
        tables = stored.batches, stored.items, stored.assignments, stored.label_events
        return resolve(*tables, self.config.classes.costly, self.now)

    @cached_property
    def batches(self) -> pl.DataFrame:
        is_hidden = pl.col("batch").is_in(self.hidden)
        is_closed = pl.when(is_hidden).then(pl.col("deadline_at") <= self.now)
        return self._resolved.batches.with_columns(
            is_closed=is_closed.otherwise("is_closed"),
            is_provisional=is_hidden | pl.col("is_provisional"),
        )

    @cached_property
    def items(self) -> pl.DataFrame:
        return self._resolved.items.filter(~pl.col("is_check"))

    @cached_property
    def checks(self) -> pl.DataFrame:
        return self._resolved.items.filter("is_check")

    @property
    def items_and_checks(self) -> pl.DataFrame:
        return self._resolved.items

    @cached_property
    def quotable(self) -> pl.DataFrame:
        """The items that may be listed one by one."""
        return self.items.filter(
            ~pl.col("batch").is_in(self.hidden), ~pl.col("id").is_in(self.withheld)
        )

    @property
    def answers(self) -> pl.DataFrame:
        return self._resolved.answers

    @property
    def weeks(self) -> pl.DataFrame:
        return self.records.weeks

    @property
    def alerts(self) -> pl.DataFrame:
        return self.records.outbox

    @cached_property
    def series(self) -> pl.DataFrame:
        """The batch that speaks for each week: the drawn or imported one with more labels."""
        return (
            self.batches.filter(pl.col("kind").is_in(["weekly", "imported"]))
            .sort("week", "labelled", "kind")
            .unique("week", keep="last", maintain_order=True)
        )

    @cached_property
    def samples(self) -> pl.DataFrame:
        """The batches behind the estimates: each week's of the series, then its top-ups."""
        drawn = self.series.filter(kind="weekly")
        top_ups = self.batches.filter(kind="top_up").join(drawn, on="week", how="semi")
        return pl.concat([self.series, top_ups.sort("drawn_at")]).sort("week", maintain_order=True)

    @cached_property
    def answered(self) -> pl.DataFrame:
        """The samples' items that have a final label or an unknown one, each with its week."""
        return self.items.filter(pl.col("label").is_not_null() | pl.col("is_unknown")).join(
            self.samples.select("batch", "week"), on="batch", maintain_order="left"
        )

    @cached_property
    def tallies(self) -> dict[Week, Tally]:
        """Every week of the series, labelled or not, in calendar order, without its top-ups."""
        return {week: self._by_batch[it] for week, it in self._batch_of.items()}

    @cached_property
    def _by_batch(self) -> dict[str, Tally]:
        return self._tally(self.answered)

    def _tally(self, items: pl.DataFrame) -> dict[str, Tally]:
        strata = self.records.strata.join(self.samples, on="batch", how="semi")
        columns = self.as_audited(items.select("stratum", "verdict", "label", week="batch"))
        return tally_weeks(strata.rename({"batch": "week"}), columns, self.config.classes.audited)

    @cached_property
    def _topped_up(self) -> dict[Week, dict[str, Tally]]:
        """By week and batch. A top-up counts once each of its strata has a label."""
        found = {}
        several = self.samples.filter(pl.len().over("week") > 1).group_by("week").agg("batch")
        for week, (first, *later) in several.iter_rows():
            names = [first, *takewhile(lambda it: self._by_batch[it].labelled.all(), later)]
            sampled = [self.records.strata.filter(batch=it)["sampled"].to_numpy() for it in names]
            if names[1:]:
                blended = blend([self._by_batch[it] for it in names], sampled)
                found[week] = dict(zip(names, blended, strict=True))
        return found

    def _parts(self, weeks: Collection[Week]) -> dict[str, Tally]:
        """By batch, what the pooled figures of `weeks` add up.

        People top up the weeks that look bad. Correcting only those would flatter the whole, so
        top-ups count only if every one of the weeks has one.
        """
        usable = self.poolable(weeks) or sorted(weeks)
        if all(week in self._topped_up for week in usable):
            return {name: it for week in usable for name, it in self._topped_up[week].items()}
        return {self._batch_of[week]: self.tallies[week] for week in usable}

    @cached_property
    def _batch_of(self) -> dict[Week, BatchId]:
        return dict(self.series["week", "batch"].rows())

    def as_audited(self, items: pl.DataFrame) -> pl.DataFrame:
        """With several costly classes as one, in the verdict and in the label."""
        return items.with_columns(
            pl.col("verdict", "label").replace(self.config.classes.as_audited)
        )

    def poolable(self, weeks: Collection[Week]) -> list[Week]:
        """Those of `weeks` that have labels, and that their pooled figures draw on."""
        known = self.tallies
        names = sorted(week for week in set(weeks) if week in known and known[week].labelled.any())
        return [names[index] for index in poolable([self.tallies[week] for week in names])]

    def pooled(self, weeks: Collection[Week]) -> Tally:
        return Tally.joined(list(self._parts(weeks).values()))

    def pooled_segment(self, items: pl.DataFrame, weeks: Collection[Week]) -> Tally:
        """Some of `answered`, as a segment of `weeks`."""
        own, segments = self._tally(items), []
        for batch, whole in self._parts(weeks).items():
            counts, unknown = own[batch].counts, own[batch].unknown
            outside = whole.labelled - own[batch].labelled
            segments.append(replace(whole, counts=counts, unknown=unknown, outside=outside))
        return Tally.joined(segments)

    def weighted(self, weeks: Collection[Week]) -> pl.DataFrame:
        """The labelled items of `weeks`, each with the weight it has in their pooled figures."""
        parts = self._parts(weeks) if self.poolable(weeks) else {}
        strata = pl.DataFrame(
            [
                (name, row)
                for name, it in parts.items()
                for row in it.stratum[it.labelled > 0].tolist()
            ],
            {"batch": pl.String, "stratum": pl.Int32},
            orient="row",
        )
        weights = self.pooled(weeks).with_gaps_filled().weight if parts else np.zeros(0)
        items = self.answered.drop_nulls("label").filter(pl.col("week").is_in(list(weeks)))
        return items.join(
            strata.with_columns(weight=weights[weights > 0]),
            on=["batch", "stratum"],
            how="left",
            maintain_order="left",
        ).with_columns(pl.col("weight").fill_null(0))

    @cached_property
    def judged(self) -> list[Week]:
        """The labelled weeks that are not provisional: all that baseline and alarm ever see."""
        return self.series.filter(~pl.col("is_provisional"), pl.col("labelled") > 0)[
            "week"
        ].to_list()

    @cached_property
    def spot_checks(self) -> list[BatchId]:
        """Those that have labels, oldest first."""
        labelled = self.batches.filter(pl.col("labelled") > 0, kind="spot_check")
        return labelled.sort("drawn_at")["batch"].to_list()

    @cached_property
    def recently_listed(self) -> pl.DataFrame:
        """The likely misses of the last seven days that have a list."""
        rows = self.quotable.join(self.batches.filter(kind="likely_misses"), on="batch", how="semi")
        day = pl.col("created_at").dt.convert_time_zone(self.config.timezone).dt.date()
        return rows.filter("has_text", day > day.max() - pl.duration(days=7))

    def reviewer(self, name: str) -> str:
        """A configured reviewer, or a former one who still has items."""
        known = [*self.config.review.reviewers, *self.answers["reviewer"].unique().sort()]
        if found := find_value(name, known):
            return found
        raise AuditError(
            _(
                "{name} is not a reviewer. {hint}",
                name=repr(name),
                hint=suggest(name, dict.fromkeys(known)),
            )
        )

    def queue(self, reviewer: str) -> pl.DataFrame:
        """A reviewer's assignments in the order to do them: a check, then the latest week.

        Tokens are random, so their order tells nothing about an item.
        """
        batches = self.batches.select("batch", "week", "kind")
        is_check = pl.col("kind") == "watch_check"
        return (
            self.answers.filter(pl.col("withdrawn_at").is_null(), reviewer=reviewer)
            .join(batches, on="batch")
            .sort(
                [is_check, "week", "batch", pl.col("purpose").is_in(FOLLOW_UPS), "token"],
                descending=[True, True, True, False, False],
            )
        )

    def with_opinions(self, items: pl.DataFrame) -> pl.DataFrame:
        """Add `labels` and `notes`, without names or order: either would mark a second look."""
        answers = self.answers.join(items, on=ITEM, how="semi")
        answers = answers.with_columns(self.config.cleaner.private(answers["note"]))
        opinions = answers.group_by(ITEM).agg(
            labels=pl.col("label").drop_nulls().sort(), notes=pl.col("note").drop_nulls().sort()
        )
        return items.join(opinions, on=ITEM).sort("batch", "token", descending=[True, False])

    def weeks_between(self, first: Week | None, last: Week | None) -> list[Week]:
        if first and last and first > last:
            raise AuditError(
                _(
                    "{first} comes after {last}. Give the earlier week first.",
                    first=first,
                    last=last,
                )
            )
        pulled = self.weeks["week"].to_list()
        asked = [week for week in pulled if (first or week) <= week <= (last or week)]
        if not asked and (first or last):
            held = (
                _("It has {weeks}.", weeks=span(pulled))
                if pulled
                else _("No week has been drawn yet.")
            )
            raise AuditError(_("The audit has no such weeks. {held}", held=held))
        return asked
