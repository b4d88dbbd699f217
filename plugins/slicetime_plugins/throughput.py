"""Frames per second over time."""

from collections.abc import Iterator

import polars as pl

from slicetime import Run, Track, hookimpl
from slicetime_plugins._overlap import by_frame

# Long enough to even out a group of B-frames, short enough to show a stall.
WINDOW_FRAMES = 16


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Track]:
    finished = by_frame(run.work)
    window = min(WINDOW_FRAMES, finished.height // 2)
    if not window:
        return
    elapsed_us = pl.col("t_us").diff(window)
    rates = finished.select(t_us=pl.col("end_us").sort()).with_columns(
        value=window * 1e6 / elapsed_us
    )
    yield Track(name="fps", unit="frames/s", data=rates.filter(pl.col("value").is_finite()))
