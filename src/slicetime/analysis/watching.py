"""The state of each encoder of a growing trace, by the wall clock."""

import sys
import time
from collections.abc import Iterable, Iterator

from slicetime.analysis.diagnosis import Question
from slicetime.analysis.monitor import Monitor, Status
from slicetime.analysis.restarts import Restarts, with_absence
from slicetime.trace import Trace
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.run import Origin

# A silent encoder that a newer one has replaced is shown for this long.
FORGOTTEN_US = 30_000_000
# Verdicts are costly, so many encoders take turns at them within this part of the time.
FOR_VERDICTS = 0.15


def statuses_of(trace: Trace, every_s: float, question: Question) -> Iterator[list[Status]]:
    batches = trace.follow(trace.tracker(all_fields=True))
    return statuses(batches, every_s, Origin(trace.title, trace.plugins), question)


def statuses(
    batches: Iterable[list[Step]], every_s: float, origin: Origin, question: Question
) -> Iterator[list[Status]]:
    """An empty batch says that all has been read. They must keep coming in quiet times."""
    monitors: dict[Follower, Monitor] = {}
    due_s, restarts = time.monotonic() + every_s, Restarts()
    # All that was written before `read_s` has been read. Time after that is ours, and no silence.
    read_s = listening_s = time.monotonic()
    first_us = sys.maxsize

    def now(*, ended: bool) -> list[Status]:
        nonlocal first_us
        first_us = min([first_us, *(run.start_us or 0 for run in monitors)])
        newest_us = max((each.run.start_us or 0 for each in monitors.values()), default=0)
        for run, each in list(monitors.items()):
            if each.silent_us(read_s) > FORGOTTEN_US and run.end_us < newest_us:
                del monitors[run]
        for each in monitors.values():
            each.take_in(ended=ended)
        until_s = time.monotonic() + FOR_VERDICTS * every_s
        for place, each in enumerate(sorted(monitors.values(), key=lambda each: each.urgency)):
            if ended or not place or time.monotonic() < until_s:
                each.judge()
        found = [each.status(read_s, round(every_s * 1e6), first_us) for each in monitors.values()]
        return with_absence(restarts.added_to(found, list(monitors)))

    for steps in batches:
        for step in steps:
            if step.run not in monitors:
                monitors[step.run] = Monitor(step.run, origin, question)
            monitors[step.run].add(step)
        read_s = read_s if steps else listening_s
        if time.monotonic() >= due_s:
            due_s = max(due_s + every_s, time.monotonic())
            yield now(ended=False)
        listening_s = listening_s if steps else time.monotonic()
    yield now(ended=True)
