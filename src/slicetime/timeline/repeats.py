"""Dropping records that a log holds twice."""

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.reading.damage import Damage, Flaw
from slicetime.timeline.search import Ints, Mask, as_keys, count_with_key, latest_with_key

# An odd 64-bit multiplier, which keeps a difference of frames from matching one of times.
FRAME_MIX = 0x2545F4914F6CDD1D


class RepeatFilter:
    def __init__(self, parallel_codes: tuple[int, ...], damage: Damage) -> None:
        """Events in `parallel_codes` can truly occur twice at once, on two workers."""
        self._parallel_codes, self._damage = parallel_codes, damage
        self._recent = [np.empty(0, np.int64)] * 4

    def apply(self, records: pl.DataFrame) -> pl.DataFrame:
        frame, time, code = (records[name].to_numpy() for name in ("frame", "t_us", "_code"))
        # In place, which halves its cost.
        identity = frame * FRAME_MIX
        identity += time
        identity += records["_mark"].to_numpy().view(np.int64)
        new = identity, frame, time, code
        pairs, kept = list(zip(self._recent, new, strict=True)), slice(-2 * limits.REMEMBERED, None)
        self._recent = [np.concatenate([old, fresh[kept]])[kept] for old, fresh in pairs]
        ordered = np.concatenate(pairs[0])
        ordered.sort()
        if not (ordered[1:] == ordered[:-1]).any():
            return records
        columns = [np.concatenate(pair) for pair in pairs]
        repeated = self._repeated(columns, threads_named="tid" in records)[-records.height :]
        self._damage.add(Flaw.REPEATED, records["_line"].filter(repeated).to_list())
        return records.filter(~repeated)

    def _repeated(self, columns: list[Ints], *, threads_named: bool) -> Mask:
        identity, frame, time, code = columns
        here = np.arange(len(identity))
        twin = latest_with_key(here, here, as_keys(identity))
        # A thread can go round a loop within one tick of the clock, but not once it has ticked.
        ticks = np.cumsum(np.diff(time, prepend=time[0]) != 0)
        repeated: Mask = (twin >= 0) & (here - twin <= limits.REMEMBERED)
        repeated &= (twin == here - 1) | (ticks != ticks[twin])
        if threads_named:
            return repeated
        # Two slices may share a microsecond. They are one only among other repeats, or when
        # the frame before had a single slice.
        serial = np.flatnonzero(~np.isin(code, self._parallel_codes))
        among_repeats = np.append(False, repeated[serial])
        for parallel_code in self._parallel_codes:
            alike = np.flatnonzero(code == parallel_code)
            twins = alike[repeated[alike]]
            keys = frame.copy()
            keys[twins] -= 1
            unsliced = count_with_key(np.setdiff1d(alike, twins), twins, as_keys(keys)) == 1
            unsliced &= ~np.isin(frame[twins] - 1, frame[twins])
            repeated[twins] = unsliced | among_repeats[np.searchsorted(serial, twins)]
        return repeated
