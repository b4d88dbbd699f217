"""The table of known causes. Each is a function that gives its `Cause`, or None."""

from collections.abc import Callable, Sequence

from slicetime import Cause, Command, Run
from slicetime_plugins.x264.explain import live_faults, neighbours, wasted_work
from slicetime_plugins.x264.measure.application_time import Split
from slicetime_plugins.x264.measure.scene import Scene
from slicetime_plugins.x264.trace.settings import Setup

IN_A_RUN: tuple[Callable[[Scene], Cause | None], ...] = (
    wasted_work.late_seek,
    wasted_work.duplicated_pictures,
    wasted_work.looped_still,
    wasted_work.no_simd,
    wasted_work.unasked_444,
    wasted_work.pixel_conversion,
    wasted_work.audio_outlasts_video,
    wasted_work.rewritten_file,
    live_faults.input_analysis,
    live_faults.distant_keyframes,
    neighbours.slow_feeder,
    neighbours.slow_reader,
)
# These say why x264 waits for the application, and their remedies replace the general ones.
OF_THE_APPLICATION = (
    "looped_still",
    "audio_outlasts_video",
    "pixel_conversion",
    "slow_feeder",
    "slow_reader",
    "shared_cpus",
)


def causes_in(command: Command, runs: Sequence[Run]) -> list[Cause]:
    scenes = (Scene(command, run, Setup.of(run.settings)) for run in runs if run.wall_us)
    found = [rule(scene) for scene in scenes for rule in IN_A_RUN]
    return list(filter(None, [*found, neighbours.short_encodes(command, runs)]))


def as_explained(
    causes: Sequence[Cause], bottleneck: str, summary: str, split: Split | None
) -> tuple[str, str, Split | None]:
    """A run's verdict in the light of its causes, and the split if that still needs a remedy."""
    if not (cause := next((each for each in causes if each.name in OF_THE_APPLICATION), None)):
        return bottleneck, summary, split
    if cause.name == "shared_cpus":
        return "cpu", cause.summary, None
    return bottleneck, cause.summary if bottleneck == "application" else summary, None
