from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.cli.traces import Traces
from slicetime.output.text import as_json


def diagnose(
    logs: options.Logs = None,
    fps: Annotated[
        float | None,
        typer.Option(
            metavar="N", callback=options.positive, help="Also check it as a live stream at N fps."
        ),
    ] = None,
    json: options.Json = False,
    run: options.RunNumber = None,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Say what limits each run, and what to change."""
    from slicetime.analysis.diagnosis import diagnosis_of
    from slicetime.output.diagnosis_text import diagnosis_json, diagnosis_text

    traces = Traces(logs, phase, plugin, time_unit)
    results = [(each, diagnosis_of(each, fps=fps)) for each in traces.chosen_runs(run)]
    if json:
        console.result(as_json({"runs": [diagnosis_json(*result) for result in results]}))
    else:
        console.result("\n\n".join(diagnosis_text(*result) for result in results))
    traces.finish()
