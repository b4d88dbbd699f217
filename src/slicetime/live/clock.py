"""When a run was called, took its pictures and gave its frames, and what it waited for."""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from slicetime import hooks
from slicetime.arrays import Floats
from slicetime.model.live import Timing
from slicetime.tracking.run import Run, origin_of, tables_of

UNKNOWN = "unknown"


def timing_of(part: Run, fps: float | None = None) -> Timing:
    return origin_of(part).plugins.ask(hooks.slicetime_timing, run=part, fps=fps) or Timing()


def earlier_pictures(run: Run) -> list[tuple[int, int]]:
    """The pts and times of those that a kept trace remembers from before it began."""
    pairs = re.findall(r"(-?[0-9]{1,18}):([0-9]{1,18})", run.settings.get("before_pictures", ""))
    return [(int(pts), int(t_us)) for pts, t_us in pairs if int(t_us) <= run.start_us]


def open_until_us(run: Run) -> int:
    """The last moment at which its encoder is known to have been there."""
    seen_us = run.settings.get("seen_us", "")
    is_known = re.fullmatch("[0-9]{1,18}", seen_us)
    return max(
        0 if run.pipeline.work else run.start_us + run.wall_us, int(seen_us) if is_known else 0
    )


class Moments:
    """Of one part of a run. Each table is in order of `t_us`."""

    def __init__(self, part: Run, around: Callable[[], Run] | None = None) -> None:
        """`around` gives a longer stretch that ends with this part, to look for causes in."""
        tables, in_order = tables_of(part), pl.col("t_us").cum_max()
        self.part, self._around = part, around or (lambda: part)
        self.calls = tables.occurrences(part.pipeline.enters).with_columns(in_order)
        if self.calls.is_empty():
            self.calls = self.outputs

    @cached_property
    def outputs(self) -> pl.DataFrame:
        return tables_of(self.part).outputs()

    @cached_property
    def pictures(self) -> pl.DataFrame:
        """A call that only drains the encoder gives no picture."""
        marks = [name for name in ("pts", "pictures") if self.calls[name].count()]
        return self.calls.drop_nulls(marks[:1]) if marks else self.calls

    def latencies_us(self, stamps: Floats, given_us: Floats) -> Floats:
        """For each output, since the one of these pictures that had its pts, or else NaN."""
        left, left_us = (self.outputs[name].cast(pl.Float64).to_numpy() for name in ("pts", "t_us"))
        known, at, counts = np.unique(
            np.append(stamps, np.inf), return_index=True, return_counts=True
        )
        places = np.searchsorted(known, left).clip(max=len(known) - 1)
        waits_us = left_us - np.append(given_us, 0)[at[places]]
        # A pts that was given twice matches no one picture.
        return np.where(
            (known[places] == left) & (counts[places] == 1) & (waits_us >= 0), waits_us, np.nan
        )

    def cause(self, start_us: float, end_us: float) -> str:
        """The one with most of this time."""
        if self._causes is None:
            return UNKNOWN
        first, end = np.searchsorted(self._causes["t_us"].to_numpy(), [start_us, end_us])
        time = pl.col("t_us").clip(int(start_us))
        steps = self._causes[max(0, int(first) - 1) : int(end)]
        steps = steps.with_columns(us=time.shift(-1).fill_null(int(end_us)) - time)
        totals = steps.group_by("cause", maintain_order=True).agg(pl.sum("us"))
        return str(totals["cause"][totals["us"].arg_max() or 0]) if totals.height else UNKNOWN

    @cached_property
    def _causes(self) -> pl.DataFrame | None:
        """They take long to work out, and most parts have nothing to explain."""
        return timing_of(self._around()).causes
