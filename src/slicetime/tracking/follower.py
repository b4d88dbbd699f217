"""Following one run as its records arrive. Nothing here grows with its length."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.arrays import Ints
from slicetime.damage import Damage, Flaw
from slicetime.model.phase import Phase, spellings
from slicetime.model.pipeline import Pipeline
from slicetime.tracking.catalogue import Catalogue
from slicetime.tracking.clock import Clock
from slicetime.tracking.pairing import Pairer, Samples
from slicetime.tracking.repeats import RepeatFilter
from slicetime.tracking.restarts import Restarts

# Enough names to show the user what a trace holds.
MAX_OTHER_EVENTS = 200


@dataclass(frozen=True)
class Stream:
    """What all the runs of a trace share."""

    catalogue: Catalogue
    paired: Sequence[Phase]
    settings: Mapping[str, str]
    damage: Damage
    place: Callable[[int], str]

    def settings_with(self, own: Mapping[str, str]) -> dict[str, str]:
        return {key: value for key, value in {**self.settings, **own}.items() if key != "enc"}


@dataclass(frozen=True)
class Step:
    """More of one run."""

    run: "Follower"
    records: pl.DataFrame
    samples: dict[str, Samples]


class Follower:
    def __init__(self, stream: Stream, encoder: str | None, order: int) -> None:
        self.catalogue = catalogue = stream.catalogue
        self.encoder, self.order, self.number = encoder, order, 0
        self.own_settings: dict[str, str] = {}
        self.start_us: int | None = None
        self.end_us = 0
        self._stream, self._damage = stream, Damage()
        self._pipelines = [p for p in (*catalogue.pipelines, catalogue.own) if p and p.work]
        self._frame_counts: Counter[str] = Counter()
        self._recent_frames: dict[str, Ints] = defaultdict(lambda: np.empty(0, np.int64))
        self._known_events: set[str] = set()
        self._other_events: dict[str, None] = {}

        # Which pipeline's unpaired ends are damage is known only once the run shows its pipeline.
        by_pipeline = {each.name: Damage() for each in catalogue.pipelines}
        self._unpaired = dict.fromkeys(catalogue.loose, Damage())
        self._unpaired |= {name: by_pipeline[p.name] for name, p in catalogue.owners.items()}
        phases = stream.paired
        queues = [phase for phase in phases if phase.match == "queue"]
        parallel = [name for p in queues for name in (*spellings(p.start), *spellings(p.stop))]
        self.restarts = Restarts(catalogue, self._pipelines)
        self._repeats = RepeatFilter(catalogue.vocabulary.codes(parallel), self._damage)
        self._clock = Clock(self._damage)
        self._pairer = Pairer(phases, catalogue.vocabulary, self._unpaired)
        self._chosen_by: tuple[int, int] | None = None
        self._choose()

    @property
    def frame_count(self) -> int:
        return self._frame_counts[self.pipeline.name]

    @property
    def wall_us(self) -> int:
        return max(0, self.end_us - (self.start_us or 0))

    @property
    def settings(self) -> dict[str, str]:
        return self._stream.settings_with(self.own_settings)

    @property
    def events_seen(self) -> list[str]:
        return [*self._other_events, *sorted(self._known_events)]

    @property
    def damage(self) -> Damage:
        damage = Damage.sum([self._damage, *{self._unpaired[name] for name in self.phases}])
        # A recording that was shortened or rotated begins in the middle of some spans.
        if self._saw_only_calls or self.own_settings.keys() & {"kept", "continued"}:
            damage.forget(Flaw.NO_START)
        return damage

    @property
    def warnings(self) -> list[str]:
        return Damage.sum([self._stream.damage, self.damage]).describe(self._stream.place)

    def feed(self, records: pl.DataFrame) -> Iterator[Step]:
        if records.height and (records := self._repeats.apply(records)).height:
            yield from self._pair(self._clock.apply(records))

    def finish(self) -> Iterator[Step]:
        yield from self._pair(self._clock.finish())
        # A trace may hold thousands of runs, and the carried records are large.
        del self._repeats, self._pairer

    @property
    def _saw_only_calls(self) -> bool:
        """The recorder saw no work, so none is missing, and a frame counts when it leaves."""
        return self.own_settings.get("probe") == "calls"

    def _choose(self) -> None:
        """Only a new event, or a pipeline's first frame, can change the choice."""
        catalogue, seen = self.catalogue, self._known_events
        if (evidence := (len(seen), len(+self._frame_counts))) != self._chosen_by:
            self._chosen_by = evidence
            self.pipeline: Pipeline = catalogue.choose(self._frame_counts, seen)
            self.guests: list[Pipeline] = catalogue.guests(self.pipeline, seen)
            self.phases: list[str] = catalogue.phases_in(self.pipeline, *self.guests)

    def _pair(self, records: pl.DataFrame | None) -> Iterator[Step]:
        if records is None or records.is_empty():
            return
        samples, vocabulary = self._pairer.pair(records), self.catalogue.vocabulary
        self._known_events = self._pairer.seen
        if self.start_us is None:
            self.start_us = records["t_us"][0]
        self.end_us = records["t_us"][-1]
        self._choose()
        # Samples show no work on a frame, but may show it leave.
        sampled = [self.pipeline] if self.own_settings.get("probe") == "samples" else []
        for pipeline in (*self._pipelines, *sampled):
            if pipeline is self.catalogue.own and "probe" in self.own_settings:
                continue  # The recorder's trace is of an encoder, even if it finished no frame.
            finished = [samples[name].frames for name in spellings(pipeline.work)]
            if self._saw_only_calls or not pipeline.work:
                leaving = pl.col("_code").is_in(vocabulary.codes(spellings(pipeline.leaves)))
                finished = [records.filter(leaving)["frame"].to_numpy()]
            self._count_frames(pipeline.name, finished)
        self._choose()
        if "event" in records and len(self._other_events) < MAX_OTHER_EVENTS:
            others = records["event"].filter(records["_code"] == vocabulary.other)
            names = others.unique(maintain_order=True)[:MAX_OTHER_EVENTS]
            self._other_events |= dict.fromkeys(names)
        yield Step(self, records, samples)

    def _count_frames(self, pipeline: str, finished: list[Ints]) -> None:
        recent = self._recent_frames[pipeline]
        frames = np.sort(np.concatenate([recent, *finished]), kind="stable")
        frames = frames[np.diff(frames, prepend=-1) != 0]
        self._frame_counts[pipeline] += len(frames) - len(recent)
        self._recent_frames[pipeline] = frames[-limits.REMEMBERED :].copy()
