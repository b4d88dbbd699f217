"""x264 joins through the hooks, like any plugin. Its rules need polars, so they load late."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from slicetime.errors import SlicetimeError
from slicetime.hooks import hookimpl
from slicetime.model.command import Cause, Command
from slicetime.model.diagnosis import Diagnosis, Prediction
from slicetime.model.live import Live, Timing
from slicetime.model.phase import Phase
from slicetime.model.pipeline import Pipeline
from slicetime.tracking.run import Run
from slicetime.x264.phases import PHASES
from slicetime.x264.pipeline import X264
from slicetime.x264.sampled import SAMPLED, SAMPLED_PHASES

if TYPE_CHECKING:
    import polars as pl


@hookimpl
def slicetime_phases() -> list[Phase]:
    return PHASES + SAMPLED_PHASES


@hookimpl
def slicetime_pipelines() -> list[Pipeline]:
    return [X264, SAMPLED]


@hookimpl
def slicetime_describe(run: Run) -> str | None:
    from slicetime.x264.settings import Setup

    return Setup.of(run.settings).title if run.pipeline in (X264, SAMPLED) else None


@hookimpl
def slicetime_causes(command: Command) -> list[Cause]:
    from slicetime.advise.causes import causes_in
    from slicetime.output.edits import with_arguments

    causes = causes_in(command, [run for run in command.runs if run.pipeline in (X264, SAMPLED)])
    return [replace(cause, remedy=with_arguments(cause.remedy)) for cause in causes]


@hookimpl
def slicetime_timing(run: Run, fps: float | None) -> Timing | None:
    from slicetime.x264.measure.timing import sampled_timing, timing_of

    if run.pipeline == SAMPLED:
        return sampled_timing(run, fps)
    return timing_of(run, fps) if run.pipeline == X264 else None


@hookimpl
def slicetime_diagnose(
    run: Run,
    others: Sequence[Run],
    options: Mapping[str, Any],
    live: Live | None,
    causes: Sequence[Cause],
) -> Diagnosis | None:
    from slicetime.advise.causes import causes_passed_over
    from slicetime.advise.diagnosis import diagnose
    from slicetime.advise.sampled_diagnosis import diagnose_sampled
    from slicetime.output.edits import with_arguments

    causes = [*causes, *causes_passed_over(run)] if run.pipeline in (X264, SAMPLED) else causes
    if run.pipeline == SAMPLED:
        found = diagnose_sampled(run, live, causes)
    elif run.pipeline == X264:
        found = diagnose(run, others, options, live, causes)
    else:
        return None
    return replace(found, remedies=list(map(with_arguments, found.remedies)))


@hookimpl
def slicetime_predict(
    run: Run, others: Sequence[Run], options: Mapping[str, Any]
) -> Prediction | None:
    from slicetime.x264.simulate.prediction import predict

    if run.pipeline == SAMPLED:
        raise SlicetimeError(
            f"run {run.number} was sampled, and a prediction needs frames; start the encode with "
            "'slicetime record -- COMMAND', in a program that is not fully static"
        )
    return predict(run, others, options) if run.pipeline == X264 else None


@hookimpl
def slicetime_critical_path(run: Run, start_us: int, end_us: int) -> pl.DataFrame | None:
    from slicetime.x264.measure.critical_path import critical_path

    return critical_path(run, start_us, end_us) if run.pipeline == X264 else None
