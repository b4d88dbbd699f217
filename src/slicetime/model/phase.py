"""A phase: the time between two events."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from slicetime.errors import SlicetimeError
from slicetime.model.checks import check_text

Event = str | tuple[str, ...]
Match = Literal["frame", "latest", "thread", "queue"]

# `run.frames` has columns of these names plus `_us`, which a phase's column must not replace.
RESERVED_PHASE_NAMES = ("start", "end", "pts_latency")


@dataclass(frozen=True, kw_only=True)
class Phase:
    """The time from a `start` event to a `stop` event. A tuple lists spellings of one event."""

    name: str
    start: Event
    stop: Event
    match: Match = "frame"
    """Which start a stop takes: the most recent of its `frame`, by preference on its own thread;
    the `latest` of any frame; the most recent on its `thread`; or the oldest still open for its
    frame and thread (`queue`)."""
    fallback: Event | None = None
    """The event to start from when there is no `start`."""
    optional: bool = False
    """Whether a stop without a start is normal, and so earns no warning."""
    at: str | None = None
    """Take the sample when this later event arrives, not at `stop`."""
    only_if: tuple[Event, Literal["<", "<="], Event] | None = None
    """Take a sample only if the times of two events compare this way."""
    unless_open: str | None = None
    """Take no sample while the frame is inside this `queue` phase."""

    def __post_init__(self) -> None:
        check_text(name=self.name)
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


def spellings(event: Event | None) -> tuple[str, ...]:
    if event is None:
        return ()
    return (event,) if isinstance(event, str) else tuple(event)


def events_of(phase: Phase) -> list[str]:
    compared = phase.only_if[::2] if phase.only_if else ()
    events = (phase.start, phase.stop, phase.fallback, phase.at, *compared)
    return [name for event in events for name in spellings(event)]


def parse_phase(text: str) -> Phase:
    # Greedy, so that in `wait...done` the first dot stays with `wait`.
    if not (found := re.fullmatch(r"([^=]+)=(.+)\.\.(.+)", text)):
        raise SlicetimeError(f"cannot read the phase {text!r}; write NAME=START..STOP")
    try:
        return Phase(name=found[1].strip(), start=found[2].strip(), stop=found[3].strip())
    except ValueError as error:
        raise SlicetimeError(f"cannot use the phase {text!r}: {error}") from error
