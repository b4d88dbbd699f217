"""What a plugin and the core's rules for live streams tell each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from slicetime.model.checks import check_table

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class Timing:
    """What the records of a run do not say of its clock."""

    fps: float | None = None
    timebase: float | None = None
    """As declared: the frame rate, and the seconds in a unit of pts."""
    paced: bool = False
    """Whether its source sets its speed."""
    live: bool = False
    """Whether to judge it as a live stream, unasked."""
    held: int = 0
    """How many pictures go in before a frame comes out."""
    causes: pl.DataFrame | None = None
    """Rows of `t_us` and `cause`: what it waits for, from then until the next row."""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """Words for each cause."""

    def __post_init__(self) -> None:
        if self.causes is not None:
            check_table("causes", self.causes, ["t_us"], ["cause"])


@dataclass(frozen=True, kw_only=True)
class Live:
    """How a run fared against its clock."""

    fps: float
    paced: bool
    failures: Sequence[str]
    causes: frozenset[str]
    """Of its stalls and its backlogs."""
    dropped_frames: int | None
    p50_latency_us: float | None
    p95_latency_us: float | None
    cause: str | None = None
    """Of the worst of those."""
    slowest_fps: float | None = None
    """While that one grew, if it is a backlog."""
