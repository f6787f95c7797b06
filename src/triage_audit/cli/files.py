"""The commands for one labelled file, which need no config."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage_audit.cli.common import FILE, Command, json_option, print_json
from triage_audit.errors import AuditError
from triage_audit.i18n import Language, speaking

if TYPE_CHECKING:
    from triage_audit.plain import Json


def _output_options(command: Command) -> Command:
    command = click.option("--language", type=click.Choice(["en", "ko"]), default="en")(command)
    return json_option(click.option("--html", type=FILE, help="Also write a report here.")(command))


@click.command()
@click.argument("file", type=FILE)
@click.option("--predicted", required=True, metavar="COL", help="The model's verdicts.")
@click.option("--actual", required=True, metavar="COL", help="People's labels.")
@click.option("--costly", required=True, metavar="CLASS", help="The class that must not be missed.")
@click.option("--weight", metavar="COL", help="How many inquiries each row stands for.")
@_output_options
def score(
    file: Path, predicted: str, actual: str, costly: str, weight: str | None, **output: Any
) -> None:
    """Recall, precision and the rest for one labelled FILE, taken to be a random sample."""
    from triage_audit.audit import scoring
    from triage_audit.files.tables import read_table

    table = read_table(file, [predicted, actual])
    _show(
        "score",
        file,
        lambda: scoring.score(table, file.name, predicted, actual, costly, weight),
        **output,
    )


@click.command()
@click.argument("file", type=FILE)
@_output_options
def agree(file: Path, **output: Any) -> None:
    """Agreement in a FILE of item, rater and label, or with one column a rater."""
    from triage_audit.audit import scoring
    from triage_audit.files.tables import read_table

    table = read_table(file, scoring.LONG_FORM, is_required=False)
    _show("agree", file, lambda: scoring.agree(table, file.name), **output)


def _show(
    kind: str,
    file: Path,
    find: Callable[[], "Json"],
    as_json: bool,
    html: Path | None,
    language: Language,
) -> None:
    if html and html.exists() and html.samefile(file):
        raise AuditError(f"--html would replace {file} itself. Choose another name.")
    with speaking(language):
        found = find()
        if html:
            from triage_audit.files.saving import save
            from triage_audit.report import pages

            save(html, pages.file_report(kind, file.name, found, language).encode())
        if as_json:
            print_json(found)
        else:
            from triage_audit.report import terminal

            {"score": terminal.show_score, "agree": terminal.show_agreement}[kind](found)


commands = [score, agree]
