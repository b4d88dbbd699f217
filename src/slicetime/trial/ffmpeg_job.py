"""Trials of an ffmpeg command."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slicetime.command.edit import Edits, x264_edits
from slicetime.command.ffmpeg import Ffmpeg, words_of
from slicetime.command.ffmpeg_edits import edited
from slicetime.command.filter_graph import Filter
from slicetime.command.passes import for_the_first_pass, in_pass, logging_to
from slicetime.command.sampling import refusal
from slicetime.trial.course import FRAMES_FOR_RATE, Course
from slicetime.trial.ffmpeg_options import KnownOptions
from slicetime.trial.ffmpeg_words import Piece, Trials
from slicetime.trial.first_pass import needs_sound, without_sound, writing_nothing
from slicetime.trial.inputs import UNATTENDED, inspected, part_of
from slicetime.trial.job import QUICKEST, ByRung, Clip, Commands, Cut, Footage, Job, Overrides, Rung
from slicetime.trial.running import Timer
from slicetime.trial.subject import (
    FRAME_MARK,
    PICTURE_MARK,
    Subject,
    times_in,
    with_option,
    with_streams,
)

LEAST_LEAD, MOST_LEAD = 3, 50
# Before ffmpeg 6, the first stream that has its -frames ends the others too.
SPARE_S = 0.3
# An encode that is shorter or longer by this part, as a preview is, is no rung.
OTHER_LENGTH = 0.03
SOUND_MARK, LONGEST_SOUND_DELAY_S = r"muxer <- type:audio|aost#.*muxer <- ", 20
RECODED = re.compile(r"(?m)^  Stream \S+ -> #\d+:\d+ \((\w+) \(\w+\) -> \1 ")


class FfmpegJob(Job):
    frame_mark = FRAME_MARK
    subject: Subject
    course: Course
    """These two are of the first rung."""

    def __init__(
        self, command: Sequence[str], scratch: Path, leader: "FfmpegJob | None" = None
    ) -> None:
        """A `leader` is the job of which this is a version."""
        super().__init__(command, scratch)
        self.given, self.ffmpeg, self._leader = Ffmpeg.of(command), command[0], leader
        self.passes = max((int(e.options.get("pass", 1)) for e in self.given.encoders), default=1)

    @property
    def is_paced(self) -> bool:
        return any(option.name in ("re", "readrate") for option in self.given.options)

    @property
    def filters(self) -> list[Filter]:
        return self.given.all_filters

    @property
    def other_encodes(self) -> int:
        """Those by x264 that are left alone."""
        return len(self.given.encoders) - len(self.rungs)

    def inspect(self, timer: Timer) -> Footage:
        known = (
            self._leader.subject.trials.known
            if self._leader
            else KnownOptions.of(self.ffmpeg, timer)
        )
        known.check(self.given)
        inputs = [
            inspected(self.ffmpeg, file, known, timer, self.scratch) for file in self.given.inputs
        ]
        trials = Trials(known, inputs, self.scratch)
        quickest = edited(in_pass(self.given, None), x264_edits(QUICKEST))
        text = timer.timed(trials.words(quickest, Piece(seconds=0.1))).text
        self.given = with_streams(self.given, text)
        self.recodes_sound = bool(set(RECODED.findall(text)) - {"h264"})
        start_up_s = self._find_rungs(trials, timer)
        self._first_pass_has_sound = self.passes > 1 and needs_sound(self.subject)
        length, course = self.course.length, self.course
        self.footage = Footage(
            length.frames,
            length.fps,
            start_up_s,
            self._frames_before_sound(timer),
            course.can_seek,
            course.skip_s,
            course.is_counted,
        )
        return self.footage

    def edited(self, edits: Edits) -> list[str]:
        return edited(self.given, edits).words

    def commands(self, by_rung: ByRung) -> Commands:
        *first, last = self._passes(by_rung)
        known = self.subject.trials.known
        return [*(writing_nothing(each, known).words for each in first), last.words]

    def sample(self, by_rung: ByRung, start: int | None, frames: int | None = None) -> Commands:
        piece = None if start is None else self.course.piece(self.course.moment_of(start), frames)
        return [self.subject.marking(each, piece) for each in self._passes(by_rung)]

    def one_pass(self, by_rung: ByRung, start: int, frames: int | None = None) -> list[str]:
        ffmpeg = in_pass(self._passes(by_rung)[-1], None)
        if frames:
            ffmpeg = with_option(ffmpeg, self.subject.video, "frames", frames)
        return self.subject.marking(ffmpeg, self.course.piece(self.course.moment_of(start), frames))

    def pictures(self, start: int, frames: int, stem: Path) -> Cut:
        subject, fps = self.subject, self.course.length.fps
        start_s = self.course.moment_of(start, frames)
        lead = self._lead_to(start_s)
        piece = self.course.piece(start_s - float(lead / fps), lead + frames)
        ffmpeg, clips = subject.lossless(), []
        paths = subject.trials.paths(ffmpeg, stem.name)
        places = ffmpeg.output_places
        for number, rung in zip(self._numbers, self.rungs, strict=True):
            video, first = subject.given.videos[number], round(lead * rung.fps / fps)
            own = range(first, first + max(1, round(frames * rung.fps / fps)))
            spare = math.ceil(SPARE_S * rung.fps) if self.rungs[1:] else 0
            ffmpeg = with_option(ffmpeg, video, "frames", own.stop + spare)
            clips.append(Clip(paths[places.index(video.file)], own, *video.encoder.streams))
        return Cut(subject.trials.words(ffmpeg, piece, stem=stem.name), clips)

    def encode(self, rung: int, overrides: Overrides, reel: Path, output: Path) -> Commands:
        by_rung = [overrides if number == rung else {} for number in range(len(self.rungs))]
        reading, commands = [self.ffmpeg, *UNATTENDED, "-i", str(reel), "-c:v", "libx264"], []
        for ffmpeg in self._passes(by_rung):
            given = ffmpeg.videos[self._numbers[rung]].options
            last = {o.name: o for o in given if self.subject.trials.known.is_for_x264(o)}
            if (forced := last.get("force_key_frames")) and str(forced.value).startswith("source"):
                # In a reel, every picture is a keyframe.
                del last["force_key_frames"]
            options = [replace(option, flag=f"-{name}:v") for name, option in last.items()]
            words = words_of(logging_to(options, self.scratch / "pass"))
            commands.append([*reading, *words, str(output)])
        return commands

    def _passes(self, by_rung: ByRung) -> list[Ffmpeg]:
        def with_all(each_rungs: ByRung) -> Ffmpeg:
            pairs = zip(each_rungs, self.rungs, strict=False)
            return edited(self.given, [e for o, rung in pairs for e in x264_edits(o, rung.encoder)])

        if self.passes == 1:
            return [with_all(by_rung)]
        pairs = zip(by_rung, self.rungs, strict=False)
        first = in_pass(with_all([for_the_first_pass(o, rung.encoder) for o, rung in pairs]), 1)
        return [first if self._first_pass_has_sound else without_sound(first), with_all(by_rung)]

    def _find_rungs(self, trials: Trials, timer: Timer) -> float:
        """Gives the time to the first frame."""
        single = in_pass(self.given, None)
        subjects = [
            Subject(single, n, trials, timer) for n, v in enumerate(single.videos) if v.is_x264
        ]
        self.subject = max(subjects, key=_most_asked)
        first = self.subject.marked(single, None, FRAMES_FOR_RATE)
        if (frames := len(first.marks_s)) < FRAMES_FOR_RATE:
            raise refusal(f"an input of {frames} frames", "give it a few seconds at least")
        leader = self._leader.course if self._leader else None
        self.course = Course(self.subject, times_in(first), leader)
        lengths = {self.subject.number: self.course.length}
        for other in subjects:
            if other is not self.subject and _most_asked(other) == _most_asked(self.subject):
                times_s = times_in(other.marked(single, None, FRAMES_FOR_RATE))
                if length := self.course.length_beside(other, times_s, OTHER_LENGTH):
                    lengths[other.number] = length
        self._numbers, videos = list(lengths), self.given.videos
        self.rungs = [Rung(videos[n].encoder, each.frames, each.fps) for n, each in lengths.items()]
        return first.marks_s[0]

    def _lead_to(self, start_s: float) -> int:
        """Until its first picture comes, a sample repeats that one, and not the one before."""
        main, length = self.course.main_input, self.course.length
        if length.times_s is not None:
            return 0
        longest_step_s = np.diff(main.times_s).max() if main else 0
        lead = LEAST_LEAD + math.ceil(longest_step_s * length.fps)
        return min(MOST_LEAD, lead, int(start_s * length.fps))

    def _frames_before_sound(self, timer: Timer) -> int:
        if not any(each.is_audio for each in self.filters):
            return 0
        frames = int(LONGEST_SOUND_DELAY_S * self.course.length.fps)
        sample = self.one_pass([QUICKEST] * len(self.rungs), 0, frames)
        before, *after = re.split(SOUND_MARK, timer.timed(sample, SOUND_MARK, bool).text)
        return before.count(PICTURE_MARK) // len(self.rungs) if after else 0


def _most_asked(subject: Subject) -> tuple[float, ...]:
    """The frames, the length and the start that its output's own options allow."""
    output = subject.video.output
    start_s, length_s = part_of(output, math.inf)
    return float(output.value("frames") or math.inf), length_s, -start_s
