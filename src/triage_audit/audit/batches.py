"""Storing a batch, with the definition in force when it was drawn."""

import json
from datetime import timedelta

import polars as pl

from triage_audit import weeks
from triage_audit.audit.context import Audit, Identity
from triage_audit.store import Transaction


def add_batch(
    audit: Audit,
    tx: Transaction,
    name: str,
    kind: str,
    *,
    week: str | None = None,
    is_backfill: bool = False,
) -> None:
    config = audit.config
    definition = {
        "classes": config.classes.all,
        "costly": config.classes.costly,
        "guideline": config.review.guideline,
        "costs": config.costs and config.costs.model_dump(),
        "sampling": config.review.sampling,
    }
    batch = {
        "batch": name,
        "kind": kind,
        "week": week,
        "is_backfill": is_backfill,
        "drawn_at": weeks.now(),
        "deadline_at": weeks.now() + timedelta(days=config.review.deadline_days),
        "has_second_look": config.review.second_look and kind == "weekly",
        "definition": json.dumps(definition, ensure_ascii=False),
    }
    tx.append("batches", [batch])


def add_items(tx: Transaction, identity: Identity, batch: str, inquiries: pl.DataFrame) -> None:
    tokens = pl.Series([identity.token() for _ in range(inquiries.height)], dtype=pl.String)
    erased = tx.query("erasures")["id"]
    items = without_erased(inquiries.drop("position", strict=False), erased).with_columns(
        batch=pl.lit(batch),
        token=tokens,
        erased_at=pl.when(pl.col("id").is_in(erased.implode())).then(weeks.now()),
    )
    tx.append("items", items)


def without_erased(inquiries: pl.DataFrame, erased: pl.Series) -> pl.DataFrame:
    """What was erased once does not come back with a later pull."""
    is_erased = pl.col("id").is_in(erased.implode())
    return inquiries.with_columns(
        text=pl.when(~is_erased).then("text"),
        segments=pl.when(~is_erased).then("segments").otherwise(pl.lit("{}")),
    )


def next_name(tx: Transaction, kind: str) -> str:
    """spot-check-1, spot-check-2, …"""
    return (
        f"{kind.replace('_', '-')}-{tx.query('batches', batch=None).filter(kind=kind).height + 1}"
    )
