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
    from slicetime.analysis.diagnosis import diagnosis_of, limiting_run
    from slicetime.output.diagnosis_text import diagnosis_json, diagnosis_text, job_json, job_text

    traces = Traces(logs, phase, plugin, time_unit)
    results = [(each, diagnosis_of(each, fps=fps)) for each in traces.chosen_runs(run)]
    job = limiting_run(results)
    if json:
        runs = [diagnosis_json(*result) for result in results]
        console.result(as_json({"job": job and job_json(*job), "runs": runs}))
    else:
        texts = [diagnosis_text(*result) for result in results]
        console.result("\n\n".join([job_text(*job), *texts] if job else texts))
    traces.finish()
