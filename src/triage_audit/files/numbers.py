"""Numbers from the cells of a table, however they are spelled."""

import polars as pl

from triage_audit.files.tables import as_text, by_name


def numbers(frame: pl.DataFrame, name: str) -> pl.Expr:
    """A column as floats: null where blank, NaN where it is no number.

    Takes 0,83, 83% and 1,234.5. A lone 1,234 is a number only if other cells show what a comma is.
    """
    if frame.schema[name].is_numeric():
        return by_name(name).cast(pl.Float64).fill_nan(None)
    text = as_text(frame, name).str.normalize("NFKC").str.replace("−", "-", literal=True)
    digits = text.str.replace_all(r"[ %']", "")
    is_decimal = digits.str.contains(r",(\d{1,2}|\d{4,})$|^-?0,|\.\d{3},").any()
    is_grouping = ~is_decimal & digits.str.contains(r"\.|,\d{3},").any()
    grouped = r"^-?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d+)?$"
    bare = (
        pl.when(is_decimal & digits.str.contains(grouped.format(r"\.", ",")))
        .then(digits.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .when(is_grouping & digits.str.contains(grouped.format(",", r"\.")))
        .then(digits.str.replace_all(",", ""))
        .when(is_decimal)
        .then(digits.str.replace(",", "."))
        .otherwise(digits)
    )
    scale = pl.when(text.str.ends_with("%")).then(100).otherwise(1)
    number = bare.cast(pl.Float64, strict=False) / scale
    is_blank = text.str.to_lowercase().is_in(["na", "n/a", "nan", "null", "none", "-"])
    return pl.when(~is_blank).then(number.fill_null(float("nan")))
