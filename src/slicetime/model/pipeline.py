"""How a program's phases make up its frames, and how they are shown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from slicetime.model.checks import check_lists, check_text
from slicetime.model.phase import Event, spellings

Kind = Literal["work", "wait", "delay", "background"]


@dataclass(frozen=True, kw_only=True)
class Look:
    """How a phase is drawn. An empty colour or glyph is chosen for it."""

    colour: str = ""
    meaning: str = ""
    glyph: str = ""
    kind: Kind = "work"
    """A thread does `work` or is in a `wait`. In a `delay` the frame waits, and no thread is in
    it. `background` is work on no one frame."""
    thread: Literal["caller", "worker"] | None = None
    """Who runs it, where one thread hands frames to a pool. It gives lanes to a trace without
    thread ids."""
    inside: tuple[str, ...] = ()
    """The phases that it is drawn over. Any other wait is a thin line."""
    parts: tuple[str, ...] = ()
    """The phases that are drawn instead, if the trace has them all."""

    def __post_init__(self) -> None:
        check_text(colour=self.colour, meaning=self.meaning, glyph=self.glyph)
        check_lists(self, inside=str, parts=str)
        if not re.fullmatch(r"(#[0-9A-Fa-f]{6})?", self.colour):
            raise ValueError("a colour is written #RRGGBB")
        if not re.fullmatch(r"[!-~]?", self.glyph):
            raise ValueError("a glyph is one ASCII character")
        if self.kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}")
        if self.thread not in (None, "caller", "worker"):
            raise ValueError("thread must be caller or worker")


@dataclass(frozen=True, kw_only=True)
class Average:
    """A line of the summary: a phase's total time over its count."""

    label: str
    phase: str
    per: str | None = None
    """Divide by this phase's count instead."""
    only_with: str | None = None
    """Leave the line out unless this phase has a span."""

    def __post_init__(self) -> None:
        check_text(label=self.label, phase=self.phase)


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """One kind of program. Of those that finish a frame in a run, the one that knows most of its
    events describes it, and the other pipelines' phases stay empty."""

    name: str
    work: str | tuple[str, ...]
    """A frame is finished once it has a span of this phase, or of one of these. With none,
    the trace has no frames: only threads."""
    enters: Event | None = None
    """The event with which a frame goes in. When its numbers start over, so does a run."""
    leaves: Event | None = None
    """The event with which a frame comes out."""
    returns_empty: Event | None = None
    """The event that ends a call which gave no frame."""
    looks: Mapping[str, Look] = field(default_factory=dict)
    """Its phases, in order of drawing: a later one covers an earlier one."""
    life: tuple[str, ...] = ()
    """The phases that a frame's life runs through, if not all."""
    life_meaning: str = "first start to last end"
    waits: Mapping[str, str] = field(default_factory=dict)
    """The phases in which `work` sleeps, with a label for each."""
    hands_over: str | None = None
    collects: tuple[str, ...] = ()
    """The caller's phases before and after a worker's `work`, which exports join with arrows."""
    frame_types: tuple[str, ...] = ()
    """The values of the `type` field, in the order to list them."""
    summary: Sequence[Average] = ()
    """By default, a line for each phase."""
    verbose: str | None = None
    """The phase whose every span `-v` lists."""
    stages: Mapping[str, Look] = field(default_factory=dict)
    """The looks of the shares in a diagnosis."""

    def __post_init__(self) -> None:
        check_text(name=self.name, life_meaning=self.life_meaning)
        check_lists(self, life=str, collects=str, frame_types=str, summary=Average)
        if not all(isinstance(x, Look) for x in (*self.looks.values(), *self.stages.values())):
            raise TypeError("looks and stages must map names to Look")
        if not all(isinstance(name, str) for name in events_around(self)):
            raise ValueError("an event must be a name")


def phases_of(pipeline: Pipeline) -> list[str]:
    averaged = (name for line in pipeline.summary for name in (line.phase, line.per))
    names = [*pipeline.looks, *spellings(pipeline.work), *pipeline.life, *pipeline.waits]
    names += filter(None, (*averaged, *pipeline.collects, pipeline.hands_over, pipeline.verbose))
    return list(dict.fromkeys(names))


def events_around(pipeline: Pipeline) -> list[str]:
    events = pipeline.enters, pipeline.leaves, pipeline.returns_empty
    return [name for event in events for name in spellings(event)]
