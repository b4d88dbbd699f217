"""Everything that the HTML page shows of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slicetime.analysis.diagnosis import diagnosis_of
from slicetime.analysis.stats import Stats, run_stats
from slicetime.analysis.styles import looks_of
from slicetime.analysis.timeline import Timeline, View, build_timeline, select_frames
from slicetime.model.diagnosis import Diagnosis
from slicetime.model.pipeline import Look
from slicetime.profiles import Profile, tracks_on
from slicetime.tracking.run import Run

# What one page holds, over all its runs. Beyond this a browser is slow to open it.
MAX_RUNS, MAX_FRAMES, MAX_SPANS = 50, 200_000, 4_000_000
VIEWS: tuple[View, ...] = ("frame", "thread")
PATH_FRAMES = 20_000
SLOWEST = 10
BINS = 32


@dataclass(frozen=True)
class Overview:
    run: Run
    stats: Stats
    diagnosis: Diagnosis
    looks: dict[str, Look]
    histograms: dict[str, list[float]]
    held: pl.DataFrame
    """The rows of `run.frames` that the timelines hold."""
    timelines: dict[View, Timeline]
    slowest: list[dict[str, Any]]


def overviews(
    runs: Sequence[Run], frames: range | None, profiles: Sequence[Profile], offset_s: float
) -> list[Overview]:
    runs = runs[:MAX_RUNS]
    if frames is not None:
        select_frames(pl.concat(run.frames.select("frame") for run in runs), frames)
    found = []
    for run in runs:
        held, looks = _held_frames(run, frames, len(runs)), looks_of(run)
        timelines = {}
        if held.height:
            shown = range(held["frame"][0], held["frame"][-1] + 1)
            tracks = tracks_on(run, profiles, offset_s)
            timelines = {
                view: build_timeline(run, view, shown, tracks, path_frames=PATH_FRAMES)
                for view in VIEWS
            }
        elif looks and not run.pipeline.work:
            timelines = {
                "thread": build_timeline(run, "thread", None, tracks_on(run, profiles, offset_s))
            }
        overview = Overview(
            run=run,
            stats=run_stats(run),
            diagnosis=diagnosis_of(run),
            looks=looks,
            histograms={name: _histogram(run.phase(name)["duration_us"]) for name in looks},
            held=held,
            timelines=timelines,
            slowest=_slowest(held, run.pipeline.life or run.phases),
        )
        found.append(overview)
    return found


def _held_frames(run: Run, frames: range | None, run_count: int) -> pl.DataFrame:
    """The rows of `run.frames` that fit: if not all, those around the slowest."""
    held = run.frames
    if frames is not None:
        held = held.filter(pl.col("frame").is_between(frames.start, frames.stop - 1))
    spans = sum(run.phase(name).height for name in run.phases)
    room = max(1, min(MAX_FRAMES, MAX_SPANS * run.frames.height // max(1, spans)) // run_count)
    slowest = (held["end_us"] - held["start_us"]).arg_max() or 0
    return held.slice(max(0, min(slowest - room // 2, held.height - room)), room)


def _histogram(durations_us: pl.Series) -> list[float]:
    """From the least to the greatest, with square-root heights so that one outlier shows."""
    counts = np.sqrt(np.histogram(durations_us.to_numpy().astype(float), BINS)[0])
    return [max(0.08, round(n / counts.max(), 2)) if n else 0 for n in counts.tolist()]


def _slowest(frames: pl.DataFrame, parts: Sequence[str]) -> list[dict[str, Any]]:
    life = pl.col("end_us") - pl.col("start_us")
    slowest = frames.with_columns(life_us=life).sort("life_us", "frame", descending=[True, False])
    return [
        row | {"longest": max(parts, key=lambda part: row[f"{part}_us"] or 0)}
        for row in slowest.head(SLOWEST).iter_rows(named=True)
    ]
