"""What a timeline shows, whichever way it is drawn. Times count from the run's start."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from slicetime.analysis.lanes import WORKER_PHASES, thread_lanes
from slicetime.errors import SlicetimeError
from slicetime.model import Track
from slicetime.timeline.run import Run
from slicetime.timeline.tables import lives

View = Literal["frame", "thread"]

# Enough rows to see a pattern, and few enough to read each.
WINDOW_FRAMES = 24
PROLOG_PARTS = ("prolog_cp", "prolog_rc", "prolog_etc")


@dataclass(frozen=True)
class Timeline:
    run: Run
    view: View
    rows: pl.Series
    """The label of each row: a frame number or a thread's name."""
    bars: dict[str, pl.DataFrame]
    """By phase: `row`, `frame`, `start_us`, `end_us`, and `part` of `parts` that share a row."""
    start_us: int
    end_us: int
    caption: str
    lanes_inferred: bool
    tracks: list[Track]
    """By `t_us`, in order. A null value is a gap."""
    lives: pl.DataFrame
    """Every frame of the run."""


def build_timeline(
    run: Run,
    view: View,
    frames: range | None,
    tracks: Sequence[Track] = (),
    window: int = WINDOW_FRAMES,
) -> Timeline:
    """Without `frames`, it shows `window` frames from the middle of the run."""
    every = lives(run)
    if every.is_empty():
        raise SlicetimeError(
            f"run {run.number} has no whole phase to draw; name its events with --phase"
        )
    if run.phase("slice").height > 1.5 * every.height:
        # Sliced frames do not overlap in time, and need taller rows.
        window //= 2
    shown = select_frames(every, frames) if frames is not None else _middle(every, window)
    caption = f"frames {shown['frame'][0]} to {shown['frame'][-1]}"
    if shown.height < every.height:
        middle = "" if frames is not None else ", from the middle of the run"
        caption += f" ({shown.height:,} of {every.height:,}{middle})"

    names = _drawn_phases(run, view)
    if view == "frame":
        rows, inferred = shown["frame"], False
        bars = _side_by_side({name: _in_rows(run.phase(name), rows) for name in names})
        # A row holds more than its frame's life, such as the calls that fill the lookahead.
        edges = pl.concat(table.select("start_us", "end_us") for table in (shown, *bars.values()))
        start_us, end_us = edges.select(pl.min("start_us"), pl.max("end_us")).row(0)
    else:
        start_us, end_us = shown.select(pl.min("start_us"), pl.max("end_us")).row(0)
        if shown.height == every.height:
            start_us, end_us = min(start_us, run.start_us), max(end_us, run.start_us + run.wall_us)
        in_time = (pl.col("end_us") >= start_us) & (pl.col("start_us") <= end_us)
        lanes = thread_lanes(run, {name: run.phase(name).filter(in_time) for name in names})
        rows, inferred = pl.Series(lanes.names), lanes.inferred
        bars = {name: _whole_row(table) for name, table in lanes.spans.items()}
        if inferred:
            caption += "; worker lanes are inferred, not taken from thread ids"

    times = pl.col("start_us", "end_us") - run.start_us
    columns = "row", "frame", times, "part", "parts"
    return Timeline(
        run=run,
        view=view,
        rows=rows,
        bars={name: table.select(columns) for name, table in bars.items() if table.height},
        start_us=start_us - run.start_us,
        end_us=max(end_us, start_us + 1) - run.start_us,
        caption=caption,
        lanes_inferred=inferred,
        tracks=[on_time_axis(track, run, every) for track in tracks],
        lives=every.with_columns(times),
    )


def select_frames(table: pl.DataFrame, frames: range) -> pl.DataFrame:
    chosen = table.filter(pl.col("frame").is_between(frames.start, frames.stop - 1))
    if chosen.is_empty():
        low, high = table.select(low=pl.min("frame"), high=pl.max("frame")).row(0)
        has = "none" if low is None else f"frames {low} to {high}"
        raise SlicetimeError(f"--frames selects nothing; the run has {has}")
    return chosen


def _middle(every: pl.DataFrame, count: int) -> pl.DataFrame:
    return every.slice(max(0, (every.height - count) // 2), count)


def _drawn_phases(run: Run, view: View) -> list[str]:
    found = {name for name in run.phases if run.phase(name).height}
    has_only_some_parts = "prolog" in found and not found.issuperset(PROLOG_PARTS)
    left_out = set(PROLOG_PARTS) if has_only_some_parts else {"prolog"}
    if view == "frame" and found != {"lookahead"}:
        # It works on no one frame.
        left_out.add("lookahead")
    return [name for name in run.phases if name not in left_out]


def _in_rows(spans: pl.DataFrame, frames: pl.Series) -> pl.DataFrame:
    """The spans of these frames, which are in order. A search is much quicker than a join."""
    spans = spans["frame", "start_us", "end_us", "tid"]
    spans = spans.filter(pl.col("frame").is_between(frames[0], frames[-1])).rechunk()
    rows = pl.Series(np.searchsorted(frames.to_numpy(), spans["frame"].to_numpy()), dtype=pl.UInt32)
    return spans.with_columns(row=rows).filter(frames[rows] == spans["frame"])


def _whole_row(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(part=pl.lit(0, pl.UInt32), parts=pl.lit(1, pl.UInt32))


def _side_by_side(bars: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Sliced threads work on one frame at once, so each gets a part of its row."""
    slices = bars["slice"]
    placed = {name: _whole_row(table) for name, table in bars.items()}
    if slices["row"].n_unique() == slices.height:
        return placed
    part = pl.col("start_us").rank("ordinal").over("row") - 1
    placed["slice"] = slices.with_columns(part=part, parts=pl.len().over("row"))
    owners = placed["slice"].select("row", "tid", "part", "parts").unique(["row", "tid"])
    for name in WORKER_PHASES[1:]:
        placed[name] = bars[name].join(owners, ["row", "tid"], nulls_equal=True)
    return placed


def on_time_axis(track: Track, run: Run, every: pl.DataFrame) -> Track:
    data = track.data.with_columns(pl.col("value").cast(pl.Float64))
    if "t_us" not in data:
        frame = pl.col("frame").cast(pl.Int64, strict=False)
        data = data.select(frame, "value").join(every.select("frame", t_us="start_us"), "frame")
    data = data.select(pl.col("t_us").cast(pl.Int64, strict=False) - run.start_us, "value")
    data = data.drop_nulls("t_us").sort("t_us", maintain_order=True)
    data = data.with_columns(pl.when(pl.col("value").is_finite()).then("value"))
    return Track(name=track.name, unit=track.unit, data=data)
