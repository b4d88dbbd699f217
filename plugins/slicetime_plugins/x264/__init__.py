"""All that slicetime knows of x264. The rules need polars, so they are imported when asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

from slicetime import Diagnosis, Phase, Pipeline, Run, hookimpl
from slicetime_plugins.x264.phases import PHASES
from slicetime_plugins.x264.pipeline import X264
from slicetime_plugins.x264.setup import Setup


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

    return diagnose(run, others, options.get("fps")) if run.pipeline == X264 else None
