"""Comparing a version's output with the original's: all of it, or at telling places."""

import math
import re
from collections.abc import Callable
from functools import cache

from slicetime.command.ffmpeg import Ffmpeg
from slicetime.trial.contents import Contents, Likeness, Verdict, compared
from slicetime.trial.ffmpeg_job import FfmpegJob
from slicetime.trial.ffmpeg_options import RANGE, KnownOptions
from slicetime.trial.plan import MOST_BYTES, FrameCost
from slicetime.words import counted

# A command that takes no longer than the first is compared whole. Else a place gets the second.
WHOLE_S, PLACE_S = 15, 1.5
LEAST_FRAMES, LONGEST_PLACE_S, MOST_MOMENTS = 15, 3, 4
# How long the sound or anything else may outlast the video, and still be compared to its end.
AFTER_THE_END_S = 30
MOMENT = re.compile(r"(?:\b[tT]\\?,|\bst=|start_time=)([\d.]+)")
# They change how fast x264 is, and not how well it encodes.
ONLY_SPEED = ("asm", "x264opts")


class Inspector:
    def __init__(self, own: FfmpegJob, pace: FrameCost) -> None:
        self._own, length = own, own.course.length
        is_quick = length.frames * pace.command_s <= WHOLE_S
        self._is_whole = is_quick and length.frames * pace.bytes <= 2 * MOST_BYTES
        frames = max(LEAST_FRAMES, PLACE_S / pace.command_s)
        # In whole seconds, as an input may give only one picture in each.
        self._seconds = min(LONGEST_PLACE_S, math.ceil(frames / length.fps))
        self._starts_s = [] if self._is_whole or not own.footage.can_seek else self._places()
        self._originals = cache(lambda number: self._looks(own)[number]())

    @property
    def extent(self) -> str:
        if self._is_whole:
            return "in full"
        if not self._starts_s:
            return "only at its beginning"
        return f"at its beginning, its end and {counted(len(self._starts_s) - 1, 'other place')}"

    def verdict(self, version: FfmpegJob, *, may_drop_repeats: bool) -> Verdict:
        own, known = self._own, self._own.subject.trials.known
        if _unseen(own.given, known) != _unseen(version.given, known):
            return Verdict(Likeness.BROKEN, "it changes a file or an option that trials leave out")
        allowed_s = (
            0.1 * own.course.length.seconds
            if may_drop_repeats
            else 0.001 * own.course.length.seconds
        )
        if (
            not self._is_whole
            and abs(own.course.length.seconds - version.course.length.seconds) > 0.1 + allowed_s
        ):
            return Verdict(Likeness.BROKEN, "it has another length")
        # Its assembly rounds differently from its C, which no look at its input shows.
        verdicts = [Verdict(Likeness.OTHER_CODING)] * (_asm(own.given) != _asm(version.given))
        for number, look in enumerate(self._looks(version)):
            old = self._originals(number)
            verdicts.append(compared(old, look(), may_drop_repeats=may_drop_repeats))
            if verdicts[-1].likeness == Likeness.BROKEN:
                break
        return min(verdicts)

    def _places(self) -> list[int]:
        """Two anywhere, those that a filter names, and last the end."""
        own, last_s = self._own, self._own.course.length.seconds - self._seconds
        named = {float(t) for each in own.filters for t in MOMENT.findall(each.arguments)}
        moments_s = sorted(
            t for t in (n - own.course.skipped_s for n in named) if self._seconds < t < last_s
        )
        others_s = [own.course.moment_of(own.course.length.frames * n // 3) for n in (1, 2)]
        starts_s = [*others_s, *moments_s[:MOST_MOMENTS], max(0, last_s)]
        return list(dict.fromkeys(map(math.floor, starts_s)))

    def _looks(self, job: FfmpegJob) -> list[Callable[[], Contents]]:
        whole_s = self._own.course.length.seconds + AFTER_THE_END_S

        def at(start_s: float) -> Callable[[], Contents]:
            is_last = start_s == max(self._starts_s)
            return lambda: job.course.stretch(
                start_s, self._seconds + (AFTER_THE_END_S if is_last else 1)
            )

        first_s = whole_s if self._is_whole else self._seconds
        return [lambda: job.subject.beginning(first_s), *map(at, self._starts_s)]


def _asm(ffmpeg: Ffmpeg) -> list[object]:
    return [each.options.get("asm") for each in ffmpeg.encoders]


def _unseen(ffmpeg: Ffmpeg, known: KnownOptions) -> list[object]:
    """What a comparison of the pictures that x264 is given cannot vouch for."""
    found: list[object] = [
        {name: value for name, value in each.options.items() if name not in ONLY_SPEED}
        for each in ffmpeg.encoders
    ]
    for file in ffmpeg.files:
        options = [o for o in file.options if o.name not in (*RANGE, "x264-params", "x264opts")]
        left_out = [o for o in options if not known.keeps(o, of_input=file.is_input)]
        found += (
            file.name,
            left_out,
            [o for o in options if known.is_for_x264(o) and not file.is_input],
        )
    return found
