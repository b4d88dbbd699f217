"""How much of the workers' time is spent inside a slice, waits included."""

from collections.abc import Iterator

from slicetime import Metric, Run, hookimpl
from slicetime_plugins._overlap import open_at_once, time_inside


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Metric]:
    total_us = workers = 0
    for slices in (part.phase("slice") for part in run.parts()):
        total_us += time_inside(slices, run.start_us)
        # Thread ids would overcount: the first threaded x264 started a thread for every frame.
        workers = max(workers, bool(slices.height), *open_at_once(slices)["value"].top_k(1))
    if not (workers and run.wall_us):
        return
    if (threads := run.settings.get("threads", "")).isdecimal() and len(threads) < 5:
        workers = max(workers, int(threads))
    busy = total_us / (workers * run.wall_us)
    yield Metric(name="workers", value=int(workers), unit="threads")
    yield Metric(name="worker_utilisation", value=100 * busy, unit="%")
