"""Print masking's misses and false hits, on made-up tickets and on any files with a text column.

Every number and address is made up. The forms include those that masking is known to get wrong.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from stdnum import iban, luhn
from stdnum.kr import rrn

from triage_audit.text.cleaning import masked

EACH = 1000
_RNG = np.random.default_rng(0)


def filled(*forms: str) -> str:
    """One of `forms`, with a random digit for each N."""
    return re.sub("N", lambda _: str(_RNG.integers(10)), _RNG.choice(forms))


def grouped(characters: str) -> str:
    return _RNG.choice(["", " ", "-"]).join(re.findall(".{1,4}", characters))


def card() -> str:
    start = filled("4" + "N" * 14, "55" + "N" * 13, "9410" + "N" * 11, "62" + "N" * 13)
    is_mistyped = _RNG.random() < 0.05
    return grouped(start + str((int(luhn.calc_check_digit(start)) + is_mistyped) % 10))


def account() -> str:
    draft = filled("DE00" + "N" * 18, "GB00WEST" + "N" * 14, "FR00" + "N" * 23, "ES00" + "N" * 20)
    return grouped(draft[:2] + iban.calc_check_digits(draft) + draft[4:])


def resident() -> str:
    start = filled("8N0315", "9N1102", "7N0724") + filled("10NNNN", "20NNNN")
    return start[:6] + _RNG.choice(["-", "-", " - ", ""]) + start[6:] + rrn.calc_check_digit(start)


def phone() -> str:
    return filled(
        *["010-NNNN-NNNN", "010NNNNNNNN", "010 NNNN NNNN", "010.NNNN.NNNN", "02-NNN-NNNN"],
        *["+82 10-NNNN-NNNN", "+44 20 7946 0NNN", "07700 900NNN", "(202) 555-01NN", "202-555-01NN"],
        *["+49 30 23125NNN", "20255501NN", "6NN NNN NNN"],
    )


def address() -> str:
    return filled("userNN@example.com", "a.b+NN@mail.example.co.kr", "USER_NN@EXAMPLE.ORG")


def amount() -> str:
    return filled("1N,NNN.NN", "₩1,NNN,000", "3NNN000원", "1 NNN NNN,NN €", "-2NN.NN", "$9NNNNNN")


def date() -> str:
    return filled("202N-03-1N", "1N/03/202N", "03.11.202N 1N:30", "202N031N", "202N. 3. 1N.")


def order() -> str:
    return filled(
        *["1NNNNNNN", "ORD-202N-NNNNNN", "11N-NNNNNNN-NNNNNNN", "202N031NNNNNNNNN"],
        *["#1NNNN", "5NNNNNNNNNNNNNNN", "2N031NNNNNNNN", "6NN-NNN-NNNN"],
    )


Kind = tuple[Callable[[], str], str, str]
"""What makes one, and a sentence that names it in English and in Korean."""

PERSONAL: dict[str, Kind] = {
    "card number": (card, "My card number is {}.", "카드번호는 {}입니다."),
    "IBAN": (account, "Refund it to my IBAN {} please.", "IBAN {}로 환불해 주세요."),
    "phone number": (phone, "Call me on {} today.", "연락처는 {}입니다."),
    "e-mail address": (address, "Write to {}.", "메일은 {}로 보내 주세요."),
    "resident number": (resident, "My resident number is {}.", "주민번호는 {}입니다."),
}
HARMLESS: dict[str, Kind] = {
    "amount": (amount, "My card was charged {} twice.", "카드에서 {} 결제됐어요."),
    "date": (date, "I had a call on {} about it.", "전화는 {}에 했습니다."),
    "order number": (order, "Order number {} is late.", "주문번호 {} 배송이 늦어요."),
}
_BARE = ("Hello, here it is: {}\nThanks", "안녕하세요. {} 확인 부탁드립니다.")


def wrong(kind: Kind, mask: str | None) -> list[str]:
    """The share that is not masked as `mask`, or with None, not left: named, then unnamed."""
    make, *named = kind
    shares = []
    for sentence in (*named, *_BARE):
        texts = pl.Series([sentence.format(make()) for _ in range(EACH)])
        right = sentence.format(f"[{mask}]") if mask else texts
        shares.append(f"{(masked(texts) != right).sum() / EACH:.1%}")
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="Parquet files")
    files = parser.parse_args().files
    print("| | Named, English | Named, Korean | Unnamed, English | Unnamed, Korean |")
    print("|---" * 5 + "|")
    for name, kind in PERSONAL.items():
        print(f"| Missed: {name} | {' | '.join(wrong(kind, name))} |")
    for name, kind in HARMLESS.items():
        print(f"| False hit: {name} | {' | '.join(wrong(kind, None))} |")
    for path in files:
        texts = pl.read_parquet(path)["text"]
        changed = texts.filter(masked(texts) != texts)
        print(
            f"\n{path.stem}: {len(changed)} of {len(texts):,} texts changed",
            *changed[:20],
            sep="\n",
        )


if __name__ == "__main__":
    main()
