"""What the report readers share."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from slicetime import Bars, Metric, Track

Number = int | float | None
Row = dict[str, Number | str]

CUT_SHORT = "it is cut short; only what is whole was read"
# An interval this short is a counter being started or stopped, and its rates mean nothing.
SHORTEST_INTERVAL_S = 0.001
LONGEST_TIME_S = 1e9


def loose(pattern: str) -> re.Pattern[str]:
    """A space stands for any run of whitespace, as pasting changes columns and line breaks."""
    return re.compile(pattern.replace(" ", r"(?:\s++)"), re.ASCII)


def tidy(text: str) -> str:
    return " ".join(text.split())


def number(text: str | None) -> Number:
    """With a decimal point or comma. None for `-`, `nan` and anything else."""
    if text and text.isascii() and text.isdecimal() and len(text) < 19:
        return int(text)
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def ratio(part: Number, whole: Number, scale: int = 1) -> float | None:
    return scale * part / whole if part is not None and whole else None


def without_unfinished_line(text: str) -> tuple[str, bool]:
    """The text, and whether a line was dropped. Text that lost its newlines is left alone."""
    finished, newline, rest = text.rpartition("\n")
    return (finished + newline, True) if newline and rest.strip() else (text, False)


def table(rows: Sequence[Mapping[str, object]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def measured(values: Mapping[str, tuple[Number, str]]) -> list[Metric]:
    """Leaves out what the report does not support."""
    return [Metric(name=n, value=v, unit=unit) for n, (v, unit) in values.items() if v is not None]


def bars(name: str, unit: str, rows: Iterable[Sequence[object]], third: str = "series") -> Bars:
    """From rows of label and value, each with or without a `third` column."""
    cells = list(rows)
    columns = {"label": pl.String, "value": pl.Float64, third: pl.String}
    schema = list(columns.items())[: len(cells[0]) if cells else 2]
    return Bars(name=name, unit=unit, data=pl.DataFrame(cells, schema, orient="row"))


def interval_track(name: str, unit: str, intervals: Iterable[tuple[float, float, Number]]) -> Track:
    """From each interval's start, end (in seconds) and value. Time between them is a gap."""
    points: dict[int, Number] = {}
    for start_s, end_s, value in intervals:
        if start_s + SHORTEST_INTERVAL_S <= end_s < LONGEST_TIME_S:
            points[round(start_s * 1e6)], points[round(end_s * 1e6)] = value, None
    schema = {"t_us": pl.Int64, "value": pl.Float64}
    return Track(
        name=name, unit=unit, data=pl.DataFrame(list(points.items()), schema, orient="row")
    )
