"""The weeks from which something was different: the model, the reviewers or their guideline."""

import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import polars as pl

from triage_audit.audit.state.alarm_history import AlarmHistory
from triage_audit.audit.state.roster import Roster
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.i18n import _
from triage_audit.store.rows import Change, NewBaseline
from triage_audit.weeks import Week

Kind = Literal["model_version", "change", "new_baseline", "reviewers", "guideline"]


@dataclass(frozen=True, order=True)
class Mark:
    week: Week
    kind: Kind
    note: str


def every_mark(history: AlarmHistory) -> list[Mark]:
    decided = [
        *(Mark(it.first_week, "change", it.note) for it in history.decisions(Change)),
        *(
            Mark(it.first_week, "new_baseline", it.note or "")
            for it in history.decisions(NewBaseline)
        ),
    ]
    return sorted([*of_versions(history.snapshot), *decided, *of_labelling(history.snapshot)])


def of_versions(snapshot: Snapshot) -> list[Mark]:
    version = pl.col("model_version")
    versions = snapshot.weeks.drop_nulls("model_version").select("week", version)
    changes = versions.filter(version != version.shift())
    return [Mark(week, "model_version", name) for week, name in changes.iter_rows()]


def of_labelling(snapshot: Snapshot) -> list[Mark]:
    """What can move measured recall while the model stays as it was."""
    guidelines = [
        (week, json.loads(definition)["guideline"])
        for week, definition in snapshot.series.select("week", "definition").iter_rows()
    ]
    found = [
        Mark(week, "guideline", _("the guideline changed"))
        for (_before, old), (week, new) in pairwise(guidelines)
        if old != new
    ]
    labelled = snapshot.answers.drop_nulls("label").join(
        snapshot.series.select("batch", "week"), on="batch"
    )
    weeks, present = labelled["week"].unique().sort().to_list(), Roster.of(snapshot).people
    spans = labelled.group_by("reviewer").agg(first=pl.min("week"), last=pl.max("week"))
    for name, first, last in spans.iter_rows():
        if first > weeks[0]:
            found.append(Mark(first, "reviewers", _("{name} began to review", name=name)))
        if last < weeks[-1] and name not in present:
            after = weeks[weeks.index(last) + 1]
            found.append(Mark(after, "reviewers", _("{name} stopped reviewing", name=name)))
    return sorted(found)
