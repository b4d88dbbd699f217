import os
import sys
from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.cli.traces import Traces


def summary(
    context: typer.Context,
    logs: options.Logs = None,
    verbose: Annotated[
        bool,
        typer.Option("--verbose", "-v", help="First print the delay of each join that waited."),
    ] = False,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Print each phase's average. This is the default command."""
    if not logs and console.is_terminal(sys.stdin):
        console.result(context.find_root().get_help())
    else:
        print_summary(logs, verbose, phase, plugin, time_unit)


def print_summary(
    logs: options.Logs,
    verbose: bool = False,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    # Pairing keeps one CPU busy and keeps up with two that parse. More would only cost memory.
    os.environ.setdefault("POLARS_MAX_THREADS", "2" if (os.cpu_count() or 1) > 2 else "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from slicetime.analysis.summary import Summary, verbose_spans
    from slicetime.output.stats_text import summary_text

    traces = Traces(logs, phase, plugin, time_unit, progress=not verbose)
    tracker, totals = traces.tracker(all_fields=False), Summary()
    for steps in traces.follow(tracker):
        totals.add(steps)
        if verbose and (spans := verbose_spans(steps)):
            console.result("\n".join(f"{us} (f={frame})" for us, frame in spans))
    console.result(summary_text([totals.lines(run) for run in tracker.runs]))
    traces.finish()
