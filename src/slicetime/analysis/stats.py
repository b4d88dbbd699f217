"""A run's distributions and totals."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime.model.phase import spellings
from slicetime.model.results import Metric
from slicetime.tracking.run import Run, tables_of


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
class Part:
    """Of the time inside a pipeline's work."""

    label: str
    total_us: int
    share: float | None


@dataclass(frozen=True)
class Stats:
    run: Run
    phases: dict[str, Distribution]
    metrics: list[Metric]
    call: Distribution
    latency: Distribution
    work_split: dict[str, Part] | None
    frame_types: dict[str, Distribution]

    @property
    def work_name(self) -> str:
        return "_".join(spellings(self.run.pipeline.work))

    def share(self, distribution: Distribution) -> float | None:
        return distribution.total_us / self.run.wall_us if self.run.wall_us else None


def run_stats(run: Run) -> Stats:
    return Stats(
        run=run,
        phases={name: distribution(run.phase(name)["duration_us"]) for name in run.phases},
        metrics=list(run.metrics.values()),
        call=distribution(call_times(run)) if "pts" in run.fields else Distribution(),
        latency=distribution(latencies(run)),
        work_split=work_split(run),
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


def output_times(run: Run) -> pl.Series:
    """When each frame came out, in order."""
    left = tables_of(run).occurrences(run.pipeline.leaves)
    if left.is_empty():
        left = run.work.select("frame", t_us="end_us")
    return left.group_by("frame").agg(pl.max("t_us"))["t_us"].sort()


def call_times(run: Run) -> pl.Series:
    pipeline = run.pipeline
    edges = tables_of(run).occurrences(pipeline.enters, pipeline.leaves, pipeline.returns_empty)
    entered = pl.col("event").is_in(spellings(pipeline.enters))
    return edges.select(pl.col("t_us").diff().filter(~entered & entered.shift())).to_series()


def work_split(run: Run) -> dict[str, Part] | None:
    """Running, each kind of wait, and waiting for a CPU. None without the threads' CPU times."""
    work = run.work.drop_nulls("cpu_us")
    if work.is_empty():
        return None
    left = total = int(work["duration_us"].sum())
    amounts = {"working": ("working", int(work["cpu_us"].sum()))}
    for name, label in run.pipeline.waits.items():
        # Only the waits inside finished work: a trace can end in the middle of some.
        waits = run.phase(name).join(work, ["frame", "tid"], "semi", nulls_equal=True)
        amounts[name] = label, int((waits["duration_us"] - waits["cpu_us"].fill_null(0)).sum())
    parts = {}
    for name, (label, us) in (amounts | {"cpu_wait": ("waiting for a CPU", total)}).items():
        left -= (us := min(left, max(0, us)))
        parts[name] = Part(label, us, us / total if total else None)
    return parts


def _by_frame_type(run: Run) -> dict[str, Distribution]:
    if "type" not in run.fields:
        return {}
    work = run.work.join(run.frames.select("frame", "type").drop_nulls(), "frame")
    groups = {str(kind): group for (kind,), group in work.group_by("type")}
    usual = [kind for kind in run.pipeline.frame_types if kind in groups]
    kinds = dict.fromkeys([*usual, *sorted(groups)])
    return {kind: distribution(groups[kind]["duration_us"]) for kind in kinds}
