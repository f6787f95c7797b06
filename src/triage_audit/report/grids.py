"""Findings as rows of text, the first being the header, for the terminal and the pages."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from triage_audit.i18n import _
from triage_audit.report.formatting import amount, cause_names, interval, number

if TYPE_CHECKING:
    from triage_audit.audit.results.advice import Segment
    from triage_audit.audit.results.figures import Confusion
    from triage_audit.audit.results.overlap import CauseCount
    from triage_audit.audit.results.status import OpenBatch
    from triage_audit.metrics.measurement.differences import Contrast, Difference
    from triage_audit.metrics.raters.agreement import Agreement, Pair
    from triage_audit.metrics.simulation.outlook import Outlook

Rows = list[list[str]]


def batch_table(batches: Sequence[OpenBatch]) -> Rows:
    return [[_("Open batch"), _("Labelled"), _("Deadline"), _("Waiting for"), _("Conflicts")]] + [
        [
            batch.batch,
            f"{batch.labelled}/{batch.sampled}",
            batch.deadline.replace("T", " ") + (" " + _("(overdue)") if batch.overdue else ""),
            ", ".join(f"{name}: {items}" for name, items in batch.open_items.items()),
            str(batch.conflicts),
        ]
        for batch in batches
    ]


def budget_table(outlook: Outlook) -> Rows:
    def width(share: float | None) -> str:
        return "–" if share is None else f"{100 * share:.0f} points"

    drop = f"Weeks to see a drop of {width(outlook.drop)}"
    return [
        ["Labels a week", "1-week interval", "12-week interval", drop, "Seen within a year"]
    ] + [
        [
            f"{budget.labels} (every inquiry)" if budget.reviews_everything else str(budget.labels),
            width(budget.width_1_week),
            width(budget.width_12_weeks),
            str(budget.weeks_to_alarm or "over a year"),
            f"{budget.caught_within_a_year:.0%}",
        ]
        for budget in outlook.budgets
    ]


def confusion_table(confusion: Confusion) -> Rows:
    """Every class: the reviewed count and, where it differs, the estimate for all inquiries."""
    rows = [["", *(_("People: {costly}", costly=label) for label in confusion.labels)]]
    estimated: Sequence[Sequence[float]] = confusion.estimated or confusion.reviewed
    for verdict, counts, totals in zip(
        confusion.verdicts, confusion.reviewed, estimated, strict=True
    ):
        cells = [
            amount(count) + (f" (≈ {amount(total)})" if total != count else "")
            for count, total in zip(counts, totals, strict=True)
        ]
        if verdict or any(counts):
            rows.append([_("AI: {verdict}", verdict=verdict or _("no verdict")), *cells])
    return rows


def breakdown_table(title: str, groups: Sequence[Segment]) -> Rows:
    return [[title, _("Labels"), _("Recall"), _("95% interval")]] + [
        [
            _("{n} other values", n=group.values)
            if group.values > 1
            else group.value or _("(blank)"),
            amount(group.labelled),
            number(group.recall.value, "recall"),
            interval(group.recall, "recall"),
        ]
        for group in groups
    ]


def pair_table(pair: Pair, classes: Sequence[str]) -> Rows:
    first, second = pair.raters
    return [["", *(f"{second}: {name}" for name in classes)]] + [
        [f"{first}: {name}", *map(amount, row)]
        for name, row in zip(classes, pair.table, strict=True)
    ]


def cause_table(causes: Sequence[CauseCount]) -> Rows:
    """The total, then each batch, latest first."""
    counts: Counter[tuple[str, str]] = Counter()
    for row in causes[::-1]:
        for batch in (_("All"), row.batch):
            counts[batch, row.cause] += row.count
    return [["", *cause_names().values()]] + [
        [batch, *(str(counts[batch, cause]) for cause in cause_names())]
        for batch in dict.fromkeys(batch for batch, _cause in counts)
    ]


def agreement_tables(figures: Agreement) -> list[Rows]:
    """Pairs, classes and reviewers, each a header and its rows."""
    pairs = [
        [_("Pair"), _("Shared items"), _("Observed"), _("Expected"), _("Kappa"), _("95% interval")]
    ]
    pairs += [
        [
            ", ".join(pair.raters),
            f"{pair.items:,}",
            *(
                number(getattr(pair, name).value, name)
                for name in ("observed", "expected", "kappa")
            ),
            interval(pair.kappa),
        ]
        for pair in figures.pairs
    ]
    classes = [[_("Class"), _("Labels"), _("Agreement on it"), _("95% interval")]]
    classes += [
        [
            name,
            f"{figures.support[name]:,}",
            number(it.value, "observed"),
            interval(it, "observed"),
        ]
        for name, it in figures.by_class.items()
    ]
    raters = [[_("Reviewer"), *figures.classes]]
    raters += [
        [rater, *(f"{count:,} ({count / sum(own.values()):.0%})" for count in own.values())]
        for rater, own in figures.raters.items()
    ]
    if len(figures.pairs) == 1:
        pairs = []  # the figures above the tables are this pair's
    return [table for table in (pairs, classes, raters) if table[1:]]


def difference_rows(found: Contrast) -> Rows:
    """Each metric: the first model's, the second's, the change and its interval."""
    titles = {"recall": _("Recall"), "precision": _("Precision"), "f1": _("F1")}
    rows = []
    for name, title in (titles | {"cost": _("Cost per 1,000 inquiries")}).items():
        difference: Difference = getattr(found, name)
        change = difference.change
        if change.value is None:
            rows += [[title, "–", "–", "–", interval(change)]] if name in titles else []
            continue
        scale, style = (100, "{:.1%}") if name in titles else (1, "{:,.1f}")
        value, low, high = (
            f"{scale * (it or 0):+,.1f}" for it in (change.value, change.low, change.high)
        )
        sides = [style.format(side) for side in (difference.first, difference.second)]
        value = _("{points} points", points=value) if name in titles else value
        rows.append([title, *sides, value, _("{first} to {last}", first=low, last=high)])
    return rows
