"""What alerts are about. Each topic has a state, and a change of state is an alert."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NewType

import polars as pl

from triage_audit.weeks import Week

FINE = "fine"
"""Every topic's state until something else is announced."""


class Topic(StrEnum):
    """Stored with each alert, so a value can never change."""

    RECALL = "recall"
    DAILY_WATCH = "daily watch"
    DAILY_DATA = "daily data"
    MISS = "miss"
    WATCHING = "watching"
    ODD_WEEK = "odd"
    BASELINE_CORRECTED = "baseline corrected"
    AGREEMENT = "agreement"
    BATCH = "batch"
    REMINDER = "reminder"
    STUDIO_ANSWERS = "label-studio answers"
    DATA = "data"
    SILENCE = "silence"
    VOLUME = "volume"
    FLAGGED_SHARE = "flagged_share"
    LATE_ROWS = "late rows"
    VERDICTS_MISSING = "verdicts missing"
    VERDICTS_OVERWRITTEN = "verdicts overwritten"
    SCORE_SCALE = "score scale"
    GAP = "gap before"
    BACKFILL = "backfill"
    DREW = "drew"
    HEALTH = "health"

    def of(self, subject: str) -> Subtopic:
        """This topic for one week, batch or job, which has a state of its own."""
        return Subtopic(f"{self} {subject}")


Subtopic = NewType("Subtopic", str)
IS_ABOUT_HEALTH = pl.col("topic").str.starts_with(Topic.HEALTH)

_WITHOUT_LABELS = (Topic.HEALTH, Topic.DATA, Topic.DAILY_DATA, Topic.BACKFILL, Topic.BATCH)


def free_of_labels(alerts: pl.DataFrame) -> pl.DataFrame:
    """The alerts that say nothing of labels. A batch's notice loses its digest."""
    topic, message = pl.col("topic"), pl.col("message")
    notice = message.str.split("\n").list.first()
    return alerts.filter(
        pl.any_horizontal(map(topic.str.starts_with, _WITHOUT_LABELS))
    ).with_columns(pl.when(topic.str.starts_with(Topic.BATCH)).then(notice).otherwise(message))


@dataclass(frozen=True)
class Alert:
    topic: Topic | Subtopic
    state: str
    message: str | None = None
    """Without one, only the state is recorded."""
    week: Week | None = None
    is_routine: bool = False
    """A routine alert that could not be sent for a week is dropped."""


def unsent_of(alerts: pl.DataFrame, now: datetime) -> pl.DataFrame:
    is_current = (pl.col("expires_at") > now).fill_null(True)
    return alerts.filter(pl.col("message").is_not_null(), pl.col("sent_at").is_null(), is_current)
