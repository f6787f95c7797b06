"""The weeks from which something was different: the model, the reviewers or their guideline."""

import json
from itertools import pairwise
from typing import Literal, NamedTuple

import polars as pl

from triage_audit.audit.ledger import Ledger
from triage_audit.audit.roster import Roster
from triage_audit.audit.timeline import Timeline
from triage_audit.i18n import _

Kind = Literal["model_version", "change", "new_baseline", "reviewers", "guideline"]


class Mark(NamedTuple):
    week: str
    kind: Kind
    note: str


def marks(timeline: Timeline) -> list[Mark]:
    kinds: tuple[Kind, ...] = ("change", "new_baseline")
    decided = [
        Mark(decision["first_week"], kind, decision["note"] or "")
        for kind in kinds
        for decision in timeline.decisions(kind)
    ]
    return sorted([*of_versions(timeline.ledger), *decided, *of_labelling(timeline.ledger)])


def of_versions(ledger: Ledger) -> list[Mark]:
    version = pl.col("model_version")
    versions = ledger.weeks.drop_nulls("model_version").select("week", version)
    changes = versions.filter(version != version.shift())
    return [Mark(week, "model_version", name) for week, name in changes.iter_rows()]


def of_labelling(ledger: Ledger) -> list[Mark]:
    """What can move measured recall while the model stays as it was."""
    guidelines = [
        (week, json.loads(definition)["guideline"])
        for week, definition in ledger.series.select("week", "definition").iter_rows()
    ]
    found = [
        Mark(week, "guideline", _("the guideline changed"))
        for (_before, old), (week, new) in pairwise(guidelines)
        if old != new
    ]
    labelled = ledger.answers.drop_nulls("label").join(
        ledger.series.select("batch", "week"), on="batch"
    )
    weeks, present = labelled["week"].unique().sort().to_list(), Roster.of(ledger).people
    spans = labelled.group_by("reviewer").agg(first=pl.min("week"), last=pl.max("week"))
    for name, first, last in spans.iter_rows():
        if first > weeks[0]:
            found.append(Mark(first, "reviewers", _("{name} began to review", name=name)))
        if last < weeks[-1] and name not in present:
            after = weeks[weeks.index(last) + 1]
            found.append(Mark(after, "reviewers", _("{name} stopped reviewing", name=name)))
    return sorted(found)
