"""What changed in the whole command, and whether the two sides did the same job at all."""

import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from slicetime.compare.change import RUN_TO_RUN, Change, Figure, change_of
from slicetime.compare.runs import Comparison, Side, compare_runs
from slicetime.errors import SlicetimeError
from slicetime.model.command import Command
from slicetime.tracking.run import Run, origin_of
from slicetime.tracking.wholeness import is_excerpt

# Starting a process varies by about this much, however short the command is.
START_UP_US = 50_000
# The kernel counts a process's CPU time in such steps, so repeats can agree by chance.
CPU_STEP_US = 10_000
# Under this share of the work is clearly less. Samples miss a few frames at either end.
SAME_WORK, SAME_SAMPLED_WORK = 0.97, 0.85


@dataclass(frozen=True)
class CommandChange:
    wall_us: Change
    cpu_us: Change


@dataclass(frozen=True)
class Difference:
    """Everything that `compare` found."""

    command: CommandChange | None
    """None unless every trace covers its command from start to exit."""
    runs: Sequence[Comparison]
    faults: Sequence[str]
    """Why the two sides cannot be held against each other, however their figures look."""


def compare_traces(before: Side, after: Side) -> Difference:
    faults = [*_bad_endings("before", before), *_bad_endings("after", after)]
    counts = dict.fromkeys(str(len(runs)) for side in (before, after) for runs in side.values())
    if len(counts) > 1:
        cause_or_cure = faults[0] if faults else "choose one with --run N"
        raise SlicetimeError(f"the traces have {' and '.join(counts)} runs; {cause_or_cure}")
    faults += _less_work(before, after)
    # The repeat that failed is unlike the others, but that is not the news.
    comparisons = compare_runs(before, after, expect_alike=not faults)
    return Difference(_command_change(before, after, comparisons), comparisons, faults)


def _bad_endings(when: str, side: Side) -> Iterator[str]:
    for name, runs in side.items():
        if trouble := origin_of(runs[0]).ending.trouble:
            yield f"{when}, in {name}, {trouble}"


def _less_work(before: Side, after: Side) -> Iterator[str]:
    every = [run for side in (before, after) for runs in side.values() for run in runs]
    is_counted = all(run.frame_count or run.pipeline.work for run in every)
    if not is_counted or any(is_excerpt(run.settings) for run in every):
        return
    least = SAME_WORK if all(run.pipeline.work for run in every) else SAME_SAMPLED_WORK
    frames = min(map(_frames, before.values()))
    pixels = min(map(_pixels, before.values()))
    for name, runs in after.items():
        if _frames(runs) < least * frames:
            yield f"after, in {name}, only {_frames(runs):,} frames were encoded, of {frames:,}"
        elif 0 < _pixels(runs) < least * pixels:
            share = _pixels(runs) / pixels
            yield f"after, in {name}, the pictures have only {share:.0%} of the pixels"


def _frames(runs: Sequence[Run]) -> int:
    return sum(run.frame_count for run in runs)


def _pixels(runs: Sequence[Run]) -> int:
    """In one picture of each run. 0 if a size is not known."""
    sizes = [
        re.fullmatch(r"([0-9]{1,6})x([0-9]{1,6})", r.settings.get("resolution", "")) for r in runs
    ]
    return sum(int(size[1]) * int(size[2]) for size in sizes if size) if all(sizes) else 0


def _command_change(
    before: Side, after: Side, comparisons: Sequence[Comparison]
) -> CommandChange | None:
    old, new = _whole_commands(before), _whole_commands(after)
    if len(old) < len(before) or len(new) < len(after):
        return None
    longest = max(comparisons, key=lambda each: each.after[0].wall_us)
    encoding = statistics.mean(map(_encoding_share, [*old, *new]))

    def change(us_of: Callable[[Command], int], in_encode: Change, step_us: int = 0) -> Change:
        found = change_of([Figure(us_of(c)) for c in old], [Figure(us_of(c)) for c in new])
        if not (found.before and found.after):
            return found
        if longest.has_repeats:
            rounding = math.log1p(step_us / min(found.before, found.after))
            margin = None if found.margin is None else max(found.margin, rounding)
            return replace(found, margin=margin)
        # Lone runs show their noise only while they encode. The usual noise stands in elsewhere.
        seen = RUN_TO_RUN if in_encode.margin is None else in_encode.margin
        start_up = math.log1p(START_UP_US / min(found.before, found.after))
        return replace(found, margin=encoding * seen + (1 - encoding) * RUN_TO_RUN + start_up)

    return CommandChange(
        wall_us=change(attrgetter("wall_us"), longest.frame_us),
        cpu_us=change(attrgetter("cpu_us"), longest.cpu_us, CPU_STEP_US),
    )


def _whole_commands(side: Side) -> list[Command]:
    found = []
    for runs in side.values():
        origin = origin_of(runs[0])
        has_every_run = len(runs) == len(origin.runs) and not is_excerpt(runs[0].settings)
        if origin.command and origin.command.status is not None and has_every_run:
            found.append(origin.command)
    return found


def _encoding_share(command: Command) -> float:
    spans = (each for each in command.stretches if each.kind == "encoding")
    return min(1, sum(each.end_us - each.start_us for each in spans) / command.wall_us)
