"""Findings in the terminal."""

from collections.abc import Iterable, Sequence

import click
from rich.cells import cell_len, set_cell_size

from triage_audit.i18n import _, ngettext
from triage_audit.plain import Json
from triage_audit.report import glossary, tables, words

_MOST_ROWS = 8


def show_status(status: Json) -> None:
    _show_standing(status)
    for check in status["spot_checks"][-1:]:
        click.echo("\n" + _("{batch}: {labelled} of {sampled} labelled.", **check))
        _show_cells(check["figures"])
    batches, alerts = status["open_batches"], status["unsent_alerts"]
    click.echo("\n" + ngettext("{n} open batch", "{n} open batches", len(batches)))
    show_table(tables.batch_table(batches[:_MOST_ROWS]))
    _show_rest(batches)
    click.echo("\n" + ngettext("{n} unsent alert", "{n} unsent alerts", len(alerts)))
    for alert in alerts[::-1][:_MOST_ROWS]:
        error = f" [{alert['error']}]" if alert["error"] else ""
        click.echo(
            f"  {alert['created_at'][:10]}{error} " + alert["message"].replace("\n", "\n    ")
        )
    _show_rest(alerts)


def show_verdict(findings: Json) -> None:
    """Can we trust it, what does it cost, what should change."""
    _show_standing(findings)
    if findings["headline"]["figures"]:
        cost = findings["costs"] and words.cost_sentence(findings["costs"])
        click.echo("\n".join(["", *filter(None, [cost, findings["advice"]])]))


def show_score(figures: Json) -> None:
    _show_cells(figures)
    click.echo()
    _show_rows(glossary.metric_rows(figures))
    observed, expected = (
        words.number(figures[name]["value"], name) for name in ("observed", "expected")
    )
    click.echo(
        "\n"
        + _(
            "Agreement: {observed} observed, {expected} by chance.",
            observed=observed,
            expected=expected,
        )
    )
    click.echo(f"{words.accuracy_context(figures)}\n{figures['assumption']}")
    if figures["unlabelled"] or figures["no_verdict"]:
        click.echo(words.left_out(figures))


def show_agreement(figures: Json) -> None:
    click.echo(words.agreement_basis(figures))
    _show_rows(glossary.agreement_rows(figures))
    click.echo()
    for table in tables.agreement_tables(figures):
        show_table(table)
        click.echo()
    if figures["why_low"]:
        click.echo(figures["why_low"])


def show_comparison(found: Json) -> None:
    sides = [found["first"], found["second"]]
    click.echo(
        "\n".join([found["conclusion"], *(f"  {it['name']}: {it['span']}" for it in sides), ""])
    )
    header = ["", *(side["name"] for side in sides), _("Change"), _("95% interval")]
    show_table([header, *tables.difference_rows(found)])


def show_outlook(outlook: Json) -> None:
    if outlook["budgets"]:
        click.echo(
            "At {inquiries:,} inquiries a week, {costly_share:.1%} of them costly, with recall "
            "{recall:.0%}. Typical outcomes of simulated audits:\n".format(**outlook)
        )
        show_table(tables.budget_table(outlook))
    if outlook["reason"]:
        click.echo(f"This audit could tell you little or nothing: {outlook['reason']}.")


def show_table(rows: tables.Rows) -> None:
    """Aligned, also where Hangul takes two columns a letter."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows if rows[1:] else []:
        click.echo("  " + "  ".join(map(set_cell_size, row, widths)).rstrip())


def _show_standing(status: Json) -> None:
    headline, alarm = status["headline"], status["alarm"]
    click.secho(headline["sentence"], bold=True)
    if headline["window"]:
        click.echo(f"({headline['window']})")
    click.secho(f"\n{alarm['message']}", fg="red" if alarm["state"] == "alarmed" else None)
    for warning in status["warnings"]:
        click.secho(warning, fg="yellow")
    click.echo("\n".join(["", *headline["caveats"]]))


def _show_cells(figures: Json) -> None:
    names, costly = words.cell_names(), figures["confusion"]["labels"][0]
    cells = {key: f"{name}: {words.amount(figures[key])}" for key, name in names.items()}
    show_table(
        [
            ["", _("People: {costly}", costly=costly), _("People: not {costly}", costly=costly)],
            [_("AI flagged"), cells["tp"], cells["fp"]],
            [_("AI did not flag"), cells["fn"], cells["tn"]],
        ],
    )


def _show_rows(rows: Iterable[glossary.Row]) -> None:
    header = ["", _("Value"), _("95% interval")]
    show_table([header, *([row.title, row.value, row.interval] for row in rows)])


def _show_rest(rows: Sequence[object]) -> None:
    if len(rows) > _MOST_ROWS:
        click.echo("  " + _("and {more} more; --json lists them all", more=len(rows) - _MOST_ROWS))
