"""Predicted speed by thread count, with a line for each machine."""

import itertools
import math
from collections.abc import Sequence

import polars as pl
from matplotlib.axes import Axes

from slicetime.analysis.diagnosis import scaling_curves
from slicetime.errors import SlicetimeError
from slicetime.model.diagnosis import Prediction
from slicetime.output.figure import Chart, new_chart
from slicetime.output.palette import INK, SERIES
from slicetime.output.stats_text import run_title
from slicetime.tracking.run import Run
from slicetime.words import counted


def prediction_chart(results: Sequence[tuple[Run, Prediction]]) -> Chart:
    with new_chart() as figure:
        figure.set_size_inches(8.5, 0.4 + 4.2 * len(results))
        figure.suptitle("Predicted speed on an ideal machine", x=0.01, ha="left", weight="bold")
        for (axes,), (run, prediction) in zip(
            figure.subplots(len(results), squeeze=False), results, strict=True
        ):
            axes.set_title(f"from {run_title(run)}")
            _draw(axes, prediction)
    return figure


def _draw(axes: Axes, prediction: Prediction) -> None:
    if not (curves := scaling_curves(prediction)):
        raise SlicetimeError("the simulation does not match this run, so there is nothing to draw")
    for curve, colour in zip(curves, itertools.cycle(SERIES)):
        jobs = curve["jobs"][0]
        label = counted(curve["cpus"][0], "CPU") + f", each of {jobs} jobs" * (jobs > 1)
        axes.plot(curve["threads"], curve["fps"], "o-", color=colour, ms=3.5, lw=1.6, label=label)
        if "fps_low" in curve and curve["fps_low"].count():
            axes.fill_between(
                *curve["threads", "fps_low", "fps_high"], color=colour, alpha=0.15, lw=0
            )
    enough = pl.concat(curves).filter("enough")
    if enough.height:
        ring = {"ms": 11, "mfc": "none", "mec": INK, "label": "more threads stop paying"}
        axes.plot(enough["threads"], enough["fps"], "o", **ring)  # type: ignore[arg-type]
    threads, cpus = prediction.recorded["threads"], prediction.recorded["cpus"]
    label = f"measured, on {counted(cpus, 'CPU')}"
    axes.plot(threads, prediction.measured_fps, "D", color=INK, ms=6, label=label)
    counts = sorted({threads, *pl.concat(curves)["threads"]})
    counts = [
        count for count, above in itertools.pairwise([*counts, math.inf]) if above > 1.15 * count
    ]
    axes.set_xscale("log")
    axes.set_xticks(counts, [f"{count:g}" for count in counts])
    axes.minorticks_off()
    axes.set(xlabel="threads", ylabel="frames per second", ylim=(0, None))
    axes.grid()
    axes.legend(loc="upper left")
