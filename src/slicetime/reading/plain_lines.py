"""Reading lines that hold one record. Cutting at `f=` and ` t=` beats a regex several times."""

import re

import numpy as np
import polars as pl

from slicetime.reading.events import CHECKS, EventReader

PROBES, PROBE_BYTES = 128, 1000
# A prefix with one of these may be the line before, whose newline was lost.
MORE_THAN_A_PREFIX = r"F=|#[^#a-zA-Z0-9]*(?i:slicetime)"
LAYOUT = re.compile(rf"(?m)^(?!.*(?:{MORE_THAN_A_PREFIX}))(.*?f=)([0-9]+) t=([0-9]+) ".encode())


def read_plain_lines(chunk: bytes, events: EventReader) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records of the plain lines, and the `_line` and `text` of all others."""
    # No text with a CPU time is ever seen twice, so looking them up would be wasted.
    lines = _cut(chunk, None if b" cpu=" in chunk[:PROBE_BYTES] else events.known)
    taken = lines["fits"]
    event_text = "event_text" if lines["known_event"].filter(taken).has_nulls() else "known_event"
    records = lines["_line", "frame", "t_us", event_text].filter(taken).rechunk()
    meanings = events.read(records.drop_in_place(event_text))
    records = records.hstack(meanings.drop(CHECKS))

    plain = meanings["_whole"] & ~meanings["_crowded"]
    if len(doubtful := (plain & ~meanings["_unmistakable"]).arg_true()):
        text = lines["text"][records["_line"][doubtful]]
        plain = plain.scatter(doubtful, ~text.str.contains(r"[A-Za-z_]f=\S+ t="))
    if not plain.all():
        taken = taken.scatter(records["_line"].filter(~plain), False)
        records = records.filter(plain)
    return records, lines["_line", "text"].filter(~taken)


def _cut(chunk: bytes, known_texts: pl.Enum | None) -> pl.DataFrame:
    """Each line in its parts, which mean something only if it `fits`."""
    if chunk[:1] in (b"", b"x", b"\x1f", b"("):
        # polars would refuse it, or take it for compressed data.
        chunk = b" " + chunk
    text, rest = pl.col("text"), pl.col("rest")
    found_head, found_digits = pl.col("head"), pl.col("frame_end") - pl.col("head")
    usual_head, usual_frame, usual_time = _usual_widths(chunk)
    head, frame = usual_head or found_head, usual_frame or found_digits
    time = usual_time or rest.str.slice(frame + 3).str.find(" ", literal=True)

    fits = [
        found_head == head,
        found_digits == frame,
        pl.col("frame", "t_us", "event_text").is_not_null(),
    ]
    if not usual_head and (b"F" in chunk or b"#" in chunk):
        fits.append(~text.str.contains(MORE_THAN_A_PREFIX))
    # numpy, unlike the methods of bytes, lets the other threads run meanwhile.
    if np.frombuffer(chunk, np.uint8).max() >= 128:
        # A very long line may have been cut inside a character.
        chunk = chunk.decode(errors="replace").encode()
        # `find` counts bytes and `slice` characters.
        fits.append(text.str.len_bytes() == text.str.len_chars())
    return (
        pl.scan_lines(chunk, name="text", row_index_name="_line")
        .with_columns(
            head=text.str.find("f=", literal=True) + 2, frame_end=text.str.find(" t=", literal=True)
        )
        .with_columns(rest=text.str.slice(head))
        .with_columns(
            frame=rest.str.head(frame).cast(pl.Int64, strict=False),
            t_us=rest.str.slice(frame + 3, time).cast(pl.Int64, strict=False),
            # It begins with the blank after the time, so a line that is cut wrongly has no name.
            event_text=rest.str.slice(frame + 3 + time),
        )
        .select(
            *("_line", "text", "frame", "t_us", "event_text"),
            fits=pl.all_horizontal(fits).fill_null(False),
            known_event=pl.col("event_text").cast(known_texts or pl.String, strict=False),
        )
        # Streaming takes some lines through all the steps while they are in the CPU's cache.
        .collect(engine="streaming")
    )


def _usual_widths(chunk: bytes) -> list[int | None]:
    """The widths of the text up to the frame, the frame and the time, where some lines agree.

    Fixed slices are quicker. A line that differs is left to `odd_lines`.
    """
    places = range(0, len(chunk), 1 + len(chunk) // PROBES)
    probes = [found for at in places if (found := LAYOUT.search(chunk, at, at + PROBE_BYTES))]
    widths = ({len(probe[part]) for probe in probes} for part in (1, 2, 3))
    return [seen.pop() if len(seen) == 1 else None for seen in widths]
