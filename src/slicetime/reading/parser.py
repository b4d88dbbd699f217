"""Parsing one chunk. It needs nothing from other chunks, so several are parsed at once.

A table of records has `frame`, `t_us`, any fields, and these columns for the tracker: `_line`,
`_code` (the event in the vocabulary) and `_mark` (a hash of the name and the fields).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slicetime.reading.damage import Damage, Flaw
from slicetime.reading.tails import Vocabulary
from slicetime.reading.untangle import Setting, untangle

TimeUnit = Literal["ns", "us", "ms"]

# Leaves room to add and subtract times in 64 bits.
MAX_TIME = 1 << 62
# The width of the times is guessed from a few lines. Any other goes to the careful reader.
PROBE_EVERY = 500
CHECKS = ("_whole", "_unmistakable", "_tangled")


@dataclass(frozen=True)
class Parsed:
    """Line numbers count from 0 at the chunk's start."""

    records: pl.DataFrame
    settings: list[Setting]
    damage: Damage
    finished_lines: int


def parse(chunk: bytes, vocabulary: Vocabulary, unit: TimeUnit, *, all_fields: bool) -> Parsed:
    # numpy, unlike the methods of bytes, lets the other threads run meanwhile.
    ascii_only = bool(np.frombuffer(chunk, np.uint8).max() < 128)
    text = _lines(chunk, ascii_only=ascii_only)
    records, plain = _quick_records(text, vocabulary, ascii_only=ascii_only, all_fields=all_fields)
    damage = Damage()
    settings: list[Setting] = []
    if len(others := np.flatnonzero(~plain)):
        rest = pl.DataFrame({"_line": others, "text": text[others]})
        more, settings = untangle(rest, vocabulary, damage, all_fields=all_fields)
        if more is not None and not more.is_empty():
            records = pl.concat([records, more.drop(CHECKS)], how="diagonal")
            records = records.sort("_line", maintain_order=True)
    records = _in_microseconds(records, unit, damage)
    return Parsed(records, settings, damage, len(text) - (not chunk.endswith(b"\n")))


def _lines(chunk: bytes, *, ascii_only: bool) -> pl.Series:
    if not ascii_only:
        chunk = chunk.decode(errors="replace").encode()
    if chunk.startswith((b"x", b"\x1f", b"(")):
        # polars would take it for compressed data.
        chunk = b" " + chunk
    return pl.read_lines(chunk, name="text").to_series().rechunk()


def _quick_records(
    text: pl.Series, vocabulary: Vocabulary, *, ascii_only: bool, all_fields: bool
) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    """The records, and which lines gave them. Cutting at `f=` and ` t=` beats a regex."""
    frame_at, time_at = text.str.find("f=", literal=True), text.str.find(" t=", literal=True)
    marked = frame_at.is_not_null() & time_at.is_not_null()
    if not ascii_only:
        # `find` counts bytes and `slice` characters.
        marked &= text.str.len_bytes() == text.str.len_chars()
    start, end = (_fixed_if_so(at, marked) for at in (frame_at, time_at))
    done = marked.to_numpy(writable=True)
    text, lines = text.filter(marked), np.flatnonzero(done)

    frame = text.str.slice(start + 2, _length(start + 2, end)).cast(pl.Int64, strict=False)
    time, tail = _time_and_tail(text, end + 3)
    columns = [pl.Series("_line", lines), frame.alias("frame"), time.alias("t_us")]
    records = vocabulary.read(tail, all_fields=all_fields).hstack(columns)
    if (plain := _is_plain(records, text)).all():
        return records.drop(CHECKS), done
    done[lines] = plain.to_numpy()
    return records.drop(CHECKS).filter(plain), done


def _length(start: pl.Series | int, end: pl.Series | int) -> pl.Series | int:
    return _fixed_if_so(length) if isinstance(length := end - start, pl.Series) else max(0, length)


def _time_and_tail(text: pl.Series, start: pl.Series | int) -> tuple[pl.Series, pl.Series]:
    """A tail begins with the blank after the time, so a line that is cut wrongly has no name."""
    probed = slice(None, None, PROBE_EVERY)
    probes = text[probed].str.slice(start if isinstance(start, int) else start[probed])
    digits = _fixed_if_so(probes.str.extract(r"^([0-9]+) ").str.len_bytes())
    if not isinstance(digits, int) or not digits:
        digits = text.str.slice(start).str.find(" ", literal=True)
    time = text.str.slice(start, digits).cast(pl.Int64, strict=False)
    return time, text.str.slice(start + digits)


def _fixed_if_so(places: pl.Series, wanted: pl.Series | None = None) -> pl.Series | int:
    """Most chunks have one layout throughout, and a fixed slice is three times as fast."""
    if (least := places.min()) != places.max():
        return places if wanted is None else _fixed_if_so(places.filter(wanted))
    return least if isinstance(least, int) else 0


def _is_plain(records: pl.DataFrame, text: pl.Series) -> pl.Series:
    """Which lines the quick split got right."""
    numbers = records["frame"].is_not_null() & records["t_us"].is_not_null()
    plain = (numbers & records["_whole"] & ~records["_tangled"]).fill_null(False)
    doubtful = (plain & ~records["_unmistakable"]).arg_true()
    if len(doubtful):
        plain = plain.scatter(doubtful, ~text[doubtful].str.contains(r"[A-Za-z_]f=[0-9]+ t="))
    return plain


def _in_microseconds(records: pl.DataFrame, unit: TimeUnit, damage: Damage) -> pl.DataFrame:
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
