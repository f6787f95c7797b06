"""The source's rows in the store's terms: classes, oriented scores and one text."""

import polars as pl

from triage_audit.config import Config
from triage_audit.files.times import instants
from triage_audit.warehouse.mapping import MAX_TEXT


def in_utc(frame: pl.DataFrame, config: Config, *names: str) -> pl.DataFrame:
    """A date is a day of the audit's own calendar; a time without a zone is in the source's."""
    return frame.with_columns(
        instants(
            frame, name, config.zone if frame.schema[name] == pl.Date else config.source_zone, None
        ).alias(name)
        for name in names
    )


def as_inquiries(rows: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Rows of `sample.sql` or `by_id.sql` as the store's `inquiries`, in a fixed order."""
    columns, (lowest, highest) = config.source.columns, config.source.score_range
    classes = {raw: config.classes.class_of(raw) for raw in rows["verdict"].drop_nulls().unique()}
    verdict = (
        pl.col("verdict")
        .cast(pl.String)
        .replace_strict(classes, default=config.classes.class_of(None), return_dtype=pl.String)
    )
    is_flagged = verdict.eq_missing(config.classes.costly)
    score = (pl.col("score").cast(pl.Float64) - lowest) / (highest - lowest)
    score = pl.when(score.is_between(0, 1)).then(score)
    if columns.confidence:
        score = pl.when(is_flagged).then(score).when(verdict.is_not_null()).then(1 - score)
    parts = [pl.col(f"text_{number}").cast(pl.String) for number in range(len(columns.text))]
    text = pl.concat_str(
        [pl.when(part != "").then(part) for part in parts], separator="\n\n", ignore_nulls=True
    )
    segments = [pl.col(f"segment_{n}").alias(name) for n, name in enumerate(columns.segments)]
    return (
        in_utc(rows, config, "created_at")
        .select(
            id=pl.col("id_text"),
            position=pl.col("place").cast(pl.Int32),
            created_at="created_at",
            text=pl.when(text.str.len_chars() > MAX_TEXT)
            .then(text.str.head(MAX_TEXT) + " […]")
            .otherwise(text),
            verdict=verdict,
            is_flagged=is_flagged,
            score=score,
            model_version=pl.col("model_version").cast(pl.String),
            segments=pl.struct(segments).struct.json_encode() if segments else pl.lit("{}"),
        )
        .sort("is_flagged", "position", "id")
    )
