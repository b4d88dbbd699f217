import textwrap
from typing import Annotated

import typer

from slicetime import values
from slicetime.cli import console, options
from slicetime.cli.traces import Traces
from slicetime.errors import SlicetimeError
from slicetime.output.text import as_json
from slicetime.reading.source import files_in
from slicetime.tracking.run import Run


def compare(
    before: Annotated[
        str, typer.Argument(metavar="BEFORE", help="A trace, or a folder of repeats.")
    ],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="Another to compare with it.")],
    max_slowdown: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            parser=values.percentage,
            help="Exit 1 if a frame clearly takes longer, and by more than this.",
        ),
    ] = None,
    max_cpu_increase: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", parser=values.percentage, help="The same for CPU time."),
    ] = None,
    json: options.Json = False,
    run: options.RunNumber = None,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Show what changed between two traces."""
    from slicetime.experiment.comparison import compare_traces, gates
    from slicetime.output.comparison_text import caveat, comparison_json, comparison_text

    def runs_of(log: str) -> list[Run]:
        runs = (traces := Traces([log], phase, plugin, time_unit)).chosen_runs(run)
        traces.finish()
        return runs

    if before == after == "-":
        raise SlicetimeError("only one of the traces can be stdin; name a file for the other")
    comparisons = compare_traces(*(list(map(runs_of, files_in(side))) for side in (before, after)))
    failures, doubts = gates(comparisons, max_slowdown, max_cpu_increase)
    note = caveat(comparisons[0])
    if json:
        text = as_json({"runs": list(map(comparison_json, comparisons)), "note": note})
    else:
        text = "\n\n".join([*map(comparison_text, comparisons), textwrap.fill(note, 88)])
    for doubt in doubts:
        console.note(doubt)
    console.gated_result(text, failures)
