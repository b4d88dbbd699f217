"""An ffmpeg command, as ffmpeg reads it: each option belongs to the file that follows it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Self

from slicetime.command.encoder import RATES, Encoder, options_in
from slicetime.command.filter_graph import Filter, chain_to, filters_in, scaled_size

# Every other option takes a value. Most of these also have a form with `no` before it.
SWITCHES = frozenset(
    """y n report hide_banner stdin stats benchmark benchmark_all dump hex debug_ts xerror vstats
    psnr qphist print_graphs ignore_unknown copy_unknown recast_media copyts start_at_zero re
    auto_conversion_filters accurate_seek find_stream_info shortest bitexact copyinkf autorotate
    autoscale force_fps display_hflip display_vflip fix_sub_duration fix_sub_duration_heartbeat
    deinterlace intra vn an sn dn""".split()
)
# Before ffmpeg 7, these take a 0 or a 1.
SWITCHES_WITH_VALUE = ("-autorotate", "-autoscale")
# Short forms, with the streams that they are for.
ALIASES = {
    "codec": ("c", ""),
    "lavfi": ("filter_complex", ""),
    "vcodec": ("c", "v"),
    "acodec": ("c", "a"),
    "scodec": ("c", "s"),
    "vf": ("filter", "v"),
    "af": ("filter", "a"),
    "vb": ("b", "v"),
    "vframes": ("frames", "v"),
    "vprofile": ("profile", "v"),
    "vlevel": ("level", "v"),
    "filter_script": ("filter", ""),
    "filter_complex_script": ("filter_complex", ""),
}
GRAPHS = ("filter", "filter_complex")
TIMES = ("ss", "sseof", "t", "to")
# Each names a file of further options for the encoders.
PRESET_FILES = ("pre", "vpre", "fpre")
# x264's names for those that matter here.
X264_NAMES = {
    **{
        name: name
        for name in ("preset", "tune", "profile", "level", "crf", "qp", "threads", "pass")
    },
    **{name: name for name in ("trellis", "partitions", "rc-lookahead", "weightp", "mbtree")},
    "b": "bitrate",
    "maxrate": "vbv-maxrate",
    "bufsize": "vbv-bufsize",
    "g": "keyint",
    "bf": "bframes",
    "b_strategy": "b-adapt",
    "refs": "ref",
    "subq": "subme",
    "me_method": "me",
    "motion-est": "me",
    "wpredp": "weightp",
    "sc_threshold": "scenecut",
    "thread_type": "thread-type",
}
X264_CODECS = ("libx264", "libx264rgb", "h264")
# The formats in which x264 is the codec unless another is named.
X264_FORMATS = ("mp4", "mov", "m4v", "mkv", "matroska", "m3u8", "hls", "mpd", "dash", "h264", "264")
TIME = re.compile(r"(-?)(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d*)?|\.\d+)(s|ms|us)?", re.ASCII)


@dataclass(frozen=True)
class Option:
    flag: str
    """As typed, such as `-c:v:0`."""
    value: str | None = None

    @property
    def name(self) -> str:
        name = self.flag.lstrip("-/").partition(":")[0]
        return ALIASES.get(name, [name])[0]

    @property
    def specifier(self) -> str:
        name, _, specifier = self.flag.lstrip("-/").partition(":")
        return specifier or ALIASES.get(name, ("", ""))[1]

    @property
    def is_in_file(self) -> bool:
        """Whether its value only names the file that holds it."""
        return self.name in PRESET_FILES or bool(re.match(r"-/|-filter\w*_script", self.flag))

    @property
    def filters(self) -> list[Filter]:
        is_graph = self.name in GRAPHS and not self.is_in_file
        return filters_in(self.value or "") if is_graph else []

    @property
    def may_reach_video(self) -> bool:
        return not self.specifier.startswith(("a", "s", "d", "t"))

    @property
    def words(self) -> list[str]:
        return [self.flag] if self.value is None else [self.flag, self.value]


@dataclass(frozen=True)
class File:
    """An input or an output, with the options before it. Global ones stay where they stand."""

    options: tuple[Option, ...]
    name: str
    is_input: bool

    def values(self, name: str) -> list[str]:
        """Of the options that may be for video."""
        own = (o for o in self.options if o.name == name and o.may_reach_video)
        return ["" if o.is_in_file else o.value or "" for o in own]

    def value(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    @property
    def protocol(self) -> str:
        """Such as `rtmp`, or nothing for a path."""
        found = re.match(r"([a-z][a-z0-9+]+):", self.name)
        return found[1] if found and found[1] != "file" else ""

    @property
    def format(self) -> str:
        return self.value("f") or PurePath(self.name).suffix[1:].lower()

    @property
    def words(self) -> list[str]:
        words = words_of(self.options)
        if self.is_input:
            words.append("-i")
        elif re.match("-.", self.name):
            words.append("--")
        return [*words, self.name]


@dataclass(frozen=True)
class Video:
    """One video stream of an output."""

    file: int
    """The output's place among the files."""
    output: File
    options: tuple[Option, ...]
    """Those that reach it."""
    encoder: Encoder

    @property
    def codec(self) -> str:
        usual = "libx264" if self.output.format in X264_FORMATS else ""
        return replace(self.output, options=self.options).value("c") or usual

    @property
    def is_x264(self) -> bool:
        return self.codec in X264_CODECS

    def option(self, name: str, value: object) -> Option:
        """For this stream alone."""
        return Option(":".join([f"-{name}:v", *map(str, self.encoder.streams)]), str(value))


@dataclass(frozen=True)
class Ffmpeg:
    program: str
    files: tuple[File, ...]
    trailing: tuple[Option, ...] = ()
    """After the last file, where only global options count."""
    video_streams: Mapping[int, Sequence[int]] | None = None
    """By an output's place among the files, which of its streams are video, if ffmpeg has said."""

    @classmethod
    def of(cls, command: Sequence[str]) -> Self:
        files, options, words = [], list[Option](), iter(command[1:])
        for word in words:
            name = Option(word).name
            if word in ("0", "1") and options and options[-1] in map(Option, SWITCHES_WITH_VALUE):
                options[-1] = Option(options[-1].flag, word)
            elif word == "-" or not word.startswith("-") or word in ("-i", "--"):
                path = next(words, "") if word in ("-i", "--") else word
                files.append(File(tuple(options), path, is_input=word == "-i"))
                options = []
            elif SWITCHES & {name, name.removeprefix("no")}:
                options.append(Option(word))
            else:
                options.append(Option(word, next(words, "")))
        return cls(command[0], tuple(files), tuple(options))

    @property
    def words(self) -> list[str]:
        return [self.program, *(w for f in self.files for w in f.words), *words_of(self.trailing)]

    @property
    def inputs(self) -> list[File]:
        return [file for file in self.files if file.is_input]

    @property
    def outputs(self) -> list[File]:
        return [self.files[place] for place in self.output_places]

    @property
    def output_places(self) -> list[int]:
        """Among `files`."""
        return [place for place, file in enumerate(self.files) if not file.is_input]

    @property
    def options(self) -> list[Option]:
        return [*(option for file in self.files for option in file.options), *self.trailing]

    @property
    def all_filters(self) -> list[Filter]:
        """An edit knows a filter by its place in this list."""
        return [each for option in self.options for each in option.filters]

    def filters(self, *names: str) -> list[Filter]:
        """In the graphs of these options, but for those of audio streams."""
        graphs = (o for o in self.options if o.name in names and o.may_reach_video)
        return [each for option in graphs for each in option.filters]

    @property
    def videos(self) -> list[Video]:
        places = self.output_places
        return [
            video
            for number, place in enumerate(places, 1)
            for video in self._videos_of(place, number)
        ]

    @property
    def encoders(self) -> list[Encoder]:
        return [video.encoder for video in self.videos if video.is_x264]

    def with_options(self, file: int, options: Iterable[Option]) -> Self:
        files = list(self.files)
        files[file] = replace(files[file], options=tuple(options))
        return replace(self, files=tuple(files))

    def with_swapped(self, old: Option, new: Option) -> Self:
        """In the place of that very option, and not of others like it."""

        def swapped(options: tuple[Option, ...]) -> tuple[Option, ...]:
            return tuple(new if each is old else each for each in options)

        files = tuple(replace(file, options=swapped(file.options)) for file in self.files)
        return replace(self, files=files, trailing=swapped(self.trailing))

    def _videos_of(self, place: int, number: int) -> Iterator[Video]:
        output = self.files[place]
        sources = self._video_sources(output)
        if self.video_streams is not None:
            sources = [(at, dict(sources).get(at, [])) for at in self.video_streams.get(place, ())]
        for index, (position, chain) in enumerate(sources):
            names = ("", "v", "V", f"v:{index}", f"V:{index}", str(position))
            own = replace(output, options=tuple(o for o in output.options if o.specifier in names))
            size = tuple((own.value("s") or "").split("x"))
            if len(size) < 2:
                size = scaled_size(chain + filters_in(own.value("filter") or ""))
            encoder = Encoder(
                flags=_flags(own),
                params=own.value("x264-params") or "",
                hides_params=any(map(_hides_params, output.options)),
                outputs=(number,) if len(self.outputs) > 1 else (),
                streams=(index,) if len(sources) > 1 else (),
                size=size,
            )
            yield Video(place, output, own.options, encoder)

    def _video_sources(self, output: File) -> list[tuple[int, list[Filter]]]:
        """Each video stream's place among all streams, and the complex filters that make it."""
        maps, graph = output.values("map"), self.filters("filter_complex")
        sources = []
        for position, source in enumerate(each for each in maps if not each.startswith("-")):
            chain = chain_to(source.strip("[]"), graph)
            # Of a file's numbered streams, the first is taken for its video.
            if not chain[-1].is_audio if chain else re.match(r"\d+(:[vV]|(:0)?\??$)", source):
                sources.append((position, chain))
        named = [re.fullmatch(r"[vV]:(\d\d?)", option.specifier) for option in output.options]
        least = max((int(found[1]) + 1 for found in named if found and maps[1:]), default=0)
        least = max(least, not maps or output.value("c") in X264_CODECS)
        sources += [(position, []) for position in range(len(sources), least)]
        return [] if output.values("vn") else sources


def words_of(options: Sequence[Option]) -> list[str]:
    return [word for option in options for word in option.words]


def seconds_in(time: str | None) -> float | None:
    """Such as `90`, `1:30` or `90000ms`."""
    if not (found := TIME.fullmatch(time or "")):
        return None
    sign, hours, minutes, rest, unit = found.groups()
    seconds = (
        3600 * int(hours or 0)
        + 60 * int(minutes or 0)
        + float(rest) * {"ms": 1e-3, "us": 1e-6}.get(unit, 1)
    )
    return -seconds if sign else seconds


def number_in(text: str | None, unit: float = 1) -> float | None:
    """Such as `500000`, `500k` or `0.5M`."""
    if not (found := re.fullmatch(r"(\d+(?:\.\d*)?)([kKMG]?)", text or "")):
        return None
    scale = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}[found[2]]
    return float(found[1]) * (scale / unit)


def _hides_params(option: Option) -> bool:
    if option.name not in ("x264-params", *PRESET_FILES) or not option.may_reach_video:
        return False
    # Only the inputs could settle a specifier such as `m:language:eng`.
    return option.is_in_file or not re.fullmatch(r"([vV]:?)?\d*", option.specifier)


def _flags(own: File) -> dict[str, str]:
    flags = {X264_NAMES[o.name]: o.value or "" for o in own.options if o.name in X264_NAMES}
    flags |= {name: _kilobits(flags[name]) for name in RATES[2:] if name in flags}
    if passes := re.findall(r"(?<!-)pass([12])", " ".join(own.values("flags"))):
        flags["pass"] = passes[-1]
    if (older := own.value("x264opts")) is not None:
        flags |= {"x264opts": older, **options_in(older)}
    return flags


def _kilobits(rate: str) -> str:
    kilobits = number_in(rate, unit=1e3)
    return rate if kilobits is None else str(int(kilobits))
