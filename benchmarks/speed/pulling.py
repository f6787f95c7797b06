"""Large weeks and long backfills. Each command starts its own Prefect server."""

import hashlib
import os
import shlex
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

from adbc_driver_postgresql import dbapi

from benchmarks.speed import tickets
from benchmarks.speed.audits import Audit, Bench, week
from benchmarks.speed.measuring import Comparison, Usage, measure, python, typical
from tests.support.services import Postgres, postgres_server
from triage_audit import weeks

_READ_WEEK = """
import sys, pandas
{connect}
query = "select * from tickets where created_at >= '{0.start}' and created_at < '{0.end}'"
assert len(pandas.read_sql(query, connection).sample(50)) == 50
"""
_CONNECTIONS = {
    "SQLAlchemy": "connection = sys.argv[1].replace('://', '+psycopg://')",
    "ADBC": "from adbc_driver_postgresql import dbapi; connection = dbapi.connect(sys.argv[1])",
}
_GIGABIT = "tbf rate 1gbit burst 1mb latency 50ms"
_PULL = """
import sys
from triage_audit import weeks
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.warehouse.pull import Warehouse
audit, week = Audit.open(sys.argv[1]), sys.argv[2]
period = weeks.period(week, audit.config.zone)
assert Warehouse(audit.config, audit.folder).pull([period], [week], "1:").spool.read(week).height
"""


def postgres(bench: Bench) -> Iterator[Comparison]:
    def ours(*, is_whole: bool) -> Usage:
        audit = Audit(bench.folder, server.url, table="tickets")
        if is_whole:
            return audit.measure("run", "--week", week(1))
        return measure(python("-c", _PULL, audit.path, week(1)))

    @cache
    def pandas(driver: str) -> Usage:
        period = weeks.period(week(1), ZoneInfo("UTC"))
        script = python("-c", _READ_WEEK.format(period, connect=_CONNECTIONS[driver]), server.url)
        return typical(partial(measure, script), 3 if driver == "ADBC" else 1)

    def beside(work: str, used: Usage, driver: str, least_speed: float = 0) -> Comparison:
        theirs = pandas(driver)
        speed, share = theirs.seconds / used.seconds, used.megabytes / theirs.megabytes
        return Comparison(
            work,
            str(used),
            f"`pandas.read_sql` through {driver}, then `sample(50)`",
            str(theirs),
            f"{speed:.2f}× the speed, {share:.2f}× the memory",
            *((f"{least_speed}× the speed", speed >= least_speed) if least_speed else ()),
        )

    with postgres_server() as server:
        _load(server, 5_000_000)
        pull, run = (typical(partial(ours, is_whole=it), 3) for it in (False, True))
        yield beside("`run` on a week of 5 million rows in PostgreSQL", run, "SQLAlchemy", 2)
        yield beside("The same", run, "ADBC")
        yield beside("Its pull alone", pull, "ADBC", 1)
        if [name for _, name in socket.if_nameindex()] == ["lo"]:  # never the machine's own network
            pandas.cache_clear()
            with _throttled():
                run = typical(partial(ours, is_whole=True), 3)
                yield beside("That `run` over a link of 1 Gbit/s", run, "ADBC", 2)


@contextmanager
def _throttled() -> Iterator[None]:
    subprocess.run(shlex.split(f"tc qdisc add dev lo root {_GIGABIT}"), check=True)
    try:
        yield
    finally:
        subprocess.run(shlex.split("tc qdisc del dev lo root"), check=True)


def large_csv(bench: Bench) -> Iterator[Comparison]:
    audit = Audit(bench.folder, path := tickets.csv_with_emoji(bench.scratch, 900_000_000))
    new = python("-m", "triage_audit", "--config", audit.folder / "new.toml")
    init = [*new, "init", path, "--tolerable-misses", "20"]
    theirs = measure(
        python("-c", "import sys, pandas; pandas.read_csv(sys.argv[1]).sample(50)", path)
    )
    for name, used in (("init", measure(init)), ("run", audit.measure("run", "--week", week(1)))):
        yield Comparison(
            f"`{name}` on one week in a CSV of 900 MB, with emoji",
            str(used),
            "`pandas.read_csv`, then `sample(50)`",
            str(theirs),
            f"{theirs.seconds / used.seconds:.2f}× the speed, "
            f"{used.megabytes / theirs.megabytes:.2f}× the memory",
            "under 1 GB",
            used.megabytes < 1000,
        )


def _load(server: Postgres, rows: int) -> None:
    with dbapi.connect(server.url, autocommit=True) as connection, connection.cursor() as cursor:
        for chunk in tickets.make(1, rows):
            cursor.adbc_ingest("tickets", chunk.drop("truth").to_arrow(), mode="create_append")
    for statement in ("create index on tickets (created_at)", "vacuum analyze", "checkpoint"):
        server.execute(statement)
    os.sync()


def parquet(bench: Bench) -> Iterator[Comparison]:
    audits = [bench.audit(1, rows) for rows in (1_000_000, 10_000_000)]
    os.sync()
    for audit in audits:  # a file kept from an earlier run must be in the page cache like a new one
        with Path(audit.url).open("rb") as file:
            hashlib.file_digest(file, "md5")
    small, large = (audit.measure("run", "--week", week(1)) for audit in audits)
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    yield Comparison(
        "`run` on 10 million rows of Parquet",
        str(large),
        "`run` on 1 million",
        str(small),
        f"{time:.2f}× the time, {memory:.2f}× the memory",
        "at most 2× the time and 1.3× the memory; under 2 GB",
        time <= 2 and memory <= 1.3 and large.megabytes < 2000,
    )


def backfill(bench: Bench) -> Iterator[Comparison]:
    one = bench.audit(52, 5000).measure("run", "--week", week(1))
    year = bench.audit(52, 5000).measure("backfill", week(1), week(52))
    time = year.seconds / one.seconds
    yield Comparison(
        "`backfill` of 52 weeks of 5,000",
        str(year),
        "`run` on one such week",
        str(one),
        f"{time:.2f}× the time",
        "at most 4× the time",
        time <= 4,
    )


def watch(bench: Bench) -> Iterator[Comparison]:
    audit = bench.audit(52, 5000)
    audit.say("backfill", week(9), week(11))
    audit.say("import", audit.filled_sheet(audit.reviewers[0]), "--reviewer", audit.reviewers[0])
    weekly, monday = audit.measure("run", "--week", week(12)), weeks.monday(week(13))
    for work, day in (("The first `watch`, which learns from 9 weeks", 0), ("A day's `watch`", 1)):
        daily = audit.measure("watch", "--day", str(monday + timedelta(days=day)))
        ratio = daily.seconds / weekly.seconds
        yield Comparison(
            f"{work}, at 5,000 a week",
            str(daily),
            "`run` on one such week",
            str(weekly),
            f"{ratio:.2f}× the time",
            *(("no slower", ratio <= 1) if day else ()),
        )


def mails(bench: Bench) -> Iterator[Comparison]:
    short, long = (
        typical(lambda path=path: Audit(bench.folder, path).measure("run", "--week", week(1)), 3)
        for path in tickets.one_liners_and_mails(bench.scratch, 20_000)
    )
    time = long.seconds / short.seconds
    yield Comparison(
        "`run` on 20,000 long HTML mails",
        str(long),
        "`run` on 20,000 one-liners",
        str(short),
        f"{time:.2f}× the time",
        "at most 2× the time; under 2 GB",
        time <= 2 and long.megabytes < 2000,
    )


def embeddings(bench: Bench) -> Iterator[Comparison]:
    audit = Audit(bench.folder, tickets.one_liners_and_mails(bench.scratch, 20_000)[1])
    audit.path.write_text(f"{audit.path.read_text()}\n[ranking]\nembeddings = true\n")
    used = audit.measure("run", "--week", week(1))
    assert "went without" not in audit.say("status"), "the model could not be used"
    is_met = used.seconds <= 300 and used.megabytes < 2000
    work = "`run` on those mails, with the default embeddings"
    yield Comparison(work, str(used), "", "", "", "5 minutes; under 2 GB", is_met)
