"""The twelve averages, kept as running totals."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from slicetime.timeline.tracker import RunState, Step

LABELS = {
    "slice": "cpu per slice",
    "prolog_cp": "prolog_cp",
    "prolog_rc": "prolog_rc",
    "prolog_etc": "prolog_etc",
    "prolog": "prolog",
    "thread_create": "thread create",
    "join_first": "delay (join first)",
    "stop_first": "delay (stop first)",
    "idle": "idle before join",
    "epilog": "epilog",
    "between_frames": "between frames",
}


@dataclass(frozen=True)
class Average:
    label: str
    total_us: int
    count: int

    @property
    def mean_us(self) -> int:
        return self.total_us // self.count if self.count else 0


@dataclass
class Totals:
    total_us: Counter[str] = field(default_factory=Counter)
    count: Counter[str] = field(default_factory=Counter)

    def add(self, step: Step) -> None:
        for name, samples in step.samples.items():
            self.total_us[name] += int(samples.duration_us.sum())
            self.count[name] += len(samples.duration_us)

    def averages(self, run: RunState) -> list[Average]:
        averages = [Average("wallclock per frame", run.wall_us, run.frame_count)]
        for name, label in LABELS.items():
            if name.startswith("prolog") and not self.count["prolog"]:
                continue
            # Calls that only fill the lookahead copy a picture too: charge that to the frames.
            per_frame = name in ("prolog_cp", "prolog_rc") and self.count[name]
            count = self.count["prolog" if per_frame else name]
            averages.append(Average(label, self.total_us[name], count))
        return averages


def join_delays(steps: list[Step]) -> list[tuple[int, int]]:
    """The delay and the frame of each join that waited for its slice, in the order written."""
    if not steps:
        return []
    joins = [(step.records["_order"].to_numpy(), step.samples["join_first"]) for step in steps]
    columns = np.hstack([[order[s.rows], s.duration_us, s.frames] for order, s in joins])
    delays, frames = columns[1:, np.argsort(columns[0])].tolist()
    return list(zip(delays, frames, strict=True))
