"""Several encoders in one process, as in a ladder: which one holds the others back."""

from dataclasses import dataclass

from slicetime import Run
from slicetime_plugins.x264.caller import Caller
from slicetime_plugins.x264.figures import Measurer
from slicetime_plugins.x264.model import Model, Scenario, has_model
from slicetime_plugins.x264.schedule import Machine

# More encoders than this in one process are a server's separate jobs, and no ladder.
MAX_RUNGS = 16


@dataclass(frozen=True)
class Job:
    limited_by: int | None
    """The run that the application waits for most. None if they all wait for the application."""
    runs: list[int]


def job_of(measurer: Measurer) -> Job | None:
    runs = sorted([measurer.run, *measurer.siblings], key=lambda run: run.number)
    if not 1 < len(runs) <= MAX_RUNGS:
        return None
    in_calls = {run.number: _share_in_calls(run) for run in runs}
    slowest = max(in_calls, key=in_calls.__getitem__)
    return Job(slowest if sum(in_calls.values()) > 0.5 else None, list(in_calls))


def others_top_fps(measurer: Measurer) -> float | None:
    """The speed of the next slowest encoder, were it alone: the job can go no faster."""
    speeds = []
    for sibling in measurer.siblings[:MAX_RUNGS]:
        other = Measurer(sibling)
        if has_model(other) and sibling.wall_us:
            model = Model(other, other.measure(0, sibling.wall_us))
            machine = Machine(other.setup.capacity or 1)
            alone = Scenario(model.recorded_threading, machine, (("between_frames", 0),))
            speeds.append(model.outcome(alone).fps * measurer.run.frame_count / sibling.frame_count)
    return min(speeds, default=None)


def _share_in_calls(run: Run) -> float:
    elapsed_us = Caller(run).elapsed_us(0, run.wall_us)
    return 1 - elapsed_us["application"] / max(1, run.wall_us)
