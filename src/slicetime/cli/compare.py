import textwrap
from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.cli.traces import Traces
from slicetime.errors import SlicetimeError
from slicetime.output.text import as_json


def compare(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A trace.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="A trace to compare with it.")],
    max_slowdown: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            callback=options.finite,
            help="Exit 1 if a frame takes more than this much longer.",
        ),
    ] = None,
    json: options.Json = False,
    run: options.RunNumber = None,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Show what changed between two traces."""
    from slicetime.analysis.comparison import compare_traces, slowdown_failures
    from slicetime.output.comparison_text import CAVEAT, comparison_json, comparison_text

    if before == after == "-":
        raise SlicetimeError("only one of the traces can be stdin; name a file for the other")
    sides = []
    for traces in [Traces([log], phase, plugin, time_unit) for log in (before, after)]:
        sides.append(traces.chosen_runs(run))
        traces.finish()
    comparisons = compare_traces(*sides)
    failures = slowdown_failures(comparisons, max_slowdown)
    if json:
        text = as_json({"runs": [comparison_json(each) for each in comparisons], "note": CAVEAT})
    else:
        text = "\n\n".join([*map(comparison_text, comparisons), textwrap.fill(CAVEAT, 88)])
    console.gated_result(text, failures)
