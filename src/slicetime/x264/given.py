"""What a trace kept of the command behind an encoder, and what that asks for."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from slicetime.command.encoder import Encoder
from slicetime.command.ffmpeg import GRAPHS, Ffmpeg, File, number_in, seconds_in
from slicetime.command.outline import HIDDEN, plain_params

# Between the words of an outline, none of which can hold it.
BETWEEN_WORDS = "|"
# An outline is cut off here, as it must fit into a line of the trace.
LONGEST_OUTLINE = 20_000
STREAMING = ("rtmp", "rtmps", "rtsp", "rtsps", "rtp", "srt", "udp", "rist")
DEVICES = ("v4l2", "x11grab", "kmsgrab", "decklink")
# By format: the option that sets a segment's seconds, and its default.
SEGMENT_SECONDS = {
    **dict.fromkeys(("hls", "m3u8"), ("hls_time", "2")),
    **dict.fromkeys(("dash", "mpd"), ("seg_duration", "5")),
    "segment": ("segment_time", "2"),
}
# Stands among the filters' names for those of a graph that is in a file.
SCRIPT = "script"

RECORDERS = re.compile(
    r"(app|before|cpu|given|pid)(_\w+)?|\w+_us|affinity|attached|closed|continued|cores|cpus|kept|"
    r"exit_status|left_open|lookahead_thread|probe|totals|whole"
)


@dataclass(frozen=True)
class Given:
    encoder: Encoder
    """Of its flags, only the preset has its value."""
    asks_for_slices: bool
    reads_files: bool
    """Whether a GStreamer pipeline has a file as its source."""
    is_tunable: bool | None
    """Whether `tune` takes the command, if the recorder noted that."""
    outline: tuple[str, ...]
    """The words of an ffmpeg command's outline."""
    unseen: str
    """Why the outline cannot vouch for the command, if it cannot."""

    @staticmethod
    def of(settings: Mapping[str, str]) -> "Given":
        def text(name: str) -> str:
            return unquote(settings.get(f"given_{name}", ""))

        def numbers(name: str) -> tuple[int, ...]:
            return tuple(map(int, re.findall(r"[0-9]{1,4}", text(name))))

        params, is_all = plain_params(text("params"))
        encoder = Encoder(
            flags=dict.fromkeys(text("options").split(","), "") | {"preset": text("preset")},
            params=params,
            hides_params=text("hides_params") == "1" or not is_all,
            outputs=numbers("outputs"),
            streams=numbers("streams"),
        )
        outline, unseen = text("command").split(BETWEEN_WORDS), ""
        if not text("command"):
            outline = _outline_from_flags(settings)
            unseen = "this recording lacks the command's outline, which a new one has"
        elif len(text("command")) >= LONGEST_OUTLINE:
            outline.append(HIDDEN)
            unseen = "the command is very long"
        elif text("old_ffmpeg"):
            unseen = "this ffmpeg is older than 5"
        is_tunable = text("tunable") == "1" if text("tunable") else None
        slices, files = text("slices") == "1", text("files") == "1"
        return Given(encoder, slices, files, is_tunable, tuple(outline), unseen)

    @cached_property
    def ffmpeg(self) -> Ffmpeg:
        return Ffmpeg.of(["ffmpeg", *self.outline])

    def sets(self, x264_option: str) -> bool:
        return x264_option in self.encoder.options

    def output_has(self, *options: str) -> bool:
        return any(output.values(name) for output in self.ffmpeg.outputs for name in options)

    def output_values(self, option: str) -> list[str]:
        return [value for output in self.ffmpeg.outputs for value in output.values(option)]

    @cached_property
    def filter_names(self) -> set[str]:
        """Of all but those in `-af`."""
        names = {each.name for each in self.ffmpeg.filters(*GRAPHS)}
        if any(o.name in GRAPHS and o.is_in_file for o in self.ffmpeg.options):
            names.add(SCRIPT)
        return names

    @property
    def looped_inputs(self) -> list[int]:
        """Their places among the files, as in what follows."""
        files = enumerate(self.ffmpeg.files)
        return [place for place, file in files if file.is_input and file.value("loop") == "1"]

    @property
    def inputs_with_few_threads(self) -> list[int]:
        return [
            place
            for place, file in enumerate(self.ffmpeg.files)
            if file.is_input and file.value("threads") not in (None, "0", "auto")
        ]

    @property
    def has_live_input(self) -> bool:
        is_paced = any(option.name in ("re", "readrate") for option in self.ffmpeg.options)
        return is_paced or any(map(_is_live, self.ffmpeg.inputs))

    @property
    def most_analysed_us(self) -> float:
        """Of its live inputs, which ffmpeg opens in turn, or of all if none shows that it is."""
        inputs = list(filter(_is_live, self.ffmpeg.inputs)) or self.ffmpeg.inputs
        # 0 leaves the choice to ffmpeg.
        return sum(number_in(file.value("analyzeduration")) or math.inf for file in inputs)

    @property
    def reads_at_full_speed(self) -> bool:
        """Whether the command shows only files as its inputs, and nothing that paces them."""
        is_paced = self.has_live_input or "realtime" in self.filter_names
        has_stream = any(file.name == "-" or file.protocol for file in self.ffmpeg.inputs)
        return not (self.unseen or is_paced or has_stream)

    @property
    def reads_tcp(self) -> bool:
        return any(file.protocol == "tcp" for file in self.ffmpeg.inputs)

    @property
    def relays(self) -> bool:
        """Whether it reads a connection, or passes on what comes through a pipe."""
        if self.reads_tcp:
            return True
        is_piped = any(file.name == "-" or file.protocol == "pipe" for file in self.ffmpeg.inputs)
        sends = any(file.name == "-" or file.protocol for file in self.ffmpeg.outputs)
        return is_piped and bool(sends or self.segment_s)

    @property
    def streams_to_network(self) -> bool:
        return any(output.protocol in STREAMING for output in self.ffmpeg.outputs)

    @property
    def skipped_s(self) -> float:
        """How much of the input is decoded and dropped, by `-ss` after `-i` or by `trim`."""
        texts = (each.text for each in self.ffmpeg.filters(*GRAPHS))
        trims = [t for text in texts for t in re.findall(r"^trim=(?:start=)?([\d.]+)", text)]
        return _least_s(self.output_values("ss") or trims)

    @property
    def segment_s(self) -> float:
        """0 if it writes no segments."""
        times = []
        for output in self.ffmpeg.outputs:
            if output.format in SEGMENT_SECONDS:
                option, usual = SEGMENT_SECONDS[output.format]
                times.append(output.value(option) or usual)
        return _least_s(times)


def settings_to_show(settings: Mapping[str, str]) -> dict[str, str]:
    """With the command readable, and without the paths that some traces hold in x264's options."""
    shown = dict(settings)
    if "given_command" in shown:
        shown["command"] = unquote(shown.pop("given_command")).replace(BETWEEN_WORDS, " ")
    if "given_params" in shown:
        shown["given_params"] = plain_params(unquote(shown["given_params"]))[0]
    return shown


def parted(settings: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The user's settings, and what the recorder noted beside them."""
    notes = {key: value for key, value in settings.items() if RECORDERS.fullmatch(key)}
    return {key: value for key, value in settings.items() if key not in notes}, notes


def _is_live(source: File) -> bool:
    return source.protocol in STREAMING or source.name == "/dev/video" or source.format in DEVICES


def _least_s(times: Iterable[str]) -> float:
    return min((seconds for seconds in map(seconds_in, times) if seconds is not None), default=0)


def _outline_from_flags(settings: Mapping[str, str]) -> list[str]:
    """The migration of traces that have a few facts about the command in place of its outline."""
    flags = settings.get("given_options", "").split(",")
    before_input = {"loop": ["-loop", "1"], "live": ["-re"]}
    before_output = {
        **{name: [f"-{name}", HIDDEN] for name in "pix_fmt profile r s force_key_frames".split()},
        "shortest": ["-shortest"],
        "rgb": ["-c:v", "libx264rgb"],
        "faststart": ["-movflags", "+faststart"],
    }
    with_values = {"seek": ["-ss"], "segment": ["-f", "hls", "-hls_time"], "filters": ["-vf"]}

    words = [word for flag in flags for word in before_input.get(flag, ())]
    if settings.get("given_decoder_threads") == "1":
        words += "-threads", HIDDEN
    words += "-i", HIDDEN
    words += (word for flag in flags for word in before_output.get(flag, ()))
    for name, before in with_values.items():
        if value := settings.get(f"given_{name}"):
            words += *before, unquote(value)
    return [*words, f"rtmp://{HIDDEN}" if "network" in flags else HIDDEN]
