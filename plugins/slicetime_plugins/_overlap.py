"""Arithmetic on spans, for the metrics."""

import numpy as np
import polars as pl

from slicetime import Run

STRETCHES = 100


def by_frame(spans: pl.DataFrame) -> pl.DataFrame:
    """One span for each frame, from its first start to its last end."""
    # Grouping sorted rows takes half the memory.
    ordered = spans.select("frame", "start_us", "end_us").sort("frame")
    return ordered.group_by("frame").agg(pl.min("start_us"), pl.max("end_us"))


def open_at_once(spans: pl.DataFrame) -> pl.DataFrame:
    """A step series of `t_us` and `value`. A span that ends as another starts overlaps nothing."""
    opened = spans.select(t_us=pl.col("start_us").sort(), value=pl.lit(1, pl.Int32))
    closed = spans.select(t_us=pl.col("end_us").sort(), value=pl.lit(-1, pl.Int32))
    steps = closed.merge_sorted(opened, "t_us").with_columns(pl.col("value").cum_sum())
    return steps.filter(pl.col("t_us").ne_missing(pl.col("t_us").shift(-1)))


def time_inside(spans: pl.DataFrame, start_us: int) -> int:
    """The spans' total length from `start_us` on. In one interval of a run, some began earlier."""
    return int((spans["end_us"] - spans["start_us"].clip(start_us)).clip(0).sum())


def thinned(series: pl.DataFrame, part: Run, run: Run) -> pl.DataFrame:
    """A long run's track keeps, of each part, only the extremes of some stretches."""
    if part is run:
        return series
    values = series["value"].to_numpy()
    stretches = filter(len, np.array_split(np.arange(len(values)), STRETCHES))
    rows = {row for s in stretches for row in s[[values[s].argmin(), values[s].argmax()]]}
    return series[np.array(sorted(rows), np.int64)]
