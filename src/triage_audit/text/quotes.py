"""Quoted history: kept, since the urgent matter may be there, but set apart and without classes.

An automatic reply that a customer quotes can name the verdict, which reviewers must not see.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

import quotequail

BLANK = "[class]"
MAY_QUOTE = r"(?m)^\s*>|[:>_-]\s*$|^\s*\*?(From|보낸 ?사람)\s?:"
"""A text that does not match holds no quoted history."""

# What quotequail does not know: Korean mail programs, and Outlook's bare block of headers.
_KOREAN_INTRODUCTION = re.compile(
    r"^-+ ?(원본|전달된) ?(메시지|메일) ?-+$|\d.*작성(함|했습니다)? ?:$"
)
_SENDER = re.compile(r"\*?(From|보낸 ?사람)\s?:")
_HEADER = re.compile(r"\*?(Sent|Date|To|Subject|보낸 ?날짜|날짜|받는 ?사람|제목)\s?:")
_SORTING = (
    r"priority|severity|status|categor\w+|class\w*|label\w*|tag\w*|mark\w*|triage\w*|escalat\w+"
    r"|rais\w+|flag\w*|verdict|우선 ?순위|분류|등급|중요도|상태"
)
MAY_SORT = f"(?i){_SORTING}"
"""A text that does not match names no class as a verdict."""


class Blanker:
    """Replaces the names of classes, in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        longest_first = sorted(filter(None, names), key=lambda name: (-len(name), name))
        # A Korean word takes its particles without a space, so only Latin letters end a name.
        # A class such as 1 is not blanked inside a number, a date or a time.
        name = "|".join(re.sub(r"(\\?[ _-])+", "[ _-]?", re.escape(it)) for it in longest_first)
        name = rf"(?<![A-Za-z\d])(?<!\d[.,:/-])(?:{name})(?![A-Za-z\d]|[.,:/-]\d)"
        self._name = re.compile(name, re.IGNORECASE)
        self._verdict = re.compile(
            rf"(\b(?:{_SORTING})[^.?!\n]{{0,25}}?){name}|{name}(?=\S{{0,3}} ?(?:{_SORTING}))",
            re.IGNORECASE,
        )

    def everywhere(self, text: str) -> str:
        return self._name.sub(BLANK, text)

    def as_verdicts(self, text: str) -> str:
        """Only beside a word such as "priority", so that a customer's own words stay."""
        return self._verdict.sub(lambda match: (match[1] or "") + BLANK, text)


def set_apart(text: str, blanker: Blanker) -> str:
    """`text` with each quoted line behind "> ", and its class names blanked."""
    lines = text.split("\n")
    is_rest_quoted = False
    for place, line in enumerate(lines):
        is_marked = line.lstrip().startswith(">")
        introduces = not (is_marked or is_rest_quoted) and _introduces(lines, place)
        if introduces:
            # Where the history is marked already, what follows it is the customer's own again.
            following = next((it for it in lines[place + 1 :] if it.strip()), "")
            is_rest_quoted = not following.lstrip().startswith(">")
        if is_marked or is_rest_quoted or introduces:
            lines[place] = blanker.everywhere(line if is_marked else f"> {line}")
    return "\n".join(lines)


def _introduces(lines: list[str], place: int) -> bool:
    line = lines[place].strip()
    if _SENDER.match(line):
        return any(_HEADER.match(it.strip()) for it in lines[place + 1 : place + 3])
    if not line.endswith((":", ">", "-", "_")) or len(line) > 300:
        return False
    # A long "On …, … wrote:" is wrapped onto a second line.
    return _is_introduction("\n".join(lines[max(place - 1, 0) : place + 1])[-600:].strip())


@lru_cache(maxsize=4096)
def _is_introduction(lines: str) -> bool:
    last = lines.rpartition("\n")[2].strip()
    is_known = any(len(quotequail.quote(it)) > 1 for it in (last, " ".join(lines.split())))
    return is_known or bool(_KOREAN_INTRODUCTION.search(last))
