"""How many frames are being encoded at once."""

from collections.abc import Iterator

import polars as pl

from slicetime import Metric, Run, Track, hookimpl
from slicetime_plugins._overlap import open_at_once, time_inside


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Metric | Track]:
    slices = run.phase("slice")
    if slices.is_empty() or not run.wall_us:
        return
    frames = slices.group_by("frame").agg(pl.col("start_us").min(), pl.col("end_us").max())
    mean = time_inside(frames, run.start_us) / run.wall_us
    yield Metric(name="frames_in_flight", value=mean, unit="frames")
    yield Track(name="frames_in_flight", unit="frames", data=open_at_once(frames))
