"""Pulling periods from the source: exact counts, and a capped uniform sample of the rows."""

import math
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TypeVar

import polars as pl
import pyarrow.parquet as pq
from sqlglot import exp

from triage_audit import environment
from triage_audit.config import Config
from triage_audit.errors import SourceError
from triage_audit.warehouse import duck, engine, file_source
from triage_audit.warehouse.counts import Counts, summarise
from triage_audit.warehouse.queries import Queries, by_period, frame_of
from triage_audit.warehouse.rows import as_inquiries, in_utc
from triage_audit.weeks import Period

T = TypeVar("T")

ALL_TIME = Period("all", datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
_MOST_GROUPS = 100_000


@dataclass
class Pull:
    """The rows wait in a nameless temporary file, so that only one period is ever in memory."""

    config: Config
    counts: dict[str, Counts]
    """Of every period asked for. Repeated ids are taken off only in the sampled ones."""
    sampled: list[str]
    undated: int = 0
    spool: IO[bytes] | None = None

    def rows(self, period: str) -> pl.DataFrame:
        rows = pq.read_table(self.spool, filters=[("period", "=", self.sampled.index(period))])
        return as_inquiries(frame_of(rows), self.config)

    def close(self) -> None:
        if self.spool:
            self.spool.close()


class Warehouse:
    """The configured source. Each call connects anew and reads it a fixed number of times."""

    def __init__(self, config: Config, folder: Path) -> None:
        self._config, self._folder = config, folder
        self._undated = 0

    def pull(self, periods: Sequence[Period], wanted: Collection[str], salt: str | None) -> Pull:
        """Count consecutive `periods`. With a `salt`, also sample the `wanted` ones."""
        window = Period("window", periods[0].start, periods[-1].end)
        pull = self._using(window, lambda queries: self._pull(queries, periods, wanted, salt))
        pull.undated = self._undated
        return pull

    def find(self, ids: Sequence[str]) -> pl.DataFrame:
        """The inquiries with these ids, each with its earliest verdict."""
        is_wanted = exp.In(
            this=exp.cast("id", "text"), expressions=[exp.Literal.string(id_) for id_ in ids]
        )
        rows = self._using(ALL_TIME, lambda q: q.frame("by_id", [ALL_TIME], is_wanted=is_wanted))
        return as_inquiries(rows, self._config)

    def extent(self, until: datetime) -> tuple[datetime, datetime] | None:
        """The times of the first and the last inquiry before `until`."""
        window = Period("past", ALL_TIME.start, until)
        extent = self._using(window, lambda queries: queries.frame("extent", [window]))
        first, last = in_utc(extent, self._config, "first_at", "last_at").row(0)
        return (first, last) if first else None

    def _using(self, window: Period, work: Callable[[Queries], T]) -> T:
        source = self._config.source
        url = environment.expand(source.url)
        files = None

        def connection() -> engine.Connection:
            nonlocal files
            if engine.is_database(url):
                return engine.connect(url, self._folder)
            if source.table or source.query:
                raise SourceError("source.table and source.query are for databases, not files.")
            files = file_source.open_files(url, self._folder, self._config, window)
            self._undated = files.undated
            return duck.connect(staged=files.staged)

        def query(opened: engine.Engine) -> T:
            relation = (
                files.relation
                if files
                else engine.relation(opened.dialect, source.table, source.query)
            )
            return work(Queries(opened, relation, self._config))

        return engine.within(source.timeout_seconds, url, connection, query)

    def _pull(
        self, queries: Queries, periods: Sequence[Period], wanted: Collection[str], salt: str | None
    ) -> Pull:
        config = self._config
        lowest, highest = config.source.score_range
        groups = queries.frame(
            "counts", periods, lowest=lowest, highest=highest, most_groups=_MOST_GROUPS
        )
        if groups.height == _MOST_GROUPS:
            raise SourceError(
                f"The verdict and model version columns hold over {_MOST_GROUPS:,} different "
                "values. Check source.columns."
            )
        groups = in_utc(groups, config, "first_at", "last_at")
        places = [place for place, period in enumerate(periods) if period.name in wanted]
        first = places[0] if places else 0
        span = periods[first : places[-1] + 1] if places else []
        repeats = groups.clear().with_columns(repeats=0)
        if span:
            repeats = queries.frame("repeats", span)
        counts = {
            period.name: summarise(
                groups.filter(period=place),
                repeats.filter(period=place - first),
                period,
                config.classes,
            )
            for place, period in enumerate(periods)
        }
        pull = Pull(config, counts, [period.name for period in span])
        if span and salt is not None:
            verdicts = groups["verdict"].drop_nulls().unique().sort()
            sizes = [counts[period.name] if period.name in wanted else None for period in span]
            pull.spool = self._sample(queries, span, sizes, verdicts.to_list(), salt)
        return pull

    def _sample(
        self,
        queries: Queries,
        periods: Sequence[Period],
        sizes: Sequence[Counts | None],
        verdicts: list[str],
        salt: str,
    ) -> IO[bytes]:
        classes, cap = self._config.classes, self._config.source.cap
        costly = [raw for raw in [*verdicts, ""] if classes.class_of(raw) == classes.costly]
        is_flagged = exp.paren(
            exp.func("coalesce", "verdict", "''").isin(*costly or [classes.costly])
        )
        limits = [
            exp.case()
            .when(is_flagged, _hash_limit(cap, size.flagged))
            .else_(_hash_limit(cap, size.inquiries - size.flagged))
            if size
            else exp.Literal.string("")
            for size in sizes
        ]
        rows = queries.stream(
            "sample",
            periods,
            hash=queries.hash(salt),
            hash_limit=by_period(range(len(periods)), limits),
            is_flagged=is_flagged,
            cap=cap,
        )
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        schema = rows.schema.empty_table().rename_columns(
            [name.lower() for name in rows.schema.names]
        )
        with pq.ParquetWriter(spool, schema.schema) as writer:
            for batch in rows:
                writer.write_batch(batch.rename_columns(schema.column_names))
        return spool


def _hash_limit(cap: int, size: int) -> exp.Expr:
    """A hex prefix below which at least `cap` of `size` hashes fall, but for a 6-sigma chance."""
    share = (cap + 6 * math.sqrt(cap) + 20) / max(size, 1)
    return exp.Literal.string(f"{int(share * 16**12):012x}" if share < 1 else "g")
