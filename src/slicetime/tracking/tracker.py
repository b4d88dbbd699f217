"""Sharing a stream's records and settings out among its runs."""

from collections.abc import Iterator, Sequence

import polars as pl

from slicetime import limits
from slicetime.damage import Damage
from slicetime.model.phase import Phase
from slicetime.reading.reader import Reader
from slicetime.reading.table import TableReader
from slicetime.tracking.backlog import Backlog, Postponed
from slicetime.tracking.catalogue import Catalogue
from slicetime.tracking.command_log import CommandLog
from slicetime.tracking.follower import Follower, Step, Stream
from slicetime.tracking.waiting import WaitingSettings
from slicetime.tracking.wholeness import Wholeness


class Tracker:
    def __init__(
        self, reader: Reader | TableReader, catalogue: Catalogue, paired: Sequence[Phase]
    ) -> None:
        self.reader = reader
        self.runs: list[Follower] = []
        self._shared_settings: dict[str, str] = {}
        self.stream = Stream(catalogue, paired, self._shared_settings, reader.damage, reader.place)
        self._current: dict[str | None, Follower] = {}
        self._waiting = WaitingSettings()
        self.wholeness = Wholeness()
        self.command_log: CommandLog | None = None
        self.backlog: Backlog | None = None
        """These two grow with the trace, so only those who keep whole runs set them."""

    def __iter__(self) -> Iterator[list[Step]]:
        """The steps of each batch: none while a pipe is quiet."""
        for batch in self.reader:
            if self.command_log:
                self.command_log.add_settings(batch.settings)
            self.wholeness.add_settings(batch.settings)
            self._waiting.begin_batch(batch.settings)
            steps = [
                step
                for encoder, records in _by_encoder(self._due(batch.records))
                for step in self._follow(encoder, records)
            ]
            self._share_settings()
            self.runs.sort(key=lambda run: run.order)
            for number, run in enumerate(self.every_run, 1):
                run.number = number
            limits.check(len(self._current) + len(self.postponed), limits.ENCODERS, "encoders")
            yield steps
        for run in self._current.values():
            self._settle(run)
        self._share_settings()
        for each in self.postponed:
            each.settings = self.stream.settings_with(self._waiting.take(each.encoder))
        yield [step for run in self._current.values() for step in run.finish()]

    @property
    def postponed(self) -> list[Postponed]:
        return list(self.backlog.runs.values()) if self.backlog else []

    @property
    def every_run(self) -> list[Follower | Postponed]:
        every: list[Follower | Postponed] = [*self.runs, *self.postponed]
        return sorted(every, key=lambda run: run.order)

    @property
    def warnings(self) -> list[str]:
        damage = Damage.sum([self.reader.damage, *(run.damage for run in self.runs)])
        return damage.describe(self.reader.place)

    def _due(self, records: pl.DataFrame | None) -> pl.DataFrame | None:
        if self.backlog is None or records is None or "enc" not in records:
            return records
        return self.backlog.sift(records, self._current)

    def _follow(self, encoder: str | None, records: pl.DataFrame) -> Iterator[Step]:
        run = self._current.get(encoder) or self._begin(encoder, records)
        while True:
            restart = run.restarts.find(records)
            own = records[:restart]
            if own.height:
                self._settle(run, own["_line"][-1])
            yield from run.feed(own)
            if restart is None:
                return
            yield from run.finish()
            records = records[restart:]
            run = self._begin(encoder, records)

    def _begin(self, encoder: str | None, records: pl.DataFrame) -> Follower:
        run = self._current[encoder] = Follower(self.stream, encoder, records["_order"][0])
        self.runs.append(run)
        limits.check(len(self.runs), limits.RUNS, "runs")
        return run

    def _settle(self, run: Follower, last_line: int | None = None) -> None:
        run.own_settings |= self._waiting.take(run.encoder, last_line)
        limits.check(len(run.own_settings), limits.SETTINGS, "settings for one run")

    def _share_settings(self) -> None:
        """A settings line that no run has taken, and that names no encoder, holds for them all."""
        self._waiting.end_batch()
        for encoder in filter(self._waiting.has_ended, self._current):
            self._settle(self._current[encoder])
        self._shared_settings.clear()
        self._shared_settings.update(self._waiting.unnamed)


def _by_encoder(records: pl.DataFrame | None) -> list[tuple[str | None, pl.DataFrame]]:
    if records is None or records.is_empty():
        return []
    if "enc" not in records:
        return [(None, records)]
    encoders = records["enc"]
    if not encoders.has_nulls() and (encoders == encoders[0]).all():
        return [(encoders[0], records)]
    limits.check(encoders.n_unique(), limits.ENCODERS, "encoders")
    return [
        (encoder, part) for (encoder,), part in records.partition_by("enc", as_dict=True).items()
    ]
