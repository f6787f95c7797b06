"""What a week's counts alone say, before any label exists."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from triage_audit.audit.results import sentences
from triage_audit.audit.state.topics import Topic
from triage_audit.i18n import _
from triage_audit.metrics.drift.hints import Hint, unusual
from triage_audit.weeks import Week

_LOWEST_USUAL_SHARE = 0.02  # assumed until the audit has a history
_IMPROBABLE = 0.001


def early_warnings(weeks: pl.DataFrame, row: Mapping[str, Any], costly: str) -> dict[Topic, str]:
    """What the counts alone say about one of the stored `weeks`."""
    sound = weeks.filter(pl.col("week") < row["week"], pl.col("problems").list.len() == 0)
    warnings = {
        Topic(hint.kind): _hint(hint, row["week"])
        for hint in unusual(
            sound.select("inquiries", "flagged").rows(), row["inquiries"], row["flagged"]
        )
    }
    recent = sound.filter(pl.col("flagged") > 0).tail(12)
    # Half the usual share, to allow for a calm week.
    share = _LOWEST_USUAL_SHARE
    if recent.height:
        share = sum(recent["flagged"]) / sum(sound.tail(12)["inquiries"]) / 2
    if row["flagged"] or (1 - min(share, 1)) ** row["inquiries"] > _IMPROBABLE:
        return warnings
    silence = _(
        "The AI flagged nothing in {week}: not one of {inquiries} inquiries was marked {costly}. "
        "That is very unlikely by chance, so every {costly} inquiry may be waiting unseen. "
        "Check the model now.",
        week=row["week"],
        inquiries=f"{row['inquiries']:,}",
        costly=costly,
    )
    return {Topic.SILENCE: silence}


def _hint(hint: Hint, week: Week) -> str:
    if hint.kind == "volume":
        return _(
            "A hint, not an alarm: {week} had {now} inquiries, where about {usual} is usual. "
            "Check that the source is complete.",
            week=week,
            now=f"{hint.now:,.0f}",
            usual=sentences.rough(hint.usual),
        )
    return _(
        "A hint, not an alarm: the AI flagged {now} of inquiries in {week}, where about {usual} is "
        "usual. The inquiries may have changed, or the AI. This week's labels will help to tell.",
        week=week,
        now=f"{hint.now:.1%}",
        usual=f"{hint.usual:.1%}",
    )
