"""What a run says about itself: to the terminal, to Prefect and, for a backfill, to Slack."""

import hashlib
from collections.abc import Sequence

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


def workload(audit: Audit, outcomes: Sequence[Outcome]) -> str:
    review = audit.config.review
    items = sum(outcome.sampled for outcome in outcomes)
    labels = items + sum(
        assigning.overlap_size(outcome.sampled, len(review.reviewers), review.overlap)
        for outcome in outcomes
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
    return text + " " + _("Second looks come on top.") if review.second_look else text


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
    """One message for the whole range. Repeating a backfill that changes nothing sends none."""
    drawn = [outcome for outcome in outcomes if outcome.status == "drawn"]
    broken = [describe(outcome) for outcome in outcomes if outcome.status == "broken"]
    span = wording.span([outcome.week for outcome in outcomes])
    lines = [
        ngettext(
            "Backfill of {weeks}: {n} week drawn.",
            "Backfill of {weeks}: {n} weeks drawn.",
            len(drawn),
            weeks=span,
        ),
        workload(audit, drawn) if drawn else None,
        failures(outcomes) if len(outcomes) > 1 else None,
        *broken[:_MOST_LISTED],
    ]
    if silent := [outcome.week for outcome in drawn if outcome.is_silent]:
        lines.insert(1, _("The AI flagged nothing in {weeks}.", weeks=", ".join(silent)))
    state = hashlib.sha256(repr(broken).encode()).hexdigest() if broken else outbox.FINE
    topic, message = f"backfill {span}", "\n".join(filter(None, lines))
    with audit.store.write() as tx:
        if drawn:
            outbox.announce(tx, topic, "drawing", None)
        outbox.announce(tx, topic, state, message)


def closing_lines(audit: Audit, delivery: Delivery) -> list[str]:
    status = standing.status(Ledger.read(audit))
    headline, alarm = status["headline"], status["alarm"]
    lines = [alarm["message"]]
    if headline["window"] and alarm["state"] != "alarmed":
        lines.insert(0, f"{headline['sentence']} ({headline['window']})")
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
