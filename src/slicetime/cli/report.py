from pathlib import Path
from typing import Annotated

import typer

from slicetime.cli import options
from slicetime.cli.reports import for_charts, read_reports, tracks_on
from slicetime.cli.traces import Traces
from slicetime.output.files import check_destination


def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="An .html file.")],
    logs: options.Logs = None,
    frames: options.Frames = None,
    run: options.RunNumber = None,
    with_reports: options.Reports = None,
    offset: options.Offset = 0,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Write a one-file page to explore and share."""
    traces = Traces(logs, phase, plugin, time_unit, with_reports)
    check_destination(output, (".html", ".htm"), [*traces.sources, *(with_reports or ())])
    from slicetime.analysis.stats import run_stats
    from slicetime.diagnosis.diagnose import diagnose
    from slicetime.output.page import MAX_RUNS, RunResults, save_page

    reports = for_charts(read_reports(with_reports, traces.plugins))
    chosen = traces.chosen_runs(run)
    results = []
    for each in chosen[:MAX_RUNS]:
        measured = traces.plugins.measure(each)
        tracks = [*measured.tracks, *tracks_on(each, reports, offset)]
        stats = run_stats(each, measured.metrics)
        results.append(RunResults(stats, diagnose(each, traces.runs), tracks))
    save_page(output, traces.title, results, len(chosen), frames, reports)
    traces.finish()
