"""Snowflake through ADBC."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from adbc_driver_snowflake import DatabaseOptions, dbapi

from triage_audit.warehouse import adbc
from triage_audit.warehouse.engine import Engine

_OPTIONS = {
    DatabaseOptions.DISABLE_TELEMETRY.value: "true",
    DatabaseOptions.USE_HIGH_PRECISION.value: "false",  # counts as integers, not decimals
}


@contextmanager
def connect(url: str) -> Iterator[Engine]:
    """`url` is the driver's own address after `snowflake://`."""
    # As it loads, the driver would ask the clouds' metadata services where it runs, and report it.
    os.environ.update(SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true", SF_DISABLE_MINICORE="true")
    address = url.partition("://")[2]
    with adbc.cursor(lambda: dbapi.connect(address, _OPTIONS, autocommit=True)) as cursor:
        yield adbc.engine("snowflake", cursor)
