"""The Gantt chart: bars, tracks under them, and a strip for the whole run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from slicetime.analysis.timeline import Timeline
from slicetime.output import raster
from slicetime.output.figure import DPI, chart_file, upright_lines
from slicetime.output.palette import INK, LOOKS, Look, band_of, looks_shown
from slicetime.output.panels import Panel, draw_panels, draw_track, panels_height
from slicetime.output.stats_text import describe_encoder, headline
from slicetime.output.text import printable

WIDTH_IN, PANEL_WIDTH_IN = 12, 7.5
TRACK_IN, STRIP_IN, MAX_BARS_IN, POOLED_BARS_IN = 0.75, 0.9, 9, 5
COLUMNS = 1200
# Beyond these, most bars are thinner or lower than a pixel.
MAX_BARS, MAX_ROWS = 6000, 200
MAX_ROW_LABELS = 48
LEGEND_COLUMNS = 4


def save_gantt(path: Path, timeline: Timeline, title: str, panels: Sequence[Panel] = ()) -> None:
    row_in = 0.2 if timeline.view == "frame" and len(timeline.rows) > 12 else 0.4
    heights = [float(np.clip(row_in * len(timeline.rows), 1.2, MAX_BARS_IN))]
    if len(timeline.rows) > MAX_ROWS:
        heights = [POOLED_BARS_IN]
    heights += [TRACK_IN] * len(timeline.tracks) + [STRIP_IN]
    height = sum(heights) + 0.25 * len(heights) + 2.1
    with chart_file(path) as figure:
        if panels:
            figure.set_size_inches(WIDTH_IN + PANEL_WIDTH_IN, max(height, panels_height(panels)))
            grid = figure.add_gridspec(1, 2, width_ratios=[WIDTH_IN, PANEL_WIDTH_IN])
            _draw(figure.add_subfigure(grid[0]), timeline, title, heights)
            draw_panels(figure.add_subfigure(grid[1]), panels)
        else:
            figure.set_size_inches(WIDTH_IN, height)
            _draw(figure, timeline, title, heights)


def _draw(figure: Figure | SubFigure, timeline: Timeline, title: str, heights: list[float]) -> None:
    run = timeline.run
    bars, *tracks, strip = figure.subplots(len(heights), height_ratios=heights)
    facts = ", ".join(filter(None, [headline(run), describe_encoder(run)]))
    figure.suptitle(f"{printable(title, 50)}: {facts}", x=0.01, ha="left", size=11, weight="bold")

    looks = looks_shown(run.phases, timeline.bars, timeline.view)
    caption = timeline.caption
    if sum(map(len, timeline.bars.values())) > MAX_BARS or len(timeline.rows) > MAX_ROWS:
        _draw_reduced(bars, timeline, looks)
        caption += "; each pixel column shows its phases' shares"
    else:
        _draw_bars(bars, timeline, looks)
    bars.set_title(caption)
    _label_rows(bars, timeline)

    for axes, track in zip(tracks, timeline.tracks, strict=True):
        draw_track(axes, track, timeline.start_us, timeline.end_us)
    for axes in (bars, *tracks):
        axes.set_xlim(timeline.start_us / 1000, timeline.end_us / 1000)
        axes.grid(axis="x")
    for axes in (bars, *tracks)[:-1]:
        axes.tick_params(labelbottom=False)
    (bars, *tracks)[-1].set_xlabel("ms from the run's start")
    _draw_strip(strip, timeline)
    for axes in (bars, *tracks, strip):
        axes.xaxis.set_major_formatter("{x:,.12g}")

    keys = [Patch(color=look.colour) for look in looks.values()]
    labels = [
        f"{n}: {look.meaning}" if look.meaning else printable(n, 36) for n, look in looks.items()
    ]
    figure.legend(keys, labels, loc="outside lower left", ncols=LEGEND_COLUMNS, handlelength=1.2)


def _draw_bars(axes: Axes, timeline: Timeline, looks: dict[str, Look]) -> None:
    for name, look in looks.items():
        top, height = band_of(look, looks.values())
        part_height = height / pl.col("parts")
        upper = pl.col("row") + top + part_height * pl.col("part")
        lower = upper + part_height * pl.when(pl.col("parts") > 1).then(0.88).otherwise(1)
        left, right = pl.col("start_us") / 1000, pl.col("end_us") / 1000
        edges = timeline.bars[name].select(a=left, b=upper, c=right, d=lower).to_numpy()
        corners = edges[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
        # An outline keeps a bar of a few microseconds visible, and parts one slice from the next.
        outline = "white" if name == "slice" and timeline.view == "thread" else look.colour
        shapes = PolyCollection(
            list(corners), facecolors=look.colour, edgecolors=outline, linewidths=0.3, snap=False
        )
        axes.add_collection(shapes, autolim=False)
    if timeline.view == "thread" and "slice" in looks:
        _label_slices(axes, timeline, band_of(looks["slice"], looks.values()))


def _label_slices(axes: Axes, timeline: Timeline, band: tuple[float, float]) -> None:
    letter_us = (timeline.end_us - timeline.start_us) * 0.085 / (WIDTH_IN - 1)
    if len(timeline.rows) * 0.2 > MAX_BARS_IN:
        return
    seen = pl.col("start_us", "end_us").clip(timeline.start_us, timeline.end_us)
    backing = {"facecolor": LOOKS["slice"].colour, "linewidth": 0, "pad": 1}
    for row, frame, start, end in timeline.bars["slice"].select("row", "frame", seen).iter_rows():
        if end - start > letter_us * (len(str(frame)) + 1):
            x, y = (start + end) / 2000, row + band[0] + band[1] / 2
            axes.text(
                x, y, str(frame), color="white", size=8, ha="center", va="center", bbox=backing
            )


def _draw_reduced(axes: Axes, timeline: Timeline, looks: dict[str, Look]) -> None:
    rows = min(len(timeline.rows), MAX_ROWS)
    covered = np.stack(list(raster.coverage(timeline, looks, rows, COLUMNS).values()))
    total = covered.sum(axis=0)
    # Pooled frames fill their cells, or a short frame would vanish; a thread shows its idle time.
    floor = 1e-9 if timeline.view == "frame" else 1
    tops = covered.cumsum(axis=0) / np.maximum(total, floor)
    depth = max(4, MAX_BARS_IN * DPI // rows)
    margin = 0.1 if rows <= MAX_ROW_LABELS else 0
    levels = ((np.arange(depth) + 0.5) / depth - margin) / (1 - 2 * margin)
    which = np.stack([(tops < level).sum(axis=0) for level in levels], axis=1)
    which[:, levels <= 0] = len(looks)
    colours = to_rgba_array([*(look.colour for look in looks.values()), "none"])
    image = (colours * 255).astype(np.uint8)[which.reshape(rows * depth, COLUMNS)]
    extent = timeline.start_us / 1000, timeline.end_us / 1000, len(timeline.rows), 0
    axes.imshow(image, extent=extent, aspect="auto", interpolation="nearest", zorder=2)


def _label_rows(axes: Axes, timeline: Timeline) -> None:
    count = len(timeline.rows)
    rows = range(0, count, 1 if count <= MAX_ROW_LABELS else -(-count // 20))
    labels = [printable(timeline.rows[row], 24) for row in rows]
    axes.set_yticks([row + 0.45 for row in rows], labels, color=INK)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(count, 0)
    axes.set_ylabel("frame" if timeline.view == "frame" else "")


def _draw_strip(axes: Axes, timeline: Timeline) -> None:
    """Each column shows its worst frame, so that one slow frame in a million stands out."""
    lives = timeline.lives.sort("end_us")
    end_us = max(timeline.run.wall_us, timeline.end_us)
    series = {
        "dispatch to return": ("#9BB8CC", pl.col("end_us") - pl.col("start_us")),
        "time since the frame before": (INK, pl.col("end_us").diff().fill_null(0)),
    }
    for label, (colour, value) in series.items():
        points = lives.select(t_us="end_us", value=value / 1000)
        worst = raster.extremes(points, 0, end_us, COLUMNS)
        upright_lines(axes, worst["t_us"] / 1000, 0, worst["high"], colour, label)
    if timeline.end_us - timeline.start_us < 0.95 * end_us:
        shown = timeline.start_us / 1000, timeline.end_us / 1000
        axes.axvspan(*shown, color="#E69F00", alpha=0.3, lw=1, label="shown above")
    slowest = lives["frame"][(lives["end_us"] - lives["start_us"]).arg_max() or 0]
    title = f"whole run: ms per frame; frame {slowest} is the slowest"
    axes.set(xlim=(0, end_us / 1000 * 1.002), ylim=(0, None), title=title)
    key = axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderpad=0, fontsize=8)
    key.set_in_layout(False)
