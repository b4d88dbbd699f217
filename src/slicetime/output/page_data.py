"""The timeline's data for the HTML report's script."""

import base64
import gzip
import json
from collections.abc import Sequence

import polars as pl

from slicetime.analysis.timeline import Timeline, View, build_timeline
from slicetime.model import Track
from slicetime.output.palette import band_of, looks_shown
from slicetime.output.text import printable
from slicetime.timeline.run import Run

# What one page holds, over all its runs. Beyond this a browser is slow to open it.
MAX_FRAMES, MAX_SPANS = 200_000, 4_000_000
VIEWS: tuple[View, ...] = ("frame", "thread")


def held_frames(run: Run, frames: range | None, run_count: int) -> pl.DataFrame:
    """The rows of `run.frames` that fit: if not all, those around the slowest."""
    held = run.frames
    if frames is not None:
        held = held.filter(pl.col("frame").is_between(frames.start, frames.stop - 1))
    spans = sum(run.phase(name).height for name in run.phases)
    room = max(1, min(MAX_FRAMES, MAX_SPANS * run.frames.height // max(1, spans)) // run_count)
    slowest = (held["end_us"] - held["start_us"]).arg_max() or 0
    return held.slice(max(0, min(slowest - room // 2, held.height - room)), room)


def packed_timeline(run: Run, held: pl.DataFrame, tracks: Sequence[Track]) -> str:
    """Gzipped JSON in base64, in which no text from a trace can end the script element."""
    frames = range(held["frame"][0], held["frame"][-1] + 1)
    timelines = {view: build_timeline(run, view, frames, tracks) for view in VIEWS}
    start_us = min(timeline.start_us for timeline in timelines.values())
    end_us = max(timeline.end_us for timeline in timelines.values())
    document = {
        "start": start_us,
        "end": end_us,
        "frames": {
            "start": _steps(held["start_us"] - run.start_us),
            "duration": (held["end_us"] - held["start_us"]).to_list(),
            "type": [kind and printable(kind, 12) for kind in held["type"]],
            "bytes": held["bytes"].to_list(),
        },
        "views": {view: _view(timeline) for view, timeline in timelines.items()},
        "tracks": [_track(track, start_us, end_us) for track in timelines["frame"].tracks],
    }
    encoded = json.dumps(document, separators=(",", ":")).encode()
    return base64.b64encode(gzip.compress(encoded, 5, mtime=0)).decode()


def _steps(values: pl.Series) -> list[int]:
    """Differences, which compress far better."""
    return values.cast(pl.Int64).diff().fill_null(values.head(1).sum()).to_list()


def _view(timeline: Timeline) -> dict[str, object]:
    looks = looks_shown(timeline.run.phases, timeline.bars, timeline.view)
    phases = []
    for name, look in looks.items():
        bars = timeline.bars[name].sort("start_us")
        phases.append(
            {
                "name": printable(name, 60),
                "meaning": look.meaning,
                "colour": look.colour,
                "inside": look.inside,
                "underline": bool(look.underline),
                "band": band_of(look, looks.values()),
                "start": _steps(bars["start_us"]),
                "duration": (bars["end_us"] - bars["start_us"]).to_list(),
                "row": _steps(bars["row"]),
                # As text, because a frame number can be too large for JavaScript.
                "frame": bars["frame"].cast(pl.String).to_list()
                if _labelled(timeline, name)
                else None,
                "part": bars["part"].to_list(),
                "parts": bars["parts"].to_list(),
            }
        )
    rows = [printable(row, 24) for row in timeline.rows]
    return {"rows": rows, "phases": phases, "inferred": timeline.lanes_inferred}


def _labelled(timeline: Timeline, phase: str) -> bool:
    """A frame's row already names it, and the lookahead works on no one frame."""
    return timeline.view == "thread" and phase != "lookahead"


def _track(track: Track, start_us: int, end_us: int) -> dict[str, object]:
    first = max(0, track.data["t_us"].search_sorted(start_us, side="right") - 1)
    points = track.data[first:].filter(pl.col("t_us") <= end_us)
    return {
        "name": printable(track.name, 100),
        "unit": printable(track.unit, 40),
        "time": _steps(points["t_us"]),
        "value": points["value"].round_sig_figs(5).to_list(),
    }
