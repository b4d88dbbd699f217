"""How many frames are being worked on at once."""

from collections.abc import Iterator

from slicetime import Metric, Run, Track, hookimpl
from slicetime_plugins._overlap import by_frame, open_at_once, time_inside


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Metric | Track]:
    work = run.work
    if work.is_empty() or not run.wall_us:
        return
    frames = by_frame(work)
    mean = time_inside(frames, run.start_us) / run.wall_us
    yield Metric(name="frames_in_flight", value=mean, unit="frames")
    yield Track(name="frames_in_flight", unit="frames", data=open_at_once(frames))
