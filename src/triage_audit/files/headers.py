"""Finding a table's header among the first rows of a file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from triage_audit.errors import AuditError
from triage_audit.i18n import _
from triage_audit.names import column_key

ROW = "#row"
"""The column that holds each row's number, as a spreadsheet shows it."""

WITHIN_ROWS = 50

Cells = Sequence[str | None]


@dataclass(frozen=True)
class Header:
    index: int
    cells: Cells
    known: set[str]
    """The keys of the expected names that it holds."""
    width: int
    """Its filled cells, up to as many as a usual row has."""

    @classmethod
    def among(cls, rows: Sequence[Cells], expected: Sequence[str]) -> Header:
        """The first row with the most expected names, then the most cells."""
        wanted = {column_key(name) for name in expected}
        filled = [[cell for cell in row if cell and cell.strip()] for row in rows]
        widths = sorted(len(cells) for cells in filled if cells)
        usual = widths[len(widths) // 2] if widths else 0
        candidates = (
            cls(index, row, wanted & set(map(column_key, cells)), min(len(cells), usual))
            for index, (row, cells) in enumerate(zip(rows, filled, strict=True))
        )
        return max(candidates, key=cls.fit, default=cls(0, [], set(), 0))

    def fit(self) -> tuple[int, int]:
        return len(self.known), self.width

    def names(self, path: Path, expected: Sequence[str], is_required: bool) -> dict[int, str]:
        """By place. A name that repeats is numbered, as `Comment (2)`, unless it is `expected`."""
        names = {place: it.strip() for place, it in enumerate(self.cells) if it and it.strip()}
        missing = [name for name in expected if column_key(name) not in self.known]
        # Such a row may be an inquiry, so it is not quoted.
        if is_required and names and len(missing) > len(expected) / 2:
            raise AuditError(
                _(
                    "{file} lacks the columns {names}. Check their names, and that one of its "
                    "first {rows} rows is a header.",
                    file=path.name,
                    names=", ".join(map(repr, missing)),
                    rows=WITHIN_ROWS,
                )
            )
        counts, seen = Counter(names.values()), Counter[str]()
        for place, name in names.items():
            if counts[name] > 1 and column_key(name) in self.known:
                raise AuditError(
                    _(
                        "{file} has two columns named {name}. Rename one.",
                        file=path.name,
                        name=repr(name[:30]),
                    )
                )
            if counts[name] > 1:
                seen[name] += 1
                names[place] = f"{name} ({seen[name]})"
        return names
