"""Predictions, as text and as JSON."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from slicetime.model.diagnosis import Prediction
from slicetime.output.diagnosis_text import WIDTH, bullets
from slicetime.output.stats_text import headline, run_title
from slicetime.output.text import MISSING, duration, number, printable, table
from slicetime.tracking.run import Run, origin_of

Results = Sequence[tuple[Run, Prediction]]
HEADINGS = {"fps_low": "range", "streams": "channels"}
OF_A_RUNG = pl.selectors.ends_with("threads")


def by_job(results: Results) -> Results:
    """Of a ladder only one, with the job's own results."""
    jobs = {tuple(each.job) or run.number: (run, each) for run, each in reversed(results)}
    return [
        (run, replace(each, results=job_results(each)))
        for run, each in sorted(jobs.values(), key=lambda pair: pair[0].number)
    ]


def job_results(prediction: Prediction) -> pl.DataFrame:
    """Its latency is that of the slowest rung."""
    if not (tables := list(prediction.job.values())):
        return prediction.results
    latencies = (each["latency_us"] for each in tables if "latency_us" in each)
    return tables[0].with_columns(latency_us=pl.max_horizontal(None, *latencies))


def job_title(run: Run, prediction: Prediction) -> str:
    rungs = [each for each in origin_of(run).runs if each.number in prediction.job]
    sizes = ", ".join(printable(each.settings.get("resolution", MISSING), 12) for each in rungs)
    return f"the ladder of {len(rungs)} runs ({sizes})" if rungs else run_title(run)


def predictions_text(results: Results) -> str:
    return "\n\n".join(_text(*each) for each in by_job(results))


def predictions_json(results: Results) -> dict[str, object]:
    jobs = (
        {"runs": sorted(each.job), "results": each.results.drop(OF_A_RUNG).to_dicts()}
        for _, each in by_job(results)
        if each.job
    )
    return {"runs": [_json(*each) for each in results], "job": next(jobs, None)}


def cell(name: str, row: dict[str, Any]) -> str:
    value = row[name]
    if value is None:
        return MISSING
    if name == "fps_low":
        return f"{value:,.0f} to {row['fps_high']:,.0f}"
    if name == "streams" and row.get("streams_low") not in (None, value):
        return f"{row['streams_low']} to {value}"
    if name.endswith("_us"):
        return duration(value)
    return f"{value:,.1f}" if isinstance(value, float) else number(value)


def _text(run: Run, prediction: Prediction) -> str:
    results = prediction.results
    if rungs := [prediction.job[number] for number in sorted(prediction.job)]:
        threads = pl.concat_str([each["threads"] for each in rungs], separator="+")
        results = results.with_columns(threads=threads).drop(pl.selectors.ends_with("_threads"))
    # Two counts may come to the same, as 12 and `auto` do on eight CPUs.
    results = results.unique(maintain_order=True)
    hidden = {"fps_high", "streams_low"} | ({"jobs"} if results["jobs"].max() == 1 else set())
    hidden |= (
        {"cores"} if "cores" in results and (results["cores"] == results["cpus"]).all() else set()
    )
    names = [n for n in results.columns if n not in hidden and (n == "fps" or results[n].count())]
    heading = [HEADINGS.get(name, name).removesuffix("_us").replace("_", " ") for name in names]
    rows = [[cell(name, row) for name in names] for row in results.iter_rows(named=True)]
    measured = f"{prediction.measured_fps:,.1f} fps as one job" if rungs else headline(run)
    sections = (
        f"{job_title(run, prediction)}: {measured}",
        table([heading, *rows], left=[at for at, n in enumerate(names) if n == "bottleneck"]),
        bullets(prediction.notes),
        textwrap.fill(printable(prediction.conclusion), WIDTH),
    )
    return "\n\n".join(filter(None, sections))


def _json(run: Run, prediction: Prediction) -> dict[str, object]:
    return {
        "run": run.number,
        "fit": {"measured_fps": prediction.measured_fps, "simulated_fps": prediction.simulated_fps},
        "results": prediction.results.to_dicts(),
        "notes": prediction.notes,
        "conclusion": prediction.conclusion or None,
    }
