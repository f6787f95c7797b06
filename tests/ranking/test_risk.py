import json
import os

import numpy as np
import polars as pl
import pytest

from support import services, tallies
from support.desk import made_up
from triage_audit.ranking import ngrams
from triage_audit.ranking.clues import Clue, Lessons
from triage_audit.ranking.embeddings import Embeddings
from triage_audit.ranking.ngrams import Ngrams
from triage_audit.ranking.risk import built_in_sources, rank
from triage_audit.ranking.weights import learn_weights

NO_LESSONS = Lessons()


def share_of_misses_on_top(week, lessons=NO_LESSONS, **sources):
    ranking = rank(week, lessons, built_in_sources(has_signals="signals" in week) | sources)
    assert not ranking.failures
    rest = week.filter(~pl.col("flagged"))
    order = np.random.default_rng(0).permutation(rest.height)
    top = order[np.argsort(-ranking.risk[order], kind="stable")][: 2 * rest["costly"].sum()]
    return rest["costly"][top].sum() / rest["costly"].sum()


@pytest.fixture
def week():
    return tallies.texts(1500, np.random.default_rng(0))


@pytest.mark.parametrize("phrases", [tallies.ENGLISH, tallies.JAPANESE])
def test_text_alone_ranks_misses_in_the_first_week(phrases):
    week = tallies.texts(1500, np.random.default_rng(0), phrases=phrases)
    assert share_of_misses_on_top(week) > 0.9


def test_the_urgent_sentence_is_found_at_the_end_of_a_long_mail(week):
    rng = np.random.default_rng(1)
    words = ["".join(rng.choice(list("aeioubdgklmnprst"), 5)) for _ in range(500)]
    rambling = [". ".join(map(" ".join, rng.choice(words, (12, 8)))) for _ in range(week.height)]
    mails = week.with_columns(
        text=pl.format("Hello,\n{}. {}.\nThanks", pl.Series(rambling), "text")
    )
    assert share_of_misses_on_top(mails) > 0.9


def test_a_blind_spot_is_not_learned_away(week):
    reference = week.with_columns(week=pl.int_range(pl.len()) % 12)
    later = tallies.texts(1500, np.random.default_rng(1))
    later = later.with_columns(pl.col("flagged") & ~pl.col("text").str.contains("fraud"))
    confidently_wrong = later.with_columns(score=(~pl.col("costly")).cast(pl.Float64) / 10)
    assert share_of_misses_on_top(confidently_wrong, Lessons(reference)) > 0.9


def test_labels_teach_what_the_model_never_flagged(week):
    blind = week.with_columns(flagged=False)
    assert share_of_misses_on_top(blind) < 0.5
    labelled = tallies.texts(100, np.random.default_rng(1))
    assert share_of_misses_on_top(blind, Lessons(labelled=labelled)) > 0.9


def test_the_score_ranks_when_there_is_no_text(week):
    assert share_of_misses_on_top(week.with_columns(text=None, score=pl.col("costly") * 1.0)) == 1


def test_an_inquiry_without_a_score_is_ranked_by_its_text(week):
    assert (
        share_of_misses_on_top(week.with_columns(score=pl.when(~pl.col("costly")).then(0.1))) > 0.9
    )


COSTLY, NUMBER = pl.col("costly"), pl.int_range(pl.len())


@pytest.mark.parametrize(
    "signal",
    [
        COSTLY,
        COSTLY & ~pl.col("flagged"),  # nobody escalates what is flagged already
        pl.when(COSTLY).then(pl.lit("High ")).otherwise(pl.format("level {}", NUMBER % 8)),
        pl.when(COSTLY).then(1000 + NUMBER).otherwise(NUMBER / 7),
        pl.when(COSTLY).then(pl.datetime(2024, 1, 1) + pl.duration(seconds=NUMBER)),
    ],
    ids=["boolean", "only on misses", "category", "number", "time or blank"],
)
def test_a_signal_of_any_type_ranks_before_any_label(week, signal):
    signals = pl.struct(useful=signal, noise=NUMBER % 10 == 0, constant=1, empty=pl.lit(None))
    assert share_of_misses_on_top(week.with_columns(text=None, signals=signals)) > 0.9


def test_labels_fade_a_useless_clue_out_and_find_a_useful_one():
    rng = np.random.default_rng(0)
    useless, useful = rng.exponential(size=1200), 1.0 * (rng.random(1200) < 0.2)
    labelled = pl.DataFrame(
        {
            "clues": [json.dumps({"a": a, "b": b}) for a, b in zip(useless, useful, strict=True)],
            "costly": rng.random(1200) < np.where(useful, 0.5, 0.02),
        }
    )
    clues = [Clue("a", useless), Clue("b", useful, weight=0, least=None), Clue("new", useful)]
    faded, found, untouched = learn_weights(clues, labelled)
    assert (faded < 0.25, found > 2, untouched) == (True, True, pytest.approx(1))


def test_signals_steer_the_draw_and_reach_no_reviewer(desk):
    is_urgent = pl.col("truth") == "urgent"
    rows = made_up(1, 2000, drift_after=0).with_columns(
        text=pl.format("inquiry {}", pl.col("id").hash() % 10**6),
        escalated=pl.when(is_urgent).then(pl.lit("to tier two")),
        requester=pl.lit("same@example.com"),
    )
    columns = {"score": None, "signals": ["escalated", "requester"]}
    desk.stock(rows).configure(source={"columns": columns})
    assert "escalated 1.0" in desk.draw("2024-W01")
    assert "tier two" not in desk.sheet().write_csv()
    desk.label()
    desk("dump", "labels", desk.folder / "labels.parquet")
    misses = pl.read_parquet(desk.folder / "labels.parquet").filter(
        verdict="normal", label="urgent"
    )
    assert misses.height >= 4  # a uniform sample would hold one
    assert all(json.loads(it)["escalated"] > 2 for it in misses["clues"])
    assert b"same@example" not in desk.audit.store.path.read_bytes()


def test_a_source_that_fails_is_left_out_without_quoting_anything(week):
    def broken(candidates):
        raise ValueError(candidates.pulled["text"][0])

    ranking = rank(week, NO_LESSONS, {"broken": broken} | built_in_sources())
    assert list(ranking.weights) == ["text"]
    assert ranking.failures["broken"].startswith("Unexpected ValueError")
    assert week["text"][0] not in ranking.failures["broken"]


@pytest.mark.slow
def test_embeddings_find_the_same_trouble_in_other_words(week, desk):
    model = services.need(os.environ.get("TRIAGE_AUDIT_TEST_EMBEDDINGS"), "an embedding model")
    is_miss = COSTLY & ~pl.col("flagged")
    reworded = pl.format("thieves took my Visa {}", NUMBER)
    week = week.head(600).with_columns(text=pl.when(is_miss).then(reworded).otherwise("text"))
    alone = rank(week, NO_LESSONS, {"embeddings": Embeddings(model, desk.folder)})
    misses = week.filter(~pl.col("flagged"))["costly"].to_numpy()
    assert alone.risk[misses].min() > np.quantile(alone.risk, 0.9)

    desk.stock(made_up(2)).configure(ranking={"embeddings": model})
    assert "embeddings 1.0" in desk.draw("2024-W01")
    desk.configure(ranking={"embeddings": "."})
    assert "went without embeddings" in desk.draw("2024-W02")


@pytest.mark.parametrize("ngrams_of", [Ngrams.of_characters, Ngrams.of_words])
def test_a_text_has_the_same_ngrams_whatever_its_neighbours(ngrams_of):
    texts = ["", "ab", "😀 stolen card", "x"]
    together = ngrams_of(pl.Series(texts))
    for text, start, end in zip(texts, together.offsets, together.offsets[1:], strict=False):
        assert list(together.buckets[start:end]) == list(ngrams_of(pl.Series([text])).buckets)


def test_rows_are_the_same_in_parts_of_any_size(monkeypatch):
    texts = made_up()["text"].drop_nulls().head(50)
    whole = ngrams.Vectoriser.learned_from(texts)[1]
    monkeypatch.setattr(ngrams, "_TEXTS_AT_A_TIME", 7)
    vectoriser, in_parts = ngrams.Vectoriser.learned_from(texts)
    assert whole.nnz
    assert np.array_equal(whole.toarray(), in_parts.toarray())
    assert np.array_equal(whole.toarray(), vectoriser(texts).toarray())
