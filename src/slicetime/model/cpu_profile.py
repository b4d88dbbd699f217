"""What a command's CPU time was used for, by name."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, NamedTuple, get_type_hints

from slicetime.model.activity import Tick

if TYPE_CHECKING:
    import polars as pl

INSERTED, AUDIO = "auto_{} (inserted conversion)", "audio"
TOP_LEVEL = "<module>"
# For an interval of 95%.
Z = 1.96
WIDEST_INTERVAL = 0.4


class Work(NamedTuple):
    kind: str
    """filter, decoder, encoder, format, python, library or unknown."""
    name: str
    nth: int = 0
    """A filter's place among those of its name in its graph."""
    detail: str = ""
    """A filter's size, `audio`, a function's library call, a thread's name, or why unknown."""


X264, UNKNOWN = Work("encoder", "libx264"), Work("unknown", "unknown")
Names = dict[tuple[str, Work], str]
"""What to call each kind of work, by process."""


class Spent(NamedTuple):
    """By one process on one kind of work, between two of the recorder's readings."""

    from_us: int
    to_us: int
    process: str
    work: Work
    cpu_us: float
    samples: int | None
    """None for the time of whole threads, which was counted and not sampled."""
    pid: int = 0


@dataclass(frozen=True, kw_only=True)
class Use:
    """One row of a profile. Processes of one name count as one."""

    name: str
    kind: str
    process: str
    detail: str
    cpu_us: int
    share: float
    share_low: float
    share_high: float

    @property
    def plain_name(self) -> str:
        """Without the number that tells two of a name apart."""
        return self.name.partition("#")[0]

    @property
    def is_x264(self) -> bool:
        return self.kind == "encoder" and self.name.startswith(X264.name)

    @property
    def is_inserted(self) -> bool:
        return self.name.endswith(INSERTED.rpartition("}")[2])

    @property
    def words(self) -> str:
        """What a sentence calls it."""
        match self.kind:
            case "filter" if self.is_inserted:
                what = "the sound" if self.detail == AUDIO else "the pixels"
                return f"a conversion of {what} that ffmpeg inserted"
            case "decoder" | "encoder" if not self.is_x264:
                return f"the {self.name} {self.kind}"
            case "format":
                return f"the {self.name} {'muxer' if self.detail == 'output' else 'demuxer'}"
            case "python":
                name = "the script's top level" if self.name == TOP_LEVEL else self.name
                return f"{name} (mostly in {self.detail})" if self.detail else name
            case "library" if self.detail:
                return f"{self.name} (in thread {self.detail})"
            case "unknown":
                return f"unnamed work in {self.process}"
        return self.name


def completed(spent: Sequence[Spent], ticks: Sequence[Tick]) -> list[Spent]:
    """With the CPU time that the profile missed, such as a process's last moments, as unknown."""
    used_us, seen_us = Counter[str](), defaultdict[str, float](float)
    for tick in ticks:
        used_us[tick.name] += tick.cpu_us
    for each in spent:
        seen_us[each.process] += each.cpu_us
    missed = {name: 1 - seen_us[name] / us for name, us in used_us.items() if us > seen_us[name]}
    rest = (
        Spent(t.from_us, t.to_us, t.name, UNKNOWN, t.cpu_us * missed[t.name], None, t.pid)
        for t in ticks
        if t.cpu_us > 0 and t.name in missed
    )
    return [*spent, *rest]


def names_of(every: Iterable[Spent]) -> Names:
    """A second filter of one name in a process is `scale#2`, in the order of graphs and sizes."""
    names, latest = {}, Counter[tuple[str, str]]()
    for process, work in sorted({(each.process, each.work) for each in every}, key=_order):
        number = 1
        if work.kind == "filter" and not work.detail:
            # It was still being set up, and had no size yet.
            number = max(1, work.nth)
        elif work.kind == "filter":
            number = latest[process, work.name] = max(work.nth, latest[process, work.name] + 1)
        names[process, work] = work.name if number == 1 else f"{work.name}#{number}"
    return names


def within(every: Iterable[Spent], start_us: int, end_us: int) -> list[Spent]:
    found = []
    for each in every:
        first_us, last_us = max(start_us, each.from_us), min(end_us, each.to_us)
        if last_us > first_us:
            part = (last_us - first_us) / (each.to_us - each.from_us)
            samples = each.samples and round(part * each.samples)
            found.append(
                each._replace(
                    from_us=first_us, to_us=last_us, cpu_us=part * each.cpu_us, samples=samples
                )
            )
    return found


def uses_in(spent: Sequence[Spent], names: Names) -> list[Use]:
    """The largest first."""
    rows = defaultdict[tuple[str, str, str], list[Spent]](list)
    for each in spent:
        rows[each.process, each.work.kind, names[each.process, each.work]].append(each)
    total_us = sum(each.cpu_us for own in rows.values() for each in own)
    pools = {process: _Pool.of(spent, process) for process in {key[0] for key in rows}}
    uses = []
    for (process, kind, name), own in rows.items():
        cpu_us = sum(each.cpu_us for each in own)
        sampled_us = sum(each.cpu_us for each in own if each.samples is not None)
        low_us, high_us = pools[process].interval_us(sampled_us)
        if cpu_us >= 1:
            uses.append(
                Use(
                    name=name,
                    kind=kind,
                    process=process,
                    detail=_main_detail(own),
                    cpu_us=round(cpu_us),
                    share=cpu_us / total_us,
                    share_low=(cpu_us - sampled_us + low_us) / total_us,
                    share_high=min(1, (cpu_us - sampled_us + high_us) / total_us),
                )
            )
    return sorted(uses, key=lambda each: (-each.share, each.name))


def is_clear(uses: Iterable[Use]) -> bool:
    """Whether there were enough samples to blame anything by these shares."""
    return all(use.share_high - use.share_low <= WIDEST_INTERVAL for use in uses)


def table_of(uses: Iterable[Use]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame(list(map(astuple, uses)), get_type_hints(Use), orient="row")


class _Pool(NamedTuple):
    """The sampled time of one process, and how many samples of equal weight it is worth."""

    us: float
    samples: float

    @staticmethod
    def of(spent: Iterable[Spent], process: str) -> _Pool:
        own = [
            (s.cpu_us, s.samples) for s in spent if s.process == process and s.samples is not None
        ]
        total_us = sum(us for us, _ in own)
        squares = sum(us * us / max(1, samples) for us, samples in own)
        return _Pool(total_us, total_us**2 / squares if squares else 0)

    def interval_us(self, part_us: float) -> tuple[float, float]:
        """Wilson's, which holds for small parts too."""
        if not self.samples:
            return part_us, part_us
        part, n = min(1, part_us / self.us), self.samples
        middle = (part + Z * Z / (2 * n)) / (1 + Z * Z / n)
        margin = Z * math.sqrt(part * (1 - part) / n + Z * Z / (4 * n * n)) / (1 + Z * Z / n)
        return (
            min(part_us, max(0, middle - margin) * self.us),
            max(part_us, (middle + margin) * self.us),
        )


def _main_detail(own: Iterable[Spent]) -> str:
    """The one that holds for most of the time, if any does."""
    details = Counter[str]()
    for each in own:
        details[each.work.detail] += round(each.cpu_us)
    ((detail, us),) = details.most_common(1)
    return detail if 2 * us >= details.total() else ""


def _order(key: tuple[str, Work]) -> tuple[int, int, Work]:
    work = key[1]
    return work.nth, -area_in(work.detail), work


def area_in(detail: str) -> int:
    """Of a filter's pictures, or 0 if its detail is no size."""
    sides = detail.split("x")
    return math.prod(map(int, sides)) if len(sides) == 2 and all(map(str.isdecimal, sides)) else 0
