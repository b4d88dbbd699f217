"""Finding where to read the inputs from, so that a sample is what the whole command does there.

A seek may land well before its time, or in MPEG-TS after it. So each is tried, and never assumed.
"""

import math
from collections.abc import Callable
from functools import cache

from slicetime.trial.ffmpeg_words import Piece

# Filters that look at earlier pictures get this long to settle.
RUN_IN_S = 0.4
FURTHER_BACK_S = (0, 3, 12, 48)
# A sample moves to a keyframe if that saves this much reading, and is this small a part of all.
LONG_WAY_S, LONG_WAY_IN_SAMPLES, SMALL_PART = 1, 2, 1 / 40


class Seeker:
    """Its times are the output's, before its own -ss."""

    def __init__(
        self, first_time: Callable[[float], float | None], slope: float = 1, offset_s: float = 0
    ) -> None:
        """`first_time` is that of the first picture after a seek. `slope` is the output's seconds
        for each of the input's, whose clock starts at `offset_s`."""
        self.landing, self.slope, self._offset_s = cache(first_time), slope, offset_s

    def piece(self, start_s: float, seconds: float = math.inf) -> Piece:
        for back_s in FURTHER_BACK_S:
            seek_s = self._seek_for(start_s - back_s)
            landing_s = self.landing(seek_s) if seek_s > 0 else None
            if landing_s is not None and landing_s <= start_s - RUN_IN_S + 1e-3:
                return Piece(seek_s, start_s, seconds)
        return Piece(0, start_s, seconds)

    def start_near(self, wanted_s: float, seconds: float, first_s: float, last_s: float) -> float:
        """For a sample of this length, within these limits. It moves to a keyframe only if it
        must, as those begin scenes, which are not like the rest of the video."""
        seek_s = self._seek_for(wanted_s)
        if seek_s <= 0 or (landing_s := self.landing(seek_s)) is None:
            return wanted_s
        start_s = landing_s + RUN_IN_S + 0.1
        is_worth_it = not 0 <= wanted_s - start_s < max(LONG_WAY_S, LONG_WAY_IN_SAMPLES * seconds)
        is_near = abs(wanted_s - start_s) < SMALL_PART * (last_s - first_s)
        return start_s if is_worth_it and is_near and first_s <= start_s <= last_s else wanted_s

    def _seek_for(self, start_s: float) -> float:
        return round((start_s - RUN_IN_S) / self.slope - self._offset_s, 3)
