"""Given rows as a source, and what a pull makes of them."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

import polars as pl

from support.desk import COLUMNS
from triage_audit import weeks
from triage_audit.config import Config
from triage_audit.warehouse.pull import Warehouse

WEEK = "2024-W01"


def given(*rows):
    """Rows of id, time and verdict, and optionally score and text. A time is ISO text."""
    defaults = (None, "2024-01-03 12:00Z", "normal", 0.5, "Where is my order?")
    whole = [(*row, *defaults[len(row) :]) for row in rows]
    frame = pl.DataFrame(
        [(id_, datetime.fromisoformat(time), *rest) for id_, time, *rest in whole],
        schema=["id", "created_at", "verdict", "score", "text"],
        orient="row",
        infer_schema_length=None,
    )
    return frame.with_columns(pl.col(pl.Null).cast(pl.String))


def warehouse(source, *, timezone="UTC", classes=None, columns=None, **more):
    """`source` is what a loader returned; `more` are further keys of [source]."""
    config = Config(
        timezone=timezone,
        source={**source, **more, "columns": COLUMNS | (columns or {})},
        classes=classes or {"all": ["urgent", "normal"], "costly": "urgent"},
    )
    return Warehouse(config, Path())


def pull(source, first=WEEK, last=None, *, timezone="UTC", salt="1:", **settings):
    """The counts and the rows of each week."""
    names, zone = weeks.week_range(first, last or first), weeks.ZoneInfo(timezone)
    periods = [weeks.period(name, zone) for name in names]
    with closing(warehouse(source, timezone=timezone, **settings).pull(periods, names, salt)) as it:
        return it.counts, {name: it.rows(name) for name in names}


def ids(rows):
    return {week: sorted(frame["id"]) for week, frame in rows.items()}
