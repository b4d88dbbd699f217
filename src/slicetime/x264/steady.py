"""The steady state: when x264 is full, and takes a picture for each frame that it gives."""

import numpy as np
from numpy.typing import ArrayLike

from slicetime.live.clock import Moments
from slicetime.model.command import Command, examined_in
from slicetime.tracking.run import Run

NEVER = 1 << 62


def steady_state(outputs_us: ArrayLike, pictures_us: ArrayLike) -> tuple[float, float] | None:
    """From the first frame out to the last picture in. None if it was still filling by then."""
    start_us, end_us = np.min(outputs_us, initial=NEVER), np.max(pictures_us, initial=-NEVER)
    return (start_us.item(), end_us.item()) if start_us < end_us else None


def steady_span(run: Run, encoding: tuple[int, int]) -> tuple[int, int]:
    """The part of the time in which it was `encoding`. Of a sampled or a long run, that is all."""
    if not run.pipeline.work or next(run.parts()) is not run:
        return encoding
    moments = Moments(run)
    span = steady_state(moments.outputs["t_us"].to_numpy(), moments.pictures["t_us"].to_numpy())
    start_us, end_us = span or (encoding[1], encoding[1])
    return int(start_us), int(end_us)


def steady_share(command: Command) -> float:
    """The part of its runs' time that is steady."""
    steady_us = total_us = 0.0
    for run, weight in examined_in(command).items():
        start_us, end_us = steady_span(run, command.span_of(run))
        steady_us += weight * (end_us - start_us)
        total_us += weight * run.wall_us
    return steady_us / max(1, total_us)
