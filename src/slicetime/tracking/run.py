"""One run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, ParamSpec, Protocol, TypeVar
from weakref import WeakKeyDictionary

from slicetime import limits
from slicetime.errors import SlicetimeError
from slicetime.model.command import Cause, Command, Ending
from slicetime.model.phase import spellings
from slicetime.model.results import Metric, Track

if TYPE_CHECKING:
    import polars as pl

    from slicetime.model.pipeline import Pipeline
    from slicetime.tracking.parts import Part
    from slicetime.tracking.tables import Tables

# More frames than any encoder has in flight, or holds back.
NEIGHBOURS = 400
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Plugins(Protocol):
    """What a run needs of them."""

    def measure(self, run: Run) -> list[Metric | Track]: ...

    def causes(self, command: Command) -> list[Cause]: ...

    def ask(
        self, hook: Callable[Arguments, Result], /, *_: Arguments.args, **named: Arguments.kwargs
    ) -> Result: ...


@dataclass
class Origin:
    """Where a run came from. The trace's runs, command and ending are known once it is read."""

    title: str
    plugins: Plugins
    runs: Sequence[Run] = ()
    command: Command | None = None
    ending: Ending = field(default_factory=Ending)
    events: Collection[str] = ()
    """Those that some phase has, in lower case."""

    @cached_property
    def causes(self) -> list[Cause]:
        return self.plugins.causes(self.command) if self.command else []


@dataclass(frozen=True)
class Contents:
    """What is known of a run once its records have been followed."""

    tables: Tables
    warnings: list[str]
    fields: tuple[str, ...]
    frame_count: int

    def opened(self) -> Contents:
        return self


class Unopened(Protocol):
    def opened(self) -> Contents: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One encoder's one encode. Times are microseconds on the trace's own clock."""

    number: int
    encoder: str | None
    settings: Mapping[str, str]
    start_us: int
    wall_us: int
    pipeline: Pipeline = field(repr=False)
    _contents: Unopened = field(repr=False)
    _origin: Origin = field(repr=False)

    @property
    def warnings(self) -> list[str]:
        return self._contents.opened().warnings

    @property
    def phases(self) -> tuple[str, ...]:
        return self._tables.phases

    @property
    def fields(self) -> tuple[str, ...]:
        return self._contents.opened().fields

    @property
    def frame_count(self) -> int:
        return self._contents.opened().frame_count

    @property
    def fps(self) -> float | None:
        return self.frame_count * 1e6 / self.wall_us if self.frame_count and self.wall_us else None

    @property
    def _tables(self) -> Tables:
        return self._contents.opened().tables

    def phase(self, name: str) -> pl.DataFrame:
        """One phase's rows of `spans`, without the cost of building the others."""
        if name not in self.phases and name not in self._tables.foreign:
            raise SlicetimeError(f"no phase {name!r}; the phases are {', '.join(self.phases)}")
        return self._tables.spans(name)

    @property
    def work(self) -> pl.DataFrame:
        """The rows of `spans` that finish a frame."""
        return self._tables.spans(*spellings(self.pipeline.work))

    @cached_property
    def spans(self) -> pl.DataFrame:
        """A row per sample of a phase, in order of starting."""
        return self._tables.spans(*self.phases).sort("start_us", maintain_order=True)

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row per record, in the order written, with a column per field."""
        return self._tables.events()

    @cached_property
    def frames(self) -> pl.DataFrame:
        """A row per finished frame, with its total time in each phase."""
        return self._tables.frames()

    def parts(self, at_most: int | None = None) -> Iterator[Run]:
        """A long run in stretches that fit in memory, or `at_most` some from first to last.

        A span is in the stretch where it ends. A short run is its own only part.
        """
        from slicetime.tracking.parts import grouped, joined

        if self._tables.count() <= limits.RECORDS_IN_MEMORY:
            yield self
            return
        groups = grouped(self._tables.parts, limits.PART_RECORDS)
        count = min(len(groups), at_most or len(groups))
        for place in range(count):
            group = groups[place * (len(groups) - 1) // max(1, count - 1)]
            # A lone part stays on disk, as most uses need only a table or two of it.
            yield as_run(self, joined(group) if len(group) > 1 else group[0])

    @property
    def metrics(self) -> dict[str, Metric]:
        return {each.name: each for each in self._measured if isinstance(each, Metric)}

    @property
    def tracks(self) -> dict[str, Track]:
        return {each.name: each for each in self._measured if isinstance(each, Track)}

    @cached_property
    def _measured(self) -> list[Metric | Track]:
        return self._origin.plugins.measure(self)


def once_per_run(measure: Callable[[Run], Result]) -> Callable[[Run], Result]:
    """For a figure that each of a run's siblings asks for. It must not hold on to the run."""
    known = WeakKeyDictionary[Run, Result]()

    @wraps(measure)
    def remembered(run: Run) -> Result:
        if run not in known:
            known[run] = measure(run)
        return known[run]

    return remembered


def as_run(run: Run, part: Part) -> Run:
    fields = tuple(name for name in run.fields if name in part.filled)
    contents = Contents(replace(run._tables, parts=[part]), run.warnings, fields, part.frame_count)
    wall_us = max(0, part.end_us - part.start_us)
    return replace(run, start_us=part.start_us, wall_us=wall_us, _contents=contents)


def with_neighbours(frames: range) -> range:
    return range(max(0, frames.start - NEIGHBOURS), min(frames.stop + NEIGHBOURS, 2**63))


def excerpt(run: Run, frames: range | None) -> Run:
    """In memory, these frames of a long run and their neighbours, on the whole run's clock."""
    from slicetime.tracking.parts import joined

    if run._tables.count() <= limits.RECORDS_IN_MEMORY:
        return run
    parts = run._tables.parts
    if frames is not None:
        frames = with_neighbours(frames)
        parts = [p for p in parts if p.frames.start < frames.stop and frames.start < p.frames.stop]
    found = as_run(run, joined(parts or run._tables.parts[:1], frames))
    return replace(run, _contents=replace(found._contents.opened(), frame_count=run.frame_count))


def tables_of(run: Run) -> Tables:
    """Like the other functions here, it is for slicetime's own modules, and no public name."""
    return run._tables


def origin_of(run: Run) -> Origin:
    return run._origin
