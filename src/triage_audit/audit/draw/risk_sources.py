"""The sources of risk that an audit's config asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from triage_audit.audit.state.opened_audit import Audit
from triage_audit.i18n import _
from triage_audit.ranking.clues import Source
from triage_audit.ranking.embeddings import DEFAULT_MODEL, Embeddings
from triage_audit.ranking.risk import Ranking, built_in_sources
from triage_audit.ranking.second_opinion import SecondOpinion
from triage_audit.weeks import Week


class RiskSources:
    def __init__(self, audit: Audit) -> None:
        self._audit, config = audit, audit.config
        self._sources = built_in_sources(has_signals=bool(config.source.columns.signals))
        if model := config.ranking.embeddings:
            name = DEFAULT_MODEL if model is True else model
            self._sources["embeddings"] = Embeddings(name, audit.folder)

    def of_week(self, week: Week) -> dict[str, Source]:
        """The LLM comes last, since it is asked about what the others find riskiest."""
        config = self._audit.config
        if not config.ranking.llm:
            return self._sources
        record = _StoredOpinions(self._audit, week)
        opinion = SecondOpinion(config.ranking.llm, config.classes, config.review.guideline, record)
        return self._sources | {"the LLM": opinion}

    def describe(self, ranking: Ranking) -> Iterator[str]:
        """Tell whoever added a source how much it counts."""
        main = [clue.name for clue in ranking.clues if clue.weight]
        if set(main) - {"text", "score"}:
            weights = ", ".join(f"{name} {ranking.weights[name]:.1f}" for name in main)
            yield _("Weights in the ranking: {weights}.", weights=weights)


@dataclass(frozen=True)
class _StoredOpinions:
    audit: Audit
    week: Week

    def answers(self) -> dict[str, str]:
        with self.audit.reading() as tx:
            return tx.llm_answers()

    def reserve(self, digests: Sequence[str], cap: int) -> Sequence[str]:
        with self.audit.store.write() as tx:
            allowed = digests[: max(cap - tx.requests_in(self.week), 0)]
            tx.add_requests(self.week, allowed)
        return allowed

    def keep(self, answers: dict[str, str]) -> None:
        with self.audit.store.write() as tx:
            for digest, answer in answers.items():
                tx.add_answer(digest, answer)
