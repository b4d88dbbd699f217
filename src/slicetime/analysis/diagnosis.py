"""Asking the plugins what limits a run, and how it would fare under other settings."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import polars as pl

from slicetime import hooks
from slicetime.errors import SlicetimeError
from slicetime.live import findings
from slicetime.live.stream import TOO_FEW_FRAMES, Stream
from slicetime.model.command import Cause, Command, examined_in
from slicetime.model.diagnosis import Diagnosis, Prediction, Remedy
from slicetime.model.failures import failure_of
from slicetime.model.live import Live
from slicetime.tracking.run import Origin, Run, origin_of
from slicetime.words import counted

# Nobody waits for less.
LEAST_US = 300_000
RECORD = "start a shared libx264 with 'slicetime record -- COMMAND'"
NO_RULES = Diagnosis(
    bottleneck="unknown",
    summary="no plugin has rules for this program",
    shares={"unknown": 1.0},
    advice=["'slicetime stats' and 'slicetime plot --by thread' show where its time goes."],
)


@dataclass(frozen=True)
class Question:
    """The `options` of the diagnosing hook."""

    fps: float | None = None
    max_latency: float | None = None
    live: bool = False
    brief: bool = False
    """Only the verdict is wanted."""
    watching: bool = False
    """It is asked again every interval, and must be quick."""

    @property
    def is_about_live(self) -> bool:
        return bool(self.fps or self.max_latency or self.live)

    @property
    def budget_us(self) -> float:
        return (self.max_latency or 0) * 1e6


def diagnosis_of(run: Run, question: Question) -> Diagnosis:
    """The plugins' verdict, with what the rules for live streams found."""
    stream = Stream.over(run, question.fps, asked=question.is_about_live)
    live = findings.live_of(stream, question.budget_us)
    found = verdict_of(run, question, live)
    found = replace(found, incidents=[*found.incidents, *findings.incidents(stream)])
    if live is None:
        if failure := failure_of(run.settings):
            summary = found.summary if failure in found.summary else f"{failure}; {found.summary}"
            failures = [stream.death or failure, *(found.failures or ())]
            found = replace(found, summary=summary, failures=failures)
        return replace(found, details={"live": None, **found.details})
    headroom = None if found.top_fps is None else found.top_fps / live.fps - 1
    failures = [*(found.failures or ()), *live.failures]
    is_unseen = question.max_latency and live.p95_latency_us is None
    return replace(
        found,
        failures=None if is_unseen and not failures else failures,
        tables={
            f"live at {live.fps:.4g} fps": findings.rows(stream, live, headroom),
            **found.tables,
        },
        details={"live": findings.as_json(stream, live, headroom), **found.details},
    )


def verdict_of(run: Run, question: Question, live: Live | None) -> Diagnosis:
    origin = origin_of(run)
    found = origin.plugins.ask(
        hooks.slicetime_diagnose,
        run=run,
        others=_others(run),
        options=asdict(question),
        live=live,
        causes=[cause for cause in notable_causes(origin) if cause.run in (run, None)],
    )
    return found or NO_RULES


def notable_causes(origin: Origin) -> list[Cause]:
    """Those that cure a fault, or together with others of their name save enough time."""
    if not (command := origin.command):
        return []
    least_us = max(LEAST_US, Remedy.WORTHWHILE * command.wall_us)
    notable = {
        name
        for name in {cause.name for cause in origin.causes}
        if time_of_all([c for c in origin.causes if c.name == name], command) >= least_us
    }
    return [cause for cause in origin.causes if cause.saves == "nothing" or cause.name in notable]


def time_of_all(alike: Sequence[Cause], command: Command) -> float:
    """Causes that were looked for in only some runs count for the others too."""
    weights = examined_in(command)
    is_sample = all(cause.run in weights for cause in alike if cause.run)
    return sum(c.time_us * (weights[c.run] if c.run and is_sample else 1) for c in alike)


def limiting_run(results: Iterable[tuple[Run, Diagnosis]]) -> tuple[Run, Diagnosis] | None:
    """The run that holds the other encoders of its process back."""
    return next((result for result in results if result[1].limits_job), None)


def check_failures(results: Sequence[tuple[Run, Diagnosis]]) -> list[str]:
    failures: list[str] = []
    for run, diagnosis in results:
        if diagnosis.failures is None:
            raise SlicetimeError(f"cannot check run {run.number}: {_why_unchecked(run, diagnosis)}")
        failures += (f"run {run.number}: {failure}" for failure in diagnosis.failures)
    if results and (command := origin_of(results[0][0]).command) and command.failed_starts:
        failures.append(f"{counted(len(command.failed_starts), 'encode')} failed to start")
    return failures


def prediction_of(run: Run, **options: object) -> Prediction:
    ask = origin_of(run).plugins.ask
    if prediction := ask(hooks.slicetime_predict, run=run, others=_others(run), options=options):
        return prediction
    raise SlicetimeError(
        f"no plugin can simulate run {run.number}; for x264, use 'slicetime record -- COMMAND'"
    )


def predictions_of(runs: Sequence[Run], **options: object) -> list[tuple[Run, Prediction]]:
    """A job is simulated once for all its runs."""
    found: list[tuple[Run, Prediction]] = []
    for run in runs:
        shared = next((each for _, each in found if run.number in each.job), None)
        own = (
            replace(shared, results=shared.job[run.number])
            if shared
            else prediction_of(run, **options)
        )
        found.append((run, own))
    return found


def scaling_curves(prediction: Prediction) -> list[pl.DataFrame]:
    """The best result for each thread count, by machine, with `enough` where more stop paying."""
    fps = pl.col("fps")
    best = prediction.results.drop_nulls("fps").sort(fps, descending=True)
    best = best.unique(["cpus", "jobs", "threads"], keep="first").sort("cpus", "jobs", "threads")
    nearly = fps >= (1 - Remedy.WORTHWHILE) * fps.max()
    # At the highest count tried, more might still have paid.
    enough = nearly & (nearly.cum_sum() == 1) & (pl.col("threads") < pl.max("threads"))
    return [each.with_columns(enough=enough) for each in best.partition_by("cpus", "jobs")]


def _why_unchecked(run: Run, diagnosis: Diagnosis) -> str:
    if diagnosis.details.get("live"):
        return "its latency cannot be seen; leave out --max-latency, or record a shared libx264"
    if not (run.frame_count or run.pipeline.work):
        return f"its frames cannot be seen; give it two threads or more, or {RECORD}"
    if run.frame_count <= TOO_FEW_FRAMES:
        return (
            f"it has {run.frame_count} frames, and needs over {TOO_FEW_FRAMES}; record for longer"
        )
    return "its frame rate is not known; give --fps"


def _others(run: Run) -> Sequence[Run]:
    return [other for other in origin_of(run).runs if other is not run]
