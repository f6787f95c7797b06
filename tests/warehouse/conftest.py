"""Each `into_*` fixture stores a frame in one engine, and returns the keys of [source] for it."""

from itertools import count

import duckdb
import polars as pl
import pytest

from support.googlesql import GoogleSql
from support.services import need_driver
from support.snowflake import Snowflake
from support.spark import spark_server

ENGINES = ["parquet", "duckdb", "postgres", "spark", "snowflake", "bigquery"]

_tables = (f"inquiries_{number}" for number in count())


@pytest.fixture(params=ENGINES)
def load(request):
    return request.getfixturevalue(f"into_{request.param}")


@pytest.fixture
def into_parquet(tmp_path):
    def load(frame):
        frame.write_parquet(path := tmp_path / f"{next(_tables)}.parquet")
        return {"url": str(path)}

    return load


@pytest.fixture
def into_duckdb(tmp_path):
    def load(frame):
        path, table = tmp_path / "warehouse.duckdb", next(_tables)
        with duckdb.connect(path) as database:
            database.from_arrow(frame.to_arrow()).create(table)
        return {"url": str(path), "table": table}

    return load


@pytest.fixture
def into_postgres(postgres):
    def load(frame):
        postgres.load(table := next(_tables), frame.cast({pl.Enum: pl.String}))
        return {"url": postgres.url, "table": table}

    return load


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with spark_server(tmp_path_factory.mktemp("spark")) as url:
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession(url)
        yield url, session
        session.stop()


@pytest.fixture
def into_spark(spark, into_parquet):
    def load(frame):
        (url, session), table = spark, next(_tables)
        session.sql(f"create table {table} using parquet location '{into_parquet(frame)['url']}'")
        return {"url": url, "table": table}

    return load


@pytest.fixture
def snowflake():
    need_driver("adbc_driver_snowflake")
    server = Snowflake()
    yield server
    server.stop()


@pytest.fixture
def into_snowflake(snowflake):
    def load(frame):
        snowflake.database.from_arrow(frame.to_arrow()).create(table := next(_tables))
        return {"url": snowflake.url, "table": table}

    return load


@pytest.fixture(scope="session")
def googlesql():
    need_driver("adbc_driver_bigquery", "zetasql")
    return GoogleSql()


@pytest.fixture
def into_bigquery(googlesql, monkeypatch):
    monkeypatch.setattr("triage_audit.warehouse.bigquery.connect", googlesql.connect)

    def load(frame):
        googlesql.load(table := next(_tables), frame)
        return {"url": "bigquery://project/dataset", "table": table}

    return load
