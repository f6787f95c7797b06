"""Findings in the terminal."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click
from rich.cells import cell_len, set_cell_size

from triage_audit.i18n import _, ngettext
from triage_audit.report import formatting, glossary, grids

if TYPE_CHECKING:
    from triage_audit.audit.labels.shortlist import Listed
    from triage_audit.audit.results.comparison import Comparison
    from triage_audit.audit.results.figures import Figures
    from triage_audit.audit.results.findings import Findings
    from triage_audit.audit.results.labelled_table import TableAgreement, TableScore
    from triage_audit.audit.results.status import Status
    from triage_audit.metrics.simulation.outlook import Outlook

_MOST_ROWS = 8


def show_status(status: Status) -> None:
    _show_standing(status)
    for check in status.spot_checks[-1:]:
        click.echo("\n" + _("{batch}: {labelled} of {sampled} labelled.", **vars(check)))
        _show_cells(check.figures)
    batches, alerts = status.open_batches, status.unsent_alerts
    click.echo("\n" + ngettext("{n} open batch", "{n} open batches", len(batches)))
    show_table(grids.batch_table(batches[:_MOST_ROWS]))
    _show_rest(batches)
    click.echo("\n" + ngettext("{n} unsent alert", "{n} unsent alerts", len(alerts)))
    for alert in alerts[::-1][:_MOST_ROWS]:
        error = f" [{alert.error}]" if alert.error else ""
        click.echo(f"  {alert.created_at[:10]}{error} " + alert.message.replace("\n", "\n    "))
    _show_rest(alerts)


def show_findings(findings: Findings) -> None:
    """Can we trust it, what does it cost, what should change."""
    _show_standing(findings)
    if findings.headline.figures:
        cost = formatting.cost_sentence(findings.costs) if findings.costs else None
        click.echo("\n".join(["", *filter(None, [cost, findings.advice])]))
    for number, theme in enumerate(findings.themes, 1):
        trend = f" ({formatting.trend_names()[theme.trend]})" if theme.trend else ""
        click.echo(f"  {number}. {', '.join(theme.words)}{trend}")
        click.echo(f"     {formatting.theme_sentence(theme)}")


def show_score(figures: TableScore) -> None:
    click.echo(f"{formatting.understood(figures)}\n{formatting.rows_used(figures)}\n")
    _show_cells(figures)
    click.echo()
    _show_rows(glossary.metric_rows(figures))
    observed, expected = (
        formatting.number(getattr(figures, name).value, name) for name in ("observed", "expected")
    )
    click.echo(
        "\n"
        + _(
            "Agreement: {observed} observed, {expected} by chance.",
            observed=observed,
            expected=expected,
        )
    )
    click.echo(f"{formatting.accuracy_context(figures)}\n{figures.assumption}")


def show_agreement(figures: TableAgreement) -> None:
    click.echo(f"{formatting.understood(figures)}\n{formatting.agreement_basis(figures)}\n")
    _show_rows(glossary.agreement_rows(figures))
    click.echo()
    for table in grids.agreement_tables(figures):
        show_table(table)
        click.echo()
    if figures.why_low:
        click.echo(figures.why_low)


def show_comparison(found: Comparison) -> None:
    sides = [found.first, found.second]
    click.echo("\n".join([found.conclusion, *(f"  {it.name}: {it.span}" for it in sides), ""]))
    header = ["", *(side.name for side in sides), _("Change"), _("95% interval")]
    show_table([header, *grids.difference_rows(found)])
    if found.latest:
        click.echo("\n" + formatting.latest_sentence(found.latest))
        show_table([header, *grids.difference_rows(found.latest)])
    for effect, groups in groupby(found.changes, lambda it: it.effect):
        click.echo(f"\n{formatting.effect_names()[effect]}")
        for group in groups:
            about = ", ".join(group.words) or _("no common theme")
            click.echo(f"  {len(group.ids):,} × {about}: {', '.join(group.ids[:_MOST_ROWS])}")
            _show_rest(group.ids)


def show_likely_misses(listed: Sequence[Listed]) -> None:
    for it in listed:
        click.secho(
            f"{it.created_at:%F %H:%M}  {it.url or it.id}  {it.label or ''}".rstrip(), bold=True
        )
        for text in filter(
            None, [it.text, it.reason and _("The AI's reason: {reason}", reason=it.reason)]
        ):
            printable = "".join(char if char.isprintable() else " " for char in text)
            click.echo("  " + textwrap.shorten(printable, 300, placeholder=" […]"))


def show_outlook(outlook: Outlook) -> None:
    if outlook.budgets:
        click.echo(
            "At {inquiries:,} inquiries a week, {costly_share:.1%} of them costly, with recall "
            "{recall:.0%}. Typical outcomes of simulated audits:\n".format(**vars(outlook))
        )
        show_table(grids.budget_table(outlook))
    if outlook.reason:
        click.echo(f"This audit could tell you little or nothing: {outlook.reason}.")


def show_table(rows: grids.Rows) -> None:
    """Aligned, also where Hangul takes two columns a letter."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows if rows[1:] else []:
        click.echo("  " + "  ".join(map(set_cell_size, row, widths, strict=True)).rstrip())


def _show_standing(status: Status) -> None:
    headline, alarm = status.headline, status.alarm
    click.secho(headline.sentence, bold=True)
    if headline.window:
        click.echo(f"({headline.window})")
    if headline.labels_to_narrow:
        click.echo(
            f"{formatting.top_up_sentence(headline)}\n  {formatting.top_up_command(headline)}"
        )
    show_table(grids.breakdown_table(_("Class"), status.recall_by_class))
    click.secho(f"\n{alarm.message}", fg="red" if alarm.state == "alarmed" else None)
    if status.watch.message != alarm.message:
        click.secho(status.watch.message, fg="yellow" if status.watch.state == "warning" else None)
    if status.watch.likely_misses.listed:
        click.echo(formatting.likely_sentence(status.watch.likely_misses))
    for warning in status.warnings:
        click.secho(warning, fg="yellow")
    click.echo("\n".join(["", *headline.caveats]))


def _show_cells(figures: Figures) -> None:
    names, costly = formatting.cell_names(), figures.confusion.labels[0]
    cells = {
        key: f"{name}: {formatting.amount(getattr(figures, key))}" for key, name in names.items()
    }
    show_table(
        [
            ["", _("People: {costly}", costly=costly), _("People: not {costly}", costly=costly)],
            [_("AI flagged"), cells["tp"], cells["fp"]],
            [_("AI did not flag"), cells["fn"], cells["tn"]],
        ],
    )


def _show_rows(rows: Iterable[glossary.MetricRow]) -> None:
    header = ["", _("Value"), _("95% interval")]
    show_table([header, *([row.title, row.value, row.interval] for row in rows)])


def _show_rest(rows: Sequence[object]) -> None:
    if len(rows) > _MOST_ROWS:
        click.echo("  " + _("and {more} more; --json lists them all", more=len(rows) - _MOST_ROWS))
