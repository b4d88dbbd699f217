"""The values that plugins return. Each checks itself, so a mistake is reported where it is made."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    import polars as pl

Match = Literal["frame", "latest", "thread", "queue"]

# `run.frames` has columns of these names plus `_us`, which a phase's column must not replace.
RESERVED_PHASE_NAMES = ("start", "end", "pts_latency")


@dataclass(frozen=True, kw_only=True)
class Phase:
    """The time from a `start` event to a `stop` event. A tuple lists spellings of one event."""

    name: str
    start: str | tuple[str, ...]
    stop: str | tuple[str, ...]
    match: Match = "frame"
    """Which start a stop takes: the most recent of its `frame`, the `latest` of any frame, the most
    recent on its `thread`, or the oldest still open for its frame and thread (`queue`)."""
    fallback: str | tuple[str, ...] | None = None
    """The event to start from when there is no `start`."""
    optional: bool = False
    """Whether a stop without a start is normal, and so earns no warning."""
    at: str | None = None
    """Take the sample when this later event arrives, not at `stop`."""
    only_if: tuple[str | tuple[str, ...], Literal["<", "<="], str | tuple[str, ...]] | None = None
    """Take a sample only if the times of two events compare this way."""
    unless_open: str | None = None
    """Take no sample while the frame is inside this `queue` phase."""

    def __post_init__(self) -> None:
        _check_text(name=self.name)
        if not self.name or self.name in RESERVED_PHASE_NAMES:
            raise ValueError(f"a phase cannot be named {self.name!r}")
        if self.match not in get_args(Match):
            raise ValueError(f"match must be one of {', '.join(get_args(Match))}")
        if self.only_if and (len(self.only_if) != 3 or self.only_if[1] not in ("<", "<=")):
            raise ValueError("only_if must be (event, '<' or '<=', event)")
        if self.match == "queue" and (self.fallback or self.at or self.only_if or self.unless_open):
            raise ValueError("a queue phase takes no fallback, at, only_if or unless_open")
        words = (isinstance(name, str) and re.fullmatch(r"\S+", name) for name in events_of(self))
        if not (self.start and self.stop and all(words)):
            raise ValueError("an event's name must be one word")


def spellings(event: str | tuple[str, ...] | None) -> tuple[str, ...]:
    if event is None:
        return ()
    return (event,) if isinstance(event, str) else tuple(event)


def events_of(phase: Phase) -> list[str]:
    compared = phase.only_if[::2] if phase.only_if else ()
    events = (phase.start, phase.stop, phase.fallback, phase.at, *compared)
    return [name for event in events for name in spellings(event)]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One number. None, NaN and infinity all mean that it could not be measured."""

    name: str
    value: float | None
    unit: str = ""

    def __post_init__(self) -> None:
        _check_text(name=self.name, unit=self.unit)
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
        _check_text(name=self.name, unit=self.unit)
        axis = "t_us" if "t_us" in getattr(self.data, "columns", ()) else "frame"
        _check_table(f"track {self.name!r}", self.data, numbers=("value", axis))


@dataclass(frozen=True, kw_only=True)
class Bars:
    """A bar chart of `value` by `label`.

    An optional `series` column groups bars side by side; `phase` gives a bar that phase's colour.
    """

    name: str
    unit: str = ""
    data: pl.DataFrame

    def __post_init__(self) -> None:
        _check_text(name=self.name, unit=self.unit)
        _check_table(f"bars {self.name!r}", self.data, numbers=("value",), texts=("label",))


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
        _check_text(format=self.format, spans_title=self.spans_title)
        kinds = {"metrics": Metric, "tracks": Track, "bars": Bars, "notes": str, "warnings": str}
        for name, kind in kinds.items():
            items = getattr(self, name)
            if not isinstance(items, list | tuple) or not all(isinstance(i, kind) for i in items):
                raise TypeError(f"{name} must be a list of {kind.__name__}")
        for name, table in self.tables.items():
            _check_text(table=name)
            _check_table(f"table {name!r}", table)
        for track in self.tracks:
            _check_table(f"track {track.name!r}", track.data, numbers=("t_us",))
        if self.spans is not None:
            labelled = ["value"] if "value" in getattr(self.spans, "columns", ()) else []
            _check_table("spans", self.spans, ["start_us", "end_us", *labelled], ("lane", "name"))


def _check_text(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")


def _check_table(
    what: str, table: object, numbers: Sequence[str] = (), texts: Sequence[str] = ()
) -> None:
    import polars as pl

    if not isinstance(table, pl.DataFrame):
        raise TypeError(f"{what} needs a polars DataFrame, not {type(table).__name__}")
    for column in numbers:
        if not table.schema.get(column, pl.String()).is_numeric():
            raise TypeError(f"{what} needs a numeric column {column!r}")
    for column in texts:
        if table.schema.get(column) != pl.String:
            raise TypeError(f"{what} needs a text column {column!r}")
