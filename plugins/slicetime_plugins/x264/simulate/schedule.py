"""x264's threads, as they would run a workload on an ideal machine."""

import itertools
from dataclasses import dataclass

import numpy as np

from slicetime_plugins.x264.measure.frame_costs import B_TYPES, Workload
from slicetime_plugins.x264.simulate.engine import Engine, Signal, Steps, Until
from slicetime_plugins.x264.simulate.thread_counts import Threading

PATH_STAGES = ("application", "lookahead", "serial", "workers")
# The pictures that an application prepares ahead, as ffmpeg's queues allow.
INPUT_QUEUE = 8
# The slowest of a lookahead's bands is over their mean by about this much for each band more.
BAND_IMBALANCE = 0.03
# A frame costs about 3% more each time that the threads double, as they stop and start more often.
COST_GROWTH = 0.045
# Beyond this many jobs, a machine's CPUs are shared out among groups of them.
MAX_JOBS = 3


@dataclass(frozen=True)
class Machine:
    cpus: float
    rivals: float = 0
    jobs: int = 1


@dataclass(frozen=True)
class Outcome:
    """Of one job, over the whole run."""

    fps: float
    steady_fps: float
    busy_cpus: float
    idle_cpus: float
    latency_us: float
    path: dict[str, float]
    """The critical path by stage, as shares of the time. The rest is waiting for a CPU."""


@dataclass(frozen=True)
class References:
    count: int
    lag: int | None
    """In rows. None if no frame is to wait for another."""


def simulate(
    workload: Workload,
    threading: Threading,
    references: References,
    machine: Machine,
    arrivals_us: list[float] | None = None,
) -> Outcome:
    """No picture comes in before its time in `arrivals_us`."""
    jobs = min(machine.jobs, MAX_JOBS)
    part = jobs / machine.jobs
    engine = Engine(machine.cpus * part, machine.rivals * part, PATH_STAGES)
    encodes = [_Encode(engine, workload, threading, references, arrivals_us) for _ in range(jobs)]
    for place, encode in enumerate(encodes):
        engine.start(encode.caller(head_start=place), "application")
    engine.run()
    return encodes[jobs // 2].outcome(jobs)


class _Encode:
    def __init__(
        self,
        engine: Engine,
        workload: Workload,
        threading: Threading,
        references: References,
        arrivals_us: list[float] | None,
    ) -> None:
        self._engine, self._workload, self._threading = engine, workload, threading
        self._references, self._arrivals_us = references, arrivals_us
        growth = (threading.frame_threads / workload.frame_threads) ** COST_GROWTH
        self._frames = (
            workload.scaled({"slice": growth}).frames.drop("rows").to_dict(as_series=False)
        )
        self._row_weights = np.array(workload.frames["rows"].to_list())
        self._count, self._rows = self._row_weights.shape
        starts = [n for n, kind in enumerate(self._frames["type"]) if kind not in B_TYPES or not n]
        self._group_ends = dict(itertools.pairwise([*starts, self._count]))
        self._sync = workload.sync_lookahead if threading.frame_threads > 1 else 0

        self._prepared = [False] * self._count
        self._given = self._taken = self._decided = self._filtering = 0
        self._output_is_held = False
        self._rows_done = [0] * self._count
        self._row_done = [Signal() for _ in range(self._count)]
        self._input_changed, self._lookahead_changed = Signal(), Signal()
        self._picture_given, self._filtered, self._frame_done = Signal(), Signal(), Signal()

        self._in_us: list[float] = []
        self._out_us: list[float] = []
        self._path_us: dict[str, float] = {}

    def caller(self, head_start: int) -> Steps:
        engine, frames, in_flight = self._engine, self._frames, self._threading.frame_threads
        # Equal jobs that start together would stay in step, as no real ones do.
        yield head_start * 1.4 * float(np.mean(frames["slice_us"]))
        for lane in range(self._workload.input_threads):
            engine.start(self._input(lane), "application")
        if self._sync:
            engine.start(self._lookahead(), "lookahead")
        held = self._workload.depth + self._sync
        for call in range(self._count + held + in_flight - 1):
            if call < self._count:
                yield from self._give(call)
            if 0 <= (frame := call - held) < self._count:
                yield from self._dispatch(frame)
            if (oldest := frame - in_flight + 1) >= 0:
                while self._rows_done[oldest] < self._rows:
                    yield self._frame_done
                engine.current.stage = "serial"
                yield frames["output_us"][oldest]
                self._out_us.append(engine.now_us)
        self._path_us = engine.current.path_us

    def outcome(self, jobs: int) -> Outcome:
        engine, in_us, out_us = self._engine, np.array(self._in_us), np.array(self._out_us)
        steady = out_us[out_us <= in_us[-1]]
        steady = steady if len(steady) > self._count // 3 else out_us
        period_us = max(1e-3, float(steady[-1] - steady[0]) / (len(steady) - 1))
        # The frames that a sample leaves out add only to the steady state.
        total = self._workload.frame_count
        wall_us = max(1, float(out_us[-1] - in_us[0]) + (total - self._count) * period_us)
        busy_cpus = engine.cpu_us / jobs * total / self._count / wall_us
        spare = (engine.idle_us + engine.cpu_us) / max(1, engine.now_us) / jobs
        return Outcome(
            fps=total * 1e6 / wall_us,
            steady_fps=1e6 / period_us,
            busy_cpus=min(busy_cpus, spare),
            idle_cpus=max(0, spare - busy_cpus),
            latency_us=float(np.mean(out_us - in_us)),
            path={stage: us / max(1, self._out_us[-1]) for stage, us in self._path_us.items()},
        )

    def _input(self, lane: int) -> Steps:
        for picture in range(lane, self._count, self._workload.input_threads):
            while picture >= self._given + INPUT_QUEUE:
                yield self._picture_given
            yield self._frames["input_us"][picture]
            self._prepared[picture] = True
            self._engine.wake(self._input_changed)

    def _give(self, picture: int) -> Steps:
        engine = self._engine
        engine.current.stage = "application"
        while not self._prepared[picture]:
            yield self._input_changed
        if picture:
            yield self._frames["application_us"][picture - 1]
        if self._arrivals_us:
            yield Until(self._arrivals_us[picture])
        self._in_us.append(engine.now_us)
        engine.current.stage = "serial"
        yield self._frames["copy_us"][picture]
        while self._sync and picture - self._taken >= self._sync + 3:
            yield self._lookahead_changed
        self._given += 1
        engine.wake(self._picture_given)

    def _dispatch(self, frame: int) -> Steps:
        engine = self._engine
        if frame in self._group_ends and not self._sync:
            engine.current.stage = "lookahead"
            yield from self._estimate(
                self._frames["decide_us"][frame] + self._frames["held_us"][frame]
            )
        while (
            frame in self._group_ends
            and self._sync
            and (self._decided <= frame or self._output_is_held)
        ):
            yield self._lookahead_changed
        while self._filtering:
            yield self._filtered
        engine.current.stage = "serial"
        is_new = self._workload.frame_threads <= frame < self._threading.frame_threads
        yield self._frames["dispatch_us"][frame] + is_new * self._workload.new_frame_us
        work = self._slices if self._threading.sliced else self._worker
        engine.start(work(frame), "workers")

    def _lookahead(self) -> Steps:
        for first, end in self._group_ends.items():
            while True:
                self._taken = self._given
                self._engine.wake(self._lookahead_changed)
                if self._taken - first > self._workload.depth or self._taken == self._count:
                    break
                yield self._picture_given
            yield from self._estimate(self._frames["decide_us"][first])
            self._decided, self._output_is_held = end, True
            yield from self._estimate(self._frames["held_us"][first])
            self._output_is_held = False
        self._engine.wake(self._lookahead_changed)

    def _estimate(self, cost_us: float) -> Steps:
        bands, serial = self._threading.lookahead_threads, self._workload.serial_share
        if bands == 1 or cost_us < 1:
            yield cost_us
            return
        yield cost_us * serial
        slowest = 1 + BAND_IMBALANCE * (bands - 1)
        mean_us = cost_us * (1 - serial) / bands
        costs = [mean_us * slowest] + [mean_us * (bands - slowest) / (bands - 1)] * (bands - 1)
        yield from self._in_parallel(costs)

    def _in_parallel(self, costs_us: list[float]) -> Steps:
        engine, done, left = self._engine, Signal(), len(costs_us)
        stage = engine.current.stage

        def band(cost_us: float) -> Steps:
            nonlocal left
            yield cost_us
            if not (left := left - 1):
                engine.wake(done)

        for cost_us in costs_us:
            engine.start(band(cost_us), stage)
        yield done

    def _slices(self, frame: int) -> Steps:
        count, rows = self._threading.threads, self._rows
        firsts = [(rows * band + count // 2) // count for band in range(count)]
        costs_us = (
            np.add.reduceat(self._row_weights[frame], firsts) * self._frames["slice_us"][frame]
        )
        filtering = self._frames["filter_share"][frame]
        yield from self._in_parallel((costs_us * (1 - filtering)).tolist())
        self._rows_done[frame], self._filtering = rows, 1
        self._engine.wake(self._frame_done)
        yield from self._in_parallel([float(costs_us.mean() * filtering)] * count)
        self._filtering = 0
        self._engine.wake(self._filtered)

    def _worker(self, frame: int) -> Steps:
        engine, done, rows = self._engine, self._rows_done, self._rows
        totals_us = [
            0.0,
            *(self._row_weights[frame].cumsum() * self._frames["slice_us"][frame]).tolist(),
        ]
        awaited, is_awaited = self._awaited(frame), self._frames["type"][frame] != "B"
        # Real rows are uneven, which costs about half a row of lag.
        lag = (self._references.lag or 0) + (0 if self._workload.has_row_times else frame % 2)
        row_by_row = is_awaited and self._threading.threads > 1
        row = 0
        while row < rows:
            allowed = rows
            for reference in awaited:
                while done[reference] < rows and done[reference] < row + lag:
                    yield self._row_done[reference]
                if done[reference] < rows:
                    allowed = min(allowed, done[reference] - lag + 1)
            while row < allowed:
                end = row + 1 if row_by_row else allowed
                yield totals_us[end] - totals_us[row]
                row = done[frame] = end
                if self._row_done[frame]:
                    engine.wake(self._row_done[frame])
        engine.wake(self._frame_done)

    def _awaited(self, frame: int) -> list[int]:
        """The latest of its references. That has waited for the older ones already."""
        types = self._frames["type"]
        if types[frame] in ("I", "IDR") or self._references.lag is None:
            return []
        # With one reference, a P-frame skips the Bref between it and the last P-frame.
        skipped = B_TYPES if types[frame] == "P" and self._references.count == 1 else ["B"]
        earlier = range(frame - 1, max(-1, frame - self._threading.threads), -1)
        return list(itertools.islice((n for n in earlier if types[n] not in skipped), 1))
