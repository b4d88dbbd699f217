"""Reading many ranges of a chunk's bytes at once, without making a string of each."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slicetime.arrays import Ints, Words

# Ranges are copied into rows of 8-byte words, which are at most this many bytes wide.
WIDEST = 256
MAX_DIGITS = 19
# Row n has n ones, and then zeros.
INSIDE = np.tri(WIDEST + 1, WIDEST, -1, np.uint8)
# An odd multiplier for each word of a row, and one for its length.
MIX = np.frombuffer(hashlib.shake_128().digest(WIDEST + 8), np.uint64) | np.uint64(1)
SLOT_BITS = 16
# So many rows stay in the CPU's cache.
BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Ranges:
    chunk: bytes
    """Valid UTF-8, of `WIDEST` bytes or more."""
    starts: Ints
    lengths: Ints

    @staticmethod
    def lines(chunk: bytes) -> Ranges:
        # numpy, unlike the methods of bytes, lets the other threads run meanwhile.
        if np.frombuffer(chunk, np.uint8).max(initial=0) >= 128:
            # A very long line may have been cut inside a character.
            chunk = chunk.decode(errors="replace").encode()
        ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))
        if not chunk.endswith(b"\n"):
            ends = np.append(ends, len(chunk))
        starts = np.append(0, ends[:-1] + 1)
        return Ranges(chunk.ljust(WIDEST), starts, ends - starts)

    def take(self, rows: Ints) -> Ranges:
        return Ranges(self.chunk, self.starts.take(rows), self.lengths.take(rows))

    def texts(self, translation: bytes | None = None) -> pl.Series:
        edges = zip(self.starts.tolist(), (self.starts + self.lengths).tolist(), strict=True)
        texts = [self.chunk[start:end].translate(translation) for start, end in edges]
        return pl.Series(texts, dtype=pl.Binary).cast(pl.String)

    def numbers(self) -> Ints:
        """Of ranges that hold only digits, up to `MAX_DIGITS`. One too large comes out negative."""
        width = _width(self.lengths.max(initial=0))
        digits = self._rows(self.starts + self.lengths - width, width)
        # A digit's low four bits are its value.
        digits &= (INSIDE[: width + 1, :width][:, ::-1] * 0x0F).take(self.lengths, axis=0)
        # Each step joins neighbours: digits into pairs, pairs into fours, and fours into eights.
        for bits, scale in ((8, 10), (16, 100), (32, 10_000)):
            joined = digits.view(f"<u{bits // 4}")
            joined *= (scale << bits) + 1
            joined >>= bits
        number, *eights = digits.view("<i8").T
        for eight in eights:
            number = number * 10**8 + eight
        return np.asarray(number)

    def hashes(self) -> Words:
        """Of each range's length and its first `WIDEST` bytes."""
        hashes = np.empty(len(self.starts), np.uint64)
        for rows, words in self._as_words(ignoring_digits=False):
            hashes[rows] = _hashed(words, self.lengths[rows])
        return hashes

    def distinct(self, *, ignoring_digits: bool = False) -> tuple[Ranges, Ints]:
        """Some examples, and for each range the one that it equals. Two examples may be equal."""
        own = np.arange(len(self.starts))
        twin = own.copy()
        for rows, words in self._as_words(ignoring_digits=ignoring_digits):
            twin[rows] = own[rows].take(_twins(words, self.lengths[rows]))
        examples = np.flatnonzero(twin == own)
        own[examples] = np.arange(len(examples))
        return self.take(examples), own.take(twin)

    def _as_words(self, *, ignoring_digits: bool) -> Iterator[tuple[slice | Ints, Words]]:
        """Some ranges' positions, and a row of words for each. A later row for one replaces it."""
        # The longest few are done again apart, as wider rows would slow all the others.
        sample = np.sort(self.lengths[:: 1 + len(self.lengths) // 1000])
        width = _width(sample[len(sample) * 19 // 20] if len(sample) else 0)
        # Bytes wrap around, so the shift makes the digits the ten highest values.
        shift, highest = (ord("9") + 1, 246) if ignoring_digits else (0, 255)
        ceilings = INSIDE[: width + 1, :width] * highest
        for first in range(0, len(self.starts), BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            rows = self._rows(self.starts[block], width)
            if shift:
                rows -= shift
            np.minimum(rows, ceilings.take(self.lengths[block], axis=0, mode="clip"), out=rows)
            words = rows.view("<u8")
            # A product's high bits depend on few of the word's, unless its halves are mixed.
            words ^= words >> 32
            yield block, words
        if width < WIDEST and len(long := np.flatnonzero(self.lengths > width)):
            for among, words in self.take(long)._as_words(ignoring_digits=ignoring_digits):
                yield long[among], words

    def _rows(self, starts: Ints, width: int) -> NDArray[np.uint8]:
        """The `width` bytes from each start. As one item, they are copied in one go."""
        windows = np.ndarray(len(self.chunk) - width + 1, f"V{width}", self.chunk, strides=(1,))
        inside = starts.clip(0, len(windows) - 1)
        rows: NDArray[np.uint8] = windows[inside].view(np.uint8).reshape(-1, width)
        # A row that juts out of the chunk gets other bytes there, which lie outside its range.
        for row in np.flatnonzero(inside != starts):
            rows[row] = np.roll(rows[row], inside[row] - starts[row])
        return rows


def _width(length: int) -> int:
    return min(WIDEST, max(8, -(-int(length) // 8) * 8))


def _hashed(words: Words, lengths: Ints) -> Words:
    hashes: Words = np.einsum("ij,j->i", words, MIX[: words.shape[1]])
    hashes += lengths.view(np.uint64) * MIX[-1]
    return hashes


def _twins(words: Words, lengths: Ints) -> Ints:
    """For each row, the position of one with the same bytes. A hash only says where to look."""
    twin = _last_equal(_hashed(words, lengths))
    differs = words != words.take(twin, axis=0)
    alone = (lengths != lengths.take(twin)) | (lengths > 8 * words.shape[1])
    if differs.any():
        alone |= differs.any(axis=1)
    twin[alone] = np.flatnonzero(alone)
    return twin


def _last_equal(hashes: Words) -> Ints:
    """For each hash, the position of the last that equals it. It is quicker than sorting."""
    slots = (hashes >> 64 - SLOT_BITS).view(np.int64)
    occupant = np.empty(1 << SLOT_BITS, np.int64)
    occupant[slots] = np.arange(len(hashes))
    twin = occupant.take(slots)
    # Those that found a stranger in their slot try again among themselves, in other slots.
    if len(again := np.flatnonzero(hashes != hashes.take(twin))):
        twin[again] = again.take(_last_equal(hashes.take(again) * MIX[0]))
    return twin
