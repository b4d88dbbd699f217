import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slicetime.cli import console, options
from slicetime.cli.traces import Traces
from slicetime.errors import SlicetimeError
from slicetime.output.text import as_json
from slicetime.plugins.manager import Plugins
from slicetime.trace import Trace

if TYPE_CHECKING:
    from slicetime.analysis.diagnosis import Question

# Of more runs than this, the JSON too has only the longest.
MOST_IN_JSON = 1000


def diagnose(
    logs: options.Logs = None,
    fps: options.Fps = None,
    max_latency: options.MaxLatency = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit 1 if, live, it stalls, drops, falls behind or is late."),
    ] = False,
    details: Annotated[
        bool, typer.Option("--details", help="Show every remedy and figure, not one screen.")
    ] = False,
    json: options.Json = False,
    run: options.RunNumber = None,
    phase: options.Phases = None,
    plugin: options.PluginSpecs = None,
    time_unit: options.TimeUnit = "us",
) -> None:
    """Say where a command's time went, what limits it, and what to change."""
    from slicetime.advise.account import account_of, longest
    from slicetime.advise.jobs import with_own_cause
    from slicetime.analysis.diagnosis import Question, check_failures, diagnosis_of, limiting_run
    from slicetime.output.account_text import account_json, report_text
    from slicetime.output.diagnosis_text import diagnosis_json, job_json

    asked = Question(fps, max_latency, live=check)
    if logs and not logs[1:] and os.path.isdir(logs[0]):  # noqa: PTH112 (it never raises)
        if check or run:
            raise SlicetimeError("--check and --run are for one trace; name a file of the folder")
        plugins = Plugins(plugin or (), readers=False)
        trace_of = partial(Trace, phases=phase or (), plugins=plugins, time_unit=time_unit)
        _print_jobs(Path(logs[0]), trace_of, asked, details=details, json=json)
        return
    traces = Traces(logs, phase, plugin, time_unit)
    chosen = traces.chosen_runs(run)
    wants_all = check or (json and len(chosen) <= MOST_IN_JSON)
    results = [
        (each, diagnosis_of(each, asked)) for each in (chosen if wants_all else longest(chosen))
    ]
    if len(chosen) == len(traces.runs):
        account = account_of(results)
    else:
        account, results = None, [(each, with_own_cause(each, found)) for each, found in results]
    if json:
        job = limiting_run(results)
        runs = [diagnosis_json(*result) for result in results]
        text = as_json(
            {
                "command": account and account_json(account),
                "job": job and job_json(*job),
                "run_count": len(chosen),
                "runs": runs,
            }
        )
    else:
        text = report_text(results, account, len(chosen), details=details)
    failures = check_failures(results) if check else []
    console.gated_result(text, [f"failed: {each}" for each in failures], fails=bool(failures))
    traces.finish()


def _print_jobs(
    folder: Path, trace_of: Callable[[Path], Trace], asked: "Question", *, details: bool, json: bool
) -> None:
    from slicetime.cli.jobs import jobs_in
    from slicetime.output.jobs_text import folder_text, job_entry

    jobs = jobs_in(folder, trace_of, asked, every=details or json)
    entries = {"jobs": list(map(job_entry, jobs))}
    console.result(as_json(entries) if json else folder_text(jobs, details=details))
