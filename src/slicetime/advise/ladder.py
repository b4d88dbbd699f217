"""Several encoders in one process, as in a ladder: which one holds the others back."""

import statistics
from collections.abc import Sequence

from slicetime.tracking.run import Run, once_per_run
from slicetime.x264.measure.caller import Caller
from slicetime.x264.measure.whole_run import MAX_RUNGS, survey_of
from slicetime.x264.simulate.machine import Machine
from slicetime.x264.simulate.replay import Scenario, model_of


def limiting_rung(run: Run, siblings: Sequence[Run]) -> int | None:
    """The number of the run that the application waits for most, unless all wait for it."""
    runs = sorted([run, *siblings], key=lambda each: each.number)
    if not (1 < len(runs) <= MAX_RUNGS and is_mostly_in_calls(runs)):
        return None
    return max(runs, key=_share_in_calls).number


def is_mostly_in_calls(runs: Sequence[Run]) -> bool:
    """Whether the application spends most of its time in calls to these encoders."""
    return sum(map(_share_in_calls, runs)) > 0.5


def others_top_fps(run: Run, siblings: Sequence[Run]) -> float | None:
    """The speed of the next slowest encoder, were it alone: the job can go no faster."""
    alone = ((_fps_alone(each), each.frame_count) for each in siblings[:MAX_RUNGS])
    return min((fps * run.frame_count / frames for fps, frames in alone if fps), default=None)


@once_per_run
def _fps_alone(run: Run) -> float | None:
    if not ((survey := survey_of(run)) and (model := model_of(survey))):
        return None
    machine = Machine.recorded(model.setup.machine)
    return model.outcome(Scenario(model.recorded_threading, machine, (("between_frames", 0),))).fps


@once_per_run
def _share_in_calls(run: Run) -> float:
    return statistics.mean(
        1 - Caller(part).elapsed_us(0, part.wall_us)["application"] / max(1, part.wall_us)
        for part in run.parts(3)
    )
