"""The quick reader. It cuts lines at `f=` and ` t=`, which beats a regex several times over."""

import re

import numpy as np
import polars as pl

from slicetime.reading.tails import CHECKS, TailReader

# A chunk's layout is guessed from a few lines. One that differs goes to the careful reader.
PROBES, PROBE_BYTES = 32, 1000
# A prefix with one of these may be the line before, whose newline was lost.
MORE_THAN_A_PREFIX = r"F=|(?i:slicetime)\s"
LAYOUT = re.compile(rf"(?m)^(?!.*(?:{MORE_THAN_A_PREFIX}))(.*?)f=([0-9]+) t=([0-9]+) ".encode())

Width = int | pl.Expr


def read_quickly(chunk: bytes, tails: TailReader) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records of the plain lines, and the `_line` and `text` of all others."""
    lines = _cut(chunk, tails.known)
    taken = lines["fits"]
    tail = "tail" if lines["known_tail"].filter(taken).has_nulls() else "known_tail"
    records = lines["_line", "frame", "t_us", tail].filter(taken).rechunk()
    meanings = tails.read(records.drop_in_place(tail))
    records = records.hstack(meanings.drop(CHECKS))

    plain = meanings["_whole"] & ~meanings["_tangled"]
    if len(doubtful := (plain & ~meanings["_unmistakable"]).arg_true()):
        text = lines["text"][records["_line"][doubtful]]
        plain = plain.scatter(doubtful, ~text.str.contains(r"[A-Za-z_]f=\S+ t="))
    if not plain.all():
        taken = taken.scatter(records["_line"].filter(~plain), False)
        records = records.filter(plain)
    return records, lines["_line", "text"].filter(~taken)


def _cut(chunk: bytes, known_tails: pl.Enum) -> pl.DataFrame:
    """Each line in its parts, which mean something only if it `fits`."""
    if chunk[:1] in (b"", b"x", b"\x1f", b"("):
        # polars would refuse it, or take it for compressed data.
        chunk = b" " + chunk
    text = pl.col("text")
    frame_at, time_at, time_digits, fits = _layout(chunk, text)
    # numpy, unlike the methods of bytes, lets the other threads run meanwhile.
    if np.frombuffer(chunk, np.uint8).max() >= 128:
        chunk = chunk.decode(errors="replace").encode()
        # `find` counts bytes and `slice` characters.
        fits &= text.str.len_bytes() == text.str.len_chars()
    return (
        pl.scan_lines(chunk, name="text", row_index_name="_line")
        .with_columns(
            frame=text.str.slice(frame_at + 2, time_at - frame_at - 2).cast(pl.Int64, strict=False),
            t_us=text.str.slice(time_at + 3, time_digits).cast(pl.Int64, strict=False),
            # It begins with the blank after the time, so a line that is cut wrongly has no name.
            tail=text.str.slice(time_at + 3 + time_digits),
            fits=fits,
        )
        .with_columns(
            fits=pl.all_horizontal("fits", pl.col("frame", "t_us", "tail").is_not_null()),
            known_tail=pl.col("tail").cast(known_tails, strict=False),
        )
        # Streaming takes some lines through all the steps while they are in the CPU's cache.
        .collect(engine="streaming")
    )


def _layout(chunk: bytes, text: pl.Expr) -> tuple[Width, Width, Width, pl.Expr]:
    """Where `f=` and ` t=` are, the time's digits, and whether a line is like that.

    Most chunks have one layout throughout, and a fixed slice is three times as fast.
    """
    places = range(0, len(chunk), 1 + len(chunk) // PROBES)
    probes = [found for at in places if (found := LAYOUT.search(chunk, at, at + PROBE_BYTES))]
    prefixes, frames, times = ({len(probe[part]) for probe in probes} for part in (1, 2, 3))

    found_frame, found_time = (text.str.find(mark, literal=True) for mark in ("f=", " t="))
    frame_at: Width
    time_at: Width
    if len(prefixes) == len(frames) == 1:
        frame_at = prefixes.pop()
        time_at = frame_at + 2 + frames.pop()
        fits = found_frame.eq_missing(frame_at) & found_time.eq_missing(time_at)
    else:
        frame_at, time_at = found_frame, found_time
        fits = ~text.str.contains(MORE_THAN_A_PREFIX)
    if len(times) == 1:
        return frame_at, time_at, times.pop(), fits
    return frame_at, time_at, text.str.slice(time_at + 3).str.find(" ", literal=True), fits
