"""One encode, held whole."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from slicetime.errors import SlicetimeError

if TYPE_CHECKING:
    import polars as pl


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
    # Both are stored in the narrowest types that fit, and widened when asked for.
    _records: pl.DataFrame = field(repr=False)
    _samples: Mapping[str, pl.DataFrame] = field(repr=False)

    @property
    def fps(self) -> float | None:
        return self.frame_count * 1e6 / self.wall_us if self.frame_count and self.wall_us else None

    def phase(self, name: str) -> pl.DataFrame:
        """One phase's rows of `spans`, without the cost of building the others."""
        from slicetime.timeline import tables

        if name not in self._samples:
            raise SlicetimeError(f"no phase {name!r}; the phases are {', '.join(self.phases)}")
        return tables.spans(self._samples[name], name, self.phases)

    @cached_property
    def spans(self) -> pl.DataFrame:
        """A row per sample of a phase, in order of starting."""
        import polars as pl

        return pl.concat(map(self.phase, self.phases)).sort("start_us", maintain_order=True)

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row per record, in the order written, with a column per field."""
        from slicetime.timeline import tables

        return tables.events(self._records)

    @cached_property
    def frames(self) -> pl.DataFrame:
        """A row per finished frame, with its total time in each phase."""
        from slicetime.timeline import tables

        return tables.frames(self, self._records)
