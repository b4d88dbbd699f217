"""One encode of an ffmpeg command whose streams are known, and short runs of it."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from slicetime.arrays import Floats
from slicetime.command.edit import x264_edits
from slicetime.command.ffmpeg import Ffmpeg, Option, Video
from slicetime.command.ffmpeg_edits import edited
from slicetime.command.sampling import refusal
from slicetime.trial.contents import Contents, contents_of
from slicetime.trial.ffmpeg_words import Piece, Trials
from slicetime.trial.inputs import part_of
from slicetime.trial.job import QUICKEST
from slicetime.trial.running import Timed, Timer

# What -debug_ts prints for a picture that goes into an encoder, and for a frame that leaves x264.
PICTURE_MARK = r"encoder <- type:video"
FRAME_MARK = r"muxer <- type:video|vost#[\d:]+/libx264.*muxer <- "
X264_STREAM = re.compile(r"(?m)^  \S.*-> (?:Stream )?#(\d+):\d+ .*\(libx264\)")


@dataclass(frozen=True)
class Subject:
    given: Ffmpeg
    """As a single pass."""
    number: int
    """The encode's place among all video streams."""
    trials: Trials
    timer: Timer

    @property
    def video(self) -> Video:
        return self.given.videos[self.number]

    def marking(self, ffmpeg: Ffmpeg, piece: Piece | None) -> list[str]:
        """Before 6, ffmpeg does not say which stream a frame is of, so the others' are dropped."""
        others = [each for n, each in enumerate(self.given.videos) if n != self.number]
        return [*self.trials.words(ffmpeg, piece, unwritten=others), "-debug_ts"]

    def quick_words(self, ffmpeg: Ffmpeg, piece: Piece | None) -> list[str]:
        return self.marking(edited(ffmpeg, x264_edits(QUICKEST)), piece)

    def marked(self, ffmpeg: Ffmpeg, piece: Piece | None, frames: int | None) -> Timed:
        """A quick run, up to so many frames."""
        words = self.quick_words(ffmpeg, piece)
        return self.timer.timed(words, FRAME_MARK, lambda marks: len(marks) == frames)

    def lossless(self) -> Ffmpeg:
        """The command with every x264 set to keep its pictures whole."""
        ffmpeg, videos = self.given, [each for each in self.given.videos if each.is_x264]
        for video in videos:
            kept = (o for o in video.output.options if not self.trials.known.is_for_x264(o))
            ffmpeg = ffmpeg.with_options(video.file, kept)
        for video in videos:
            ffmpeg = with_option(with_option(ffmpeg, video, "qp", 0), video, "preset", "ultrafast")
        return ffmpeg

    def beginning(self, seconds: float) -> Contents:
        """Of its outputs, just as the command itself makes them."""
        ffmpeg = self.lossless()
        for place, file in enumerate(ffmpeg.files):
            if not file.is_input and seconds < part_of(file, math.inf)[1]:
                others = (option for option in file.options if option.name not in ("t", "to"))
                ffmpeg = ffmpeg.with_options(place, [*others, Option("-t", f"{seconds:.6f}")])
        return self.contents(ffmpeg, None)

    def contents(self, ffmpeg: Ffmpeg, piece: Piece | None) -> Contents:
        self.timer.timed(self.trials.words(ffmpeg, piece, stem="kept", to_compare=True))
        paths = self.trials.paths(ffmpeg, "kept")
        return contents_of(ffmpeg.program, self.trials.known.rate_mode, paths, self.timer)


def with_streams(ffmpeg: Ffmpeg, text: str) -> Ffmpeg:
    """The command's words cannot tell which streams are video. What ffmpeg prints can."""
    if not X264_STREAM.search(text):
        raise refusal("a command that does not encode with x264", "give it -c:v libx264")
    places = ffmpeg.output_places
    streams = {}
    for number, place in enumerate(places):
        listed = text.partition(f"Output #{number},")[2]
        positions = re.findall(rf"Stream #{number}:(\d+)\S*: Video", listed)
        streams[place] = list(map(int, dict.fromkeys(positions)))
    return replace(ffmpeg, video_streams=streams)


def with_option(ffmpeg: Ffmpeg, video: Video, name: str, value: object) -> Ffmpeg:
    """For this stream alone."""
    options = [*ffmpeg.files[video.file].options, video.option(name, value)]
    return ffmpeg.with_options(video.file, options)


def times_in(run: Timed) -> Floats:
    """Of the frames that it marked."""
    stamps = re.findall(rf"(?:{FRAME_MARK}).*?pts_time:(-?[\d.]+)", run.text)
    return np.unique(np.array(stamps, float))
