"""How many frames are being worked on at once."""

from collections.abc import Iterator

import polars as pl

from slicetime import Metric, Run, Track, hookimpl
from slicetime_plugins._overlap import by_frame, open_at_once, thinned, time_inside


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Metric | Track]:
    total_us, series = 0, []
    for part in run.parts():
        frames = by_frame(part.work)
        total_us += time_inside(frames, run.start_us)
        series.append(thinned(open_at_once(frames), part, run))
    if run.wall_us and (steps := pl.concat(series)).height:
        yield Metric(name="frames_in_flight", value=total_us / run.wall_us, unit="frames")
        yield Track(name="frames_in_flight", unit="frames", data=steps)
