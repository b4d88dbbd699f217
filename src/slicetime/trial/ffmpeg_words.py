"""An ffmpeg command as a trial runs it: from any place, and writing only into a scratch folder."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slicetime.command.ffmpeg import TIMES, Ffmpeg, File, Option, Video, words_of
from slicetime.command.passes import logging_to
from slicetime.trial.ffmpeg_options import RANGE, KnownOptions
from slicetime.trial.inputs import UNATTENDED, Input, part_of

# The format decides the usual codecs, and whether pictures are repeated to fill gaps.
EXTENSIONS = {
    **dict.fromkeys(("m4v", "ipod", "ismv", "hls", "m3u8", "dash", "mpd"), ".mp4"),
    **dict.fromkeys(("mpegts", "m2ts"), ".ts"),
    "264": ".h264",
    **{
        n: f".{n}" for n in "mp4 ts h264 mov flv avi webm gif mp3 m4a aac wav flac ogg opus".split()
    },
    **{n: f".{n}" for n in "srt vtt ass jpg jpeg png".split()},
}
# A sample sets its own clock.
CLOCKS = ("copyts", "start_at_zero")
PICTURES = (".jpg", ".jpeg", ".png")
# A seek stays this far from an input's end, so that it still gives a picture.
END_S = 0.5


@dataclass(frozen=True)
class Piece:
    """A stretch of the command's work. Its filters see the same times as in the whole."""

    seek_s: float = 0
    """Where the inputs are read from, counted from where the command begins to read them."""
    skip_s: float = 0
    """Where the outputs begin, in the times that the filters give."""
    seconds: float = math.inf


@dataclass(frozen=True)
class Trials:
    known: KnownOptions
    inputs: Sequence[Input]
    scratch: Path

    def words(
        self,
        ffmpeg: Ffmpeg,
        piece: Piece | None,
        *,
        stem: str = "out",
        to_compare: bool = False,
        unwritten: Sequence[Video] = (),
    ) -> list[str]:
        """Without a `piece`, it is the whole command. `unwritten` streams are only encoded."""
        words = [ffmpeg.program, *UNATTENDED, "-nostats"]
        if to_compare and not piece:
            words += words_of([option for option in ffmpeg.options if option.name in CLOCKS])
        for file, found in zip(ffmpeg.inputs, self.inputs, strict=True):
            source = file
            if piece and piece.seek_s:
                source = file if found.seekable is found.file else found.seekable
                options = _seeking(self._kept(source.options, of_input=True), found, piece)
            else:
                options = self._kept(file.options, of_input=True)
                options += (option for option in file.options if option.name in RANGE)
            words += replace(source, options=tuple(options)).words
        if piece and piece.seek_s:
            offset_s = piece.seek_s + max(each.offset_s for each in self.inputs)
            words += "-dts_delta_threshold", str(jump_allowed_s(offset_s))
        places = ffmpeg.output_places
        for place, path in zip(places, self.paths(ffmpeg, stem), strict=True):
            file, log = ffmpeg.files[place], self.scratch / f"pass{place}"
            options = logging_to(self._kept(file.options, of_input=False), log)
            options += (v.option("bsf", "noise=drop=1") for v in unwritten if v.file == place)
            words += words_of([*options, *_range(file, piece)])
            words += ["-update", "1"] if path.suffix in PICTURES else []
            words += (
                ["-dn"] if to_compare or path.suffix in (".srt", ".vtt", ".ass") else ["-sn", "-dn"]
            )
            words.append(str(path))
        return words + words_of(self._kept(ffmpeg.trailing, of_input=False))

    def paths(self, ffmpeg: Ffmpeg, stem: str) -> list[Path]:
        """Those that stand for its outputs."""
        return [
            self.scratch / f"{stem}{number}{EXTENSIONS.get(file.format, '.mkv')}"
            for number, file in enumerate(ffmpeg.outputs)
        ]

    def _kept(self, options: Iterable[Option], *, of_input: bool) -> list[Option]:
        return [option for option in options if self.known.keeps(option, of_input=of_input)]


def jump_allowed_s(offset_s: float) -> int:
    """In MPEG-TS, ffmpeg would take a greater -itsoffset for a fault in the file, and undo it."""
    return round(offset_s) + 60


def _seeking(options: list[Option], found: Input, piece: Piece) -> list[Option]:
    """A seek sets an input's clock to zero, and -itsoffset sets it right again."""
    start_s, length_s = found.part
    seek_s, moved = piece.seek_s, []
    if found.length_s and not found.is_generated:
        seek_s = max(0, min(seek_s, length_s - END_S))
        place_s = (start_s + seek_s) % found.length_s if found.loops > 1 else start_s + seek_s
        if found.loops > 1 and place_s + piece.seconds + END_S > found.length_s:
            # A loop that was entered in its middle comes round too early.
            seek_s, place_s = seek_s - place_s, 0
        moved = [Option("-ss", f"{place_s:.6f}")] if place_s else []
    elif not (found.is_generated or found.loops == math.inf):
        return [*options, *(option for option in found.file.options if option.name in TIMES)]
    offset_s = seek_s + found.offset_s
    others = [option for option in options if option.name != "itsoffset"]
    return [*others, *moved, Option("-itsoffset", f"{offset_s:.6f}")]


def _range(file: File, piece: Piece | None) -> list[Option]:
    if not piece:
        return [option for option in file.options if option.name in RANGE]
    start_s, length_s = part_of(file, math.inf)
    seconds = max(0.001, min(piece.seconds, start_s + length_s - piece.skip_s))
    options = [option for option in file.options if option.name == "frames"]
    options += [Option("-ss", f"{piece.skip_s:.6f}")] if piece.skip_s else []
    return options + ([Option("-t", f"{seconds:.6f}")] if seconds < math.inf else [])
