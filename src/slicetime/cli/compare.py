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
    from slicetime.analysis.comparison import compare_runs
    from slicetime.output.comparison_text import CAVEAT, comparison_json, comparison_text

    if before == after == "-":
        raise SlicetimeError("only one of the traces can be stdin; name a file for the other")
    sides = []
    for traces in [Traces([log], phase, plugin, time_unit) for log in (before, after)]:
        sides.append(traces.chosen_runs(run))
        traces.finish()
    if len(sides[0]) != len(sides[1]):
        counts = " and ".join(str(len(runs)) for runs in sides)
        raise SlicetimeError(f"the traces have {counts} runs; choose one with --run N")
    comparisons = [compare_runs(*pair) for pair in zip(*sides, strict=True)]

    failures = []
    for each in comparisons if max_slowdown is not None else ():
        if each.slowdown is None:
            raise SlicetimeError("cannot check --max-slowdown: a run has no finished frames")
        if round(100 * each.slowdown, 9) > (max_slowdown or 0):
            failures.append(
                f"a frame takes {each.slowdown:.1%} longer in run {each.after.number}, "
                f"over the limit of {max_slowdown:g}%"
            )
    if json:
        text = as_json({"runs": [comparison_json(each) for each in comparisons], "note": CAVEAT})
    else:
        text = "\n\n".join([*map(comparison_text, comparisons), textwrap.fill(CAVEAT, 88)])
    console.gated_result(text, failures)
