"""Placing a table's cells in the columns that its header names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# What a cell can be, with its spaces tidied.
WORD, TEXT = r"\S+", r"\S.{0,2000}?"
WIDE_GAP = re.compile(r"\s{2,}|\t")


@dataclass(frozen=True)
class Column:
    name: str
    cell: str = WORD


class Layout:
    """Cells are parted by the separator, or else by spaces, which a cell may also hold."""

    def __init__(self, columns: Sequence[Column], separator: str | None = None) -> None:
        self._columns, self._separator = columns, separator
        pattern = " ".join(f"({column.cell})" for column in columns)
        self._readings = re.compile(pattern), re.compile(pattern.replace(TEXT, TEXT[:-1]))

    def place(self, line: str) -> dict[str, str] | None:
        """None unless the line fits in exactly one way. Of like-named columns, the first wins."""
        parts = line.split(self._separator) if self._separator else WIDE_GAP.split(line.strip())
        cells: Sequence[str] = [" ".join(part.split()) for part in parts]
        if not self._fits(cells):
            shortest, longest = (each.fullmatch(" ".join(line.split())) for each in self._readings)
            if self._separator or not (shortest and longest) or shortest.regs != longest.regs:
                return None
            cells = shortest.groups()
        row: dict[str, str] = {}
        for column, cell in zip(self._columns, cells, strict=True):
            row.setdefault(column.name, cell)
        return row

    def place_all(self, lines: Iterable[str]) -> tuple[list[dict[str, str]], int]:
        """The rows, and how many lines could not be placed."""
        rows = list(map(self.place, lines))
        return [row for row in rows if row], rows.count(None)

    def _fits(self, cells: Sequence[str]) -> bool:
        return len(cells) == len(self._columns) and all(
            # Where the cell's ends are known, a word may hold spaces after all.
            column.cell.startswith(WORD) or re.fullmatch(column.cell, cell)
            for column, cell in zip(self._columns, cells, strict=True)
        )


def columns_of(header: str, known: Mapping[str, str], separator: str | None = None) -> list[Column]:
    """`known` gives the cells' patterns by name. Only those names can have spaces in them."""
    phrases = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    names = re.findall(rf"(?:{phrases})(?!\S)|\S+", " ".join(header.split()))
    if separator:
        names = [" ".join(name.split()) for name in header.split(separator)]
    return [Column(name, known.get(name, WORD)) for name in names]


def unplaced(count: int) -> list[str]:
    rows = "1 row does" if count == 1 else f"{count:,} rows do"
    return [f"{rows} not fit the columns, and what does not fit was left out"] if count else []
