"""Messages in the audit's language, from the gettext catalogues under `locale/`."""

import gettext
import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from typing import Literal

Language = Literal["en", "ko"]

_language: ContextVar[Language] = ContextVar("language", default="en")


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def _(message: str, /, **values: object) -> str:
    """Translate `message` and fill in its `{placeholders}`."""
    return _catalogue(_language.get()).gettext(message).format(**values)


def ngettext(singular: str, plural: str, n: int, /, **values: object) -> str:
    """As `_`, for a message whose form depends on the count `{n}`."""
    return _catalogue(_language.get()).ngettext(singular, plural, n).format(n=f"{n:,}", **values)


@cache
def _catalogue(language: Language) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (files("triage_audit") / "locale" / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
