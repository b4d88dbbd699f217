"""What a timeline shows, whichever way it is drawn. Times count from the run's start."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from slicetime import hooks
from slicetime.analysis.lanes import overlap, thread_lanes
from slicetime.analysis.pace import Pace, pace_of
from slicetime.analysis.styles import Style, declared_looks, styles_of
from slicetime.errors import SlicetimeError
from slicetime.model.phase import spellings
from slicetime.model.pipeline import Look
from slicetime.model.results import Track
from slicetime.tracking.run import Run, excerpt, origin_of, tables_of
from slicetime.values import EVERY_FRAME

View = Literal["frame", "thread"]

# Enough rows to see a pattern, and few enough to read each.
WINDOW_FRAMES = 24
# Over more frames than this, a line for the critical path would hide the bars.
PATH_FRAMES = 200
NO_PATH = pl.DataFrame(schema=dict.fromkeys(("row", "start_us", "end_us"), pl.Int64))


@dataclass(frozen=True)
class Timeline:
    run: Run
    title: str
    view: View
    rows: pl.Series
    """The label of each row: a frame number or a thread's name."""
    bars: dict[str, pl.DataFrame]
    """By phase: `row`, `frame`, `start_us`, `end_us`, and `part` of `parts` that share a row."""
    styles: dict[str, Style]
    path: pl.DataFrame
    """The critical path: `row`, `start_us` and `end_us`, in order."""
    start_us: int
    end_us: int
    caption: str
    lanes_inferred: bool
    tracks: list[Track]
    """By `t_us`, in order. A null value is a gap."""
    lives: pl.DataFrame
    """Of the frames shown."""
    pace: Pace
    """Of the whole run."""


def build_timeline(
    run: Run,
    view: View,
    frames: range | None,
    more_tracks: Sequence[Track] = (),
    pace: Pace | None = None,
    path_frames: int = PATH_FRAMES,
) -> Timeline:
    """Without `frames`, it shows a few: around the longest stall, or from the middle of the run."""
    if more_tracks and frames is None:
        # A profiler's intervals are longer than the usual window.
        frames = EVERY_FRAME
    pace = pace or pace_of(run)
    if not run.pipeline.work:
        return _threads_only(run, frames, pace, more_tracks)
    if not pace.count:
        raise SlicetimeError(
            f"run {run.number} has no whole phase to draw; name its events with --phase"
        )
    where = ""
    if frames is None:
        middle = pace.middle
        where = (
            ", around the longest stall" if pace.stalls.height else ", from the middle of the run"
        )
        # Frames that several threads share need taller rows.
        shared = tables_of(run).count(spellings(run.pipeline.work)[0]) > 1.5 * pace.count
        run = excerpt(run, range(middle, middle + 1))
        every = tables_of(run).lives()
        shown = around(every, middle, WINDOW_FRAMES // (1 + shared))
    else:
        run = excerpt(run, frames)
        every = tables_of(run).lives()
        shown = select_frames(every, frames, pace.frames)
    caption = f"frames {shown['frame'][0]} to {shown['frame'][-1]}"
    if shown.height < pace.count:
        caption += f" ({shown.height:,} of {pace.count:,}{where})"

    names = _drawn_phases(run, view)
    if view == "frame":
        rows, inferred = shown["frame"], False
        bars = _side_by_side(run, {name: _in_rows(run.phase(name), rows) for name in names})
        # A row holds more than its frame's life, such as the calls that fill the encoder's buffers.
        edges = pl.concat(table.select("start_us", "end_us") for table in (shown, *bars.values()))
        start_us, end_us = edges.select(pl.min("start_us"), pl.max("end_us")).row(0)
    else:
        start_us, end_us = shown.select(pl.min("start_us"), pl.max("end_us")).row(0)
        if shown.height == pace.count:
            start_us, end_us = min(start_us, run.start_us), max(end_us, run.start_us + run.wall_us)
        in_time = (pl.col("end_us") >= start_us) & (pl.col("start_us") <= end_us)
        lanes = thread_lanes(run, {name: run.phase(name).filter(in_time) for name in names})
        rows, inferred = pl.Series(lanes.names), lanes.inferred
        bars = {name: _whole_row(table) for name, table in lanes.spans.items()}
        if inferred:
            caption += "; worker lanes are inferred, not taken from thread ids"

    path = NO_PATH
    if bars and shown.height <= path_frames:
        links = origin_of(run).plugins.ask(
            hooks.slicetime_critical_path, run=run, start_us=start_us, end_us=end_us
        )
        path = path if links is None else _path_in_rows(links, bars, view)

    times = pl.col("start_us", "end_us") - run.start_us
    columns = "row", "frame", times, "part", "parts"
    bars = {name: table.select(columns) for name, table in bars.items() if table.height}
    tracks = [*run.tracks.values(), *more_tracks]
    return Timeline(
        run=run,
        title=_title(run),
        view=view,
        rows=rows,
        bars=bars,
        styles=styles_of(run, bars, by_thread=view == "thread"),
        path=path.select("row", times),
        start_us=start_us - run.start_us,
        end_us=max(end_us, start_us + 1) - run.start_us,
        caption=caption,
        lanes_inferred=inferred,
        tracks=[on_time_axis(track, run, every) for track in tracks],
        lives=shown.with_columns(times),
        pace=pace,
    )


def _threads_only(
    run: Run, frames: range | None, pace: Pace, more_tracks: Sequence[Track]
) -> Timeline:
    run = excerpt(run, None)
    no_lives = tables_of(run).lives()
    if frames not in (None, EVERY_FRAME):
        select_frames(no_lives, frames or EVERY_FRAME)
    lanes = thread_lanes(run, {name: run.phase(name) for name in run.phases})
    if not lanes.spans:
        raise SlicetimeError(f"run {run.number} has no whole phase to draw")
    times = pl.col("start_us", "end_us") - run.start_us
    bars = {name: _whole_row(table).with_columns(times) for name, table in lanes.spans.items()}
    return Timeline(
        run=run,
        title=_title(run),
        view="thread",
        rows=pl.Series(lanes.names),
        bars=bars,
        styles=styles_of(run, bars, by_thread=True),
        path=NO_PATH,
        start_us=0,
        end_us=max(1, run.wall_us),
        caption="the whole run, which has threads and no frames",
        lanes_inferred=False,
        tracks=[on_time_axis(each, run, no_lives) for each in (*run.tracks.values(), *more_tracks)],
        lives=no_lives,
        pace=pace,
    )


def _title(run: Run) -> str:
    origin = origin_of(run)
    return f"{origin.title}, run {run.number}" if len(origin.runs) > 1 else origin.title


def select_frames(
    table: pl.DataFrame, frames: range, whole: pl.DataFrame | None = None
) -> pl.DataFrame:
    chosen = table.filter(pl.col("frame").is_between(frames.start, frames.stop - 1))
    if chosen.is_empty():
        low, high = (
            (table if whole is None else whole)
            .select(low=pl.min("frame"), high=pl.max("frame"))
            .row(0)
        )
        has = "none" if low is None else f"frames {low} to {high}"
        raise SlicetimeError(f"--frames selects nothing; the run has {has}")
    return chosen


def around(lives: pl.DataFrame, frame: int, count: int) -> pl.DataFrame:
    first = lives["frame"].search_sorted(frame) - count // 2
    return lives.slice(max(0, min(first, lives.height - count)), count)


def _drawn_phases(run: Run, view: View) -> list[str]:
    found = {name for name in run.phases if tables_of(run).count(name)}
    looks, left_out = declared_looks(run), set[str]()
    for name, look in looks.items():
        if look.parts and name in found:
            left_out.update([name] if found.issuperset(look.parts) else look.parts)
    background = {name for name, look in looks.items() if look.kind == "background"}
    if view == "frame" and found - background:
        left_out |= background
    return [name for name in run.phases if name not in left_out]


def _in_rows(spans: pl.DataFrame, frames: pl.Series) -> pl.DataFrame:
    """The spans of these frames, which are in order. A search is much quicker than a join."""
    spans = spans["frame", "start_us", "end_us", "tid"]
    spans = spans.filter(pl.col("frame").is_between(frames[0], frames[-1])).rechunk()
    rows = pl.Series(np.searchsorted(frames.to_numpy(), spans["frame"].to_numpy()), dtype=pl.UInt32)
    return spans.with_columns(row=rows).filter(frames[rows] == spans["frame"])


def _path_in_rows(links: pl.DataFrame, bars: dict[str, pl.DataFrame], view: View) -> pl.DataFrame:
    """A link goes in the row of its frame, or in the lane of its thread."""
    keys = ["frame"] if view == "frame" else ["tid"] if links["tid"].count() else ["phase", "frame"]
    rows = pl.concat(
        table.select("frame", "tid", pl.col("row").cast(pl.Int64), phase=pl.lit(name))
        for name, table in bars.items()
    )
    return links.join(
        rows.unique(keys, keep="first").select(*keys, "row"), keys, maintain_order="left"
    )


def _whole_row(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(part=pl.lit(0, pl.UInt32), parts=pl.lit(1, pl.UInt32))


def _side_by_side(run: Run, bars: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Threads that work on one frame at once each get a part of its row."""
    placed = {name: _whole_row(table) for name, table in bars.items()}
    looks = declared_looks(run)
    for name, table in bars.items():
        look = looks.get(name, Look())
        if look.inside or look.kind != "work" or look.thread == "caller":
            continue
        if table["row"].n_unique() == table.height or not (look.thread or overlap(table, "row")):
            continue
        # Without thread ids, every span is taken for another thread's.
        thread = pl.col("tid").fill_null(-pl.int_range(pl.len()))
        first = pl.struct(pl.min("start_us").over("row", "thread"), "thread")
        placed[name] = shared = (
            table.with_columns(thread=thread)
            .with_columns(first=first)
            .with_columns(
                part=pl.col("first").rank("dense").over("row") - 1,
                parts=pl.col("thread").n_unique().over("row"),
            )
        )
        owners = shared.select("row", "tid", "part", "parts").unique(["row", "tid"])
        for inner in (other for other in bars if name in looks.get(other, Look()).inside):
            placed[inner] = bars[inner].join(owners, ["row", "tid"], nulls_equal=True)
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
