"""What the errors cost, where they gather, and what to change."""

from collections.abc import Collection

import polars as pl

from triage_audit import plain
from triage_audit.audit.headline import Headline
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.notices import HAS_SHRUNKEN_SCORES
from triage_audit.config import Config
from triage_audit.i18n import _
from triage_audit.metrics import comparison, curves
from triage_audit.metrics.estimates import estimate
from triage_audit.metrics.intervals import Estimate
from triage_audit.metrics.labels import ITEM
from triage_audit.plain import Json

_FEWEST_COSTLY = 10
_FEWEST_UNFLAGGED = 30
_MOST_GROUPS = 20


def prices(config: Config) -> comparison.Prices | None:
    return (config.costs.miss, config.costs.false_flag) if config.costs else None


def weekly_cost(ledger: Ledger, headline: Headline) -> Json | None:
    costs, results, weeks = ledger.audit.config.costs, headline.results, len(headline.weeks)
    if not costs or not results or results.estimated is None:
        return None
    total = comparison.total_cost(ledger.pooled(headline.weeks), (costs.miss, costs.false_flag))
    errors = plain.cells(results.estimated)
    return {
        **costs.model_dump(),
        "weekly": plain.figure(total, per=weeks),
        "of_misses": costs.miss * errors["fn"] / weeks,
        "of_false_flags": costs.false_flag * errors["fp"] / weeks,
    }


def direction(config: Config, headline: Headline) -> str:
    """Which way to push the model."""
    if headline.focus == "accuracy":
        return _(
            "Both errors are cheap, so no change is pressing. An occasional spot check will do."
        )
    if headline.focus == "precision":
        return _(
            "False flags are the expensive error: have the AI flag only clear cases, and hand the "
            "ones it is unsure of to a person."
        )
    push = _("Misses are the expensive error: have the AI escalate unclear cases.")
    if not config.costs or not config.costs.false_flag:
        return push
    return f"{push} " + _(
        "At your costs, flagging pays once an inquiry has a 1 in {odds} chance of being {costly}.",
        odds=f"{1 + config.costs.miss / config.costs.false_flag:,.0f}",
        costly=config.classes.costly,
    )


def scores(ledger: Ledger, weeks: Collection[str]) -> Json | None:
    """The curves and the cheapest threshold, given enough scored and costly items on one scale."""
    config, weighted = ledger.audit.config, ledger.weighted(weeks)
    scored = weighted.drop_nulls("score")
    is_shrunken = ledger.weeks.filter(HAS_SHRUNKEN_SCORES, pl.col("week").is_in(weeks)).height
    if is_shrunken or scored.height < 0.9 * weighted.height or not _is_enough(scored):
        return None
    found: Json = {
        "curve": curves.sweep(scored).select("threshold", "precision", "recall").to_dicts(),
        "calibration": curves.calibration(scored).to_dicts(),
        "brier": curves.brier(scored),
        "cheapest": None,
    }
    if costs := prices(config):
        threshold = curves.cheapest_threshold(scored, miss=costs[0], false_flag=costs[1])
        flags = curves.flags_at_cheapest(scored, miss=costs[0], false_flag=costs[1])
        moved = weighted.join(
            scored.select(*ITEM, second_flags=flags), on=ITEM, how="left", maintain_order="left"
        ).with_columns(
            pl.col("second_flags").fill_null(pl.col("is_flagged")), first_flags="is_flagged"
        )
        lowest, highest = config.source.score_range
        found["cheapest"] = {
            "threshold": lowest + threshold * (highest - lowest),
            "inquiries_a_week": weighted["weight"].sum() / len(weeks),
            **plain.differences(comparison.paired(moved, costs)),
        }
    return found


def breakdowns(ledger: Ledger, weeks: Collection[str]) -> Json:
    """Recall by model version and by each configured segment, largest groups first."""
    columns = ledger.audit.config.source.columns
    groups = {"model_version": pl.col("model_version")} if columns.model_version else {}
    fields = pl.col("segments").str.json_decode(
        pl.Struct(dict.fromkeys(columns.segments, pl.String))
    )
    groups |= {name: fields.struct.field(name) for name in columns.segments}
    items = ledger.answered.filter(pl.col("week").is_in(weeks)).join(
        ledger.weighted(weeks).select(*ITEM, "weight"), on=ITEM, how="left", maintain_order="left"
    )
    found: Json = {}
    for name, key in groups.items():
        parts = items.with_columns(group=key).partition_by("group")
        parts.sort(key=lambda part: -part["weight"].sum())
        found[name] = [
            {
                "value": part["group"][0],
                "labelled": part["label"].count(),
                "recall": plain.figure(
                    estimate(ledger.pooled_segment(part)).metrics["recall"]
                    if _is_enough(part.drop_nulls("label"))
                    else Estimate(reason="too few labels")
                ),
            }
            for part in parts[:_MOST_GROUPS]
        ]
    return found


def _is_enough(labelled: pl.DataFrame) -> bool:
    costly, unflagged = labelled["is_costly"].sum(), (~labelled["is_flagged"]).sum()
    return bool(costly >= _FEWEST_COSTLY and unflagged >= _FEWEST_UNFLAGGED)
