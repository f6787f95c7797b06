"""The Great Expectations gate. It judges the source's exact counts, not the capped sample."""

import os
import statistics
import threading
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date

import polars as pl
from tqdm import tqdm

from triage_audit.errors import AuditError
from triage_audit.i18n import _
from triage_audit.warehouse.counts import Counts

_BARS_LOCK = threading.RLock()
_ALWAYS_FEW = 2
_WEEKEND_HOURS = 54.0  # Friday 18:00 to Monday: what is usual until the audit knows better
_ENOUGH_TO_NOTICE = 20
_SELDOM_EMPTY = 8
"""A weekday with this many inquiries is empty by chance once in 3,000 times."""


def preload() -> None:
    """Import Great Expectations, which takes seconds, with its analytics off."""
    os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
    with warnings.catch_warnings(action="ignore"):  # of the optional engines that it probes
        import great_expectations  # noqa: F401
    # Even a hidden progress bar would make a lock between processes, and a process to track it.
    tqdm.set_lock(_BARS_LOCK)


def gate(
    weeks: Mapping[str, Counts], quiet_hours: Mapping[str, float], max_bad_share: float
) -> dict[str, list[str]]:
    """Each week's problems in words; none means that it passed.

    `quiet_hours` holds `Counts.quiet_hours` of the weeks pulled before.
    """
    quiet = {**quiet_hours, **{week: c.quiet_hours for week, c in weeks.items() if c.source_rows}}
    usual = [
        statistics.median(
            [quiet[other] for other in sorted(quiet) if other < week][-12:] or [_WEEKEND_HOURS]
        )
        for week in weeks
    ]
    profile = pl.DataFrame([asdict(counts) for counts in weeks.values()]).with_columns(
        usual_quiet_hours=pl.Series(usual, dtype=pl.Float64)
    )
    problems: dict[str, list[str]] = {week: [] for week in weeks}
    for check, rows in _failures(profile, _limits(max_bad_share, 7)).items():
        for week in (list(weeks)[row] for row in rows):
            problems[week].append(_describe(check, weeks[week]))
    return problems


def gate_days(
    days: Mapping[date, Counts], earlier: pl.DataFrame | None, max_bad_share: float
) -> dict[date, dict[str, str]]:
    """Each day's failed checks, by name and in words. `earlier` holds rows of the table `days`.

    A day is held against the last four of its weekday, since weekends are quieter.
    """
    if not days:
        return {}
    profile = pl.DataFrame([asdict(counts) | {"day": day} for day, counts in days.items()])
    columns = ["day", "source_rows", "no_verdict", "quiet_hours"]
    known = pl.concat([it.select(columns) for it in (earlier, profile) if it is not None])
    rows, day = pl.col("source_rows"), pl.col("day")
    usual = (
        known.unique("day", keep="last")
        .filter(rows > 0)
        .sort(day)
        .with_columns(weekday=day.dt.weekday())
        .select(
            "day",
            "weekday",
            usual_rows=rows.rolling_median(4, min_samples=1).over("weekday"),
            usual_quiet_hours=pl.col("quiet_hours").rolling_max(4, min_samples=1).over("weekday"),
            usual_blanks=(pl.col("no_verdict") / rows).rolling_median(56, min_samples=1),
        )
    )
    profile = profile.with_columns(weekday=day.dt.weekday()).join_asof(
        usual, on="day", by="weekday", allow_exact_matches=False, check_sortedness=False
    )
    usual_rows, limits = pl.col("usual_rows").fill_null(0), _limits(max_bad_share, 1)
    blanks = 1.5 * pl.col("usual_blanks") * rows + limits["no_id"]
    limits |= {
        "too_few_rows": pl.max_horizontal(0.4 * usual_rows, 4 * usual_rows.sqrt()),
        "no_verdict": pl.min_horizontal(limits["no_verdict"], blanks),
        "quiet_hours": limits["quiet_hours"].fill_null(48),
    }
    profile = profile.with_columns(too_few_rows=usual_rows - rows)
    problems: dict[date, dict[str, str]] = {day: {} for day in days}
    for check, places in _failures(profile, limits).items():
        for row in profile[places].iter_rows(named=True):
            is_expected = (row["usual_rows"] or 0) >= _SELDOM_EMPTY or usual.is_empty()
            if row["source_rows"] or (check == "source_rows" and is_expected):
                words = _describe_day(check, days[row["day"]], row["usual_rows"])
                problems[row["day"]][check] = words
    return problems


def _limits(max_bad_share: float, days: int) -> dict[str, pl.Expr]:
    """The most that each count of a period of `days` may be."""
    rows, usual = pl.col("source_rows"), pl.col("usual_quiet_hours")
    slack = 12 if days > 1 else 3
    few = pl.max_horizontal(rows * max_bad_share, pl.min_horizontal(rows / 2, _ALWAYS_FEW))
    return {
        "no_id": few,
        "no_verdict": pl.col("inquiries") / 2,
        # Few rows can still be the whole costly class under a new name.
        "unknown_verdict": pl.when(pl.col("after_last_flag") >= 5)
        .then(0)
        .otherwise(pl.min_horizontal(few, pl.max_horizontal("flagged", _ALWAYS_FEW))),
        "bad_score": few,
        # In a conversation, some rows are events or attachments.
        "no_text": pl.col("repeats") + few * (1 - pl.col("repeats") / rows.clip(1)),
        "quiet_hours": usual
        + pl.max_horizontal(slack, usual / 2, _ENOUGH_TO_NOTICE * 24 * days / rows),
    }


def _failures(profile: pl.DataFrame, limits: dict[str, pl.Expr]) -> dict[str, list[int]]:
    """The rows of `profile` that fail each expectation."""
    preload()
    import great_expectations as gx
    from great_expectations.data_context.types import base
    from great_expectations.expectations import (
        ExpectColumnPairValuesAToBeGreaterThanB,
        ExpectColumnValuesToBeBetween,
    )

    context = gx.get_context(
        mode="ephemeral",
        project_config=base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=base.ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        ),
    )
    frame = profile.select(
        "source_rows", *limits, *(limit.alias(f"most_{name}") for name, limit in limits.items())
    )
    suite = gx.ExpectationSuite(
        "gate",
        expectations=[
            ExpectColumnValuesToBeBetween(column="source_rows", min_value=1),
            *(
                ExpectColumnPairValuesAToBeGreaterThanB(
                    column_A=f"most_{name}", column_B=name, or_equal=True
                )
                for name in limits
            ),
        ],
    )
    batch = context.data_sources.pandas_default.read_dataframe(frame.to_pandas())
    failures = {}
    for outcome in batch.validate(suite, result_format="COMPLETE").results:
        if outcome.expectation_config is None or "unexpected_index_list" not in outcome.result:
            raise AuditError("The quality gate could not run, so nothing was stored.")
        columns = outcome.expectation_config.kwargs
        failures[columns.get("column_B", "source_rows")] = outcome.result["unexpected_index_list"]
    return {name: failures[name] for name in ("source_rows", *limits)}


def _describe_day(check: str, counts: Counts, usual_rows: float | None) -> str:
    if check == "source_rows":
        return _("the source has no inquiries for this day")
    if check == "too_few_rows":
        return _(
            "it has {rows} rows where about {usual} are usual, so unless it was a holiday it is "
            "only partly loaded",
            rows=f"{counts.source_rows:,}",
            usual=f"{usual_rows:,.0f}",
        )
    if check == "quiet_hours":
        return _(
            "the data stops {n} hours before the day ends, so it may be only partly loaded",
            n=f"{counts.quiet_hours:.0f}",
        )
    return _describe(check, counts)


def _describe(check: str, counts: Counts) -> str:
    share = {"n": f"{getattr(counts, check):,.0f}", "rows": f"{counts.source_rows:,}"}
    values = ", ".join(map(repr, counts.unknown_values))
    return {
        "source_rows": _("the source has no inquiries for this week"),
        "no_id": _("{n} of {rows} rows have no id", **share),
        "no_verdict": _("{n} of {rows} rows have no verdict", **share),
        "unknown_verdict": _("{n} of {rows} rows have a verdict that is not a class", **share)
        + (_(" ({values}; map it under [classes.values])", values=values) if values else ""),
        "bad_score": _("{n} of {rows} rows have a score outside source.score_range", **share),
        "no_text": _("{n} of {rows} rows have no text", **share),
        "quiet_hours": _(
            "the data stops {n} hours before the week ends, so it may be only partly loaded",
            **share,
        ),
    }[check]
