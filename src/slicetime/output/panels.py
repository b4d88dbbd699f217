"""Charts of tracks and of profiler reports."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from slicetime.errors import SlicetimeError
from slicetime.model.results import Bars, Track
from slicetime.output import raster
from slicetime.output.figure import Chart, new_chart, upright_lines
from slicetime.output.palette import INK, MUTED, SERIES
from slicetime.output.text import number, printable
from slicetime.profiles import Profile

COLUMNS = 1200
MAX_LABELS, MAX_LANES, MAX_SPANS = 32, 24, 5000
NO_PHASE = "#DDD5C4"
LABEL_LETTERS, LETTER_IN = 44, 0.075


@dataclass(frozen=True)
class Lanes:
    name: str
    spans: pl.DataFrame


@dataclass(frozen=True)
class Panel:
    source: Profile
    content: Bars | Track | Lanes


def panels_of(profiles: Sequence[Profile], *, tracks: bool) -> list[Panel]:
    panels = []
    for profile in profiles:
        report = profile.report
        if report.spans is not None and report.spans.height:
            panels.append(Panel(profile, Lanes(report.spans_title, report.spans)))
        series: list[Bars | Track] = [*(report.tracks if tracks else ()), *report.bars]
        panels += [Panel(profile, each) for each in series if each.data["value"].count()]
    return panels


def panels_figure(panels: Sequence[Panel]) -> Chart:
    if not panels:
        raise SlicetimeError("the report has nothing to chart; leave out -o to print it")
    with new_chart() as figure:
        figure.set_size_inches(10, panels_height(panels))
        draw_panels(figure, panels)
    return figure


def panels_height(panels: Sequence[Panel]) -> float:
    return sum(_height(panel) + 0.75 for panel in panels) + 0.2


def draw_panels(figure: Figure | SubFigure, panels: Sequence[Panel]) -> None:
    heights = [_height(panel) for panel in panels]
    # Beside a taller timeline, the panels keep their size and leave the rest empty.
    spare = figure.bbox.height / figure.dpi - panels_height(panels)
    grid = figure.add_gridspec(len(panels) + 1, height_ratios=[*heights, max(spare, 0.001)])
    for place, panel in enumerate(panels):
        axes, content = figure.add_subplot(grid[place]), panel.content
        if isinstance(content, Bars):
            _draw_bars(axes, content, panel.source.colours)
        elif isinstance(content, Lanes):
            _draw_lanes(axes, content)
        else:
            data = content.data.drop_nulls("t_us").sort("t_us", maintain_order=True)
            track = Track(name=content.name, unit=content.unit, data=data)
            draw_track(axes, track, 0, max(1, data["t_us"][-1]))
            axes.xaxis.set_major_formatter("{x:,.12g}")
            if place + 1 == len(panels) or not isinstance(panels[place + 1].content, Track):
                axes.set_xlabel("ms on the report's clock")
        if not place or panel.source is not panels[place - 1].source:
            title = f"{printable(panel.source.path.name, 50)}\n{axes.get_title('left')}"
            axes.set_title(title)


def draw_track(axes: Axes, track: Track, start_us: int, end_us: int) -> None:
    unit = f" ({track.unit})" if track.unit else ""
    axes.set_title(printable(track.name + unit, 100), pad=3)
    points = raster.extremes(track.data, start_us, end_us, COLUMNS)
    if not points["high"].count():
        axes.text(0.5, 0.5, "no values here", transform=axes.transAxes, color=MUTED, ha="center")
        axes.set_yticks([])
        return
    time = np.append(points["t_us"].to_numpy(), end_us) / 1000
    low, high, last = (points[name].cast(pl.Float64).to_numpy() for name in ("low", "high", "last"))
    x, y = np.repeat(time, 2)[1:-1], np.repeat(last, 2)
    axes.fill_between(x, y, color=SERIES[0], alpha=0.12, lw=0)
    axes.plot(x, y, color=SERIES[0], lw=1)
    upright_lines(axes, time[:-1], low, high, SERIES[0])
    bottom, top = min(0, np.nanmin(low)), max(0, np.nanmax(high))
    axes.set_ylim(bottom * 1.1, top * 1.1 or 1)
    axes.set_xlim(start_us / 1000, end_us / 1000)
    axes.yaxis.set_major_formatter(lambda value, _: _short(value))
    axes.locator_params(axis="y", nbins=3, integer=bool(np.all(np.nan_to_num(high) % 1 == 0)))


def _height(panel: Panel) -> float:
    content = panel.content
    if isinstance(content, Bars):
        series = content.data["series"].n_unique() if "series" in content.data else 1
        labels = min(MAX_LABELS, content.data["label"].n_unique())
        return labels * (0.08 + 0.14 * min(series, len(SERIES))) + (0.3 if series > 1 else 0.1)
    if isinstance(content, Lanes):
        return 0.5 * min(MAX_LANES, content.spans["lane"].n_unique()) + 0.3
    return 0.7


def _draw_bars(axes: Axes, bars: Bars, phase_colours: dict[str, str]) -> None:
    data = bars.data.filter(pl.col("value").cast(pl.Float64).is_finite())
    data = data.with_columns(pl.lit("").alias(c) for c in ("series", "phase") if c not in data)
    all_labels, all_series = (data[c].unique(maintain_order=True) for c in ("label", "series"))
    labels, series = all_labels.to_list()[:MAX_LABELS], all_series.to_list()[: len(SERIES)]
    thickness = 0.8 / max(1, len(series))
    drawn = []
    for place, name in enumerate(series):
        own = data.filter(pl.col("series").eq_missing(name), pl.col("label").is_in(labels))
        own = own.unique("label", keep="first", maintain_order=True)
        rows = [labels.index(label) + 0.1 + thickness * place for label in own["label"]]
        plain = NO_PHASE if "phase" in bars.data else SERIES[place]
        colours = [phase_colours.get(phase, plain) for phase in own["phase"]]
        drawn.append(axes.barh(rows, own["value"], thickness, align="edge", color=colours))
        texts = [f"{v:.1f}%" if bars.unit.startswith("%") else _short(v) for v in own["value"]]
        axes.bar_label(drawn[-1], texts, padding=3, size=8)
    _label_rows(axes, labels)
    axes.margins(x=0.5 / _width_in(axes) + 0.04)
    axes.xaxis.set_major_formatter(lambda value, _: _short(value))
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel(printable(bars.unit, 60))
    cut = _cut(len(labels), len(all_labels)) + _cut(len(series), len(all_series), " series")
    axes.set_title(_wrapped(bars.name + cut))
    if len(series) > 1:
        _legend(axes, drawn, series)
    elif phases := [name for name in phase_colours if name in data["phase"].cast(pl.String)]:
        keys = {name: phase_colours[name] for name in phases} | {"several, or not known": NO_PHASE}
        _legend(axes, [Patch(color=colour) for colour in keys.values()], list(keys), "runs in")


def _legend(axes: Axes, keys: Sequence[Any], names: Sequence[str], title: str = "") -> None:
    labels = [printable(name, 24) for name in names]
    key = axes.legend(keys, labels, title=title, loc="upper left", handlelength=1, fontsize=8)
    key.set(bbox_to_anchor=(1, 1), alignment="left")


def _draw_lanes(axes: Axes, lanes: Lanes) -> None:
    every = lanes.spans["lane"].unique(maintain_order=True).to_list()
    spans = lanes.spans.drop_nulls(["name", "start_us", "end_us"])
    spans = spans.filter(pl.col("lane").is_in(every[:MAX_LANES])).head(MAX_SPANS)
    narrowest = (pl.col("end_us") - pl.col("start_us")).min() / pl.max("end_us")
    letters = (spans.select(narrowest).item() or 0) * _width_in(axes) / LETTER_IN
    kinds = spans.partition_by("name")[: len(SERIES)]
    drawn = []
    for colour, kind in zip(SERIES, kinds, strict=False):
        rows = [every.index(lane) + 0.5 for lane in kind["lane"]]
        left, right = kind["start_us"] / 1e6, kind["end_us"] / 1e6
        drawn.append(axes.barh(rows, right - left, 0.7, left, color=colour, ec="white", lw=0.6))
        if "value" in kind:
            texts = ["" if value is None else _short(value) for value in kind["value"]]
            ink = "white" if colour == SERIES[0] else INK
            turn = 90 * (letters < max(map(len, texts)))
            if letters > 1.5:
                axes.bar_label(
                    drawn[-1], texts, label_type="center", size=7, color=ink, rotation=turn
                )
    _label_rows(axes, every[:MAX_LANES])
    axes.set_xlabel("seconds")
    axes.set_title(_wrapped(lanes.name + _cut(min(len(every), MAX_LANES), len(every))))
    _legend(axes, drawn, [kind["name"][0] for kind in kinds])


def _width_in(axes: Axes) -> float:
    """Roughly: the layout is not done yet, and labels and a legend take about this much."""
    figure = axes.get_figure(root=False)
    return max(1, float(figure.bbox.width / figure.dpi) - 3.5) if figure else 1


def _label_rows(axes: Axes, labels: list[str]) -> None:
    axes.set_yticks(np.arange(len(labels)) + 0.5, [_elided(label) for label in labels], size=8)
    axes.tick_params(axis="y", length=0, labelcolor="black")
    axes.set_ylim(max(1, len(labels)), 0)
    axes.grid(axis="x")


def _elided(label: str) -> str:
    """Symbols differ at both ends, so the middle goes."""
    text = printable(label)
    return text if len(text) <= LABEL_LETTERS else f"{text[:14]}…{text[15 - LABEL_LETTERS :]}"


def _wrapped(title: str) -> str:
    return textwrap.fill(printable(title, 140), 48)


def _cut(shown: int, total: int, what: str = "") -> str:
    return f" (first {shown} of {total}{what})" if shown < total else ""


def _short(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'k' else size):.3g}{suffix}"
    return number(float(value))
