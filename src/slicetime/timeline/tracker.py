"""Following every run in a stream. Nothing here grows with a run's length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.errors import SlicetimeError
from slicetime.model import Phase, events_of, spellings
from slicetime.reading.damage import Damage, Flaw
from slicetime.reading.reader import Reader
from slicetime.reading.untangle import Setting
from slicetime.reading.vocabulary import Vocabulary
from slicetime.timeline import landmarks
from slicetime.timeline.clock import Clock
from slicetime.timeline.pairing import Pairer, Samples
from slicetime.timeline.repeats import RepeatFilter
from slicetime.timeline.restarts import RestartFinder


def vocabulary_of(phases: Sequence[Phase]) -> Vocabulary:
    declared = (name for phase in phases for name in events_of(phase))
    return Vocabulary([*landmarks.EVENTS, *declared])


class RunState:
    """What is known of a run so far."""

    def __init__(self, encoder: str | None, order: int) -> None:
        self.encoder, self.order = encoder, order
        self.settings: dict[str, str] = {}
        self.damage = Damage()
        self.start_us: int | None = None
        self.end_us = self.frame_count = 0

    @property
    def wall_us(self) -> int:
        return max(0, self.end_us - (self.start_us or 0))


@dataclass(frozen=True)
class Step:
    """More of one run."""

    run: RunState
    records: pl.DataFrame
    samples: dict[str, Samples]


class _Follower:
    """The stages that one run's records go through."""

    def __init__(self, run: RunState, phases: Sequence[Phase], vocabulary: Vocabulary) -> None:
        queues = [phase for phase in phases if phase.match == "queue"]
        parallel = [name for p in queues for name in (*spellings(p.start), *spellings(p.stop))]
        self.run = run
        self.restarts = RestartFinder(vocabulary)
        self._repeats = RepeatFilter(vocabulary.codes(parallel), run.damage)
        self._clock = Clock(run.damage)
        self._pairer = Pairer(phases, vocabulary, run.damage)
        self._returns = vocabulary.codes(landmarks.RETURN)
        self._finished = np.empty(0, np.int64)

    def feed(self, records: pl.DataFrame) -> Iterator[Step]:
        if records.height and (records := self._repeats.apply(records)).height:
            yield from self._pair(self._clock.apply(records))

    def finish(self) -> Iterator[Step]:
        yield from self._pair(self._clock.finish())

    def _pair(self, records: pl.DataFrame | None) -> Iterator[Step]:
        if records is None or records.is_empty():
            return
        run, samples = self.run, self._pairer.pair(records)
        if run.start_us is None:
            run.start_us = records["t_us"][0]
        run.end_us = records["t_us"][-1]
        finished = samples[landmarks.WORK_PHASE].frames
        if run.settings.get("probe") == "calls":
            # The recorder saw no slices, so none is missing, and a frame counts when returned.
            run.damage.forget(Flaw.NO_START)
            finished = records.filter(pl.col("_code").is_in(self._returns))["frame"].to_numpy()
        frames = np.sort(np.concatenate([self._finished, finished]), kind="stable")
        frames = frames[np.diff(frames, prepend=-1) != 0]
        run.frame_count += len(frames) - len(self._finished)
        self._finished = frames[-limits.REMEMBERED :].copy()
        yield Step(run, records, samples)


class Tracker:
    def __init__(self, reader: Reader, phases: Sequence[Phase]) -> None:
        self.reader, self.phases = reader, tuple(phases)
        self.runs: list[RunState] = []
        self._followers: dict[str | None, _Follower] = {}
        # Settings wait for their encoder's next record, which may begin a new run.
        self._waiting: dict[str | None, list[Setting]] = {}

    def __iter__(self) -> Iterator[list[Step]]:
        """The steps of each batch: none while a pipe is quiet."""
        for batch in self.reader:
            for setting in batch.settings:
                self._waiting.setdefault(setting.values.get("enc"), []).append(setting)
            steps = [
                step
                for encoder, records in _by_encoder(batch.records)
                for step in self._follow(encoder, records)
            ]
            self._condense_waiting()
            self.runs.sort(key=lambda run: run.order)
            yield steps
        for follower in self._followers.values():
            self._settle(follower.run, float("inf"))
        yield [step for follower in self._followers.values() for step in follower.finish()]

    def settings_of(self, run: RunState) -> dict[str, str]:
        """A settings line that names no encoder holds for all of them."""
        shared = [setting.values for setting in self._waiting.get(None, [])]
        merged = {key: value for values in (*shared, run.settings) for key, value in values.items()}
        return {key: value for key, value in merged.items() if key != "enc"}

    def warnings(self, *runs: RunState) -> list[str]:
        damage = Damage()
        for part in (self.reader.damage, *(run.damage for run in runs)):
            damage.merge(part)
        return damage.describe(self.reader.place)

    def _follow(self, encoder: str | None, records: pl.DataFrame) -> Iterator[Step]:
        follower = self._followers.get(encoder) or self._begin(encoder, records)
        while True:
            restart = follower.restarts.find(records)
            own = records[:restart]
            if own.height:
                self._settle(follower.run, own["_line"][-1])
            yield from follower.feed(own)
            if restart is None:
                return
            yield from follower.finish()
            records = records[restart:]
            follower = self._begin(encoder, records)

    def _begin(self, encoder: str | None, records: pl.DataFrame) -> _Follower:
        run = RunState(encoder, records["_order"][0])
        self.runs.append(run)
        self._followers[encoder] = _Follower(run, self.phases, self.reader.vocabulary)
        _check_count(len(self._followers), limits.ENCODERS, "encoders")
        _check_count(len(self.runs), limits.RUNS, "runs")
        return self._followers[encoder]

    def _settle(self, run: RunState, line: float) -> None:
        waiting = self._waiting.pop(run.encoder, [])
        for setting in waiting:
            if setting.line <= line:
                run.settings |= setting.values
            else:
                self._waiting.setdefault(run.encoder, []).append(setting)
        _check_count(len(run.settings), limits.SETTINGS, "settings for one run")

    def _condense_waiting(self) -> None:
        _check_count(len(self._waiting), limits.ENCODERS, "encoders")
        for waiting in self._waiting.values():
            values = {key: value for setting in waiting for key, value in setting.values.items()}
            _check_count(len(values), limits.SETTINGS, "settings for one run")
            waiting[:] = [Setting(waiting[0].line, values)]


def _by_encoder(records: pl.DataFrame | None) -> list[tuple[str | None, pl.DataFrame]]:
    if records is None or records.is_empty():
        return []
    if "enc" not in records:
        return [(None, records)]
    _check_count(records["enc"].n_unique(), limits.ENCODERS, "encoders")
    return [
        (encoder, part) for (encoder,), part in records.partition_by("enc", as_dict=True).items()
    ]


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise SlicetimeError(f"the trace has more than {limit:,} {what}; read a part of it")
