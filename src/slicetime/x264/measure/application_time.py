"""What x264 waits for when it waits for the application."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from slicetime.command.filter_graph import NO_WORK
from slicetime.x264.settings import Setup

PARTS = {
    "decode": "decoding",
    "video_filters": "video filters",
    "audio": "audio",
    "read": "reading the input",
    "write": "writing the output",
    "other": "something else",
}
# Fewer samples than this are chance.
MIN_SAMPLES = 5
# Of a CPU.
LITTLE_WORK = 0.05
# Bands overlap, and each has to be woken, so more of them gain nothing.
USEFUL_BANDS = 6


@dataclass(frozen=True)
class Split:
    shares: dict[str, float]
    names: Mapping[str, str]

    @property
    def largest(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    @property
    def words(self) -> str:
        part = self.largest
        return (
            "" if part == "other" else f", {self.shares[part]:.0%} of that for {self.names[part]}"
        )

    @property
    def rows(self) -> list[list[str]]:
        ordered = sorted(self.shares.items(), key=lambda item: -item[1])
        return [[self.names[part], f"{share:.1%}"] for part, share in ordered if share >= 0.005]


def split_of(setup: Setup, waited_until: Callable[[int], float] | None = None) -> Split | None:
    """`waited_until` gives the caller's time in the application up to a moment of the trace."""
    sampled = dict(setup.application_samples)
    amounts = sampled if sum(sampled.values()) >= MIN_SAMPLES else {}
    if waited_until and (until_us := setup.recording.app_until_us):
        # The probe timed FFmpeg's libraries on the caller's own thread, which is exact.
        timed, samples = dict(setup.application_us), amounts
        since_us = setup.recording.app_since_us
        waited_us = waited_until(until_us) - (max(0, waited_until(since_us)) if since_us else 0)
        rest_us = max(0, waited_us - sum(timed.values()))
        # The rest may be waits for other threads, as for the decoder's in FFmpeg 6.1.
        per_sample_us = (sum(timed.values()) + rest_us) / max(1, sum(samples.values()))
        amounts = timed
        for part in sorted(samples.keys() - {"other"}, key=lambda each: (-samples[each], each)):
            more_us = min(rest_us, max(0, samples[part] * per_sample_us - timed[part]))
            amounts[part], rest_us = timed[part] + more_us, rest_us - more_us
        amounts["other"] = rest_us
    names = PARTS | ({"video_filters": "converting pixels"} if setup.only_converts else {})
    total = sum(amounts.values())
    return (
        Split({part: amount / total for part, amount in amounts.items()}, names) if total else None
    )


def is_blocked(setup: Setup, waiting: float) -> bool:
    """Whether x264, `waiting` for this share of the time, mostly waits for a read or a write that
    none of the command's processes works for. Then busy CPUs are not what holds it up."""
    split = split_of(setup)
    if split is None or setup.machine.cpu_command >= LITTLE_WORK:
        return False
    return waiting * (split.shares["read"] + split.shares["write"]) > 0.5


def scaling_spread(setup: Setup, cpus: float) -> float:
    """The part of the caller's own work that other threads would take on so many CPUs. Before
    ffmpeg 7 it scales one band of each picture, and there are more bands on more CPUs."""
    ffmpeg, timed = setup.given.ffmpeg, setup.application_us
    working = {f.name for f in ffmpeg.all_filters if not (f.is_audio or f.name in NO_WORK)}
    is_limited = any(re.match(r"filter\w*_threads", option.name) for option in ffmpeg.options)
    if not (ffmpeg.outputs and timed.get("video_filters")) or working - {"scale"} or is_limited:
        return 0
    recorded, bands = (min(USEFUL_BANDS, n + (n > 1)) for n in (setup.machine.cpus, cpus))
    return timed["video_filters"] / sum(timed.values()) * max(0, 1 - recorded / bands)
