"""What changed between two runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime.analysis.stats import latencies, output_times
from slicetime.errors import SlicetimeError
from slicetime.tracking.run import Run

# Neighbouring frames are alike, so the interval comes from the means of long batches, which are
# nearly independent (the method of batch means). T is Student's 97.5% point for that many.
BATCHES, T = 10, 2.262
MIN_SAMPLES = 5 * BATCHES
# These differ between any two recordings.
INCIDENTAL_SETTINGS = re.compile("pid|cpu_(?!quota)|app_|whole$")


@dataclass(frozen=True)
class Change:
    """`change` and its 95% `interval` are fractions of `before`."""

    before: float | None
    after: float | None
    change: float | None = None
    interval: tuple[float, float] | None = None

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class Comparison:
    before: Run
    after: Run
    fps: Change
    latency_us: Change
    phases_us: dict[str, Change]
    settings: dict[str, tuple[str | None, str | None]]

    @property
    def slowdown(self) -> float | None:
        """How much longer a frame takes, as a fraction."""
        before, after = self.before.fps, self.after.fps
        return before / after - 1 if before and after else None


def compare_runs(before: Run, after: Run) -> Comparison:
    runs = before, after
    phases = {n: _change(*(run.phase(n)["duration_us"] for run in runs)) for n in before.phases}
    keys = [
        key for key in {**before.settings, **after.settings} if not INCIDENTAL_SETTINGS.match(key)
    ]
    settings = {key: (before.settings.get(key), after.settings.get(key)) for key in keys}
    return Comparison(
        before=before,
        after=after,
        fps=_fps_change(before, after),
        latency_us=_change(latencies(before), latencies(after)),
        phases_us={n: c for n, c in phases.items() if (c.before, c.after) != (None, None)},
        settings={key: pair for key, pair in settings.items() if pair[0] != pair[1]},
    )


def _fps_change(before: Run, after: Run) -> Change:
    if not (before.fps and after.fps):
        return Change(before.fps, after.fps)
    gaps_us = (
        pl.Series(np.diff(output_times(run).to_numpy(), prepend=run.start_us))
        for run in (after, before)
    )
    ratio, margin = after.fps / before.fps, _relative_margin(*gaps_us)
    return _with_interval(before.fps, after.fps, ratio, margin)


def _change(before: pl.Series, after: pl.Series) -> Change:
    old, new = (int(us.sum()) / len(us) if len(us) else None for us in (before, after))
    if not old or new is None:
        return Change(old, new)
    return _with_interval(old, new, new / old, _relative_margin(before, after))


def _with_interval(before: float, after: float, ratio: float, margin: float | None) -> Change:
    if margin is None:
        return Change(before, after, ratio - 1)
    low, high = (float(ratio * np.exp(sign * margin)) - 1 for sign in (-1, 1))
    return Change(before, after, ratio - 1, (low, high))


def _relative_margin(first: pl.Series, second: pl.Series) -> float | None:
    """Batches are paired by their place in the run, so a hard scene in both cancels out."""
    if min(len(first), len(second)) < MIN_SAMPLES or not (first.sum() and second.sum()):
        return None
    shapes = [
        np.array([batch.mean() for batch in np.array_split(values, BATCHES)]) / values.mean()
        for values in (first.to_numpy(), second.to_numpy())
    ]
    return float(T * np.std(shapes[0] - shapes[1], ddof=1) / np.sqrt(BATCHES))


def compare_traces(before: Sequence[Run], after: Sequence[Run]) -> list[Comparison]:
    if len(before) != len(after):
        raise SlicetimeError(
            f"the traces have {len(before)} and {len(after)} runs; choose one with --run N"
        )
    if sorted(map(_size, before)) == sorted(map(_size, after)):
        # A ladder's rungs may open in any order. Runs of one size keep theirs.
        pairs = zip(sorted(before, key=_size), sorted(after, key=_size), strict=True)
        return [compare_runs(*pair) for pair in sorted(pairs, key=lambda pair: pair[1].number)]
    return [compare_runs(*pair) for pair in zip(before, after, strict=True)]


def _size(run: Run) -> str:
    return run.settings.get("resolution", "")


def slowdown_failures(comparisons: Sequence[Comparison], percent: float | None) -> list[str]:
    failures = []
    for each in comparisons if percent is not None else ():
        if each.slowdown is None:
            raise SlicetimeError("cannot check --max-slowdown: a run has no finished frames")
        if round(100 * each.slowdown, 9) > (percent or 0):
            failures.append(
                f"a frame takes {each.slowdown:.1%} longer in run {each.after.number}, "
                f"over the limit of {percent:g}%"
            )
    return failures
