"""The settings that a diagnosis reasons with. Each is None if the trace does not give it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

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
MAX_THREADS = 128


@dataclass(frozen=True)
class Setup:
    settings: Mapping[str, str]

    def number(self, key: str) -> float | None:
        """A setting such as `3`, `1.50` or `30000/1001`."""
        found = re.fullmatch(
            r"([0-9]{1,12}(?:\.[0-9]+)?)(?:/([1-9][0-9]{0,11}))?", self.settings.get(key, "")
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
    def capacity(self) -> float | None:
        """How many CPUs' worth of time the process may use."""
        return min(filter(None, map(self.number, ("cpus", "cpu_quota"))), default=None)

    @property
    def under_quota(self) -> bool:
        return self.capacity != self.number("cpus")

    @property
    def macroblock_rows(self) -> int | None:
        found = re.fullmatch(r"[0-9]+x([0-9]{1,6})", self.settings.get("resolution", ""))
        return math.ceil(int(found[1]) / 16) if found else None

    @property
    def most_threads(self) -> int:
        """The most that x264 finds a use for at this picture height."""
        rows = self.macroblock_rows or 4 * MAX_THREADS
        return max(1, min(MAX_THREADS, rows // (4 if self.sliced else 2)))

    @property
    def fitting_threads(self) -> int | None:
        """What x264 would choose if it knew of the quota."""
        if self.capacity is None:
            return None
        return max(1, min(self.most_threads, int(self.capacity * (1 if self.sliced else 1.5))))

    @property
    def faster_preset(self) -> str | None:
        subme = self.count("subme")
        faster = [name for level, name in PRESET_BY_SUBME.items() if level < (subme or 0)]
        return faster[-1] if faster else None
