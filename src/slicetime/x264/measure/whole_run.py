"""All that a diagnosis measures of a run. A long run is measured in some of its parts."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from slicetime.tracking.run import Run
from slicetime.x264.measure.frame_costs import COSTS, Workload, merged, workload_of
from slicetime.x264.measure.open_spans import unfinished
from slicetime.x264.measure.thread_use import Figures, Measurer
from slicetime.x264.settings import Setup

SURVEYED_PARTS = 8
# More encoders than this in one process are a server's separate jobs, and no ladder.
MAX_RUNGS = 16


@dataclass(frozen=True)
class Survey:
    run: Run
    first: Measurer
    """Of the run's first part, which is all of a short run."""
    steady: Figures
    parts: list[Figures]
    ceilings_fps: dict[str, float]
    used_cpus: float
    workload: Workload | None
    """None if the trace lacks what the simulator needs."""
    lookahead_left_open: bool

    @property
    def setup(self) -> Setup:
        return self.first.setup

    def application_us(self, until_us: int) -> float:
        """The caller's time in the application, up to this moment of the trace."""
        elapsed_us = max(0, until_us - self.run.start_us)
        if self.first.run is self.run:
            return self.first.caller.elapsed_us(0, elapsed_us)["application"]
        return self.steady.application_share * elapsed_us


def survey_of(run: Run, others: Sequence[Run] = (), *, simulated: bool = True) -> Survey | None:
    """None if it is too short to have a steady state."""
    first, parts, workloads, ceilings = None, [], [], defaultdict(list)
    clock: list[int] = []
    siblings = [other for other in others if side_by_side(run, other)]
    for part in run.parts(SURVEYED_PARTS):
        measurer = Measurer(part, siblings)
        if not (steady_us := measurer.stretch_to_judge()):
            continue
        first, offset_us = first or measurer, part.start_us - run.start_us
        parts.append(measurer.measure(*steady_us).shifted(offset_us))
        for stage, fps in measurer.ceilings_fps().items():
            ceilings[stage].append(fps)
        if simulated and can_simulate(measurer):
            workloads.append(workload_of(part, measurer.caller))
        if "process_cpu" in part.fields:
            clock += part.events["process_cpu"].drop_nulls().gather([0, -1]).to_list()
        left_open = unfinished(part, "lookahead")["duration_us"].sum() > run.wall_us / 2
    if first is None:
        return None
    used_us = max(0, clock[-1] - clock[0]) if clock else 0
    return Survey(
        run=run,
        first=first,
        steady=parts[0] if first.run is run else _mean(parts, run),
        parts=parts,
        ceilings_fps={stage: statistics.harmonic_mean(each) for stage, each in ceilings.items()},
        used_cpus=used_us / max(1, run.wall_us),
        workload=_whole(workloads, run, used_us)
        if first.run is not run and workloads
        else next(iter(workloads), None),
        lookahead_left_open=left_open,
    )


def can_simulate(measurer: Measurer) -> bool:
    setup, caller = measurer.setup, measurer.caller
    has_settings = setup.x264.rows and setup.x264.threads and setup.machine.capacity
    has_frames = len(caller.times_of("encode_stop")) > 1 and len(caller.pictures_us) > 1
    return bool(measurer.has_cpu and has_settings and has_frames)


def side_by_side(run: Run, other: Run) -> bool:
    """Whether one process runs both at the same time."""
    ends_us = run.start_us + run.wall_us, other.start_us + other.wall_us
    if max(run.start_us, other.start_us) >= min(ends_us):
        return False
    return all(run.settings.get(key) == other.settings.get(key) for key in ("pid", "pid_namespace"))


def _whole(workloads: list[Workload], run: Run, used_us: int) -> Workload:
    def mean_us(*names: str) -> float:
        return statistics.mean(
            sum(float(each.frames[n].sum()) for n in names) / each.frames.height
            for each in workloads
        )

    cpu_us = mean_us(*(name for names in COSTS.values() for name in names if name != "gap_us"))
    factors = {
        "cpu": used_us / run.frame_count / cpu_us if used_us and cpu_us else 1,
        "gap_us": run.wall_us / run.frame_count / max(1e-9, mean_us("gap_us")),
    }
    return merged(workloads, run.frame_count, factors)


def _mean(parts: list[Figures], run: Run) -> Figures:
    weights = [each.end_us - each.start_us for each in parts]

    def mean(values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            return {key: mean([each[key] for each in values]) for key in values[0]}
        return None if None in values else statistics.fmean(values, weights)

    whole: dict[str, Any] = {"start_us": 0, "end_us": run.wall_us, "frames": run.frame_count}
    same: dict[str, Any] = {
        "has_workers": parts[0].has_workers,
        "other_encoders": parts[0].other_encoders,
    }
    means = {
        each.name: mean([getattr(part, each.name) for part in parts]) for each in fields(Figures)
    }
    return Figures(**means | whole | same)
