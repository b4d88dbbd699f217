"""Parsing one chunk. It needs nothing from other chunks, so several are parsed at once.

A table of records has `frame`, `t_us`, any fields, and these columns for the tracker: `_line`,
`_code` (the event in the vocabulary) and `_mark` (a hash of the name and the fields).
"""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from slicetime.damage import Damage, Flaw
from slicetime.reading.escapes import is_escaped, unescaped, unescaped_chunk
from slicetime.reading.events import EventReader, Vocabulary
from slicetime.reading.layouts import Layouts
from slicetime.reading.odd_lines import read_odd_lines
from slicetime.reading.plain_lines import PlainLines
from slicetime.reading.settings import Settings

TimeUnit = Literal["ns", "us", "ms"]

# Leaves room to add and subtract times in 64 bits.
MAX_TIME = 1 << 62
# The recorder writes these several times a second, and the summary has no use for them.
RUNNING_TOTALS = (
    r"^# slicetime enc=\w+(?: (?:app_|cpu_)\w+=[\d.]+)+$|^# slicetime enc=command [^#]*doing=\S*$"
)


@dataclass(frozen=True)
class Parsed:
    """Line numbers count from 0 at the chunk's start."""

    records: pl.DataFrame
    settings: list[Settings]
    damage: Damage
    finished_lines: int


class Parser:
    def __init__(self, vocabulary: Vocabulary, unit: TimeUnit, *, all_fields: bool) -> None:
        self._unit, self._events = unit, EventReader(vocabulary, all_fields=all_fields)
        self._plain, self._all_fields = PlainLines(self._events), all_fields

    def parse(self, chunk: bytes, focus: range | None = None) -> Parsed:
        """A chunk with none of the frames in `focus` may lose its fields."""
        if all_escaped := is_escaped(chunk):
            chunk = unescaped_chunk(chunk)
        records, others = self._plain.read(Layouts.of_lines(chunk), focus)
        if not all_escaped:
            others = others.with_columns(unescaped(others["text"]))
        finished_lines = records.height + others.height - (not chunk.endswith(b"\n"))
        if not self._all_fields:
            others = others.filter(~others["text"].str.contains(RUNNING_TOTALS))
        damage = Damage()
        more, settings = read_odd_lines(others, self._events, damage)
        if more is not None and not more.is_empty():
            records = pl.concat([records, more], how="diagonal").sort("_line", maintain_order=True)
        records = in_microseconds(records, self._unit, damage)
        return Parsed(records.rechunk(), settings, damage, finished_lines)


def in_microseconds(records: pl.DataFrame, unit: TimeUnit, damage: Damage) -> pl.DataFrame:
    latest = MAX_TIME // 1000 if unit == "ms" else MAX_TIME
    frames, times = records["frame"].to_numpy(), records["t_us"].to_numpy()
    if records.height and (frames.min() < 0 or times.min() < 0 or times.max() >= latest):
        valid = pl.Series((frames >= 0) & (times >= 0) & (times < latest))
        damage.add(Flaw.OUT_OF_RANGE, records["_line"].filter(~valid).to_list())
        records = records.filter(valid)
    time = pl.col("t_us")
    if unit == "ns":
        # Records in one microsecond must not pass for repeats.
        return records.with_columns(time // 1000, pl.col("_mark") ^ time.hash())
    return records.with_columns(time * 1000) if unit == "ms" else records
