"""Dropping records that a log holds twice."""

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.arrays import Ints, Mask
from slicetime.damage import Damage, Flaw
from slicetime.tracking.search import as_keys, count_with_key, latest_with_key

# An odd 64-bit multiplier, which keeps a difference of frames from matching one of times.
FRAME_MIX = 0x2545F4914F6CDD1D


class RepeatFilter:
    def __init__(self, parallel_codes: tuple[int, ...], damage: Damage) -> None:
        """Events in `parallel_codes` can truly occur twice at once, on two workers."""
        self._parallel_codes, self._damage = parallel_codes, damage
        self._recent = [np.empty(0, np.int64)] * 4

    def apply(self, records: pl.DataFrame) -> pl.DataFrame:
        frame, time, code = (records[name].to_numpy() for name in ("frame", "t_us", "_code"))
        # Adding in place takes half the time.
        identity = frame * FRAME_MIX
        identity += time
        identity += records["_mark"].to_numpy().view(np.int64)
        new = identity, frame, time, code
        pairs, kept = list(zip(self._recent, new, strict=True)), slice(-2 * limits.REMEMBERED, None)
        self._recent = [np.concatenate([old, fresh[kept]])[kept] for old, fresh in pairs]
        if not _may_have_twins(*(np.concatenate(pair) for pair in (pairs[0], pairs[2]))):
            return records
        identity, frame, time, code = (np.concatenate(pair) for pair in pairs)
        twins = _twins(identity, time)
        excused = self._could_be_parallel(twins, frame, code)[-records.height :]
        if "tid" in records:
            excused &= records["tid"].is_null().to_numpy()
        repeated = twins[-records.height :] & ~excused
        self._damage.add(Flaw.REPEATED, records["_line"].filter(repeated).to_list())
        return records.filter(~repeated)

    def _could_be_parallel(self, twins: Mask, frame: Ints, code: Ints) -> Mask:
        """Two workers can start a frame in one microsecond. Equal records are repeats all the same
        if their neighbours are, or if the frame before had only one worker."""
        serial = np.flatnonzero(~np.isin(code, self._parallel_codes))
        among_repeats = np.append(False, twins[serial])
        # Each record has two positions: one under its frame, and one under the frame before.
        keys = as_keys(np.column_stack([frame, frame - 1]).ravel())
        parallel = np.zeros(len(twins), bool)
        for parallel_code in self._parallel_codes:
            alike = np.flatnonzero(code == parallel_code)
            asked = alike[twins[alike]]
            one_worker = count_with_key(2 * alike, 2 * asked + 1, keys) == 1
            parallel[asked] = ~one_worker & ~among_repeats[np.searchsorted(serial, asked)]
        return parallel


def _may_have_twins(identity: Ints, time: Ints) -> bool:
    """A quick first check. Keys that begin with the time are nearly sorted, so they sort fast."""
    keys = time << 24
    keys ^= identity & 0xFFFFFF
    keys.sort(kind="stable")
    return bool((keys[1:] == keys[:-1]).any())


def _twins(identity: Ints, time: Ints) -> Mask:
    """Which records equal a recent one."""
    here = np.arange(len(identity))
    twin = latest_with_key(here, here, as_keys(identity))
    # Within one microsecond, a loop can really write equal records with others between them.
    ticks = np.cumsum(np.diff(time, prepend=time[0]) != 0)
    found: Mask = (twin >= 0) & (here - twin <= limits.REMEMBERED)
    found &= (twin == here - 1) | (ticks != ticks[twin])
    return found
