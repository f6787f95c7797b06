"""Pulling periods from the source: exact counts, and a capped uniform sample of the rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
from sqlglot import exp

from triage_audit import environment, weeks
from triage_audit.config import Config
from triage_audit.errors import SourceError
from triage_audit.warehouse import duck, engine, file_source, spool
from triage_audit.warehouse.conversion import as_inquiries, in_utc
from triage_audit.warehouse.counts import Counts, summarise
from triage_audit.warehouse.mapping import Node
from triage_audit.warehouse.queries import Queries
from triage_audit.warehouse.relation import Relation
from triage_audit.warehouse.spool import Spool
from triage_audit.weeks import MAX_WEEKS, Period, Week

ALL_TIME = Period("all", datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
_MOST_GROUPS = 100_000
_WEEKEND = timedelta(hours=60)


@dataclass
class Pull:
    config: Config
    counts: dict[str, Counts]
    """Of every period asked for. Repeated ids are taken off only in the sampled ones."""
    undated: int = 0
    spool: Spool | None = None

    def rows(self, period: str) -> pl.DataFrame:
        assert self.spool, "nothing was sampled"
        return as_inquiries(self.spool.read(period), self.config)

    def close(self) -> None:
        if self.spool:
            self.spool.close()


class Warehouse:
    """The configured source. Each call connects anew and reads it a fixed number of times."""

    def __init__(self, config: Config, folder: Path) -> None:
        self._config, self._folder = config, folder
        self.cancel: Callable[[], object] = lambda: None
        """Stops the query of a call that is under way in another thread."""

    def pull(self, periods: Sequence[Period], wanted: Collection[str], salt: str | None) -> Pull:
        """Count consecutive `periods`. With a `salt`, also sample the `wanted` ones."""
        window = Period("window", periods[0].start, periods[-1].end)
        return self._using(window, lambda queries: self._pull(queries, periods, wanted, salt))

    def find(self, ids: Sequence[str]) -> pl.DataFrame:
        """The inquiries with these ids."""
        wanted = list(ids) or [""]  # no inquiry has a blank id, and SQL has no empty list

        def rows(queries: Queries) -> pl.DataFrame:
            is_decisive: Node = exp.false()
            if self._config.source.judged == "each-message":
                is_decisive = self._is_flagged(self._groups(queries, [ALL_TIME]))
            return queries.frame("by_id", [ALL_TIME], ids=wanted, is_decisive=is_decisive)

        return as_inquiries(self._using(ALL_TIME, rows), self._config)

    def extent(self, until: datetime) -> tuple[datetime, datetime] | None:
        """The times of the first and the last inquiry before `until`."""
        window = Period("past", ALL_TIME.start, until)
        extent = self._using(window, lambda queries: queries.frame("extent", [window]))
        first, last = in_utc(extent, self._config, "first_at", "last_at").row(0)
        return (first, last) if first else None

    def _using[T](self, window: Period, work: Callable[[Queries], T]) -> T:
        source = self._config.source
        url = environment.expand(source.url)
        relation: Relation | None = None

        def connection() -> engine.Connection:
            nonlocal relation
            if engine.is_database(url):
                return engine.connect(url, self._folder, source.timeout_seconds)
            if source.table:
                raise SourceError("source.table is for databases. For files, use source.query.")
            relation, files = file_source.open_files(url, self._folder, self._config, window)
            return duck.connect(files=files)

        def query(opened: engine.Engine) -> T:
            self.cancel = opened.cancel
            rows = relation or Relation.of(opened.dialect, source.table, source.query)
            return work(Queries(opened, rows, self._config))

        return engine.within(source.timeout_seconds, url, connection, query)

    def _groups(self, queries: Queries, periods: Sequence[Period]) -> pl.DataFrame:
        lowest, highest = self._config.source.score_range
        groups = queries.frame(
            "counts", periods, lowest=lowest, highest=highest, most_groups=_MOST_GROUPS
        )
        if groups.height == _MOST_GROUPS:
            raise SourceError(
                f"The verdict and model version columns hold over {_MOST_GROUPS:,} different "
                "values. Check source.columns."
            )
        return in_utc(groups, self._config, "first_at", "last_at")

    def _is_flagged(self, groups: pl.DataFrame) -> Node:
        """In SQL, by the source's own spellings of the costly classes."""
        classes, verdicts = self._config.classes, groups["verdict"].drop_nulls().unique().sort()
        costly = [raw for raw in [*verdicts, ""] if classes.flags(raw)] or classes.costly
        return exp.paren(exp.func("coalesce", "verdict", "''").isin(*costly))

    def _pull(
        self, queries: Queries, periods: Sequence[Period], wanted: Collection[str], salt: str | None
    ) -> Pull:
        config, groups = self._config, self._groups(queries, periods)
        is_flagged = self._is_flagged(groups)
        is_decisive = is_flagged if config.source.judged == "each-message" else exp.false()
        places = [place for place, period in enumerate(periods) if period.name in wanted]
        first = places[0] if places else 0
        span = periods[first : places[-1] + 1] if places else []
        repeats = queries.empty("repeats")
        may_repeat = queries.may_repeat(span) if span else exp.false()
        rules = {"is_flagged": is_flagged, "is_decisive": is_decisive, "may_repeat": may_repeat}
        if may_repeat != exp.false():
            # Which of two equal verdicts is the repeat makes no difference to the counts.
            repeats = queries.frame("repeats", span, last_resort=exp.column("id"), **rules)
        counts = {
            period.name: summarise(
                groups.filter(period=place),
                repeats.filter(period=place - first),
                period,
                config.classes,
            )
            for place, period in enumerate(periods)
        }
        pull = Pull(config, counts, queries.relation.undated)
        if span and salt is not None:
            sizes = {period.name: counts[period.name] for period in span if period.name in wanted}
            pull.spool = spool.take(queries, config, span, sizes, rules, salt)
        return pull


def whole_weeks(extent: tuple[datetime, datetime], zone: ZoneInfo) -> list[Week]:
    """The finished weeks that an `extent` covers, give or take a weekend at either end."""
    first, last = (it.astimezone(zone) for it in extent)
    newest = min(weeks.last_finished(it, zone) for it in (weeks.now(), last + _WEEKEND))
    oldest = max(weeks.week_of(first + weeks.WEEK - _WEEKEND), weeks.shift(newest, 1 - MAX_WEEKS))
    return weeks.week_range(min(oldest, newest), newest) if weeks.week_of(first) <= newest else []
