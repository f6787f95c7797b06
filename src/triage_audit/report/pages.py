"""The self-contained HTML reports. Everything that users wrote is escaped."""

import threading
from functools import cache

import jinja2
import polars as pl

from triage_audit import weeks
from triage_audit.audit.results import sentences
from triage_audit.audit.results.findings import Findings
from triage_audit.audit.results.labelled_table import TableAgreement, TableScore
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.i18n import Language, _, ngettext
from triage_audit.metrics.raters.resolution import ITEM
from triage_audit.report import formatting, glossary, grids
from triage_audit.weeks import span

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
    helpers = {
        "glossary": glossary,
        "grids": grids,
        "formatting": formatting,
        "sentences": sentences,
    }
    environment.globals.update(_=_, ngettext=ngettext, span=span, **helpers)
    environment.tests["thin"] = formatting.is_thin
    return environment


def audit_report(audit: Audit, found: Findings) -> str:
    from triage_audit.report import charts  # matplotlib takes half a second to import

    misses = found.misses[:MISSES_SHOWN]
    rounds = filter(None, [found.agreement, *found.calibration_rounds.values()])
    tokens = [dispute.token for it in rounds for dispute in it.disagreements]
    with audit.reading() as tx:
        items = tx.items().select("token", *ITEM)
    is_quoted = pl.col("token").is_in(tokens) | pl.col("id").is_in([miss.id for miss in misses])
    quoted = audit.with_text(items.filter(is_quoted)).rows()
    with _DRAWING:
        return (
            templates("report")
            .get_template("audit.html.jinja")
            .render(
                found=found,
                language=audit.config.language,
                made=f"{weeks.now().astimezone(audit.config.zone):%F %H:%M}",
                charts=charts,
                misses=misses,
                text_by_token={token: text for token, _batch, _id, text in quoted},
                text_by_item={(batch, id_): text for _token, batch, id_, text in quoted},
            )
        )


def file_report(name: str, figures: TableScore | TableAgreement, language: Language) -> str:
    kind = "score" if isinstance(figures, TableScore) else "agree"
    page = templates("report").get_template(f"{kind}.html.jinja")
    return page.render(name=name, figures=figures, language=language)
