"""Where the audit stands now: what `status` shows and the report opens with."""

from collections.abc import Collection

import polars as pl

from triage_audit import plain
from triage_audit.audit import headline, outbox, week_alerts, wording
from triage_audit.audit.alarm_state import AlarmState, Watcher
from triage_audit.audit.headline import Headline
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.notices import notices
from triage_audit.audit.roster import Roster
from triage_audit.audit.timeline import Timeline
from triage_audit.i18n import _
from triage_audit.metrics.estimates import score
from triage_audit.plain import Json


def standing(timeline: Timeline, latest: Headline, until: str | None = None) -> Json:
    """With `until`, the alarm as it stood in that week."""
    ledger, results = timeline.ledger, latest.results
    classes, current = ledger.audit.config.classes.ordered, Watcher(timeline).state(until)
    return {
        "headline": {
            "sentence": latest.sentence,
            "focus": latest.focus,
            "weeks": latest.weeks,
            "window": latest.window,
            "provisional": latest.is_provisional,
            "caveats": _caveats(timeline, latest),
            "figures": results and plain.results(results, classes),
        },
        "alarm": _alarm(timeline, current, until),
        "warnings": _warnings(timeline, current),
        "spot_checks": _spot_checks(ledger),
        "open_batches": _open_batches(ledger),
        "unsent_alerts": [
            {"created_at": f"{created_at:%FT%TZ}", "message": message, "error": error}
            for created_at, message, error in outbox.unsent_of(ledger.alerts)
            .select("created_at", "message", "error")
            .iter_rows()
        ],
    }


def status(ledger: Ledger) -> Json:
    timeline = Timeline(ledger)
    return standing(timeline, headline.headline(timeline, ledger.tallies))


def _alarm(timeline: Timeline, current: AlarmState, until: str | None) -> Json:
    alarm = timeline.alarm(until) if until else timeline.current
    return {
        "state": current.state,
        "message": current.message,
        "reason": current.lapse and current.lapse.reason,
        "below": alarm.below,
        "began": alarm.began,
        "evidence": alarm.evidence,
        "floor": alarm.floor,
        "baseline_weeks": list(alarm.baseline),
        "weeks_to_learn": alarm.weeks_to_learn,
        "odd_weeks": list(alarm.odd_weeks),
    }


def _caveats(timeline: Timeline, latest: Headline) -> list[str]:
    ledger, caveats = timeline.ledger, []
    if latest.is_provisional:
        caveats.append(_("Provisional: reviews are still under way."))
    turns = headline.turning_points(timeline, latest.weeks[-1]) if latest.weeks else []
    if newer := [week for week, _why in turns if week > latest.weeks[-1]]:
        caveats.append(_("These labels all predate the change in {week}.", week=max(newer)))
    doubted = sorted(set(ledger.judged) - set(timeline.trusted) - set(latest.weeks))
    if latest.weeks and (doubted := [week for week in doubted if week > latest.weeks[0]]):
        caveats.append(
            _("Left out, since their labels are in doubt: {weeks}.", weeks=wording.span(doubted))
        )
    if latest.results and latest.results.unknown:
        caveats.append(
            _(
                "Labels that are unknown, being skipped, left blank or disputed: {count}. The "
                "ranges allow for any answer on them.",
                count=f"{latest.results.unknown:,}",
            )
        )
    if timeline.current.floor is None:
        caveats.append(
            _("No floor is set, so recall that was poor from the start raises no alarm.")
        )
    if len(_judges(ledger, latest.weeks)) == 1:
        caveats.append(
            _("One person did all the judging, so nothing shows that others would agree.")
        )
    if latest.results:
        caveats.append(_("Ranges are 95% intervals, and assume that the final labels are right."))
    return caveats


def _judges(ledger: Ledger, weeks: Collection[str]) -> set[str]:
    batches = ledger.series.filter(pl.col("week").is_in(weeks))["batch"].implode()
    return set(
        ledger.answers.drop_nulls("label").filter(pl.col("batch").is_in(batches))["reviewer"]
    )


def _warnings(timeline: Timeline, current: AlarmState) -> list[str]:
    """Failing jobs, notices, undrawn weeks, and what the latest week's counts hint at."""
    ledger = timeline.ledger
    last = ledger.alerts.unique("topic", keep="last", maintain_order=True)
    failing = last.filter(
        pl.col("topic").str.starts_with("health "), pl.col("state") != outbox.FINE
    )
    broken = ledger.weeks.filter(~pl.col("week").is_in(ledger.series["week"].implode()))
    warnings = [current.lapse.message] if current.lapse else []
    warnings += failing["message"].drop_nulls().to_list()
    warnings += [it.message for it in notices(timeline) if it.message and it.is_listed]
    warnings += [
        _("{name} gets no items, since their link is revoked. A new link ends that.", name=name)
        for name in sorted(
            set(ledger.audit.config.review.reviewers) - set(Roster.of(ledger).people)
        )
    ]
    warnings += [
        _("{week} was not audited: {problems}.", week=week, problems="; ".join(problems))
        for week, problems in broken.tail(5).select("week", "problems").iter_rows()
    ]
    for latest in ledger.weeks.tail(1).iter_rows(named=True):
        if latest["week"] not in broken["week"]:
            costly = ledger.audit.config.classes.costly
            warnings += week_alerts.early_warnings(ledger.weeks, latest, costly).values()
    return [warning for warning in dict.fromkeys(warnings) if warning != current.message]


def _spot_checks(ledger: Ledger) -> list[Json]:
    classes, found = ledger.audit.config.classes.ordered, []
    for name in ledger.spot_checks:
        items = ledger.items.filter(batch=name)
        labelled = items.drop_nulls("label")
        figures = plain.results(score(labelled, classes), classes)
        found.append(
            {
                "batch": name,
                "sampled": items.height,
                "labelled": labelled.height,
                "figures": figures,
            }
        )
    return found


def _open_batches(ledger: Ledger) -> list[Json]:
    zone = ledger.audit.config.zone
    waiting = ledger.answers.filter("is_open").group_by("batch", "reviewer").len().sort("reviewer")
    left = waiting.rows_by_key("batch")
    return [
        {
            **{
                name: batch[name]
                for name in ("batch", "sampled", "labelled", "skipped", "unknown", "conflicts")
            },
            "deadline": batch["deadline_at"].astimezone(zone).isoformat(timespec="minutes"),
            "overdue": batch["is_closed"],
            "open_items": dict(left.get(batch["batch"], [])),
        }
        for batch in ledger.batches.filter(~pl.col("is_complete")).reverse().iter_rows(named=True)
    ]
