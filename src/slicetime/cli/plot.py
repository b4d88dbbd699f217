import os
import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from slicetime.cli import console, options
from slicetime.cli.reports import for_charts, read_reports, tracks_on
from slicetime.cli.traces import Traces
from slicetime.output.files import check_destination


def plot(
    logs: options.Logs = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .png, .svg or .pdf. Without it, the terminal."
        ),
    ] = None,
    by: Annotated[Literal["frame", "thread"], typer.Option(help="What a row is.")] = "frame",
    frames: options.Frames = None,
    run: options.RunNumber = None,
    with_reports: options.Reports = None,
    offset: options.Offset = 0,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Draw a Gantt chart, by frame or by thread."""
    from slicetime.analysis.timeline import build_timeline

    traces = Traces(logs, phase, plugin, time_unit, with_reports)
    if output:
        check_destination(
            output, options.CHART_EXTENSIONS, [*traces.sources, *(with_reports or ())]
        )
    reports = for_charts(read_reports(with_reports, traces.plugins))
    chosen = traces.run(run)
    report_tracks = tracks_on(chosen, reports, offset)
    if report_tracks and frames is None:
        # A profiler's intervals are longer than the usual window.
        frames = options.parse_frames(":")
    tracks = [*traces.plugins.measure(chosen).tracks, *report_tracks]
    timeline = build_timeline(chosen, by, frames, tracks)

    if output:
        from slicetime.output.gantt import save_gantt
        from slicetime.output.panels import panels_of

        title = traces.title if run is None else f"{traces.title}, run {run}"
        save_gantt(output, timeline, title, panels_of(reports, tracks=False))
    else:
        from slicetime.output.report_text import report_text
        from slicetime.output.terminal_chart import terminal_chart

        colour = console.is_terminal(sys.stdout) and os.environ.get("TERM") != "dumb"
        colour = colour and not os.environ.get("NO_COLOR")
        chart = terminal_chart(timeline, shutil.get_terminal_size().columns, colour=colour)
        console.result("\n\n".join([chart, *(report_text(*report) for report in reports)]))
    traces.finish()
