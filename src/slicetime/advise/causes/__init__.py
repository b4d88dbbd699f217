"""The known causes. Each is one function, in the module for its kind, marked as in `scene.py`."""

from collections.abc import Sequence
from dataclasses import replace

from slicetime.advise.causes import (
    hangs,
    live_faults,
    neighbours,
    outages,
    skipped_input,
    wasted_work,
)
from slicetime.advise.causes.scene import OF_A_RUN, OF_THE_COMMAND, Scene
from slicetime.analysis.diagnosis import LEAST_US, time_of_all
from slicetime.model.command import STRETCHES, Cause, Command, examined_in
from slicetime.model.diagnosis import Remedy
from slicetime.tracking.run import Run, origin_of
from slicetime.x264.settings import Setup

__all__ = [
    "causes_in",
    "causes_passed_over",
    "hangs",
    "live_faults",
    "neighbours",
    "outages",
    "skipped_input",
    "wasted_work",
]


def causes_in(command: Command, runs: Sequence[Run]) -> list[Cause]:
    examined = examined_in(command)
    found = [cause for run in runs if run in examined for cause in _causes_in_run(command, run)]
    whole = [cause for cause_in in OF_THE_COMMAND if runs and (cause := cause_in(command, runs))]
    # Faults come first, and no waste in a run explains one away.
    for cause in sorted(whole, key=lambda each: each.saves != "nothing"):
        earlier = [each for each in found if not (each.run and cause.saves == "nothing")]
        found += filter(None, [_beyond(earlier, cause, command)])
    return found


def _beyond(earlier: Sequence[Cause], general: Cause, command: Command) -> Cause | None:
    """Less the pauses that earlier causes account for. None if that is most of them."""
    kinds = set(general.explains).intersection(STRETCHES)
    pause_us = sum(end - start for kind, start, end in command.stretches if kind in kinds)
    told_us = time_of_all([each for each in earlier if kinds.intersection(each.explains)], command)
    if 2 * told_us > pause_us:
        return None
    return replace(general, time_us=max(0, general.time_us - told_us))


def causes_passed_over(run: Run) -> list[Cause]:
    """Those that matter to this run, if it is one of very many and was not among the examined."""
    command = origin_of(run).command
    if not command or run in examined_in(command) or run not in command.runs:
        return []
    least_us = max(LEAST_US, Remedy.WORTHWHILE * run.wall_us)
    found = _causes_in_run(command, run)
    return [cause for cause in found if cause.saves == "nothing" or cause.time_us >= least_us]


def _causes_in_run(command: Command, run: Run) -> list[Cause]:
    scene = Scene(command, run, Setup.of(run.settings))
    found = [cause for cause_in in OF_A_RUN if run.wall_us and (cause := cause_in(scene))]
    # Among several encodes, the time before or after one of them is also between encodes.
    around = {"before_first_picture", "after_last_frame"} if command.stretches[3:] else set()
    return [
        replace(cause, explains=(*cause.explains, "between_encodes"))
        if around.intersection(cause.explains)
        else cause
        for cause in found
    ]
