"""Making a run's clock continuous."""

import numpy as np
import polars as pl

from slicetime.damage import Damage, Flaw

# A thread that is preempted between reading the clock and printing writes one late record.
# Two in a row that are this late mean that the clock itself was set back.
STEP_BACK_US = 100_000
# A record this far from both its neighbours has a damaged time.
STRAY_US = 1_000_000
# A pause is real, since an encode can be suspended, unless it is longer than a day.
STEP_FORWARD_US = 86_400_000_000


class Clock:
    """Drops stray times and closes up steps. `_epoch` counts the steps before each record."""

    def __init__(self, damage: Damage) -> None:
        self._damage = damage
        self._previous_us: int | None = None
        self._shift_us = self._epoch = self._last_step_us = 0
        self._held: pl.DataFrame | None = None

    def apply(self, records: pl.DataFrame) -> pl.DataFrame:
        """A last record that jumps is held back, as only the next one can tell why it does."""
        if self._held is not None:
            records = pl.concat([self._held, records], how="diagonal", rechunk=True)
        return self._mend(records, final=False)

    def finish(self) -> pl.DataFrame | None:
        return None if self._held is None else self._mend(self._held, final=True)

    def _is_step_forward(self, gap_us: int) -> bool:
        undoes_last_step = abs(gap_us - self._last_step_us) < self._last_step_us // 10
        return gap_us > STEP_FORWARD_US or undoes_last_step

    def _mend(self, records: pl.DataFrame, *, final: bool) -> pl.DataFrame:
        self._held = None
        time = records["t_us"].to_numpy()
        if self._previous_us is None:
            self._previous_us = int(time[0])
        gaps = np.empty_like(time)
        gaps[0] = time[0] - self._previous_us
        np.subtract(time[1:], time[:-1], out=gaps[1:])
        jumps = np.flatnonzero((gaps < -STEP_BACK_US) | (gaps > STRAY_US)).tolist()
        if not jumps:
            self._previous_us = int(time[-1])
            if self._shift_us:
                records = records.with_columns(pl.col("t_us") + self._shift_us)
            return records.hstack([pl.Series("_epoch", np.full(len(time), self._epoch, np.int32))])

        keep, steps = np.ones(len(time), bool), np.zeros(len(time), np.int64)
        for at in jumps:
            gap = int(gaps[at])
            if at + 1 < len(time):
                onward = int(gaps[at + 1])
            elif final:
                onward = 0
            else:
                self._held, keep[at] = records[at:], False
                break
            if min(abs(gap), abs(onward)) > STRAY_US and abs(gap + onward) < abs(gap) // 2:
                self._damage.add(Flaw.STRAY_TIME, [records["_line"][at]])
                keep[at] = False
                gaps[at + 1] += gap
            elif max(gap, gap + onward) < -STEP_BACK_US or self._is_step_forward(gap):
                self._damage.add(Flaw.CLOCK_STEP, [records["_line"][at]])
                steps[at] = self._last_step_us = -gap

        shifts, epochs = self._shift_us + np.cumsum(steps), self._epoch + np.cumsum(steps != 0)
        self._shift_us, self._epoch = int(shifts[-1]), int(epochs[-1])
        if keep.any():
            self._previous_us = int(time[keep][-1])
        return records.with_columns(t_us=time + shifts, _epoch=epochs).filter(keep)
