"""Parsing one chunk. It needs nothing from other chunks, so several are parsed at once.

A table of records has `frame`, `t_us`, any fields, and these columns for the tracker: `_line`,
`_code` (the event in the vocabulary) and `_mark` (a hash of the name and the fields).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from slicetime.reading.damage import Damage, Flaw
from slicetime.reading.tails import Vocabulary
from slicetime.reading.untangle import Setting, untangle

TimeUnit = Literal["ns", "us", "ms"]

# Leaves room to add and subtract times in 64 bits.
MAX_TIME = 1 << 62
CRLF = int.from_bytes(b"\r\n", "little")
CHECKS = ("_whole", "_unmistakable", "_tangled")


@dataclass(frozen=True)
class Parsed:
    """Line numbers count from 0 at the chunk's start."""

    records: pl.DataFrame
    settings: list[Setting]
    damage: Damage
    finished_lines: int


def parse(chunk: bytes, vocabulary: Vocabulary, unit: TimeUnit, *, all_fields: bool) -> Parsed:
    ascii_only = chunk.isascii()
    lines = _lines(chunk, ascii_only=ascii_only)
    records = _split(lines, ascii_only=ascii_only)
    records = records.drop("tail").hstack(vocabulary.read(records["tail"], all_fields=all_fields))
    plain = _is_plain(records, lines["text"])
    damage = Damage()
    settings: list[Setting] = []
    if not plain.all():
        records = records.filter(plain)
        more, settings = untangle(lines.filter(~plain), vocabulary, damage, all_fields=all_fields)
        if more is not None and not more.is_empty():
            records = pl.concat([records, more], how="diagonal").sort("_line", maintain_order=True)
    records = _in_microseconds(records.drop(CHECKS), unit, damage)
    return Parsed(records, settings, damage, lines.height - (not chunk.endswith((b"\n", b"\r"))))


def _lines(chunk: bytes, *, ascii_only: bool) -> pl.DataFrame:
    if b"\r" in chunk:
        chunk = _with_newlines(chunk)
    if not ascii_only:
        chunk = chunk.decode(errors="replace").encode()
    if chunk.startswith((b"x", b"\x1f", b"(")):
        # polars would take it for compressed data.
        chunk = b" " + chunk
    return pl.read_lines(chunk, name="text", row_index_name="_line").rechunk()


def _with_newlines(chunk: bytes) -> bytes:
    """Progress text ends in a CR alone, which polars does not take for the end of a line."""
    # Two bytes at a time is ten times as fast as searching for the pair.
    pairs = (np.frombuffer(chunk, "<u2", (len(chunk) - odd) // 2, odd) for odd in (0, 1))
    if any(CRLF in pair for pair in pairs):
        chunk = chunk.replace(b"\r\n", b"\n")
    return chunk.replace(b"\r", b"\n")


def _split(lines: pl.DataFrame, *, ascii_only: bool) -> pl.DataFrame:
    """Cut at the first `f=` and ` t=`, which is several times faster than a regex."""
    text = lines["text"]
    frame_at = text.str.find("f=", literal=True) + 2
    time_at = text.str.find(" t=", literal=True)
    if not ascii_only:
        # `find` counts bytes and `slice` characters.
        time_at = time_at.set(text.str.len_bytes() != text.str.len_chars(), None)
    rest = _slice(text, time_at + 3)
    gap = rest.str.find(" ", literal=True)
    frame = _slice(text, frame_at, time_at - frame_at).cast(pl.Int64, strict=False)
    if frame_at.has_nulls() or time_at.has_nulls() or gap.has_nulls():
        # A fixed slice also cuts the lines that lack these marks.
        frame = frame.set(frame_at.is_null() | time_at.is_null() | gap.is_null(), None)
    return pl.DataFrame(
        {
            "_line": lines["_line"],
            "frame": frame,
            "t_us": _slice(rest, 0, gap).cast(pl.Int64, strict=False),
            "tail": _slice(rest, gap + 1),
        }
    )


def _slice(text: pl.Series, *bounds: pl.Series | int) -> pl.Series:
    """Most chunks have one layout throughout, and a fixed slice is three times as fast."""
    return text.str.slice(*map(_constant_if_so, bounds))


def _constant_if_so(bound: pl.Series | int) -> pl.Series | int:
    if isinstance(bound, int) or (least := bound.min()) != bound.max():
        return bound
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
    valid = (records["frame"] >= 0) & (records["t_us"] >= 0) & (records["t_us"] < latest)
    if not valid.all():
        damage.add(Flaw.OUT_OF_RANGE, records["_line"].filter(~valid).to_list())
        records = records.filter(valid)
    time = pl.col("t_us")
    if unit == "ns":
        # Records in one microsecond must not pass for repeats.
        return records.with_columns(time // 1000, pl.col("_mark") ^ time.cast(pl.UInt64))
    return records.with_columns(time * 1000) if unit == "ms" else records
