"""A run's distributions and totals, folded a part at a time."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime.live import pts
from slicetime.live.clock import timing_of
from slicetime.model.phase import spellings
from slicetime.model.results import Metric
from slicetime.tracking.run import Run, tables_of

# Work whose frame has not come out by the end of a part is among its last rows.
IN_FLIGHT = 20_000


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


class Tally:
    """How often each duration occurred. That is exact, and stops growing in a long run."""

    def __init__(self) -> None:
        self.values, self.counts = np.empty(0, np.int64), np.empty(0, np.int64)

    def add(self, durations_us: pl.Series) -> None:
        values, counts = np.unique(durations_us.drop_nulls().to_numpy(), return_counts=True)
        values, counts = np.append(self.values, values), np.append(self.counts, counts)
        order = np.argsort(values, kind="stable")
        firsts = np.flatnonzero(np.diff(values[order], prepend=-1))
        if len(firsts):
            self.values, self.counts = values[order][firsts], np.add.reduceat(counts[order], firsts)

    def distribution(self) -> Distribution:
        if not (count := int(self.counts.sum())):
            return Distribution()
        total = int(self.values @ self.counts)
        ranks = [1, *(-(-count * percent // 100) for percent in (50, 95, 99, 100))]
        figures = self.values[np.searchsorted(self.counts.cumsum(), ranks)].tolist()
        return Distribution(count, total, total / count, *figures)


@dataclass(frozen=True)
class Share:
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
    work_split: dict[str, Share] | None
    frame_types: dict[str, Distribution]
    tallies: dict[str, Tally]

    @property
    def work_name(self) -> str:
        return "_".join(spellings(self.run.pipeline.work))

    def share(self, distribution: Distribution) -> float | None:
        return distribution.total_us / self.run.wall_us if self.run.wall_us else None


def run_stats(run: Run) -> Stats:
    phases = {name: Tally() for name in run.phases}
    call, latency, by_type, split = Tally(), Tally(), _ByType(), _Split()
    for part in run.parts():
        for name, tally in phases.items():
            tally.add(tables_of(part).durations(name))
        if "pts" in run.fields or "type" in run.fields:
            pictures = tables_of(part).pictures()
            latency.add(pictures["pts_latency_us"])
            by_type.add(part.work, pictures)
        if "pts" in run.fields:
            call.add(_call_times(part))
        if "cpu" in run.fields:
            split.add(part)
    kinds = dict.fromkeys([*run.pipeline.frame_types, *sorted(by_type.tallies)])
    return Stats(
        run=run,
        phases={name: tally.distribution() for name, tally in phases.items()},
        metrics=list(run.metrics.values()),
        call=call.distribution(),
        latency=latency.distribution(),
        work_split=split.shares(run),
        frame_types={k: by_type.tallies[k].distribution() for k in kinds if k in by_type.tallies},
        tallies=phases,
    )


def latencies(run: Run) -> pl.Series:
    """From each picture going in to its packet coming out, in order of frames."""
    if "pts" not in run.fields:
        return pl.Series(dtype=pl.Int64)
    pictures = (tables_of(part).pictures().sort("frame") for part in run.parts())
    return pl.concat(each["pts_latency_us"].drop_nulls() for each in pictures)


def kbps_of(run: Run) -> float | None:
    """Where pts leave out frames of the declared rate, the others last that much longer."""
    timing = timing_of(next(run.parts()))
    if "bytes" not in run.fields or not timing.fps:
        return None
    pictures = pl.concat(tables_of(part).pictures().select("bytes", "pts") for part in run.parts())
    if not len(sizes := pictures["bytes"].drop_nulls().to_numpy()):
        return None
    stamps, length = np.unique(pictures["pts"].drop_nulls().to_numpy()).astype(float), 1.0
    if per_frame := pts.pts_per_frame(stamps, timing, timing.fps):
        length = float(pts.frame_steps(stamps, np.zeros(len(stamps)), per_frame, timing.fps).mean())
    return float(sizes.mean()) * 8 / 1000 * timing.fps / length


def output_times(run: Run) -> pl.Series:
    """When each frame came out, in order."""
    return tables_of(run).outputs()["t_us"]


def _call_times(run: Run) -> pl.Series:
    pipeline, tables = run.pipeline, tables_of(run)
    edges = tables.occurrences(pipeline.enters, pipeline.leaves, pipeline.returns_empty)
    edges = pl.concat([tables.earlier().tail(1), edges])
    entered = pl.col("event").is_in(spellings(pipeline.enters))
    return edges.select(pl.col("t_us").diff().filter(~entered & entered.shift())).to_series()


class _ByType:
    def __init__(self) -> None:
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self._untyped: pl.DataFrame | None = None
        self._types: pl.DataFrame | None = None

    def add(self, work: pl.DataFrame, pictures: pl.DataFrame) -> None:
        """A frame's type may be given in the part before its work ends, or in the one after."""
        work, types = work["frame", "duration_us"], pictures["frame", "type"].drop_nulls()
        work, known = (
            _after(self._untyped, work),
            _after(self._types, types).unique("frame", keep="last"),
        )
        for (kind,), group in work.join(known, "frame").group_by("type"):
            self.tallies[str(kind)].add(group["duration_us"])
        self._untyped, self._types = work.join(known, "frame", "anti").tail(IN_FLIGHT), types


class _Split:
    """The time in work: running, in each kind of wait, and waiting for a CPU."""

    def __init__(self) -> None:
        self._total_us: Counter[str] = Counter()
        self._asleep_us: Counter[str] = Counter()
        self._unplaced: dict[str, pl.DataFrame] = {}

    def add(self, part: Run) -> None:
        if (work := part.work.drop_nulls("cpu_us")).height:
            self._total_us.update(
                working=int(work["cpu_us"].sum()), all=int(work["duration_us"].sum())
            )
        for name in part.pipeline.waits:
            # Only the waits inside finished work: a trace can end in the middle of some.
            waits = _after(self._unplaced.get(name), part.phase(name))
            inside = waits.join(work, ["frame", "tid"], "semi", nulls_equal=True)
            self._asleep_us[name] += int(
                (inside["duration_us"] - inside["cpu_us"].fill_null(0)).sum()
            )
            self._unplaced[name] = waits.tail(IN_FLIGHT).join(
                work, ["frame", "tid"], "anti", nulls_equal=True
            )

    def shares(self, run: Run) -> dict[str, Share] | None:
        if "all" not in self._total_us:
            return None
        left = total = self._total_us["all"]
        amounts = {"working": ("working", self._total_us["working"])}
        amounts |= {n: (label, self._asleep_us[n]) for n, label in run.pipeline.waits.items()}
        shares = {}
        for name, (label, us) in (amounts | {"cpu_wait": ("waiting for a CPU", total)}).items():
            left -= (us := min(left, max(0, us)))
            shares[name] = Share(label, us, us / total if total else None)
        return shares


def _after(earlier: pl.DataFrame | None, table: pl.DataFrame) -> pl.DataFrame:
    return table if earlier is None else pl.concat([earlier, table])
