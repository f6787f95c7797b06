"""The SQL under `sql/warehouse`, fitted to one source and transpiled for its engine."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import polars as pl
import pyarrow as pa
import sqlglot
from sqlglot import exp

from triage_audit import sql
from triage_audit.config import Config
from triage_audit.errors import SourceError
from triage_audit.files.tables import column
from triage_audit.warehouse.engine import Engine, to_polars
from triage_audit.weeks import Period

MAX_TEXT = 20_000
"""Characters of an inquiry that are kept."""

Node = exp.Expr


def render(
    name: str, engine: Engine, relation: str, tables: dict[str, Node], **values: object
) -> str:
    """One query with its `$values` filled in and its `tables` inlined."""

    def inline(node: Node) -> Node:
        if isinstance(node, exp.Table) and node.name == "source":
            return exp.Table(this=exp.Var(this=relation), alias=exp.TableAlias(this="src"))
        if isinstance(node, exp.Table) and node.name in tables:
            inner = tables[node.name].transform(inline)
            return exp.Subquery(this=inner, alias=exp.TableAlias(this=node.name))
        return node

    return _parse(name, **values).transform(inline).sql(engine.dialect, comments=False)


def frame_of(rows: pa.Table) -> pl.DataFrame:
    """Engines differ in the letter case of our column names."""
    return to_polars(rows).rename(str.lower)


def _parse(name: str, **values: object) -> Node:
    query = sqlglot.parse_one(sql.read(f"warehouse/{name}"), dialect="duckdb")
    return exp.replace_placeholders(query, **values)


def by_period(periods: Sequence[int], choices: Sequence[Node]) -> Node:
    """The choice for a row's period, found by halving."""
    starts = [exp.Literal.number(period) for period in periods]
    return _halving(exp.column("period"), starts, choices)


def _halving(key: Node, starts: Sequence[Node], choices: Sequence[Node]) -> Node:
    if len(choices) == 1:
        return choices[0]
    half = len(choices) // 2
    early = _halving(key, starts[:half], choices[:half])
    late = _halving(key, starts[half:], choices[half:])
    return exp.Case(ifs=[exp.If(this=key.copy() < starts[half], true=early)], default=late)


class Queries:
    """Runs queries on a source whose columns are mapped by the config."""

    def __init__(self, engine: Engine, relation: str, config: Config) -> None:
        self._engine, self._relation, self._config = engine, relation, config
        schema = engine.run(render("head", engine, relation, {}, rows=0)).read_all().schema
        self._fields = {
            name: schema.field(column(schema.names, name, "The source"))
            for name in config.source.columns.names
        }

    def stream(
        self, name: str, periods: Sequence[Period], **values: object
    ) -> pa.RecordBatchReader:
        """Run a query over consecutive `periods`, which it sees numbered from 0."""
        tables = {"inquiries": self._inquiries(periods), "turns": _parse("turns")}
        return self._engine.run(render(name, self._engine, self._relation, tables, **values))

    def frame(self, name: str, periods: Sequence[Period], **values: object) -> pl.DataFrame:
        return frame_of(self.stream(name, periods, **values).read_all())

    def hash(self, salt: str) -> Node:
        """md5 is the one hash that every engine computes alike."""
        salted = exp.DPipe(this=exp.Literal.string(salt), expression=exp.cast("id", "text"))
        digest = exp.MD5(this=salted)
        if self._engine.dialect == "postgres":  # compare bytes, whatever the database's locale
            return exp.Collate(this=digest, expression=exp.to_identifier("C", quoted=True))
        return digest

    def _inquiries(self, periods: Sequence[Period]) -> Node:
        columns = self._config.source.columns
        time, score = self._column(columns.time), columns.score or columns.confidence
        texts = [self._text(name) for name in columns.text]
        query = _parse(
            "inquiries",
            period=_halving(
                time,
                [self._moment(period.start) for period in periods],
                [exp.Literal.number(number) for number in range(len(periods))],
            ),
            id=self._id(),
            time=time,
            verdict=self._column(columns.verdict),
            score=exp.cast(self._column(score) if score else exp.null(), "double"),
            has_no_text=exp.and_(*(exp.func("coalesce", text, "''").eq("") for text in texts)),
            model_version=self._column(columns.model_version)
            if columns.model_version
            else exp.null(),
            start=self._moment(periods[0].start),
            end=self._moment(periods[-1].end),
        )
        assert isinstance(query, exp.Select)
        shortened = [exp.func("substring", text, "1", str(MAX_TEXT + 1)) for text in texts]
        return query.select(
            *(exp.alias_(text, f"text_{number}") for number, text in enumerate(shortened)),
            *(
                exp.alias_(self._text(name), f"segment_{number}")
                for number, name in enumerate(columns.segments)
            ),
        )

    def _column(self, name: str) -> Node:
        return exp.column(exp.to_identifier(self._fields[name].name, quoted=True), table="src")

    def _text(self, name: str) -> Node:
        return exp.cast(self._column(name), "text")

    def _id(self) -> Node:
        name = self._config.source.columns.id
        kind = self._fields[name].type
        if pa.types.is_floating(kind):  # what pandas makes of whole numbers with a gap
            return exp.cast(self._column(name), "bigint")
        if pa.types.is_integer(kind):
            return self._column(name)
        return exp.func("nullif", exp.Trim(this=self._text(name)), "''")

    def _moment(self, moment: datetime) -> Node:
        """A boundary in the time column's own type, so that the column is compared as it is."""
        name = self._config.source.columns.time
        kind = self._fields[name].type
        if pa.types.is_date(kind):
            day = (moment.astimezone(self._config.zone) + timedelta(days=1, microseconds=-1)).date()
            return exp.cast(exp.Literal.string(day.isoformat()), "date")
        if not pa.types.is_timestamp(kind):
            raise SourceError(
                f"The source's column {name!r} holds {kind}, not timestamps. "
                "Convert it in source.query."
            )
        if kind.tz:
            return exp.cast(exp.Literal.string(str(moment.astimezone(UTC))), "timestamptz")
        clock = moment.astimezone(self._config.source_zone).replace(tzinfo=None)
        naive = exp.DataType.build("timestamp", dialect="duckdb")
        if self._engine.dialect == "postgres":
            naive = exp.DataType.build("timestamp")
        return exp.cast(exp.Literal.string(str(clock)), naive)
