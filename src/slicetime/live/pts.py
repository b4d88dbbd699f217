"""A live stream's own clock: how many frame times lie between its pictures."""

import numpy as np

from slicetime.arrays import Floats, Ints
from slicetime.model.live import Timing

# Programs do not always give pts in the time base that they declare. These are the usual others.
UNITS_S = (1e-3, 1 / 90_000, 1e-6, 1e-7, 1 / 27e6, 1e-9)
# No stream keeps fewer than one picture in this many.
MOST_DROPPED = 100
# A jump in pts this much beyond the time that passed is a new timeline, and no loss.
JUMP_S = 10


def pts_per_frame(pts: Floats, timing: Timing, fps: float) -> float | None:
    """How much pts grows from one picture to the next when none is dropped."""
    steps = np.diff(pts)
    if not (steps > 0).any():
        return None
    usual, declared = float(np.median(steps[steps > 0])), timing.timebase
    rates = list(filter(None, (timing.fps, fps)))
    units_s = [unit for unit in (declared, *UNITS_S) if unit]
    if any(abs(usual * unit * rate - 1) < 0.1 for unit in units_s for rate in rates):
        # Rounded pts alternate, as 33 and 34 ms do, so their mean is nearer than their median.
        return float(steps[abs(steps / usual - 1) < 0.5].mean())
    fitting = (
        1 / (unit * rates[0]) for unit in units_s if 1 < usual * unit * rates[0] < MOST_DROPPED
    )
    return next(fitting, usual)


def frame_steps(pts: Floats, times_us: Floats, per_frame: float | None, fps: float) -> Floats:
    """1 between neighbouring pictures, and 3 where two were dropped."""
    if per_frame is None:
        return np.ones(len(times_us) - 1)
    steps = np.diff(pts) / per_frame
    is_sound = (steps > 0) & (steps / fps < np.diff(times_us) / 1e6 + JUMP_S)
    return np.where(is_sound, steps, 1)


def dropped(steps: Floats) -> Ints:
    """Before each picture. A late pts that the next one makes up for is jitter, and no drop."""
    early = np.minimum(0, steps - 1)
    made_up = np.append(early[1:], 0) + np.append(0, early[:-1])
    return np.where(steps > 1.5, np.maximum(0, np.round(steps - 1 + made_up)), 0).astype(np.int64)
