"""All that slicetime knows of x264. The rules need polars, so they are imported when asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from slicetime import Diagnosis, Phase, Pipeline, Prediction, Run, hookimpl
from slicetime_plugins.x264.phases import PHASES
from slicetime_plugins.x264.pipeline import X264
from slicetime_plugins.x264.setup import Setup

if TYPE_CHECKING:
    import polars as pl


@hookimpl
def slicetime_phases() -> list[Phase]:
    return PHASES


@hookimpl
def slicetime_pipelines() -> list[Pipeline]:
    return [X264]


@hookimpl
def slicetime_describe(run: Run) -> str | None:
    return Setup(run.settings).title if run.pipeline == X264 else None


@hookimpl
def slicetime_diagnose(
    run: Run, others: Sequence[Run], options: Mapping[str, Any]
) -> Diagnosis | None:
    from slicetime_plugins.x264.diagnose import diagnose

    return (
        diagnose(run, others, options.get("fps"), brief=bool(options.get("brief")))
        if run.pipeline == X264
        else None
    )


@hookimpl
def slicetime_predict(
    run: Run, others: Sequence[Run], options: Mapping[str, Any]
) -> Prediction | None:
    from slicetime_plugins.x264.predict import predict

    return predict(run, others, options) if run.pipeline == X264 else None


@hookimpl
def slicetime_critical_path(run: Run, start_us: int, end_us: int) -> pl.DataFrame | None:
    from slicetime_plugins.x264.critical_path import critical_path

    return critical_path(run, start_us, end_us) if run.pipeline == X264 else None
