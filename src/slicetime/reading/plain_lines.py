"""Reading lines that hold one record, spelt in the usual way."""

import numpy as np
import polars as pl

from slicetime.arrays import Ints
from slicetime.reading.events import CHECKS, EventReader
from slicetime.reading.layouts import SIZES, Layouts
from slicetime.reading.memo import Memo
from slicetime.reading.ranges import MAX_DIGITS

NUMBER = f"[0-9]{{1,{MAX_DIGITS}}}"
NUMBERS = rf"^(?<frame>{NUMBER})(?<t> t=)(?<t_us>{NUMBER})"
# A prefix with one of these may be the line before, whose newline was lost.
MORE_THAN_A_PREFIX = r"F=| t=|#[^#a-zA-Z0-9]*(?i:slicetime)"
# The text holds more than one event: a second record, settings, an escape or a cut record.
CROWDED = r"(?i)f=[-+]?\d+\s+t=|slicetime\s|[\\\x1b]|#\d{3}|\^\[|\[[\d;]*m|f=\d*$"

# Built once, as building an expression takes longer than running it on a few examples.
_PREFIX, _REST, _TEXT = pl.col("prefix"), pl.col("rest"), pl.col("event_text")
AT_FRAME = pl.first().str.splitn("f=", 2).struct.rename_fields(["prefix", "rest"]).struct.unnest()
PIECES = (
    _PREFIX,
    pl.lit("f=").alias("f"),
    _REST.str.extract_groups(NUMBERS).struct.unnest(),
    _REST.str.replace(NUMBERS, "").alias("event_text"),
)
FITS = pl.all_horizontal(
    pl.col("frame").is_not_null(),
    ~_PREFIX.str.contains(MORE_THAN_A_PREFIX),
    ~_TEXT.str.contains(CROWDED),
)
GLUED = _PREFIX.str.contains(r"[A-Za-z_]$")


class PlainLines:
    def __init__(self, events: EventReader) -> None:
        self._events, self._pieces = events, Memo(_pieces)

    def read(self, every: Layouts, focus: range | None = None) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The records of the plain lines, and the `_line` and `text` of all others."""
        pieces = self._pieces(every.examples)
        fits, glued = pieces["fits"].to_numpy(), pieces["glued"].to_numpy()
        fitting, lines = every.only(fits)
        parts = fitting.split(pieces)
        columns = {name: parts[name].ranges().numbers() for name in ("frame", "t_us")}
        meanings = self._events.read(
            parts["event_text"], with_counters=touches(columns["frame"], focus)
        )
        plain, unmistakable = map(meanings.drop_in_place, CHECKS)
        records = pl.DataFrame({"_line": lines, **columns}).hstack(meanings)

        if (glued & fits).any():
            plain &= unmistakable | pl.Series(~glued.take(fitting.of_line))
        records = records if plain.all() else records.filter(plain)
        left = np.ones(len(every.of_line), bool)
        left[records["_line"].to_numpy()] = False
        others = np.flatnonzero(left)
        return records, pl.DataFrame({"_line": others, "text": every.lines.take(others).texts()})


def touches(frames: Ints, focus: range | None) -> bool:
    return focus is None or bool(((frames >= focus.start) & (frames <= focus[-1])).any())


def _pieces(examples: pl.Series) -> pl.DataFrame:
    pieces = examples.to_frame().select(AT_FRAME).select(PIECES)
    return pieces.with_columns(SIZES, fits=FITS, glued=GLUED)
