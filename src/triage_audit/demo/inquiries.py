"""Made-up weeks of inquiries in English and Korean, as a made-up model triaged them."""

import tomllib
from datetime import UTC, datetime, time
from importlib.resources import files

import numpy as np
import polars as pl

from triage_audit.weeks import monday, parse_week

_SLOTS = ("amount", "when", "place")
_NOISE = 0.85  # of the score's log-odds


def make(
    first_week: str, weeks: int, per_week: int, *, drift_after: int, seed: int = 0
) -> pl.DataFrame:
    """After `drift_after` weeks, a new model version overlooks account takeovers.

    `truth` is what a careful reviewer would say.
    """
    phrases = tomllib.loads((files("triage_audit.demo") / "phrases.toml").read_text("utf-8"))
    topics, rng, count = phrases["topics"], np.random.default_rng(seed), weeks * per_week
    shares = np.array([topic["share"] for topic in topics])
    chosen = [topics[place] for place in rng.choice(len(topics), count, p=shares / shares.sum())]
    languages = rng.choice(["en", "ko"], count, p=[0.6, 0.4])
    picks = rng.integers(2**30, size=(count, 6)).tolist()

    def write(topic: dict[str, list[str]], language: str, pick: list[int]) -> str:
        words = phrases[language]
        lists = [
            words["openings"],
            topic[language],
            words["closings"],
            *(words[it] for it in _SLOTS),
        ]
        parts = [
            options[number % len(options)] for options, number in zip(lists, pick, strict=True)
        ]
        return " ".join(filter(None, parts[:3])).format(**dict(zip(_SLOTS, parts[3:], strict=True)))

    week = np.repeat(np.arange(weeks), per_week)
    has_drifted = week >= drift_after
    usual = np.array([topic["score"] for topic in chosen])
    usual = np.where(
        has_drifted, [topic.get("score_after", topic["score"]) for topic in chosen], usual
    )
    score = 1 / (1 + (1 - usual) / usual * np.exp(rng.normal(0, _NOISE, count)))
    seconds = np.sort((week + rng.random(count)) * 7 * 86400).astype(int)
    return pl.DataFrame(
        {
            "id": [f"INQ-{100_000 + number}" for number in range(count)],
            "created_at": seconds,
            "text": [write(*row) for row in zip(chosen, languages, picks, strict=True)],
            "verdict": np.where(score >= 0.5, "urgent", "normal"),
            "score": score.round(4),
            "model_version": np.where(has_drifted, "v2", "v1"),
            "channel": rng.choice(["chat", "email", "app"], count, p=[0.5, 0.3, 0.2]),
            "language": languages,
            "truth": [topic["truth"] for topic in chosen],
        }
    ).with_columns(
        created_at=datetime.combine(monday(parse_week(first_week)), time(), UTC)
        + pl.duration(seconds="created_at")
    )
