"""What a run says about itself: to the terminal, to Prefect and, for a backfill, to Slack."""

import hashlib
from collections.abc import Sequence

import polars as pl

from triage_audit.audit import assigning, outbox, standing, wording
from triage_audit.audit.context import Audit
from triage_audit.audit.drawing import Outcome
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.outbox import Delivery
from triage_audit.environment import SLACK_WEBHOOK
from triage_audit.i18n import _, ngettext

_SECONDS_A_LABEL = 24
_MOST_LISTED = 10


def describe(outcome: Outcome) -> str:
    counts = {"inquiries": f"{outcome.inquiries:,}", "flagged": f"{outcome.flagged:,}"}
    if outcome.status == "already drawn":
        return _("{week}: already drawn.", week=outcome.week)
    if outcome.status == "broken":
        return _(
            "{week} was not audited: {problems}.",
            week=outcome.week,
            problems="; ".join(outcome.problems),
        )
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
        assigning.overlap_size(size, len(review.reviewers), review.overlap) for size in sample_sizes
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
    state = hashlib.sha256(repr(broken).encode()).hexdigest() if broken else outbox.FINE
    topic = f"backfill {asked[0]} {asked[-1]}"
    with audit.store.write() as tx:
        told = set(tx.query("outbox")["topic"])
        batches = Ledger.within(audit, tx).batches.filter(
            pl.col("week").is_in(asked), is_backfill=True
        )
        drawn = {
            week: size
            for week, size in batches["week", "sampled"].rows()
            if f"drew {week}" not in told
        }
        silent = ", ".join(week for week in drawn if f"silence {week}" in told)
        lines = [
            ngettext(
                "Backfill of {weeks}: {n} week drawn.",
                "Backfill of {weeks}: {n} weeks drawn.",
                len(drawn),
                weeks=wording.span(asked),
            ),
            silent and _("The AI flagged nothing in {weeks}.", weeks=silent),
            workload(audit, list(drawn.values())) if drawn else None,
            failures(outcomes) if len(outcomes) > 1 else None,
            *broken[:_MOST_LISTED],
        ]
        for week in drawn:
            outbox.announce(tx, f"drew {week}", "told", None)
        if drawn:
            outbox.announce(tx, topic, "changed", None)
        outbox.announce(tx, topic, state, "\n".join(filter(None, lines)))


def closing_lines(audit: Audit, delivery: Delivery) -> list[str]:
    status = standing.status(Ledger.read(audit))
    headline, alarm = status["headline"], status["alarm"]
    lines = [alarm["message"]]
    if headline["window"] and alarm["state"] != "alarmed":
        lines.insert(0, f"{headline['sentence']} ({headline['window']})")
    lines += status["warnings"][:1] if alarm["state"] == "alarmed" and alarm["reason"] else []
    if waiting := status["open_batches"]:
        lines.append(
            _(
                "Waiting: {items} items for reviewers and {conflicts} conflicts for a lead.",
                items=f"{sum(sum(batch['open_items'].values()) for batch in waiting):,}",
                conflicts=sum(batch["conflicts"] for batch in waiting),
            )
        )
    if delivery.sent:
        lines.append(
            ngettext("Sent {n} alert to Slack.", "Sent {n} alerts to Slack.", delivery.sent)
        )
    if delivery.unsent:
        cause = "; ".join(delivery.errors) or _("waiting for Slack")
        lines.append(
            ngettext(
                "{n} alert is unsent ({cause}); `triage-audit status` shows it.",
                "{n} alerts are unsent ({cause}); `triage-audit status` shows them.",
                delivery.unsent,
                cause=cause if delivery.has_webhook else _("{name} is not set", name=SLACK_WEBHOOK),
            )
        )
    return lines
