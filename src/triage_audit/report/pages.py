"""The self-contained HTML reports. Everything that users wrote is escaped."""

import threading
from functools import cache
from typing import TYPE_CHECKING

import jinja2
import polars as pl

from triage_audit.audit import wording
from triage_audit.i18n import Language, _, ngettext
from triage_audit.metrics.labels import ITEM
from triage_audit.plain import Json
from triage_audit.report import glossary, tables, words

if TYPE_CHECKING:
    from triage_audit.audit.ledger import Ledger

MISSES_SHOWN = 200
_DRAWING = threading.Lock()  # matplotlib's settings are global


@cache
def templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(f"triage_audit.{package}"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        _=_, ngettext=ngettext, glossary=glossary, tables=tables, words=words, wording=wording
    )
    environment.tests["thin"] = words.is_thin
    return environment


def audit_report(ledger: "Ledger", findings: Json) -> str:
    from triage_audit.report import charts

    misses = findings["misses"][:MISSES_SHOWN]
    rounds = [findings["agreement"], *findings["calibration_rounds"].values()]
    tokens = [row["token"] for found in rounds if found for row in found["disagreements"]]
    is_quoted = pl.col("token").is_in(tokens) | pl.col("id").is_in([miss["id"] for miss in misses])
    quoted = ledger.with_text(ledger.items.filter(is_quoted).select("token", *ITEM))
    with _DRAWING:
        return (
            templates("report")
            .get_template("audit.html.jinja")
            .render(
                found=findings,
                language=ledger.audit.config.language,
                made=f"{ledger.now.astimezone(ledger.audit.config.zone):%F %H:%M}",
                charts=charts,
                misses=misses,
                text_by_token=dict(quoted.select("token", "text").rows()),
                text_by_item={
                    (batch, id_): text for batch, id_, text in quoted.select(*ITEM, "text").rows()
                },
            )
        )


def file_report(kind: str, name: str, figures: Json, language: Language) -> str:
    """The report of `score` or `agree`."""
    page = templates("report").get_template(f"{kind}.html.jinja")
    return page.render(name=name, figures=figures, language=language)
