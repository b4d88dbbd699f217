"""An encode's speed under other settings, on an ideal machine."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from slicetime import Prediction, Run, SlicetimeError
from slicetime_plugins.x264.measure.frame_costs import COSTS
from slicetime_plugins.x264.measure.thread_use import MIN_FRAMES
from slicetime_plugins.x264.measure.whole_run import survey_of
from slicetime_plugins.x264.simulate.bottleneck import simulated_verdict
from slicetime_plugins.x264.simulate.replay import AGREES, USABLE, Model, Scenario, model_of
from slicetime_plugins.x264.simulate.schedule import Machine
from slicetime_plugins.x264.simulate.thread_counts import AUTO, COUNTS

# Simulated over measured speed, beyond which not even a range means anything.
HOPELESS = 2
MAX_RESULTS = 1000
OPTIONS = {"cpus", "threads", "lookahead_threads", "jobs", "faster", "fps"}
OTHER_NAMES = {"application": "between_frames", "workers": "slice"}
FIGURES = dict.fromkeys(("fps", "fps_low", "fps_high", "busy_cpus", "latency_us"), pl.Float64)
SCHEMA = {
    **dict.fromkeys(("cpus", "threads", "lookahead_threads", "jobs"), pl.Int64),
    **FIGURES,
    "bottleneck": pl.String,
    "streams": pl.Int64,
}


def predict(run: Run, others: Sequence[Run], options: Mapping[str, Any]) -> Prediction:
    if unknown := options.keys() - OPTIONS:
        raise SlicetimeError(
            f"cannot predict for {unknown.pop()!r}; use {', '.join(sorted(OPTIONS))}"
        )
    model = _checked_model(run, others)
    setup, faster = model.setup, _factors(options.get("faster") or {})
    recorded_input = model.recorded.recorded_input and not (model.is_paced or options.get("fps"))
    all_cpus = options.get("cpus") or [max(1, round(setup.machine.capacity or 1))]
    grid = [
        (cpus, threads, helpers, jobs)
        for cpus, jobs in itertools.product(all_cpus, options.get("jobs") or [1])
        for threads in options.get("threads") or _usual_counts(model, cpus, options)
        for helpers in options.get("lookahead_threads") or [None]
    ]
    if len(grid) > MAX_RESULTS:
        raise SlicetimeError(
            f"{len(grid):,} combinations are too many; ask for {MAX_RESULTS:,} at most"
        )
    rows = [
        _result(
            model,
            Scenario(
                model.threading(cpus, threads, helpers),
                Machine(cpus, jobs=jobs),
                faster,
                recorded_input=recorded_input,
            ),
            options.get("fps"),
        )
        for cpus, threads, helpers, jobs in grid
    ]
    results = pl.DataFrame(rows, SCHEMA)
    if not model.is_within(HOPELESS):
        results = results.with_columns(
            pl.lit(None, SCHEMA[c]).alias(c) for c in (*FIGURES, "bottleneck", "streams")
        )
    return Prediction(
        measured_fps=model.measured_fps,
        simulated_fps=model.simulated_fps,
        recorded={"cpus": setup.machine.capacity or 1, "threads": model.recorded_threading.threads},
        results=results,
        notes=list(_notes(model, options, recorded_input=recorded_input)),
    )


def _checked_model(run: Run, others: Sequence[Run]) -> Model:
    if (survey := survey_of(run, others)) and (model := model_of(survey)):
        return model
    if survey is None and "cpu" in run.fields and run.frame_count:
        raise SlicetimeError(
            f"run {run.number} is too short to predict from; record over {MIN_FRAMES} frames"
        )
    raise SlicetimeError(
        f"run {run.number} lacks the frames, CPU times or settings that a prediction needs; "
        "make a trace with 'slicetime record -o run.log -- COMMAND'"
    )


def _factors(faster: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    factors = {
        OTHER_NAMES.get(name.lower(), name.lower()): 1 - part for name, part in faster.items()
    }
    if unknown := factors.keys() - COSTS.keys():
        raise SlicetimeError(
            f"cannot make {unknown.pop()!r} faster; name one of {', '.join(COSTS)}"
        )
    return tuple(factors.items())


def _usual_counts(model: Model, cpus: int, options: Mapping[str, Any]) -> list[int]:
    recorded = model.recorded_threading.threads
    if options.get("faster"):
        return [recorded]
    counts = [recorded, AUTO, *(count for count in (1, *COUNTS) if count <= 2 * cpus)]
    return sorted({model.threading(cpus, count).threads for count in counts})


def _result(model: Model, scenario: Scenario, live_fps: float | None) -> dict[str, object]:
    outcome, machine = model.outcome(scenario), scenario.machine
    # What the simulation missed in the recording may or may not happen again.
    miss = 1 if model.is_within(AGREES) else model.measured_fps / model.simulated_fps
    low, high = sorted([outcome.fps, outcome.fps * miss])
    paced = model.outcome(replace(scenario, input_fps=live_fps)) if live_fps else outcome
    return {
        "cpus": machine.cpus,
        "threads": scenario.threading.threads,
        "lookahead_threads": scenario.threading.lookahead_threads,
        "jobs": machine.jobs,
        "fps": outcome.fps,
        "fps_low": low if miss != 1 else None,
        "fps_high": high if miss != 1 else None,
        "busy_cpus": outcome.busy_cpus,
        "latency_us": paced.latency_us,
        "bottleneck": simulated_verdict(model, scenario).bottleneck,
        "streams": _streams(model, scenario, live_fps / min(USABLE, miss)) if live_fps else None,
    }


def _streams(model: Model, scenario: Scenario, needed_fps: float) -> int:
    """The most jobs at once that each reach this speed."""

    def keeps_up(jobs: int) -> bool:
        shared = replace(scenario, machine=replace(scenario.machine, jobs=jobs))
        return model.outcome(shared).steady_fps >= needed_fps

    outcome = model.outcome(scenario)
    most = int(scenario.machine.cpus * outcome.fps / outcome.busy_cpus / needed_fps)
    if not most or keeps_up(most):
        return most
    return bisect_left(range(1, most), True, key=lambda jobs: not keeps_up(jobs))


def _notes(model: Model, options: Mapping[str, Any], *, recorded_input: bool) -> Iterator[str]:
    yield model.self_check
    yield "The machine is ideal: the recorded CPUs' speed, and no SMT, cache or memory limits."
    if model.recorded.machine.rivals:
        yield (
            f"{model.setup.machine.rival.capitalize()} slowed the recording. The figures are "
            "for a machine without them."
        )
    if recorded_input:
        yield "x264 waited for its input, which is taken to come no sooner than it did."
    elif model.recorded.recorded_input:
        yield "The recording waited for its input. The figures are without that limit."
    if model.steady.other_encoders:
        yield "The process ran other encoders. Their work counts as the application's."
    if options.get("fps"):
        yield f"Streams leave {1 - USABLE:.0%} in reserve. Latency is at the live rate."
    yield from model.workload.assumptions
