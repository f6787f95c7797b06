"""Names, sentences and number formats that the terminal and the pages share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from triage_audit.audit.results.sentences import a_week, of_100, percent, reason, rough
from triage_audit.i18n import _
from triage_audit.metrics.raters.agreement import FEWEST_SHARED
from triage_audit.weeks import span

if TYPE_CHECKING:
    from triage_audit.audit.results.advice import CheapestThreshold, WeeklyCost
    from triage_audit.audit.results.comparison import Latest
    from triage_audit.audit.results.daily_watch import LikelyMisses
    from triage_audit.audit.results.figures import Figures
    from triage_audit.audit.results.findings import WeekResult
    from triage_audit.audit.results.headline import Headline
    from triage_audit.audit.results.labelled_table import TableAgreement, TableScore
    from triage_audit.audit.results.themes import Theme
    from triage_audit.metrics.measurement.intervals import Estimate
    from triage_audit.metrics.raters.agreement import Agreement

_UNFOLDED = 400
_SHARES = ("recall", "precision", "accuracy", "balanced_accuracy", "observed", "expected")


def number(value: float | None, metric: str = "") -> str:
    if value is None:
        return "–"
    return f"{percent(value, 1)}%" if metric in _SHARES else f"{value:.3f}"


def interval(figure: Estimate, metric: str = "") -> str:
    """The range, or why there is none."""
    if figure.value is None:
        return _("undefined: {reason}", reason=reason(figure.reason))
    return _(
        "{first} to {last}",
        first=number(figure.low, metric),
        last=number(figure.high, metric),
    )


def amount(value: float) -> str:
    """A count, or a sum of weights, however small."""
    is_whole = abs(value) >= 10 or value == round(value)
    return f"{value:,.0f}" if is_whole else f"{float(f'{value:.2g}'):.10f}".rstrip("0").rstrip(".")


def exact(value: float) -> str:
    """A number that the user gave."""
    return f"{value:,.12f}".rstrip("0").rstrip(".") if abs(value) < 1 else f"{value:,.15g}"


def folded(text: str) -> tuple[str, str]:
    """The start of a long text, up to a space, and the rest."""
    if len(text) <= 1.5 * _UNFOLDED:
        return text, ""
    end = max(text.rfind(" ", 0, _UNFOLDED), _UNFOLDED // 2)
    return text[:end], text[end:]


def has_enough(figures: Agreement) -> bool:
    return figures.items >= FEWEST_SHARED


def hidden_sentence(batches: Sequence[str]) -> str:
    return _(
        "To keep the review blind, no figure here draws on {batches} until its reviews and "
        "conflicts are done.",
        batches=", ".join(batches),
    )


def cell_names() -> dict[str, str]:
    return {
        "tp": _("Caught"),
        "fn": _("Missed"),
        "fp": _("False flag"),
        "tn": _("Correctly passed"),
    }


def state_names() -> dict[str, str]:
    return {
        "learning": _("Learning"),
        "steady": _("Steady"),
        "alarmed": _("Alarm"),
        "unknown": _("Unknown"),
        "broken": _("Broken data"),
    }


def trend_names() -> dict[str, str]:
    return {"new": _("new"), "growing": _("growing")}


def effect_names() -> dict[str, str]:
    return {
        "now missed": _("Broken: now missed"),
        "now caught": _("Fixed: now caught"),
        "now a false flag": _("Broken: now a false flag"),
        "no longer a false flag": _("Fixed: no longer a false flag"),
    }


def theme_sentence(theme: Theme) -> str:
    if theme.recall_if_fixed is None:
        return _(
            "The daily watch found {reviewed} of these. The weekly labels have not yet shown how "
            "many there are.",
            reviewed=len(theme.ids),
        )
    return _(
        "About {weekly} a week ({fewest} to {most}) in {weeks}, from {reviewed} reviewed misses. "
        "Catching them all would bring recall to about {recall} of every 100.",
        **a_week(theme.per_week, 1),
        weeks=span(theme.weeks),
        reviewed=len(theme.ids),
        recall=percent(theme.recall_if_fixed),
    )


def top_up_sentence(headline: Headline) -> str:
    return _(
        "About {labels} more labels would bring recall to ±10 points.",
        labels=f"{headline.labels_to_narrow:,}",
    )


def top_up_command(headline: Headline) -> str:
    first, last = headline.weeks[0], headline.weeks[-1]
    since = f"--from {first} " if first != last else ""
    return f"triage-audit top-up {since}--week {last} --labels {headline.labels_to_narrow}"


def latest_sentence(latest: Latest) -> str:
    return _(
        "{weeks} alone. Labels that the prompt was tuned on flatter it, so trust those it has not "
        "seen.",
        weeks=span(latest.weeks),
    )


def likely_sentence(record: LikelyMisses) -> str:
    return _(
        "Likely misses listed for leads: {listed}. Of the {checked} that have a label, {misses} "
        "were misses.",
        **{name: f"{count:,}" for name, count in vars(record).items()},
    )


def cause_names() -> dict[str, str]:
    return {
        "guideline_gap": _("Guideline gap"),
        "ambiguous_boundary": _("Ambiguous boundary"),
        "class_imbalance": _("Class imbalance"),
    }


def accuracy_context(figures: Figures) -> str:
    """Accuracy never stands alone."""
    accuracy, nothing = figures.accuracy.value, figures.accuracy_of_flagging_nothing
    if accuracy is None or nothing is None:
        return ""
    text = _(
        "Accuracy is {accuracy}, but flagging nothing at all would score {nothing}.",
        accuracy=number(accuracy, "accuracy"),
        nothing=number(nothing, "accuracy"),
    )
    if None not in (figures.balanced_accuracy.value, figures.mcc.value):
        text += " " + _(
            "Balanced accuracy is {balanced} and MCC {mcc}.",
            balanced=number(figures.balanced_accuracy.value, "balanced_accuracy"),
            mcc=number(figures.mcc.value),
        )
    if is_no_better_than_majority(figures):
        text += " " + _(
            "Warning: on accuracy, the AI is no better than always betting on the majority."
        )
    elif figures.accuracy_of_majority != 1 and (figures.accuracy_over_majority.value or 0) <= 0:
        text += " " + _("These labels cannot tell whether it beats always betting on the majority.")
    return text


def is_no_better_than_majority(figures: Figures) -> bool:
    """Said only if the whole interval supports it, or if the AI flags nothing at all."""
    lead = figures.accuracy_over_majority
    if lead.value is None or lead.high is None or figures.accuracy_of_majority == 1:
        return False
    return (lead.high if figures.tp + figures.fp else lead.value) <= 1e-9


def cost_sentence(costs: WeeklyCost) -> str:
    """The total is the sum of the parts as they are shown."""
    parts = [float(f"{it:.2g}") for it in (costs.of_misses, costs.of_false_flags)]
    total = round(sum(parts), 10)
    low, high = (float(f"{it or 0:.2g}") for it in (costs.weekly.low, costs.weekly.high))
    return _(
        "Errors cost about {value}{unit} a week ({low} to {high}): {misses} for misses and "
        "{false_flags} for false flags.",
        unit=f" {costs.unit}".rstrip(),
        value=exact(total),
        low=exact(min(low, total)),
        high=exact(max(high, total)),
        misses=exact(parts[0]),
        false_flags=exact(parts[1]),
    )


def threshold_sentence(best: CheapestThreshold, costs: WeeklyCost) -> str:
    """In terms of the user's own column."""
    values = {"column": best.column, "threshold": f"{best.threshold:.3g}"}
    rule = _("Flagging every {column} of {threshold} or more", **values)
    if best.others_up_to is not None:
        rule = _(
            "Keeping the flags with a {column} of {threshold} or more, and also flagging the other "
            "inquiries with one of {others} or less,",
            others=f"{best.others_up_to:.3g}",
            **values,
        )
    saving = -(best.cost.change.value or 0)
    if not best.cost.is_clear or saving < 0:
        return _(
            "{rule} looks cheapest, but these labels cannot tell it from what the AI does now.",
            rule=rule,
        )
    return _(
        "{rule} would save about {saving}{unit} a week.",
        rule=rule,
        saving=rough(saving * best.inquiries_a_week / 1000),
        unit=f" {costs.unit}".rstrip(),
    )


def file_headline(figures: TableScore) -> str:
    return _(
        "The AI catches about {value} of every 100 {costly} inquiries ({low} to {high}).",
        costly=figures.classes[0],
        **of_100(figures.recall),
    )


def is_thin(week: WeekResult) -> bool:
    return week.provisional or week.doubted or week.labelled < 0.8 * week.sampled


def understood(found: TableScore | TableAgreement) -> str:
    """What a file was read as, so that a wrong reading shows."""
    parts = [
        _(
            "Columns: {columns}. Classes: {classes}.",
            columns=", ".join(found.columns),
            classes=", ".join(found.classes),
        )
    ]
    if found.read_as_blank:
        parts.append(_("Read as blank: {values}.", values=", ".join(found.read_as_blank)))
    return " ".join(parts)


def rows_used(figures: TableScore) -> str:
    used = _("Rows used: {rows}.", rows=f"{figures.rows:,}")
    return f"{used} {_left_out(figures)}" if figures.unlabelled or figures.no_verdict else used


def _left_out(figures: TableScore) -> str:
    return _(
        "Rows without a label, left out: {unlabelled}. Without a verdict, counted as not flagged: "
        "{no_verdict}.",
        **vars(figures),
    )


def agreement_basis(figures: Agreement) -> str:
    return _(
        "{raters} reviewers; items with two labels or more: {items}.",
        raters=len(figures.raters),
        items=f"{figures.items:,}",
    )
