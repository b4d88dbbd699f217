"""A run's distributions and totals."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime.model import Metric
from slicetime.timeline.run import Run


@dataclass(frozen=True)
class Distribution:
    """Percentiles are by nearest rank, so each is a duration that really occurred."""

    count: int = 0
    total_us: int = 0
    mean_us: float | None = None
    min_us: int | None = None
    p50_us: int | None = None
    p95_us: int | None = None
    p99_us: int | None = None
    max_us: int | None = None


@dataclass(frozen=True)
class SliceSplit:
    """Where the time inside slices went. The four add up to it."""

    working_us: int
    ref_wait_us: int
    peer_wait_us: int
    cpu_wait_us: int


@dataclass(frozen=True)
class Stats:
    run: Run
    phases: dict[str, Distribution]
    metrics: list[Metric]
    call: Distribution
    latency: Distribution
    slice_split: SliceSplit | None
    frame_types: dict[str, Distribution]

    def share(self, distribution: Distribution) -> float | None:
        return distribution.total_us / self.run.wall_us if self.run.wall_us else None


def run_stats(run: Run, metrics: list[Metric]) -> Stats:
    return Stats(
        run=run,
        phases={name: distribution(run.phase(name)["duration_us"]) for name in run.phases},
        metrics=metrics,
        call=distribution(call_times(run)) if "pts" in run.fields else Distribution(),
        latency=distribution(latencies(run)),
        slice_split=slice_split(run),
        frame_types=_by_frame_type(run),
    )


def distribution(durations_us: pl.Series) -> Distribution:
    ordered = np.sort(durations_us.drop_nulls().to_numpy())
    if not (count := len(ordered)):
        return Distribution()
    total = int(ordered.sum())
    ranks = [1, *(-(-count * percent // 100) for percent in (50, 95, 99, 100))]
    return Distribution(count, total, total / count, *(int(ordered[rank - 1]) for rank in ranks))


def latencies(run: Run) -> pl.Series:
    """From each picture going in to its packet coming out."""
    if "pts" not in run.fields:
        return pl.Series(dtype=pl.Int64)
    return run.frames["pts_latency_us"].drop_nulls()


def output_times(run: Run) -> pl.DataFrame:
    """`frame` and `t_us` of each frame as it left the encoder, in order of time."""
    returned = run.events.filter(pl.col("event") == "encode_stop").select("frame", "t_us")
    if returned.is_empty():
        returned = run.phase("slice").select("frame", t_us="end_us")
    return returned.group_by("frame").agg(pl.max("t_us")).sort("t_us", "frame")


def call_times(run: Run) -> pl.Series:
    event = pl.col("event")
    edges = run.events.filter(event.is_in(["encode_start", "encode_stop", "encode_empty"]))
    returned = (event != "encode_start") & (event.shift() == "encode_start")
    return edges.select(pl.col("t_us").diff().filter(returned)).to_series()


def slice_split(run: Run) -> SliceSplit | None:
    """None unless the slices carry their thread's CPU time."""
    slices = run.phase("slice").drop_nulls("cpu_us")
    if slices.is_empty():
        return None

    def asleep_us(name: str) -> int:
        # Only the waits in these slices: a trace can end in the middle of one.
        waits = run.phase(name).join(slices, ["frame", "tid"], "semi", nulls_equal=True)
        return max(0, int((waits["duration_us"] - waits["cpu_us"].fill_null(0)).sum()))

    total = int(slices["duration_us"].sum())
    working = min(total, int(slices["cpu_us"].sum()))
    references = min(total - working, asleep_us("ref_wait"))
    peers = min(total - working - references, asleep_us("peer_wait"))
    return SliceSplit(working, references, peers, total - working - references - peers)


def _by_frame_type(run: Run) -> dict[str, Distribution]:
    if "type" not in run.fields:
        return {}
    slices = run.phase("slice").join(run.frames.select("frame", "type").drop_nulls(), "frame")
    groups = {str(kind): group for (kind,), group in slices.group_by("type")}
    usual = [kind for kind in ("IDR", "I", "P", "Bref", "B") if kind in groups]
    kinds = dict.fromkeys([*usual, *sorted(groups)])
    return {kind: distribution(groups[kind]["duration_us"]) for kind in kinds}
