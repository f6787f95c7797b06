"""Whole columns of text made fit to read and to keep."""

from collections.abc import Callable, Iterable
from functools import partial

import polars as pl

from triage_audit.text import markup, masking, quotes


class Cleaner:
    def __init__(self, class_names: Iterable[str], *, cleans: bool, masks: bool) -> None:
        self._blanker, self._cleans, self._masks = quotes.Blanker(class_names), cleans, masks

    def readable(self, texts: pl.Series) -> pl.Series:
        """Without markup, and with quoted history set apart. Plain text stays as it is."""
        if not self._cleans:
            return texts
        texts = _rewritten(texts, texts.str.contains(markup.IS_HTML), markup.to_plain)
        set_apart = partial(quotes.set_apart, blanker=self._blanker)
        return _rewritten(texts, texts.str.contains(quotes.MAY_QUOTE), set_apart)

    def without_verdicts(self, texts: pl.Series) -> pl.Series:
        """For a conversation's later messages, which may be an agent's or a bot's."""
        if not self._cleans:
            return texts
        return _rewritten(texts, texts.str.contains(quotes.MAY_SORT), self._blanker.as_verdicts)

    def private(self, texts: pl.Series) -> pl.Series:
        return masked(texts) if self._masks else texts


def masked(texts: pl.Series) -> pl.Series:
    """Masking a masked text changes nothing."""
    texts = texts.str.replace_all(masking.ADDRESS, "[e-mail address]")
    unordered = texts.str.replace_all(masking.ORDER_NUMBER, "")
    return _rewritten(
        texts, unordered.str.contains(masking.MAY_HOLD_A_NUMBER), masking.mask_numbers
    )


def _rewritten(texts: pl.Series, is_chosen: pl.Series, rewrite: Callable[[str], str]) -> pl.Series:
    """Python sees only the texts that may need it, which polars finds far faster."""
    rows = is_chosen.arg_true()
    if rows.is_empty():
        return texts
    return texts.clone().scatter(rows, [rewrite(text) for text in texts.gather(rows)])
