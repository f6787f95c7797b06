import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage_audit.text.cleaning import masked

PERSONAL = {
    "[card number]": [
        *["4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"],
        *["5555\u00a05555\u00a05555\u00a04444", "４１１１ １１１１ １１１１ １１１１"],
    ],
    "[IBAN]": ["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000", "nl91 abna 0417 1643 00"],
    "[phone number]": [
        *["+44 20 7946 0123", "+44 (0)20 7946 0123", "+82-10-0000-0000", "+12025550123"],
        *["010-0000-0000", "010 0000 0000", "01000000000", "02-000-0000", "(02) 0000-0000"],
        *["020 7946 0123", "07700 900123", "(202) 555-0123", "202.555.0123", "06 39 98 12 34"],
    ],
    "[e-mail address]": ["first.last+tag@mail.example.co.kr"],
    "[resident number]": ["900101-1234567", "900101 - 2234567", "050505-3******", "9001011234568"],
}
KEPT = [
    *["1,234,567.89", "₩1,250,000", "1 250 000 000", "+1,500,000", "-1234.5678901", "12345678원"],
    *["2024-01-02", "01.02.2024 10:30", "02-01-2024", "20240102", "2024-01-02 09:00:00+09:00"],
    *["112-1234567-1234567", "ORD-2024-000123", "#4111111111111111", "1234567890123456"],
    *["order 4111111111111111", "Order no. 010-1234-5678", "주문번호: 2401011234567"],
    *["192.168.100.200", "1Z999AA10123456784"],
    *["card ending 1111", "call me on 2024-01-02", "the phone cost 1200000원"],
]  # fmt: skip
SENTENCES = ["{}", "Here: {}. Thanks", "번호는{}입니다", "Paid 20 on 2024-01-02, {} and 3 more"]


def mask(text):
    return masked(pl.Series([text]))[0]


@pytest.mark.parametrize("kind", PERSONAL)
def test_each_is_replaced_by_its_kind(kind):
    for sentence in SENTENCES:
        found = [mask(sentence.format(it)) for it in PERSONAL[kind]]
        assert found == [sentence.format(kind)] * len(found)


def test_amounts_dates_and_order_numbers_stay():
    texts = [sentence.format(it) for it in KEPT for sentence in ("{}", "Look, {} is wrong.")]
    assert masked(pl.Series(texts)).to_list() == texts


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("my card is 4111 1111 1111 1112", "my card is [card number]"),
        ("4111 1111 1111 1111 12/26", "[card number] 12/26"),
        ("4111 1111 1111 1111 5555 5555 5555 4444", "[card number] [card number]"),
        ("Phone: 2025550123", "Phone: [phone number]"),
        ("주민번호 9001011234567", "주민번호 [resident number]"),
        ("GB82 WEST 1234 5698 7654 32 is mine", "[IBAN] is mine"),
        ("GB82 WEST 1234 5698 7654 32 or DE89370400440532013000", "[IBAN] or [IBAN]"),
        ("+44 20 7946 0123 24 hours", "[phone number] 24 hours"),
        ("order 123456789, 010-0000-0000", "order 123456789, [phone number]"),
    ],
)
def test_what_stands_around_a_number_decides_and_stays(text, left):
    assert mask(text) == left


@given(st.lists(st.sampled_from([*(it for own in PERSONAL.values() for it in own), *KEPT])))
def test_masking_twice_is_masking_once(parts):
    once = mask(", ".join(parts))
    assert mask(once) == once
    assert not any(it in once for it in ("4111 1111", "WEST", "7946", "@", "900101-"))
