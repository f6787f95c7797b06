"""A text as passages: its short lines, and the sentences of its long ones."""

import polars as pl

_SHORT_LINE = 200
_LONGEST = 400


def passages_of(texts: pl.Series) -> pl.DataFrame:
    """One row a text and distinct passage: `inquiry` is the text's place, and `passage`."""
    line = pl.col("passage")
    unquoted = line.cast(pl.String).str.replace_all(r"(?m)^(> ?)+", "")
    unwrapped = unquoted.str.replace_all(r"([^\n.?!]) ?\r?\n(\p{Ll})", "$1 $2")
    sentences = line.str.replace_all(r"([.?!])\s+|([。？！])", "$1$2\n")
    parts = pl.when(line.str.len_chars() > _SHORT_LINE).then(sentences).otherwise(line)
    return (
        pl.LazyFrame({"passage": texts})
        .with_row_index("inquiry")
        .with_columns(unwrapped.str.split("\n"))
        .explode("passage")
        .with_columns(parts.str.extract_all(rf"\S[^\n]{{0,{_LONGEST - 1}}}"))
        .explode("passage")
        .drop_nulls()
        .with_columns(line.str.strip_chars_end())
        .unique(maintain_order=True)
        .collect()
    )
