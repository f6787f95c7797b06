"""The SQL under `sql/warehouse`, fitted to one source and transpiled for its engine."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

import polars as pl
import pyarrow as pa
import sqlglot
from sqlglot import Dialect, ErrorLevel, exp

from triage_audit import sql
from triage_audit.config import Config
from triage_audit.warehouse.conversion import MAX_MESSAGES
from triage_audit.warehouse.engine import Engine, to_polars
from triage_audit.warehouse.mapping import Mapping, Node
from triage_audit.warehouse.relation import Relation
from triage_audit.weeks import Period

_MOST_KEYS = 25_000
_MOST_KEY_BYTES = 500_000  # BigQuery takes a query of 1 MB


def render(
    name: str, engine: Engine, relation: Relation, tables: dict[str, Node], **values: object
) -> str:
    """One query with its `$values` filled in and its `tables` inlined."""

    def fit(node: Node) -> Node:
        if isinstance(node, exp.Table) and node.name == "source":
            return exp.Table(this=exp.Var(this=relation.sql), alias=exp.TableAlias(this="src"))
        if isinstance(node, exp.Table) and node.name in tables:
            inner = tables[node.name].transform(fit)
            return exp.Subquery(this=inner, alias=exp.TableAlias(this=node.name))
        if isinstance(node, exp.MD5) and engine.dialect == "postgres":
            # Compare bytes, whatever the database's locale.
            return exp.Collate(this=node.copy(), expression=exp.to_identifier("C", quoted=True))
        return node

    query = _parse(name, values).transform(fit)
    return query.sql(engine.dialect, comments=False, unsupported_level=ErrorLevel.RAISE)


def columns_of(engine: Engine, relation: Relation) -> pa.Schema:
    probe = "bigquery_columns" if engine.dialect == "bigquery" else "head"
    return peek(probe, engine, relation, columns=exp.Star(), rows=0).schema


def peek(name: str, engine: Engine, relation: Relation, **values: object) -> pa.Table:
    """Run a query that is of no period. BigQuery may insist on a filter, and then says on what."""

    def run(always: Node) -> pa.Table:
        return engine.run(render(name, engine, relation, {}, always=always, **values)).read_all()

    try:
        return run(exp.true())
    except Exception as error:
        if not (needed := re.search(r"without a filter over column\(s\) '(\w+)'", str(error))):
            raise
    return run(exp.column(needed[1], quoted=True) >= "1970-01-01")


def digest(*parts: Node) -> Node:
    """md5 is the one hash that every engine computes alike."""
    return exp.MD5(this=reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts))


def _read(name: str) -> Node:
    """The queries are in DuckDB's dialect, but for the one that only BigQuery gets."""
    dialect = "bigquery" if name.startswith("bigquery") else "duckdb"
    return sqlglot.parse_one(sql.read(f"warehouse/{name}"), dialect=dialect)


def _parse(name: str, values: dict[str, object]) -> Node:
    """A list among the `values` fills its place with several expressions."""

    def fill(node: Node) -> Node | list[Node]:
        if not isinstance(node, exp.Placeholder):
            return node
        value = values[node.name]
        if isinstance(value, list):
            return [exp.convert(each, copy=True) for each in value]
        return exp.convert(value, copy=True)

    query = _read(name).transform(fill)
    assert isinstance(query, Node)
    return query


def _kind(column: str) -> pl.DataType:
    if column.endswith("_at"):
        return pl.Datetime("us", "UTC")
    if column.startswith(
        ("verdict", "model", "id_text", "ordinal", "reason", "text_", "segment_", "signal_")
    ):
        return pl.String()
    return pl.Float64() if column == "score" else pl.Int64()


class Queries:
    """Runs queries on a source whose columns are mapped by the config."""

    def __init__(self, engine: Engine, relation: Relation, config: Config) -> None:
        self._engine, self.relation = engine, relation
        self._mapping = Mapping(columns_of(engine, relation), engine.dialect, config)
        self.details = [exp.column(name) for name in self._mapping.details()]

    def stream(
        self, name: str, periods: Sequence[Period], **values: object
    ) -> Iterator[pl.DataFrame]:
        """Run a query over consecutive `periods`, which it sees numbered from 0."""
        # Two rows of one id that differ only in their text must still come in a fixed order.
        contents = digest(*(exp.func("coalesce", detail, "''") for detail in self.details))
        tables = {
            "inquiries": _parse("inquiries", self._mapping.values(periods)),
            "turns": _parse("turns", {"last_resort": contents, "is_decisive": False} | values),
        }
        self._engine.tune(name)
        query = render(
            name,
            self._engine,
            self.relation,
            tables,
            details=self.details,
            most_messages=MAX_MESSAGES,
            **values,
        )
        for batch in self._engine.run(query):
            if batch.num_rows:
                yield to_polars(batch).rename(str.lower)  # Snowflake answers in capitals

    def frame(self, name: str, periods: Sequence[Period], **values: object) -> pl.DataFrame:
        return pl.concat(list(self.stream(name, periods, **values)) or [self.empty(name)])

    def may_repeat(self, periods: Sequence[Period]) -> Node:
        """True of each row whose id repeats, and of few others.

        A list of the keys spares the source a scan and a join. Where there are too many for a
        query's text, as with conversations, it is true of every row.
        """
        keys = self.frame("repeated_keys", periods, most_keys=_MOST_KEYS)["id_key"]
        literals = keys.drop_nulls().cast(pl.String)
        if len(keys) == _MOST_KEYS or literals.str.len_bytes().sum() > _MOST_KEY_BYTES:
            return exp.true()
        if literals.is_empty():
            return exp.false()
        if keys.dtype == pl.String:
            write = Dialect.get_or_raise(self._engine.dialect).generator().sql
            literals = pl.Series(
                [write(exp.Literal.string(it)) for it in literals], dtype=pl.String
            )
        # As one node, since each later query copies its tree several times.
        listed = ", ".join(literals)
        if self._engine.dialect == "duckdb":  # it would compare each row with every key
            listed = f"select unnest([{listed}])"
        return exp.In(this=exp.column("id_key"), expressions=[exp.Var(this=listed)])

    def empty(self, name: str) -> pl.DataFrame:
        """A query's result when it has no rows, to which not every driver gives columns."""
        query = _read(name)
        assert isinstance(query, exp.Select)
        names = [*query.named_selects, *(detail.name for detail in self.details)]
        return pl.DataFrame(schema={column: _kind(column) for column in names})
