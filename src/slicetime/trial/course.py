"""The course of an ffmpeg command: how long it is, and how to get to any place in it."""

import math
import re
from dataclasses import replace

import numpy as np

from slicetime.arrays import Floats
from slicetime.command.ffmpeg import Option
from slicetime.command.filter_graph import CUTS, SAME_EVERYWHERE
from slicetime.trial import length
from slicetime.trial.contents import Contents, Likeness, compared
from slicetime.trial.ffmpeg_options import RANGE, RATE_OPTIONS
from slicetime.trial.ffmpeg_words import Piece
from slicetime.trial.inputs import part_of
from slicetime.trial.seeking import RUN_IN_S, Seeker
from slicetime.trial.subject import FRAME_MARK, PICTURE_MARK, Subject, times_in

FRAMES_FOR_RATE, FRAMES_FOR_SLOPE = 13, (40, 400)
COUNTS_FRAMES = re.compile(r"\b([nN]|frame_num)\b(?!=)")
# A video is seldom this long without a keyframe.
LONGEST_GROUP_S = 30
# Counting a command's frames may take this part of the time, and at most so long.
COUNTING_PART, LONGEST_COUNT_S = 1 / 6, 30


class Course:
    def __init__(self, subject: Subject, first_s: Floats, leader: "Course | None") -> None:
        """`first_s` are the times of its first frames. A `leader` says where the samples lie."""
        self._subject, self._leader = subject, leader or self
        self._filters, output = subject.given.all_filters, subject.video.output
        self.main_input = length.main_input(subject.trials.inputs)
        self.skipped_s = part_of(output, math.inf)[0]
        self._seeker: Seeker | None = None
        self.skip_s: float | None = None
        self.is_counted = True
        self.length = self._length(first_s).cut(int(output.value("frames") or 1 << 60))
        # A version needs no check of its own, as its samples are compared with the leader's.
        if self._seeker and not (leader.can_seek if leader else self._samples_agree(self._seeker)):
            self._seeker = None

    @property
    def can_seek(self) -> bool:
        return self._seeker is not None

    def moment_of(self, frame: int, frames: int = 0) -> float:
        """The time in the output at which a sample that is meant for this frame begins. With more
        `frames`, it is worth a longer way from the keyframe before."""
        leader, fps = self._leader, self._leader.length.fps
        wanted_s, seconds = self.length.time_of(frame), float(frames / self.length.fps)
        if leader._seeker:
            first_s, last_s = leader.skipped_s, leader.skipped_s + 0.95 * leader.length.seconds
            wanted_s = (
                leader._seeker.start_near(first_s + wanted_s, seconds, first_s, last_s) - first_s
            )
        return float(round(wanted_s * fps) / fps) if leader.length.times_s is None else wanted_s

    def piece(self, start_s: float, frames: int | None) -> Piece:
        """It goes on a little beyond these frames, and never beyond the command's end."""
        seconds = self.length.seconds_of(start_s, frames) + 1 if frames else math.inf
        if any(file.values(name) for file in self._subject.given.inputs for name in RANGE):
            seconds = min(seconds, self.length.seconds - start_s)
        start_s += self.skipped_s
        return self._seeker.piece(start_s, seconds) if self._seeker else Piece(0, start_s, seconds)

    def length_beside(self, other: Subject, first_s: Floats, within: float) -> length.Length | None:
        """Of another encode of the same command, unless it differs by over this part."""
        if len(first_s) < FRAMES_FOR_RATE:
            return None
        if not self.is_counted:
            fps = length.rate_of(first_s)
            return length.Length(round(self.length.seconds * fps), fps)
        its = Course(other, first_s, self).length
        return its if math.isclose(its.seconds, self.length.seconds, rel_tol=within) else None

    def stretch(self, start_s: float, seconds: float) -> Contents:
        piece = self.piece(start_s, None)
        return self._subject.contents(
            self._subject.lossless(), replace(piece, seconds=min(seconds, piece.seconds))
        )

    def _length(self, first_s: Floats) -> length.Length:
        inputs, output, fps = (
            self._subject.trials.inputs,
            self._subject.video.output,
            length.rate_of(first_s),
        )
        is_plain = not any(each.name in CUTS for each in self._filters)
        if is_plain and self.main_input:
            leading = self._leader._seeker
            slope = leading.slope if leading else self._slope(self.main_input.times_read_s)
            self._seeker = seeker = Seeker(self._first_time, slope, self.main_input.offset_s)

            def times_at(start_s: float) -> Floats:
                piece = seeker.piece(self.skipped_s + start_s)
                return times_in(self._subject.marked(self._subject.given, piece, FRAMES_FOR_RATE))

            return length.from_input(self.main_input, output, slope, first_s, times_at)
        limited = length.from_limits(inputs, output, fps) if is_plain else None
        if limited and not any(each.is_generated and each.pixels for each in inputs):
            self._seeker = Seeker(self._first_time)
            return limited
        counted, is_whole = self._count()
        self.is_counted = is_whole or limited is not None
        return counted if is_whole else limited or counted

    def _count(self) -> tuple[length.Length, bool]:
        """As far as it comes in the time, and whether that is all."""
        timer = self._subject.timer
        most_s = min(LONGEST_COUNT_S, COUNTING_PART * (timer.seconds + timer.spare_s))
        words = self._subject.quick_words(self._subject.given, None)
        run = timer.timed(words, FRAME_MARK, lambda marks: marks[-1] > most_s)
        self.skip_s = run.wall_s / len(run.marks_s)
        return length.counted(times_in(run)), run.marks_s[-1] <= most_s

    def _slope(self, read_s: Floats) -> float:
        """The output's seconds for each of the input's, which a filter such as setpts changes."""
        if all(each.name in SAME_EVERYWHERE or each.is_audio for each in self._filters):
            return 1
        for frames in FRAMES_FOR_SLOPE:
            seconds = float(read_s[min(frames, len(read_s) - 1)] - read_s[0])
            ffmpeg = self._subject.given
            for place, file in enumerate(ffmpeg.files):
                left_out = ("t", "to", "itsoffset") if file.is_input else RANGE
                options = [option for option in file.options if option.name not in left_out]
                limit = [Option("-t", f"{seconds:.6f}")] if file.is_input else []
                ffmpeg = ffmpeg.with_options(place, [*options, *limit])
            times_s = times_in(self._subject.marked(ffmpeg, None, None))
            step_s = float(np.diff(times_s).mean()) if len(times_s) > 1 else seconds
            made_s = float(np.ptp(times_s)) + step_s if len(times_s) else 0
            if abs(made_s - seconds) <= max(step_s, 2 * seconds / frames) or not made_s:
                return 1
        return made_s / seconds

    def _first_time(self, seek_s: float) -> float | None:
        """As the filters give it: the output neither repeats pictures nor skips any."""
        file = self._subject.video.output
        options = [o for o in file.options if o.name not in (*RATE_OPTIONS, *RANGE)]
        options.append(Option(self._subject.trials.known.rate_mode, "vfr"))
        ffmpeg = self._subject.given.with_options(self._subject.video.file, options)
        words = self._subject.quick_words(ffmpeg, Piece(seek_s))
        text = self._subject.timer.timed(words, PICTURE_MARK, bool, may_fail=True).text
        found = re.search(rf"{PICTURE_MARK}.*?frame_pts_time:(-?[\d.]+)", text)
        return float(found[1]) if found else None

    def _samples_agree(self, seeker: Seeker) -> bool:
        """Whether two seeks give the same pictures at one place."""
        if any(COUNTS_FRAMES.search(each.arguments) for each in self._filters):
            # They could agree by chance.
            return False
        late_s = self.skipped_s + 0.8 * self.length.seconds
        near = seeker.piece(late_s)
        landing_s = (seeker.landing(near.seek_s) or 0) if near.seek_s else 0
        if landing_s < RUN_IN_S and late_s > LONGEST_GROUP_S:
            # It cannot seek, or its clock starts afresh after a seek.
            return False
        if not near.seek_s:
            return True
        start_s = max(self.skipped_s, landing_s + 2 * RUN_IN_S) if landing_s > RUN_IN_S else late_s
        start_s = float(round(start_s * self.length.fps) / self.length.fps)
        subject, ffmpeg = self._subject, self._subject.lossless()
        place = subject.video.file
        silent = ffmpeg.with_options(place, [*ffmpeg.files[place].options, Option("-an")])
        seeks_s = (seeker.piece(at_s).seek_s for at_s in (start_s, landing_s - RUN_IN_S))
        one, other = (subject.contents(silent, Piece(seek_s, start_s, 0.3)) for seek_s in seeks_s)
        return compared(one, other).likeness > Likeness.BROKEN
