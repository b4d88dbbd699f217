"""Numbers, series and profiler reports."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING

from slicetime.model.checks import check_lists, check_table, check_text

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One number. None, NaN and infinity all mean that it could not be measured."""

    name: str
    value: float | None
    unit: str = ""

    def __post_init__(self) -> None:
        check_text(name=self.name, unit=self.unit)
        value: object = self.value
        if isinstance(value, Integral):
            value = int(value)
        elif isinstance(value, Real):
            value = float(value) if math.isfinite(value) else None
        elif value is not None:
            raise TypeError(f"the value of {self.name!r} is not a number")
        object.__setattr__(self, "value", value)


@dataclass(frozen=True, kw_only=True)
class Track:
    """A series on the time axis: `value` by `frame` or `t_us`, each holding until the next."""

    name: str
    unit: str = ""
    data: pl.DataFrame

    def __post_init__(self) -> None:
        check_text(name=self.name, unit=self.unit)
        axis = "t_us" if "t_us" in getattr(self.data, "columns", ()) else "frame"
        check_table(f"track {self.name!r}", self.data, numbers=("value", axis))


@dataclass(frozen=True, kw_only=True)
class Bars:
    """A bar chart of `value` by `label`.

    An optional `series` column groups bars side by side; `phase` gives a bar that phase's colour.
    """

    name: str
    unit: str = ""
    data: pl.DataFrame

    def __post_init__(self) -> None:
        check_text(name=self.name, unit=self.unit)
        check_table(f"bars {self.name!r}", self.data, numbers=("value",), texts=("label",))


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a reader found in a profiler's output. Its times count from the profiler's own zero."""

    format: str
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    metrics: Sequence[Metric] = ()
    tracks: Sequence[Track] = ()
    bars: Sequence[Bars] = ()
    spans: pl.DataFrame | None = None
    """Rows of `lane`, `name`, `start_us`, `end_us` and perhaps a `value` to label each with.
    They are drawn on an axis of their own."""
    spans_title: str = ""
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_text(format=self.format, spans_title=self.spans_title)
        check_lists(self, metrics=Metric, tracks=Track, bars=Bars, notes=str, warnings=str)
        for name, table in self.tables.items():
            check_text(table=name)
            check_table(f"table {name!r}", table)
        for track in self.tracks:
            check_table(f"track {track.name!r}", track.data, numbers=("t_us",))
        if self.spans is not None:
            labelled = ["value"] if "value" in getattr(self.spans, "columns", ()) else []
            check_table("spans", self.spans, ["start_us", "end_us", *labelled], ("lane", "name"))
