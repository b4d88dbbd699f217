"""Asking the plugins what limits a run, and how it would fare under other settings."""

from collections.abc import Iterable, Sequence

import polars as pl

from slicetime.errors import SlicetimeError
from slicetime.model.diagnosis import Diagnosis, Prediction
from slicetime.tracking.run import Run, origin_of

# More threads stop paying once the speed is this close to the best.
NEARLY_BEST = 0.95


def diagnosis_of(run: Run, **options: object) -> Diagnosis:
    """With `brief`, only the verdict is wanted."""
    return origin_of(run).plugins.diagnose(run, _others(run), options) or Diagnosis(
        bottleneck="unknown",
        summary="no plugin has rules for this program",
        shares={"unknown": 1.0},
        advice=["'slicetime stats' and 'slicetime plot --by thread' show where its time goes."],
    )


def limiting_run(results: Iterable[tuple[Run, Diagnosis]]) -> tuple[Run, Diagnosis] | None:
    """The run that holds the other encoders of its process back."""
    return next((result for result in results if result[1].limits_job), None)


def check_failures(results: Iterable[tuple[Run, Diagnosis]]) -> list[str]:
    failures: list[str] = []
    for run, diagnosis in results:
        if diagnosis.failures is None:
            raise SlicetimeError(
                f"cannot check run {run.number}: it needs over 20 frames and a rate; "
                "give --fps, or record it with 'slicetime record -- COMMAND'"
            )
        failures += (f"run {run.number}: {failure}" for failure in diagnosis.failures)
    return failures


def prediction_of(run: Run, **options: object) -> Prediction:
    if prediction := origin_of(run).plugins.predict(run, _others(run), options):
        return prediction
    raise SlicetimeError(
        f"no plugin can simulate run {run.number}; for x264, use 'slicetime record -- COMMAND'"
    )


def scaling_curves(prediction: Prediction) -> list[pl.DataFrame]:
    """The best result for each thread count, by machine, with `enough` where more stop paying."""
    fps = pl.col("fps")
    best = prediction.results.drop_nulls("fps").sort(fps, descending=True)
    best = best.unique(["cpus", "jobs", "threads"], keep="first").sort("cpus", "jobs", "threads")
    nearly = fps >= NEARLY_BEST * fps.max()
    # At the highest count tried, more might still have paid.
    enough = nearly & (nearly.cum_sum() == 1) & (pl.col("threads") < pl.max("threads"))
    return [each.with_columns(enough=enough) for each in best.partition_by("cpus", "jobs")]


def _others(run: Run) -> Sequence[Run]:
    return [other for other in origin_of(run).runs if other is not run]
