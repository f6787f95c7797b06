"""Label Studio as one reviewer's queue.

The project itself is the record of what was pushed, so a run that is killed leaves nothing to
repair: the next one compares the two sides again.
"""

from dataclasses import dataclass

import polars as pl

from triage_audit import label_studio
from triage_audit.audit.alerts import health
from triage_audit.audit.labels import studio_answers
from triage_audit.audit.labels.studio_answers import Assignments
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.config.schema import LabelStudio
from triage_audit.errors import AuditError, safely
from triage_audit.i18n import _
from triage_audit.label_studio import Project, Task

_JOB = "Label Studio"


@dataclass(frozen=True)
class Synchronised:
    lines: list[str]
    """For whoever ran it."""
    seen: frozenset[tuple[str, bool]] | None = None
    """The `_fingerprint` that Label Studio now reflects; None if it was not reached."""


def synchronise(audit: Audit) -> Synchronised:
    """Pull answers, then push open items. A failure becomes a health alert and is not raised."""
    if not (settings := audit.config.review.label_studio):
        return Synchronised([])
    try:
        with safely(), audit.store.lock("label-studio"):
            done = _pull_and_push(audit, settings)
    except AuditError as error:
        health.note(audit, _JOB, str(error))
        return Synchronised(
            [_("Label Studio was left out: {cause}.", cause=str(error).rstrip("."))]
        )
    health.note(audit, _JOB, None)
    return done


def is_behind(audit: Audit, last: Synchronised) -> bool:
    """Whether items have been assigned, or have lost their text, since `last`."""
    if last.seen is None:
        return False
    with audit.reading() as tx:
        return last.seen != _fingerprint(studio_answers.assignments(tx.snapshot(), tx))


def _pull_and_push(audit: Audit, settings: LabelStudio) -> Synchronised:
    with audit.changing() as tx:
        code = tx.identity.code
    with label_studio.project(audit.config, settings.url, settings.project, code) as project:
        tasks = [task for task in project.tasks() if task.token.startswith(f"{code}-")]
        pulled, problems = studio_answers.record(audit, settings.reviewer, tasks)
        with audit.reading() as tx:
            snapshot = tx.snapshot()
            known = studio_answers.assignments(snapshot, tx)
        kept = _tidy(project, tasks, known, settings.reviewer)
        waiting = snapshot.queue(settings.reviewer).filter("is_open")
        new = audit.with_text(waiting.filter(~pl.col("token").is_in(kept)))
        project.add([(token, _shown(text)) for token, text in new.select("token", "text").rows()])
    line = _(
        "Label Studio: {pulled} answers pulled, {pushed} items pushed, {left} open.",
        pulled=f"{pulled:,}",
        pushed=f"{new.height:,}",
        left=f"{waiting.height:,}",
    )
    return Synchronised([line, *problems], _fingerprint(known))


def _fingerprint(known: Assignments) -> frozenset[tuple[str, bool]]:
    return frozenset((token, row["text"] is None) for token, row in known.items())


def _shown(text: str | None) -> str:
    return (text or "").replace("\0", "") or _("(no text)")


def _tidy(project: Project, tasks: list[Task], known: Assignments, reviewer: str) -> set[str]:
    """Delete erased text, and unanswered tasks that are not wanted. Returns the tokens left."""
    kept: set[str] = set()
    for task in sorted(tasks, key=lambda it: (not it.annotations, it.number)):
        row = known.get(task.token)
        is_erased = row is not None and row["text"] is None and task.text != _shown(None)
        is_wanted = row is not None and row["reviewer"] == reviewer and row["is_open"]
        if is_erased or not (task.annotations or (is_wanted and task.token not in kept)):
            project.delete(task)
        else:
            kept.add(task.token)
    return kept
