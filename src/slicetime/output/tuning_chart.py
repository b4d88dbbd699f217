"""A tuning's findings as a chart of speed against bits."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from slicetime.experiment.tune.findings import Findings, Result
from slicetime.output.figure import Chart, new_chart
from slicetime.output.palette import INK, MUTED, SERIES
from slicetime.output.tuning_text import outcome

BIT_TICKS = (-0.5, -0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 9)


def tuning_chart(findings: Findings) -> Chart:
    every, own = [*findings.results, *findings.tried], findings.results[0]
    with new_chart() as figure:
        figure.set_size_inches(8.5, 5.6 + 0.16 * len(findings.results))
        axes, key = figure.subplots(2, height_ratios=[5, 0.17 * len(findings.results)])
        figure.suptitle("Speed against bits", x=0.01, ha="left", weight="bold")
        if findings.recommended:
            choice = findings.results[findings.recommended]
            axes.set_title(f"{findings.recommended} is {outcome(findings, choice)}")

        stock = sorted((each for each in every if each.stock), key=lambda each: each.speedup)
        _draw(axes, [own, *stock], "s-", MUTED, "stock presets", ms=4, lw=0.8)
        mixed = [each for each in findings.tried if not each.stock]
        _draw(axes, mixed, "o", SERIES[0], "mixed settings, estimated", ms=4, alpha=0.35, mew=0)
        for each in stock:
            _label(axes, each, each.settings.split()[0], (-6, 5), ha="right", color=MUTED)
        for number, each in enumerate(findings.results):
            colour = SERIES[2] if number == findings.recommended else SERIES[0] if number else INK
            ends = [each.speedup_low or each.speedup, each.speedup_high or each.speedup]
            axes.plot(ends, [1 + each.bits] * 2, color=colour, lw=1.5)
            name = "measured, with 95% interval" if each.checked else "estimated"
            _draw(axes, [each], "o", colour, name * (number == 1), ms=7)
            _label(axes, each, str(number or "yours"), (3, -14), color=colour, weight="bold")
            text = textwrap.shorten(each.settings, 130)
            key.text(0, number, f"{number or 'yours'}:  {text}", color=colour, va="center")
        if findings.target:
            axes.axvline(findings.target, color=SERIES[1], ls="--", lw=1, label="the goal")
        key.set_ylim(len(findings.results) - 0.5, -0.5)
        key.axis("off")

        axes.set(yscale="log", xlabel="speed-up of the whole command")
        axes.set_ylabel(f"change in size at equal {findings.metric.upper()}")
        axes.margins(0.08, 0.1)
        low, high = axes.get_ylim()
        ticks = [1 + tick for tick in BIT_TICKS if low <= 1 + tick <= high]
        if len(ticks) >= 3:
            axes.set_yticks(ticks)
            axes.yaxis.set_minor_locator(NullLocator())
        else:
            axes.set_yscale("linear")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda size, _: f"{size - 1:+.0%}"))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda speedup, _: f"{speedup:g}x"))
        axes.grid()
        axes.legend(loc="upper left")
    return figure


def _draw(
    axes: Axes, results: Sequence[Result], style: str, colour: str, label: str, **look: Any
) -> None:
    places = [each.speedup for each in results], [1 + each.bits for each in results]
    axes.plot(*places, style, color=colour, label=label if results else "", **look)


def _label(axes: Axes, result: Result, text: str, offset: tuple[int, int], **look: Any) -> None:
    axes.annotate(
        text, (result.speedup, 1 + result.bits), offset, textcoords="offset points", **look
    )
