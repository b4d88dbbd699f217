"""The timeline's data for the HTML report's script."""

import base64
import gzip
import json

import polars as pl

from slicetime.analysis.detail import Detail
from slicetime.analysis.overview import Overview
from slicetime.analysis.timeline import Timeline
from slicetime.model.results import Track
from slicetime.output.text import printable
from slicetime.tracking.run import origin_of


def packed_timeline(overview: Overview) -> str:
    """Gzipped JSON in base64, in which no text from a trace can end the script element."""
    run, paced = overview.run, overview.pace.frames
    document = {
        "offset": run.start_us - min(each.start_us for each in origin_of(run).runs),
        "wall": run.wall_us,
        "life": printable(run.pipeline.life_meaning),
        "pace": {
            "time": _steps(paced["t_us"]),
            "life": paced["life_us"].to_list(),
        },
        "marks": _marks(overview),
        "details": list(map(_detail, overview.details)),
    }
    encoded = json.dumps(document, separators=(",", ":")).encode()
    return base64.b64encode(gzip.compress(encoded, 5, mtime=0)).decode()


def _marks(overview: Overview) -> list[tuple[str, int, int]]:
    """Each with its kind, start and length."""
    stalls = dict(overview.pace.stalls.select("start_us", "end_us").rows())
    others = (each for each in overview.diagnosis.incidents if each.t_us not in stalls)
    return [
        *(("stall", start_us, end_us - start_us) for start_us, end_us in stalls.items()),
        *(("incident", each.t_us, each.duration_us) for each in others),
    ]


def _detail(detail: Detail) -> dict[str, object]:
    held, timelines = detail.frames, detail.timelines
    start_us = min(timeline.start_us for timeline in timelines.values())
    end_us = max(timeline.end_us for timeline in timelines.values())
    return {
        "start": start_us,
        "end": end_us,
        "frames": {
            "start": _steps(held["start_us"]),
            "duration": (held["end_us"] - held["start_us"]).to_list(),
            "type": [kind and printable(kind, 12) for kind in held["type"]],
            "bytes": held["bytes"].to_list(),
        },
        "views": {view: _view(timeline) for view, timeline in timelines.items()},
        "tracks": [_track(track, start_us, end_us) for track in timelines["thread"].tracks],
    }


def _steps(values: pl.Series) -> list[int]:
    """Differences, which compress far better."""
    return values.cast(pl.Int64).diff().fill_null(values.head(1).sum()).to_list()


def _view(timeline: Timeline) -> dict[str, object]:
    phases = []
    for name, style in timeline.styles.items():
        look = style.look
        bars = timeline.bars[name].sort("start_us")
        phases.append(
            {
                "name": printable(name, 60),
                "meaning": look.meaning,
                "colour": look.colour,
                "inside": look.inside,
                "underline": style.underline,
                "work": style.is_work,
                "band": (style.top, style.height),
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
    links = timeline.path
    path = {
        "start": _steps(links["start_us"]),
        "duration": (links["end_us"] - links["start_us"]).to_list(),
        "row": _steps(links["row"]),
    }
    return {"rows": rows, "phases": phases, "path": path, "inferred": timeline.lanes_inferred}


def _labelled(timeline: Timeline, phase: str) -> bool:
    """A frame's row already names it, and background work is for no one frame."""
    return (
        bool(timeline.run.pipeline.work)
        and timeline.view == "thread"
        and timeline.styles[phase].look.kind != "background"
    )


def _track(track: Track, start_us: int, end_us: int) -> dict[str, object]:
    first = max(0, track.data["t_us"].search_sorted(start_us, side="right") - 1)
    points = track.data[first:].filter(pl.col("t_us") <= end_us)
    return {
        "name": printable(track.name if ":" in track.name else track.name.replace("_", " "), 100),
        "unit": printable(track.unit, 40),
        "time": _steps(points["t_us"]),
        "value": points["value"].round_sig_figs(5).to_list(),
    }
