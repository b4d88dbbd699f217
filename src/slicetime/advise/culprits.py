"""Naming what took the CPU time around one run, from the command's profile."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from slicetime.model.activity import Process, main_wait
from slicetime.model.command import own_uses
from slicetime.model.cpu_profile import Use, is_clear
from slicetime.tracking.run import Run, origin_of
from slicetime.words import listed
from slicetime.x264.measure.application_time import Split

# A name is worth a place in a verdict with this share of the CPU time, and of the largest name's.
LEAST_SHARE, LEAST_OF_LARGEST, MOST_NAMES = 0.02, 1 / 8, 6
# x264 waits for work, and not for a source, if the work fills this much of a CPU while it waits.
FILLS_THE_WAIT = 0.6
# Among more jobs than these, the whole command's shares say nothing of one job, and the profile's
# readings are too far apart for one that is shorter than this.
FEW_JOBS, LEAST_PROFILED_US = 3, 500_000


@dataclass(frozen=True)
class Culprit:
    """One kind of work. Filters of one name count together."""

    uses: Sequence[Use]
    """With their shares as the profile's table shows them, or for one of many jobs, of its time."""
    cpus: float
    """What it used while the run encoded."""

    @property
    def share(self) -> float:
        return sum(each.share for each in self.uses)

    @property
    def words(self) -> str:
        first = self.uses[0]
        return f"{len(self.uses)} {first.plain_name} filters" if self.uses[1:] else first.words


@dataclass(frozen=True)
class Suspects:
    """All that a run's process worked on while it encoded, the largest first."""

    every: Sequence[Culprit] = ()
    process: Process | None = None
    is_too_short: bool = False
    """Whether there is a profile, which cannot tell this run from those around it."""
    is_unclear: bool = False
    """Whether it has too few samples of this run."""

    @staticmethod
    def of(run: Run) -> "Suspects":
        command = origin_of(run).command
        if not command or not (process := command.process_of(run, *command.span_of(run))):
            return Suspects()
        is_one_of_many = len({each.settings.get("pid") for each in command.runs}) > FEW_JOBS
        if is_one_of_many and run.wall_us < LEAST_PROFILED_US:
            return Suspects(is_too_short=bool(command.uses(*command.span_of(run))))
        own = own_uses(command, run)
        if not is_clear(own):
            return Suspects(is_unclear=True)
        shown = own if is_one_of_many else command.uses()
        whole = {(each.process, each.kind, each.name): each for each in shown}
        alike = defaultdict[tuple[str, str], list[Use]](list)
        for use in own:
            alike[use.kind, use.plain_name].append(use)
        cpus_per_us = process.cpus / max(1, sum(use.cpu_us for use in own))
        every = (
            Culprit(
                [whole[use.process, use.kind, use.name] for use in uses],
                cpus_per_us * sum(use.cpu_us for use in uses),
            )
            for uses in alike.values()
        )
        return Suspects(sorted(every, key=lambda each: -each.cpus), process)

    @property
    def outside(self) -> list[Culprit]:
        """The named work beside x264's."""
        return [c for c in self.every if not c.uses[0].is_x264 and c.uses[0].kind != "unknown"]

    @property
    def x264_part(self) -> float | None:
        """Of the process's CPU time."""
        all_cpus = sum(each.cpus for each in self.every)
        return sum(c.cpus for c in self.every if c.uses[0].is_x264) / all_cpus if all_cpus else None

    def behind_wait(self, waiting: float, split: Split | None) -> list[Culprit]:
        """The work that x264 waits for, for this share of the time. None is behind a sleep."""
        is_blocked = split and split.largest in ("read", "write") and self._is_waiting
        if is_blocked or sum(each.cpus for each in self.outside) < FILLS_THE_WAIT * waiting:
            return []
        return notable(self.outside)

    @property
    def _is_waiting(self) -> bool:
        return self.process is not None and main_wait(self.process) is not None


def notable(culprits: Sequence[Culprit]) -> list[Culprit]:
    least_cpus = LEAST_OF_LARGEST * max((each.cpus for each in culprits), default=0)
    # A process that ends between two readings may show no CPU time at all.
    seen = (each for each in culprits if each.cpus and each.share >= LEAST_SHARE)
    found = [each for each in seen if each.cpus >= least_cpus]
    return sorted(found[:MOST_NAMES], key=lambda each: -each.share)


def shares_in_words(culprits: Sequence[Culprit]) -> str:
    """Such as `yadif takes 33% of the CPU time, and scale 17%`."""
    first, *others = culprits
    verb = "take" if first.uses[1:] else "takes"
    opening = f"{first.words} {verb} {first.share:.0%} of the CPU time"
    return listed([opening, *(f"{each.words} {each.share:.0%}" for each in others)])
