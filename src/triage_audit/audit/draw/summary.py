"""What a draw says about itself: to the terminal, to Prefect and, for a backfill, to Slack."""

import hashlib
from collections.abc import Sequence

import polars as pl

from triage_audit.audit.draw.weekly import Outcome
from triage_audit.audit.labels import assignment
from triage_audit.audit.results import sentences
from triage_audit.audit.state import outbox
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.audit.state.topics import FINE, Alert, Topic
from triage_audit.i18n import _, ngettext
from triage_audit.weeks import span

_SECONDS_A_LABEL = 24
_MOST_LISTED = 10


def describe(outcome: Outcome) -> str:
    counts = {"inquiries": f"{outcome.inquiries:,}", "flagged": f"{outcome.flagged:,}"}
    if outcome.status == "already drawn":
        return _("{week}: already drawn.", week=outcome.week)
    if outcome.status == "broken":
        return sentences.not_audited(outcome.week, outcome.problems)
    return _(
        "{week}: {sampled} to review, of {inquiries} inquiries ({flagged} flagged).",
        week=outcome.week,
        sampled=outcome.sampled,
        **counts,
    )


def workload(audit: Audit, sample_sizes: Sequence[int]) -> str:
    review = audit.config.review
    items = sum(sample_sizes)
    labels = items + sum(
        assignment.overlap_size(size, len(review.reviewers), review.overlap)
        for size in sample_sizes
    )
    text = _(
        "To label: {items} inquiries, {labels} labels in all, about {each} a reviewer "
        "({hours} hours each at {seconds} seconds a label).",
        items=f"{items:,}",
        labels=f"{labels:,}",
        each=f"{labels / len(review.reviewers):,.0f}",
        hours=f"{labels / len(review.reviewers) * _SECONDS_A_LABEL / 3600:,.1f}",
        seconds=_SECONDS_A_LABEL,
    )
    if review.second_look:
        return text + " " + _("Checks and second looks come on top.")
    return text + " " + _("Checks come on top.")


def failures(outcomes: Sequence[Outcome]) -> str | None:
    broken = [outcome for outcome in outcomes if outcome.status == "broken"]
    if len(outcomes) == 1 or not broken:
        return describe(broken[0]) if broken else None
    return ngettext(
        "{n} week failed: {weeks}.",
        "{n} weeks failed: {weeks}.",
        len(broken),
        weeks=", ".join(outcome.week for outcome in broken),
    )


def announce_backfill(audit: Audit, outcomes: Sequence[Outcome]) -> None:
    """One message for the whole range, also for what a killed run drew and never told of.

    Repeating a backfill that changes nothing sends none.
    """
    asked = [outcome.week for outcome in outcomes]
    broken = [describe(outcome) for outcome in outcomes if outcome.status == "broken"]
    state = hashlib.sha256(repr(broken).encode()).hexdigest() if broken else FINE
    topic = Topic.BACKFILL.of(f"{asked[0]} {asked[-1]}")
    with audit.changing() as tx:
        told = set(tx.alerts()["topic"])
        batches = tx.snapshot().batches.filter(pl.col("week").is_in(asked), is_backfill=True)
        drawn = {
            week: size
            for week, size in batches["week", "sampled"].rows()
            if Topic.DREW.of(week) not in told
        }
        silent = ", ".join(week for week in drawn if Topic.SILENCE.of(week) in told)
        lines = [
            ngettext(
                "Backfill of {weeks}: {n} week drawn.",
                "Backfill of {weeks}: {n} weeks drawn.",
                len(drawn),
                weeks=span(asked),
            ),
            silent and _("The AI flagged nothing in {weeks}.", weeks=silent),
            workload(audit, list(drawn.values())) if drawn else None,
            failures(outcomes) if len(outcomes) > 1 else None,
            *broken[:_MOST_LISTED],
        ]
        for week in drawn:
            outbox.announce(tx, Alert(Topic.DREW.of(week), "told"))
        if drawn:  # so that the state below differs from the last, and its message is sent
            outbox.announce(tx, Alert(topic, "changed"))
        outbox.announce(tx, Alert(topic, state, "\n".join(filter(None, lines))))
