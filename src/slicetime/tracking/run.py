"""One run, held whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from slicetime.errors import SlicetimeError
from slicetime.model.phase import spellings
from slicetime.model.results import Metric, Track

if TYPE_CHECKING:
    import polars as pl

    from slicetime.model.pipeline import Pipeline
    from slicetime.plugins.manager import Plugins
    from slicetime.tracking.tables import Tables


@dataclass(frozen=True)
class Origin:
    """Where a run came from."""

    title: str
    plugins: Plugins
    runs: Sequence[Run]


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One encoder's one encode. Times are microseconds on the trace's own clock."""

    number: int
    encoder: str | None
    settings: Mapping[str, str]
    warnings: list[str]
    phases: tuple[str, ...]
    fields: tuple[str, ...]
    start_us: int
    wall_us: int
    frame_count: int
    _tables: Tables = field(repr=False)
    _origin: Origin = field(repr=False)

    @property
    def fps(self) -> float | None:
        return self.frame_count * 1e6 / self.wall_us if self.frame_count and self.wall_us else None

    @property
    def pipeline(self) -> Pipeline:
        return self._tables.pipeline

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

    @property
    def metrics(self) -> dict[str, Metric]:
        return {each.name: each for each in self._measured if isinstance(each, Metric)}

    @property
    def tracks(self) -> dict[str, Track]:
        return {each.name: each for each in self._measured if isinstance(each, Track)}

    @cached_property
    def _measured(self) -> list[Metric | Track]:
        return self._origin.plugins.measure(self)


def tables_of(run: Run) -> Tables:
    """For slicetime's own modules, as is `origin_of`: neither is a public name."""
    return run._tables


def origin_of(run: Run) -> Origin:
    return run._origin
