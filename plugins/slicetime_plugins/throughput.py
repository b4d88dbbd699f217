"""Frames per second over time."""

from collections.abc import Iterator

import polars as pl

from slicetime import Run, Track, hookimpl, stalls
from slicetime_plugins._overlap import by_frame, thinned

# Long enough to even out a group of B-frames, short enough to show a stall.
WINDOW_FRAMES = 16


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Track]:
    series, earlier = [], pl.Series("t_us", [], pl.Int64)
    middles_us = stalls(run).select((pl.col("start_us") + pl.col("end_us")) // 2).to_series()
    for part in run.parts():
        ends = pl.concat([earlier, by_frame(part.work)["end_us"].rename("t_us").sort()])
        rates = _rates(ends, middles_us)
        series.append(thinned(rates.filter(pl.col("t_us") >= (earlier.last() or 0)), part, run))
        earlier = ends.tail(WINDOW_FRAMES)
    if (rates := pl.concat(series)).height:
        yield Track(name="fps", unit="frames/s", data=rates)


def _rates(ends_us: pl.Series, stalls_us: pl.Series) -> pl.DataFrame:
    """Zero during a stall, which the rates after it leave out."""
    time, window = pl.col("t_us"), max(1, min(WINDOW_FRAMES, len(ends_us) // 2))
    stalled = (pl.lit(stalls_us).search_sorted(time).diff() > 0).fill_null(False)
    running_us = pl.when(stalled).then(0).otherwise(time.diff()).fill_null(0).cum_sum()
    frames = window - stalled.cum_sum().diff(window)
    table = ends_us.to_frame()
    rates = table.select(time, value=frames * 1e6 / running_us.diff(window))
    zeros = table.select(time.shift().filter(stalled) + 1).with_columns(value=pl.lit(0.0))
    return rates.filter(pl.col("value").is_finite()).merge_sorted(zeros, "t_us")
