"""The hooks that a plugin may implement."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from slicetime.model import Metric, Phase, Report, Track
    from slicetime.timeline.run import Run

hookspec = pluggy.HookspecMarker("slicetime")
hookimpl = pluggy.HookimplMarker("slicetime")


@hookspec
def slicetime_phases() -> Iterable[Phase] | None:
    """Declare phases to measure."""


@hookspec
def slicetime_metrics(run: Run) -> Iterable[Metric | Track] | None:
    """Measure a run."""


@hookspec
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """Read a profiler's report whose text begins with `head`, or return None if it is not yours.

    Raise SlicetimeError to refuse a variant of your format.
    """
