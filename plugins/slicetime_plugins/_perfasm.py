"""The tables of JMH's perfasm profiler."""

import itertools
import re
from collections.abc import Iterator

from slicetime_plugins._reading import Row, loose, number, tidy

COLUMN = loose(r"Column \d: (\S{1,80}) \((\d{1,18}) events\)")
SECTIONS = {
    "Hottest Regions": "hottest regions",
    "Hottest Methods (after inlining)": "hottest methods",
    "Distribution by Source": "by source",
}
SECTION = re.compile(r"\.{4}\[([^\]]{1,60})\]\.++")
SECTION_END = re.compile(r"\.{20}")
PERCENT = re.compile(r"(?<!\S)(\d{1,3}[.,]\d\d)%")
SOURCE = re.compile(r"(\w+, level \d|runtime stub|[^<\s]\S*) (.+)")
# Each column of percentages is this many characters wide.
COLUMN_WIDTH = 9


def perfasm_tables(text: str) -> dict[str, list[Row]]:
    columns = dict(COLUMN.findall(text))
    if not columns:
        return {}
    tables: dict[str, list[Row]] = {
        "profiled events": [{"event": name, "count": int(n)} for name, n in columns.items()]
    }
    pieces = SECTION.split(text)
    for title, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        if name := SECTIONS.get(tidy(title)):
            body, *closed = SECTION_END.split(rest, maxsplit=1)
            rows = list(_rows(body, [f"{event}_percent" for event in columns], name))
            tables[name] = rows if closed else rows[:-1]
    return tables


def _rows(body: str, columns: list[str], section: str) -> Iterator[Row]:
    lines = [line for line in body.splitlines() if PERCENT.search(line)]
    ends = [found.end() for line in lines if (found := PERCENT.search(line))]
    has_layout = len(lines) > 1 and any("%  " in line for line in lines)
    first_end = min(ends, default=0)
    for line in lines:
        cells: list[re.Match[str]] = []
        percents = list(PERCENT.finditer(line))
        for cell, following in itertools.zip_longest(percents, percents[1:]):
            cells.append(cell)
            text = tidy(line[cell.end() : following.start() if following else None])
            if following and not text and len(cells) < len(columns):
                continue
            row: Row = dict.fromkeys(columns)
            if len(cells) == len(columns):
                row |= {name: number(c[1]) for name, c in zip(columns, cells, strict=True)}
            elif has_layout:
                # A blank cell is a count of zero.
                placed = {round((c.end() - first_end) / COLUMN_WIDTH): c[1] for c in cells}
                row |= {name: number(placed.get(at, "0.0")) for at, name in enumerate(columns)}
            else:
                row["unassigned_percent"] = number(cells[0][1])
            parts = SOURCE.fullmatch(text)
            if section == "by source":
                yield row | {"source": text or "(none)"}
            else:
                yield row | {"source": parts and parts[1], "name": parts[2] if parts else text}
            cells = []
