"""The settings that a diagnosis reasons with. Each is None if the trace does not give it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from slicetime_plugins.x264.words import counted

# x264 does not record its preset, but no two presets share a subpixel level.
PRESET_BY_SUBME = {
    0: "ultrafast",
    1: "superfast",
    2: "veryfast",
    4: "faster",
    6: "fast",
    7: "medium",
    8: "slow",
    9: "slower",
    10: "veryslow",
    11: "placebo",
}


@dataclass(frozen=True)
class Setup:
    settings: Mapping[str, str]

    def number(self, key: str) -> float | None:
        """A setting such as `3`, `1.50` or `30000/1001`."""
        found = re.fullmatch(
            r"([0-9]{1,18}(?:\.[0-9]+)?)(?:/([1-9][0-9]{0,11}))?", self.settings.get(key, "")
        )
        return float(found[1]) / int(found[2] or 1) if found else None

    def count(self, key: str) -> int | None:
        number = self.number(key)
        return None if number is None else int(number)

    @property
    def title(self) -> str:
        parts = [self.settings.get("resolution")]
        if self.threads is not None:
            kind = "sliced" if self.sliced else "frame"
            parts.append("1 thread" if self.threads == 1 else f"{self.threads} {kind} threads")
        if (cpus := self.count("cpus")) is not None:
            parts.append(counted(cpus, "CPU"))
        return ", ".join(filter(None, parts))

    @property
    def threads(self) -> int | None:
        return self.count("threads")

    @property
    def sliced(self) -> bool:
        return self.count("sliced_threads") == 1

    @property
    def wants_slices(self) -> bool:
        """With one thread x264 turns slices off, so only the command shows the wish."""
        return self.sliced or (self.threads == 1 and self.settings.get("given_slices") == "1")

    @property
    def given_params(self) -> dict[str, str]:
        """What the command passed in ffmpeg's `-x264-params`."""
        text = unquote(self.settings.get("given_params", ""))
        pairs = (pair.partition("=") for pair in re.split(r"(?<!\\):", text) if pair)
        return {name.replace("_", "-"): value for name, _, value in pairs}

    @property
    def knows_command(self) -> bool:
        return "program" in self.settings

    def was_given(self, option: str) -> bool:
        return option in (*self.settings.get("given_options", "").split(","), *self.given_params)

    @property
    def capacity(self) -> float | None:
        """How many CPUs' worth of time the process may use."""
        return min(filter(None, map(self.number, ("cpus", "cpu_quota"))), default=None)

    @property
    def is_crowded(self) -> bool:
        """Whether other programs used a real part of the CPUs, and more than was idle."""
        others = self.number("cpu_others") or 0
        return others > max(self.number("cpu_idle") or 0, 0.2 * (self.number("cpus") or 1))

    @property
    def under_quota(self) -> bool:
        return self.capacity != self.number("cpus")

    @property
    def height(self) -> int:
        """0 if the trace does not give it."""
        found = re.fullmatch(r"[0-9]+x([0-9]{1,5})", self.settings.get("resolution", ""))
        return int(found[1]) if found else 0

    @property
    def rows(self) -> int:
        return -(-self.height // 16)

    @property
    def vector_range(self) -> int:
        """The level is not recorded, so this is the range of the level usual at this size."""
        return 512 if self.height > 576 else 256 if self.height > 288 else 128

    @property
    def is_second_pass(self) -> bool:
        return self.settings.get("rc") == "2pass"

    @property
    def has_two_passes(self) -> bool:
        """A first pass shows in the command, or in analysis too plain for its lookahead."""
        plain = (
            self.count("ref") == 1 and self.settings.get("me") == "dia" and self.count("subme") == 2
        )
        return self.is_second_pass or plain or self.was_given("pass")

    @property
    def b_frame_depth(self) -> int:
        """The pictures that x264 holds to place its B-frames."""
        b_frames = self.count("bframes") or 0
        return (
            4 * max(b_frames, 3)
            if self.count("b_adapt") == 2 and not self.is_second_pass
            else b_frames
        )

    @property
    def depth(self) -> int:
        """The pictures that the lookahead holds."""
        return max(
            self.b_frame_depth, 0 if self.is_second_pass else self.count("rc_lookahead") or 0
        )

    @property
    def frame_threads(self) -> int:
        return 1 if self.sliced else self.threads or 1

    @property
    def pictures_held(self) -> int:
        """How many go in before the first frame comes out, if `sync-lookahead` is as usual."""
        sync = ((self.count("bframes") or 0) + 1) * (self.count("lookahead_thread") == 1)
        return self.depth + sync + self.frame_threads - 1

    @property
    def is_tuned_for_live(self) -> bool:
        return self.sliced and self.count("bframes") == 0 and not self.count("rc_lookahead")

    @property
    def faster_preset(self) -> str | None:
        by_name = {name: level for level, name in PRESET_BY_SUBME.items()}
        subme = by_name.get(self.settings.get("given_preset", ""), self.count("subme"))
        faster = [name for level, name in PRESET_BY_SUBME.items() if level < (subme or 0)]
        return faster[-1] if faster else None
