"""When a run was called, took its pictures and gave its frames, and what it waited for."""

from functools import cached_property

import numpy as np
import polars as pl

from slicetime import hooks
from slicetime.model.live import Timing
from slicetime.tracking.run import Run, origin_of, tables_of

UNKNOWN = "unknown"


def timing_of(part: Run, fps: float | None = None) -> Timing:
    return origin_of(part).plugins.ask(hooks.slicetime_timing, run=part, fps=fps) or Timing()


class Moments:
    """Of one part of a run. Each table is in order of `t_us`."""

    def __init__(self, part: Run) -> None:
        tables, in_order = tables_of(part), pl.col("t_us").cum_max()
        self._part = part
        self.calls = tables.occurrences(part.pipeline.enters).with_columns(in_order)
        if self.calls.is_empty():
            self.calls = self.outputs

    @cached_property
    def outputs(self) -> pl.DataFrame:
        return tables_of(self._part).outputs()

    @property
    def pictures(self) -> pl.DataFrame:
        """A call that only drains the encoder gives no picture."""
        marks = [name for name in ("pts", "pictures") if self.calls[name].count()]
        return self.calls.drop_nulls(marks[:1]) if marks else self.calls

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
        return timing_of(self._part).causes
