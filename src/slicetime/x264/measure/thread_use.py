"""The figures that a verdict rests on. Each is None if the trace cannot support it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slicetime.tracking.run import Run
from slicetime.x264.events import EDGES
from slicetime.x264.measure.caller import Caller
from slicetime.x264.measure.lookahead_costs import helpers_cpu_us
from slicetime.x264.measure.open_spans import unfinished
from slicetime.x264.steady import steady_state

# Fewer frames than this may be a single group of B-frames, and show only its rhythm.
MIN_FRAMES = 20
# An application that sleeps for less of the time than this is not waiting for its input.
ASLEEP = 0.1


@dataclass(frozen=True)
class Figures:
    """One stretch of a run. Rates and shares are of its wall time; 1.0 is one CPU or thread."""

    start_us: int
    end_us: int
    frames: int
    shares: dict[str, float]
    has_workers: bool
    other_encoders: int
    """In the same process, at the same time."""
    application_on_cpu: float | None
    process_cpu: float | None
    encoder_cpu: float | None
    in_slices: float
    in_ref_waits: float | None
    waiting_for_cpu: float | None
    lookahead_busy: float | None

    @property
    def fps(self) -> float:
        return self.frames * 1e6 / (self.end_us - self.start_us)

    def shifted(self, by_us: int) -> "Figures":
        return replace(self, start_us=self.start_us + by_us, end_us=self.end_us + by_us)

    @property
    def largest_stage(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    @property
    def application_share(self) -> float:
        """0 if the caller's waits could not be seen."""
        return self.shares.get("application", 0)

    @property
    def application_asleep(self) -> float:
        return self.application_share - (self.application_on_cpu or 0)

    @property
    def application_cpu(self) -> float | None:
        """CPUs used outside x264, unless other encoders are in that figure too."""
        if self.process_cpu is None or self.encoder_cpu is None or self.other_encoders:
            return self.application_on_cpu
        return max(self.application_on_cpu or 0, self.process_cpu - self.encoder_cpu)

    @property
    def ref_wait_share(self) -> float | None:
        """Of the time in slices."""
        known = self.in_ref_waits is not None and self.in_slices
        return (self.in_ref_waits or 0) / self.in_slices if known else None


class Measurer:
    def __init__(self, run: Run, siblings: Sequence[Run] = ()) -> None:
        self.run, self.caller = run, Caller(run)
        self.setup = self.caller.setup.in_ladder() if siblings else self.caller.setup
        self.outputs = _outputs(run)
        self.outputs_us: NDArray[np.int64] = self.outputs["t_us"].to_numpy() - run.start_us
        self.siblings = siblings
        """The other encoders that its process runs at the same time."""
        self.has_cpu = run.phase("slice")["cpu_us"].count() > 0
        self._finished = {name: run.phase(name) for name in EDGES}
        self._unfinished = {name: unfinished(run, name) for name in EDGES}

    def stretch_to_judge(self) -> tuple[int, int] | None:
        """The steady state, with as little of the draining as leaves enough frames.

        Of a run that mostly waits for its first frame, the draining says nothing: all of it counts.
        """
        given = self.caller.pictures_us if self.caller.marks_pictures else np.empty(0)
        for last_us in (given, self.caller.times_of("thread_create"), self.outputs_us):
            if span := steady_state(self.outputs_us, last_us):
                start_us, end_us = map(int, span)
                if self._frames(start_us, end_us) >= MIN_FRAMES:
                    is_mostly_filling = last_us is not given and 2 * start_us > self.run.wall_us
                    return 0 if is_mostly_filling else start_us, end_us
        return None

    def measure(self, start_us: int, end_us: int) -> Figures:
        wall_us = end_us - start_us
        elapsed = self.caller.elapsed_us(start_us, end_us)
        caller_cpu = self.caller.cpu_us(start_us, end_us)

        def rate(phase: str, column: str = "duration_us") -> float:
            return self._inside(self._finished[phase], column, start_us, end_us) / wall_us

        def open_rate(phase: str) -> float:
            left_open_us = self._inside(self._unfinished[phase], "duration_us", start_us, end_us)
            return rate(phase) + left_open_us / wall_us

        encoder_cpu = waiting = None
        if self.has_cpu and caller_cpu:
            in_calls = (sum(caller_cpu.values()) - caller_cpu["application"]) / wall_us
            on_workers = rate("slice", "cpu_us") if self.caller.has_workers else 0
            helpers = helpers_cpu_us(self.run) / max(1, self.run.wall_us)
            encoder_cpu = in_calls + on_workers + rate("lookahead", "cpu_us") + helpers
            asleep = sum(rate(wait) - rate(wait, "cpu_us") for wait in ("ref_wait", "peer_wait"))
            waiting = max(0, rate("slice") - rate("slice", "cpu_us") - asleep)
        saw_waits = (
            self.setup.recording.probe in ("threads", "pthread")
            or self.run.phase("ref_wait").height
        )
        return Figures(
            start_us=start_us,
            end_us=end_us,
            frames=self._frames(start_us, end_us),
            shares={stage: us / sum(elapsed.values()) for stage, us in elapsed.items()},
            has_workers=self.caller.has_workers,
            other_encoders=len(self.siblings),
            application_on_cpu=caller_cpu["application"] / wall_us if caller_cpu else None,
            process_cpu=self._process_cpu(start_us, end_us),
            encoder_cpu=encoder_cpu,
            in_slices=open_rate("slice"),
            in_ref_waits=open_rate("ref_wait") if saw_waits else None,
            waiting_for_cpu=waiting,
            lookahead_busy=open_rate("lookahead") or None,
        )

    def ceilings_fps(self) -> dict[str, float]:
        """The speed at which each serial stage would need a whole CPU, and all work every CPU."""
        run, whole = self.run, (0, self.run.wall_us)
        cpu_us = self.caller.cpu_us(*whole) or {}
        cost_us = {
            stage: cpu_us.get(stage, 0.0) for stage in ("application", "lookahead", "serial")
        }
        left_open = self._unfinished["lookahead"]["duration_us"].sum() > run.wall_us / 100
        if left_open:
            # Its CPU time was never written.
            cost_us["lookahead"] = 0
        elif on_own_thread := run.phase("lookahead")["cpu_us"].sum():
            cost_us["serial"] += cost_us["lookahead"]
            cost_us["lookahead"] = float(on_own_thread)
        machine = self.setup.machine
        if (used := self._process_cpu(*whole)) and machine.capacity:
            cost_us["cpu"] = machine.work(used) * run.wall_us / machine.work(machine.capacity)
        return {stage: run.frame_count * 1e6 / us for stage, us in cost_us.items() if us > 0}

    def _frames(self, start_us: int, end_us: int) -> int:
        return int(np.diff(np.searchsorted(self.outputs_us, [start_us, end_us], side="right"))[0])

    def _inside(self, spans: pl.DataFrame, column: str, start_us: int, end_us: int) -> float:
        """A span that is partly inside counts in proportion."""
        low, high = self.run.start_us + start_us, self.run.start_us + end_us
        inside = pl.col("end_us").clip(low, high) - pl.col("start_us").clip(low, high)
        part = pl.col(column) * (inside / pl.col("duration_us").clip(1))
        return float(spans.select(part.sum()).item())

    def _process_cpu(self, start_us: int, end_us: int) -> float | None:
        if "process_cpu" not in self.run.fields:
            return None
        time = pl.col("t_us") - self.run.start_us
        samples = self.caller.events.drop_nulls("process_cpu").filter(
            time.is_between(start_us, end_us)
        )
        if samples.height < 2:
            return None
        used, passed = (samples[name][-1] - samples[name][0] for name in ("process_cpu", "t_us"))
        return used / passed if passed > 0 and used >= 0 else None


def _outputs(run: Run) -> pl.DataFrame:
    """`frame` and `t_us` of each frame as it left the encoder, in order of time."""
    returned = run.events.filter(pl.col("event") == "encode_stop").select("frame", "t_us")
    if returned.is_empty():
        returned = run.work.select("frame", t_us="end_us")
    return returned.group_by("frame").agg(pl.max("t_us")).sort("t_us", "frame")
