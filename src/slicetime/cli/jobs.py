"""`diagnose` on a folder, with one trace for each job."""

import os
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from slicetime.advise.account import account_of, longest
from slicetime.advise.jobs import Job, job_of_trace
from slicetime.analysis.diagnosis import Question, diagnosis_of
from slicetime.cli import console
from slicetime.errors import SlicetimeError
from slicetime.record.job_folder import start_of
from slicetime.trace import Trace

# Unless all are asked for. A job that failed is always looked at.
MOST_DIAGNOSED = 50
ENDING, ENDING_BYTES = re.compile(rb"status=(\d*) interrupted=0 took_us=(\d+)\n"), 1 << 14


def jobs_in(
    folder: Path, trace_of: Callable[[Path], Trace], asked: Question, *, every: bool
) -> list[Job]:
    """Slowest first."""
    paths = sorted(
        p for p in folder.glob("*.log*") if p.is_file() and p.name[0] != "." and p.stat().st_size
    )
    if not paths:
        raise SlicetimeError(
            f"{folder} holds no trace; have jobs run through 'slicetime record --into'"
        )
    endings = {path: _ending_of(path) for path in paths}
    paths.sort(key=lambda path: -(endings[path][1] or 1 << 62))
    jobs = []
    with console.progress(len(paths), after_s=1) as report, warnings.catch_warnings():
        # The table says how each job ended.
        warnings.simplefilter("ignore")
        for number, path in enumerate(paths):
            (has_failed, took_us), start = endings[path], start_of(path)
            began = f"{start.astimezone():%b %d %H:%M:%S}" if start else ""
            job = Job(str(path), took_us or 0, began)
            if every or has_failed or number < MOST_DIAGNOSED or not took_us:
                report(number, path.name)
                job = _diagnosed(job, trace_of(path), asked)
            jobs.append(job)
    return sorted(jobs, key=lambda job: -job.wall_us)


def _ending_of(path: Path) -> tuple[bool, int | None]:
    """Whether it failed, and its length, if its last lines tell."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - ENDING_BYTES))
        found = ENDING.search(file.read())
    return (int(found[1] or 0) != 0, int(found[2])) if found else (False, None)


def _diagnosed(job: Job, trace: Trace, asked: Question) -> Job:
    try:
        results = [(run, diagnosis_of(run, asked)) for run in longest(trace.runs)]
    except SlicetimeError as error:
        return replace(job, trouble=str(error).removeprefix(f"{trace.title}: "))
    return job_of_trace(job.name, job.start, job.wall_us, results, account_of(results))
