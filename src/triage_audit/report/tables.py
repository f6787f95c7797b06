"""Findings as rows of text, the first being the header, for the terminal and the pages."""

from collections import Counter
from collections.abc import Sequence

from triage_audit.i18n import _
from triage_audit.plain import Json
from triage_audit.report.words import amount, cause_names, interval, number

Rows = list[list[str]]


def batch_table(batches: Sequence[Json]) -> Rows:
    return [[_("Open batch"), _("Labelled"), _("Deadline"), _("Waiting for"), _("Conflicts")]] + [
        [
            batch["batch"],
            f"{batch['labelled']}/{batch['sampled']}",
            batch["deadline"][:10] + (" " + _("(overdue)") if batch["overdue"] else ""),
            ", ".join(f"{name}: {items}" for name, items in batch["open_items"].items()),
            str(batch["conflicts"]),
        ]
        for batch in batches
    ]


def budget_table(outlook: Json) -> Rows:
    def width(share: float | None) -> str:
        return "–" if share is None else f"{100 * share:.0f} points"

    drop = f"Weeks to see a drop of {width(outlook['drop'])}"
    return [
        ["Labels a week", "1-week interval", "12-week interval", drop, "Seen within a year"]
    ] + [
        [
            f"{budget['labels']}{' (every inquiry)' * budget['reviews_everything']}",
            width(budget["width_1_week"]),
            width(budget["width_12_weeks"]),
            str(budget["weeks_to_alarm"] or "over a year"),
            f"{budget['caught_within_a_year']:.0%}",
        ]
        for budget in outlook["budgets"]
    ]


def confusion_table(confusion: Json) -> Rows:
    """Every class: the reviewed count and, where it differs, the estimate for all inquiries."""
    rows = [["", *(_("People: {costly}", costly=label) for label in confusion["labels"])]]
    estimated = confusion["estimated"] or confusion["reviewed"]
    for verdict, *pair in zip(confusion["verdicts"], confusion["reviewed"], estimated, strict=True):
        cells = [
            amount(count) + (f" (≈ {amount(total)})" if total != count else "")
            for count, total in zip(*pair, strict=True)
        ]
        if verdict or any(pair[0]):
            rows.append([_("AI: {verdict}", verdict=verdict or _("no verdict")), *cells])
    return rows


def breakdown_table(title: str, groups: Sequence[Json]) -> Rows:
    return [[title, _("Labels"), _("Recall"), _("95% interval")]] + [
        [
            group["value"] or "–",
            amount(group["labelled"]),
            number(group["recall"]["value"], "recall"),
            interval(group["recall"], "recall"),
        ]
        for group in groups
    ]


def pair_table(pair: Json, classes: Sequence[str]) -> Rows:
    first, second = pair["raters"]
    return [["", *(f"{second}: {name}" for name in classes)]] + [
        [f"{first}: {name}", *map(amount, row)]
        for name, row in zip(classes, pair["table"], strict=True)
    ]


def cause_table(causes: Sequence[Json]) -> Rows:
    """The total, then each batch, latest first."""
    counts: Counter[tuple[str, str]] = Counter()
    for row in causes[::-1]:
        for batch in (_("All"), row["batch"]):
            counts[batch, row["cause"]] += row["count"]
    return [["", *cause_names().values()]] + [
        [batch, *(str(counts[batch, cause]) for cause in cause_names())]
        for batch in dict.fromkeys(batch for batch, _cause in counts)
    ]


def agreement_tables(figures: Json) -> list[Rows]:
    """Pairs, classes and reviewers, each a header and its rows."""
    pairs = [
        [_("Pair"), _("Shared items"), _("Observed"), _("Expected"), _("Kappa"), _("95% interval")]
    ]
    pairs += [
        [
            ", ".join(pair["raters"]),
            f"{pair['items']:,}",
            *(number(pair[name]["value"], name) for name in ("observed", "expected", "kappa")),
            interval(pair["kappa"]),
        ]
        for pair in figures["pairs"]
    ]
    classes = [[_("Class"), _("Labels"), _("Agreement on it"), _("95% interval")]]
    classes += [
        [
            name,
            f"{figures['support'][name]:,}",
            number(it["value"], "observed"),
            interval(it, "observed"),
        ]
        for name, it in figures["by_class"].items()
    ]
    raters = [[_("Reviewer"), *figures["classes"]]]
    raters += [
        [rater, *(f"{count:,} ({count / sum(own.values()):.0%})" for count in own.values())]
        for rater, own in figures["raters"].items()
    ]
    if len(figures["pairs"]) == 1 and figures["pairs"][0]["kappa"]["value"] is not None:
        pairs = []  # the figures above the tables are this pair's
    return [table for table in (pairs, classes, raters) if table[1:]]


def difference_rows(found: Json) -> Rows:
    """Each metric: the first model's, the second's, the change and its interval."""
    titles = {"recall": _("Recall"), "precision": _("Precision"), "f1": _("F1")}
    rows = []
    for name, title in (titles | {"cost": _("Cost per 1,000 inquiries")}).items():
        difference, change = found[name], found[name]["change"]
        if change["value"] is None:
            rows += [[title, "–", "–", "–", interval(change)]] if name in titles else []
            continue
        scale, style = (100, "{:.1%}") if name in titles else (1, "{:,.1f}")
        value, low, high = (f"{scale * change[part]:+,.1f}" for part in ("value", "low", "high"))
        sides = [style.format(difference[side]) for side in ("first", "second")]
        value = _("{points} points", points=value) if name in titles else value
        rows.append([title, *sides, value, _("{first} to {last}", first=low, last=high)])
    return rows
