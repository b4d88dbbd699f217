"""How much of the workers' time is spent inside a slice, waits included."""

from collections.abc import Iterator

from slicetime import Metric, Run, hookimpl
from slicetime_plugins._overlap import open_at_once, time_inside


@hookimpl
def slicetime_metrics(run: Run) -> Iterator[Metric]:
    slices = run.phase("slice")
    if slices.is_empty() or not run.wall_us:
        return
    # Thread ids would overcount: the first threaded x264 started a thread for every frame.
    workers = max(1, open_at_once(slices)["value"].top_k(1).item())
    if (threads := run.settings.get("threads", "")).isdecimal() and len(threads) < 5:
        workers = max(workers, int(threads))
    busy = time_inside(slices, run.start_us) / (workers * run.wall_us)
    yield Metric(name="workers", value=workers, unit="threads")
    yield Metric(name="worker_utilisation", value=100 * busy, unit="%")
