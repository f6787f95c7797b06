"""Personal numbers and addresses, each replaced by its kind.

A number's shape makes it a candidate. Its check digits, or the words before it, then decide.
"""

import re
from collections.abc import Callable
from functools import lru_cache

ADDRESS = r"[A-Za-z0-9._%+'-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}"
MAY_HOLD_A_NUMBER = r"\d(\D{0,5}\d){6}"
_ORDER = (
    "order|invoice|tracking|ref|reference|booking|ticket|case|transaction|receipt|parcel|serial"
    "|imei|주문|송장|예약|접수|거래|승인"
)
_ITS_NUMBER = r"(?:[ :#]|number|no\.?|id|code|is|was|번호|는|은|가)*"
ORDER_NUMBER = rf"(?i)\b(?:{_ORDER}){_ITS_NUMBER}\d+"

_MARGIN = 45
_DIGITS = re.compile(rf"\d(?:\D{{0,{2 * _MARGIN}}}\d){{6,}}")
_GAP = r"[ \u00a0.–-]"
_START = r"(?<![A-Za-z\d#])(?<!\d[.,/])(?<![A-Za-z\d]-)"
_END = r"(?![A-Za-z\d]|[.,-]\d)"
_BIRTHDAY = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"

_IBAN = re.compile(r"(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?:[ \u00a0-]?[A-Za-z\d]){11,30}")
_RESIDENT = re.compile(rf"{_START}{_BIRTHDAY}( ?[–-] ?| ?)[1-8](?:\d{{6}}|\*{{6}}){_END}")
_CARD = re.compile(
    rf"{_START}(?:\d{{13,19}}|\d{{4}}(?:{_GAP}{{1,3}}\d{{4}}){{3}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}})"
    + _END
)
_ISSUED = re.compile(r"(4|5[0-8]|2[2-7]|35|6|9)\d{14,15}|3[04678]\d{12,13}|[456]\d{18}")
_INTERNATIONAL = re.compile(rf"(?<!\d)\(?\+\d(?:(?:{_GAP}|[()]){{0,3}}\d){{6,16}}")
_NATIONAL = re.compile(
    _START
    + "(?:"
    + "|".join(
        [
            rf"\(?0\d{{1,3}}(?:\) ?|{_GAP})\d{{3,4}}{_GAP}\d{{3,4}}",  # 010-1234-5678
            r"0\d{2,4}[ /-]\d{6,8}",  # 07700 900123
            rf"0\d(?:{_GAP}\d\d){{4}}",  # 06 12 34 56 78
            rf"(?:1{_GAP})?\(?[2-9]\d\d(?:\) ?|{_GAP})\d{{3}}{_GAP}\d{{4}}",  # (202) 555-0123
            r"01[016-9]\d{7,8}|07\d{9}",  # Korean and British mobiles without spaces
        ]
    )
    + f"){_END}"
)
_ANY_NUMBER = re.compile(rf"{_START}\d(?:[ -]?\d){{6,12}}{_END}")
_DATE_OR_AMOUNT = re.compile(
    r"(\d{4}-\d\d?-\d\d?|\d\d?-\d\d?-\d{4}|20\d\d[01]\d[0-3]\d)(?!\d)"
    r"|[\d ]+(원|₩|€|won|eur|usd|krw|dollar|pound)",
    re.IGNORECASE,
)


def _cue(words: str, between: str = r"[^\d.?!\n$€£₩]{0,20}") -> re.Pattern[str]:
    """Matches text that ends just after one of `words`. Our own brackets are no cue."""
    return re.compile(rf"(?<![a-z\[])(?:{words})(?![a-z]){between}$", re.IGNORECASE)


_OF_AN_ORDER = _cue(_ORDER, between=_ITS_NUMBER)
_OF_A_CARD = _cue("card|visa|mastercard|amex|카드")
_OF_A_RESIDENT = _cue("주민|외국인 ?등록|resident|rrn")
_OF_A_PHONE = _cue(r"(?:tele)?phone|tel\.?|call|mobile|cell|fax|전화|연락|휴대폰|핸드폰")


def mask_numbers(text: str) -> str:
    """Only the stretches around digits are searched, which in a long mail is far quicker.

    The libraries that check numbers are imported when there is one, since most texts have none.
    """
    parts, done = [], 0
    for digits in _DIGITS.finditer(text):
        start, end = max(digits.start() - _MARGIN, 0), digits.end() + _MARGIN
        parts += [text[done:start], _mask(text[start:end])]
        done = end
    return "".join([*parts, text[done:]])


def _mask(text: str) -> str:
    text = _mask_longest(_IBAN, "[IBAN]", _is_iban, text)
    text = _mask_longest(_INTERNATIONAL, "[phone number]", _is_international, text)
    text = _RESIDENT.sub(_replacing("[resident number]", _is_resident), text)
    text = _CARD.sub(_replacing("[card number]", _is_card), text)
    text = _NATIONAL.sub(_replacing("[phone number]", lambda match: True), text)
    return _ANY_NUMBER.sub(_replacing("[phone number]", _is_called), text)


def _replacing(
    kind: str, is_one: Callable[[re.Match[str]], bool]
) -> Callable[[re.Match[str]], str]:
    return lambda match: kind if is_one(match) and not _follows(_OF_AN_ORDER, match) else match[0]


def _follows(cue: re.Pattern[str], match: re.Match[str]) -> bool:
    return bool(cue.search(match.string, max(match.start() - 40, 0), match.start()))


def _digits(match: re.Match[str]) -> str:
    return "".join(str(int(it)) for it in match[0] if it.isdecimal())


def _is_resident(match: re.Match[str]) -> bool:
    """Numbers issued since October 2020 have no check digit, so the hyphen is enough."""
    from stdnum.kr import rrn

    return bool(match[1].strip()) or _follows(_OF_A_RESIDENT, match) or rrn.is_valid(_digits(match))


def _is_card(match: re.Match[str]) -> bool:
    """A mistyped number is nearly as private as the right one."""
    from stdnum import luhn

    digits = _digits(match)
    return _follows(_OF_A_CARD, match) or bool(_ISSUED.fullmatch(digits) and luhn.is_valid(digits))


def _is_called(match: re.Match[str]) -> bool:
    return _follows(_OF_A_PHONE, match) and not _DATE_OR_AMOUNT.match(match.string, match.start())


def _is_iban(candidate: str) -> bool:
    from stdnum import iban

    return iban.is_valid(candidate, check_country=False)


def _is_international(candidate: str) -> bool:
    """Only a number's first digits and its length decide, so like numbers share an answer."""
    return _is_possible(candidate[:8] + re.sub(r"\d", "5", candidate[8:]))


@lru_cache(maxsize=4096)
def _is_possible(candidate: str) -> bool:
    import phonenumbers

    try:
        reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(candidate))
    except phonenumbers.NumberParseException:
        return False
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE


def _mask_longest(
    shape: re.Pattern[str], kind: str, is_one: Callable[[str], bool], text: str
) -> str:
    """A match may run on into the next words, so only its longest start that is one is masked."""
    position = 0
    while match := shape.search(text, position):
        ends = [match.start() + word.end() for word in re.finditer(r"\w+", match[0])]
        if end := next((it for it in reversed(ends) if is_one(text[match.start() : it])), None):
            text = text[: match.start()] + kind + text[end:]
        position = match.start() + 1
    return text
