from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.cli.traces import Traces
from slicetime.output.text import as_json


def diagnose(
    logs: options.Logs = None,
    fps: options.Fps = None,
    max_latency: options.MaxLatency = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit 1 if, live, it stalls, drops, falls behind or is late."),
    ] = False,
    json: options.Json = False,
    run: options.RunNumber = None,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Say what limits each run, and what to change."""
    from slicetime.analysis.diagnosis import Question, check_failures, diagnosis_of, limiting_run
    from slicetime.output.diagnosis_text import diagnosis_json, diagnosis_text, job_json, job_text

    traces = Traces(logs, phase, plugin, time_unit)
    asked = Question(fps, max_latency, live=check)
    results = [(each, diagnosis_of(each, asked)) for each in traces.chosen_runs(run)]
    job = limiting_run(results)
    if json:
        runs = [diagnosis_json(*result) for result in results]
        text = as_json({"job": job and job_json(*job), "runs": runs})
    else:
        texts = [diagnosis_text(*result) for result in results]
        text = "\n\n".join([job_text(*job), *texts] if job else texts)
    console.gated_result(text, check_failures(results) if check else [])
    traces.finish()
