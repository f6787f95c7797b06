"""Where the audit stands now: what `status` shows and the report opens with."""

from collections.abc import Collection

import polars as pl

from triage_audit import plain
from triage_audit.audit import announcing, headline, outbox, week_alerts
from triage_audit.audit.headline import Headline
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.i18n import _, ngettext
from triage_audit.metrics.estimates import score
from triage_audit.plain import Json


def standing(
    timeline: Timeline, latest: Headline, until: str | None = None, hidden: Collection[str] = ()
) -> Json:
    """With `until`, the alarm as it stood in that week."""
    ledger, results = timeline.ledger, latest.results
    classes = ledger.audit.config.classes.ordered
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
        "alarm": _alarm(timeline, until),
        "warnings": _warnings(ledger),
        "spot_checks": _spot_checks(ledger, hidden),
        "open_batches": _open_batches(ledger),
        "unsent_alerts": [
            {"created_at": f"{created_at:%FT%TZ}", "message": message, "error": error}
            for created_at, message, error in outbox.unsent(ledger.audit)
            .select("created_at", "message", "error")
            .iter_rows()
        ],
    }


def status(ledger: Ledger) -> Json:
    timeline = Timeline(ledger)
    return standing(timeline, headline.headline(timeline, ledger.tallies))


def _alarm(timeline: Timeline, until: str | None) -> Json:
    ledger = timeline.ledger
    alarm = timeline.alarm(until) if until else timeline.current
    if alarm.is_raised:
        state, message = "alarmed", headline.alarm_message(timeline, alarm, until)
    elif not until and (weeks := announcing.unwatched_weeks(ledger)) >= announcing.UNWATCHED_WEEKS:
        state, message = "unknown", announcing.unwatched_message(weeks)
    elif alarm.weeks_to_learn:
        state = "learning"
        message = ngettext(
            "Learning the baseline: {n} more labelled week remains before drift can be told.",
            "Learning the baseline: {n} more labelled weeks remain before drift can be told.",
            alarm.weeks_to_learn,
        )
    else:
        state, message = "steady", _("No alarm: there is no clear sign of a drop in recall.")
    return {
        "state": state,
        "message": message,
        "below": alarm.below,
        "began": alarm.began,
        "evidence": alarm.evidence,
        "floor": alarm.floor,
        "baseline_weeks": list(alarm.baseline),
        "weeks_to_learn": alarm.weeks_to_learn,
    }


def _caveats(timeline: Timeline, latest: Headline) -> list[str]:
    ledger, caveats = timeline.ledger, []
    if latest.is_provisional:
        caveats.append(_("Provisional: reviews are still under way."))
    turns = headline.turning_points(timeline, latest.weeks[-1]) if latest.weeks else []
    if newer := [week for week, _why in turns if week > latest.weeks[-1]]:
        caveats.append(_("These labels all predate the change in {week}.", week=max(newer)))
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


def _warnings(ledger: Ledger) -> list[str]:
    """Failing jobs, undrawn weeks, and what the latest week's counts hint at."""
    with ledger.audit.store.read() as tx:
        last = tx.query("outbox").unique("topic", keep="last", maintain_order=True)
    failing = last.filter(
        pl.col("topic").str.starts_with("health "), pl.col("state") != outbox.FINE
    )
    broken = ledger.weeks.filter(~pl.col("week").is_in(ledger.series["week"].implode()))
    warnings: list[str] = failing["message"].drop_nulls().to_list()
    warnings += [
        _("{week} was not audited: {problems}.", week=week, problems="; ".join(problems))
        for week, problems in broken.tail(5).select("week", "problems").iter_rows()
    ]
    for latest in ledger.weeks.tail(1).iter_rows(named=True):
        if latest["week"] not in broken["week"]:
            costly = ledger.audit.config.classes.costly
            warnings += week_alerts.early_warnings(ledger.weeks, latest, costly).values()
    return warnings


def _spot_checks(ledger: Ledger, hidden: Collection[str]) -> list[Json]:
    classes, found = ledger.audit.config.classes.ordered, []
    for batch in ledger.batches.filter(kind="spot_check").sort("drawn_at").iter_rows(named=True):
        if batch["labelled"] and batch["batch"] not in hidden:
            results = score(ledger.items.filter(batch=batch["batch"]).drop_nulls("label"), classes)
            progress = {name: batch[name] for name in ("batch", "sampled", "labelled")}
            found.append({**progress, "figures": plain.results(results, classes)})
    return found


def _open_batches(ledger: Ledger) -> list[Json]:
    zone = ledger.audit.config.zone
    waiting = ledger.answers.filter("is_open").group_by("batch", "reviewer").len().sort("reviewer")
    left = waiting.rows_by_key("batch")
    return [
        {
            **{
                name: batch[name]
                for name in ("batch", "sampled", "labelled", "skipped", "conflicts")
            },
            "deadline": batch["deadline_at"].astimezone(zone).isoformat(timespec="minutes"),
            "overdue": batch["is_closed"],
            "open_items": dict(left.get(batch["batch"], [])),
        }
        for batch in ledger.batches.filter(~pl.col("is_complete")).reverse().iter_rows(named=True)
    ]
