"""Grouping texts by layout: all but the values of their digits.

A trace has few layouts. Patterns read one example of each, and so find the parts of every text.
Such a pattern must treat all ten digits alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slicetime.arrays import Ints, Mask
from slicetime.reading.ranges import Ranges

SIZES = pl.col(pl.String).str.len_bytes().fill_null(0).cast(pl.Int64).name.suffix("_bytes")
AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


@dataclass(frozen=True)
class Layouts:
    """One text in each of some lines."""

    lines: Ranges
    of_line: Ints
    """Each line's layout. The rest has an entry for each layout."""
    examples: pl.Series
    """With zeros for digits."""
    offsets: Ints
    """Where in the line the text begins, in bytes."""
    lengths: Ints

    @staticmethod
    def of_lines(chunk: bytes) -> Layouts:
        lines = Ranges.lines(chunk)
        examples, of_line = lines.distinct(ignoring_digits=True)
        offsets = np.zeros_like(examples.starts)
        return Layouts(lines, of_line, examples.texts(AS_ZEROS), offsets, examples.lengths)

    def ranges(self) -> Ranges:
        starts = self.offsets.take(self.of_line)
        starts += self.lines.starts
        return Ranges(self.lines.chunk, starts, self.lengths.take(self.of_line))

    def split(self, pieces: pl.DataFrame) -> dict[str, Layouts]:
        """Cut every text as its example is cut: into these strings, which have their `SIZES`."""
        parts, offsets = {}, self.offsets
        for piece in (column for column in pieces if column.dtype == pl.String):
            lengths = pieces[f"{piece.name}_bytes"].to_numpy()
            parts[piece.name] = replace(self, examples=piece, offsets=offsets, lengths=lengths)
            offsets = offsets + lengths
        return parts

    def only(self, wanted: Mask) -> tuple[Layouts, Ints]:
        """The lines with the `wanted` layouts, and their positions."""
        if wanted.all():
            return self, np.arange(len(self.of_line))
        rows = np.flatnonzero(wanted.take(self.of_line))
        return replace(self, lines=self.lines.take(rows), of_line=self.of_line.take(rows)), rows
