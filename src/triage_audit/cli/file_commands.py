"""The commands for one labelled file, which need no config."""

from pathlib import Path
from typing import Any

import click

from triage_audit.audit.results.labelled_table import (
    LONG_FORM,
    TableAgreement,
    TableScore,
    agreement_in,
    score_table,
)
from triage_audit.cli.options import FILE, Command, json_option, print_json
from triage_audit.errors import AuditError
from triage_audit.files.saving import save
from triage_audit.files.tables import read_table
from triage_audit.i18n import Language, speaking
from triage_audit.report import terminal


def _output_options(command: Command) -> Command:
    command = click.option("--language", type=click.Choice(["en", "ko"]), default="en")(command)
    return json_option(click.option("--html", type=FILE, help="Also write a report here.")(command))


@click.command()
@click.argument("file", type=FILE)
@click.option("--predicted", required=True, metavar="COL", help="The model's verdicts.")
@click.option("--actual", required=True, metavar="COL", help="People's labels.")
@click.option(
    "--costly",
    required=True,
    multiple=True,
    metavar="CLASS",
    help="A class that must not be missed; may be repeated.",
)
@click.option("--weight", metavar="COL", help="How many inquiries each row stands for.")
@_output_options
def score(
    file: Path,
    predicted: str,
    actual: str,
    costly: tuple[str, ...],
    weight: str | None,
    **output: Any,
) -> None:
    table = read_table(file, [predicted, actual])
    with speaking(output["language"]):
        _show(score_table(table, file.name, predicted, actual, costly, weight), file, **output)


@click.command()
@click.argument("file", type=FILE)
@_output_options
def agree(file: Path, **output: Any) -> None:
    table = read_table(file, LONG_FORM, is_required=False)
    with speaking(output["language"]):
        _show(agreement_in(table, file.name), file, **output)


def _show(
    found: TableScore | TableAgreement,
    file: Path,
    as_json: bool,
    html: Path | None,
    language: Language,
) -> None:
    if html and html.exists() and html.samefile(file):
        raise AuditError(f"--html would replace {file} itself. Choose another name.")
    if html:
        from triage_audit.report import pages  # it loads the store's libraries

        save(html, pages.file_report(file.name, found, language).encode())
    if as_json:
        print_json(found)
    elif isinstance(found, TableScore):
        terminal.show_score(found)
    else:
        terminal.show_agreement(found)
