"""A trace to read. The commands and the library both start here."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from slicetime.errors import NoRecordsError, SlicetimeError, SlicetimeWarning
from slicetime.model.phase import Phase, parse_phase
from slicetime.plugins.manager import Plugins
from slicetime.reading.source import Source, as_source, name_of
from slicetime.tracking.run import Origin, Run, with_neighbours

if TYPE_CHECKING:
    import polars as pl

    from slicetime.reading.parser import TimeUnit
    from slicetime.tracking.follower import Step
    from slicetime.tracking.tracker import Tracker

    Input = Source | IO[Any] | Iterable[Source | IO[Any]] | pl.DataFrame | pl.LazyFrame


class Trace:
    """polars is imported only when it is read."""

    def __init__(
        self,
        source: Input,
        phases: Iterable[Phase | str],
        plugins: Plugins,
        time_unit: TimeUnit = "us",
    ) -> None:
        if time_unit not in ("ns", "us", "ms"):
            raise SlicetimeError(f"time_unit is {time_unit!r}; use 'ns', 'us' or 'ms'")
        self.plugins, self._time_unit = plugins, time_unit
        self.sources: Sequence[Source] = []
        self._events = None
        self.focus: range | None = None
        """The only frames whose details will be asked for."""
        if hasattr(source, "lazy"):
            self._events = source.lazy().collect()
        elif hasattr(source, "columns"):
            raise SlicetimeError("events must be in a polars frame; see polars.from_pandas")
        else:
            is_one = isinstance(source, str | bytes) or hasattr(source, "read")
            several: Any = [source] if is_one or not isinstance(source, Iterable) else source
            self.sources = list(map(as_source, several))
        self.title = ", ".join(Path(name_of(each)).name for each in self.sources) or "events"
        phases = [phases] if isinstance(phases, str | Phase) else phases
        self._given = [
            each if isinstance(each, Phase) else parse_phase(str(each)) for each in phases
        ]
        self._phases = plugins.phases(self._given)

    def tracker(self, *, all_fields: bool, **reading: Any) -> Tracker:
        from slicetime.reading.reader import Reader
        from slicetime.reading.table import TableReader
        from slicetime.tracking.catalogue import Catalogue
        from slicetime.tracking.tracker import Tracker

        catalogue = Catalogue(self._phases, self.plugins.pipelines(self._phases))
        names, unit = catalogue.vocabulary, self._time_unit
        paired = self._phases if all_fields else catalogue.summarised()
        if self._events is not None:
            return Tracker(TableReader(self._events, names, unit), catalogue, paired)
        reader = Reader(self.sources, names, time_unit=unit, all_fields=all_fields, **reading)
        return Tracker(reader, catalogue, paired)

    def follow(self, tracker: Tracker) -> Generator[list[Step]]:
        from slicetime.tracking.hints import hints

        yield from tracker
        for hint in hints(tracker, [*self.plugins.given_phases(), *self._given]):
            warnings.warn(hint, SlicetimeWarning, stacklevel=1)

    @cached_property
    def runs(self) -> list[Run]:
        from slicetime.tracking.backlog import Backlog
        from slicetime.tracking.collect import collect_runs
        from slicetime.tracking.command_log import CommandLog
        from slicetime.tracking.late import late_runs
        from slicetime.tracking.wholeness import is_cut_short

        focus = None if self.focus is None else with_neighbours(self.focus)
        tracker, origin = (
            self.tracker(all_fields=True, focus=focus),
            Origin(self.title, self.plugins),
        )
        tracker.command_log = log = CommandLog()
        tracker.backlog = Backlog(tracker.stream.catalogue)
        try:
            with closing(self.follow(tracker)) as batches:
                runs = collect_runs(batches, origin, focus)
        except NoRecordsError as error:
            fate = log.without_encode()
            raise (SlicetimeError(f"{self.title}: {fate}") if fate else error) from None
        runs += late_runs(tracker.postponed, tracker.stream, origin)
        origin.runs = sorted(runs, key=lambda run: run.number)
        origin.events = tracker.stream.catalogue.vocabulary.code_of
        origin.command = log.command(origin.runs)
        has_cut_run = any(is_cut_short(run.settings) for run in origin.runs)
        origin.ending = log.ending(origin.runs, is_cut=has_cut_run or tracker.wholeness.is_cut)
        return list(origin.runs)

    def run(self, number: int | None, option: str = "--run N") -> Run:
        """Without a number, the first, with a warning if more follow."""
        if number is None and len(self.runs) > 1:
            message = f"this is run 1 of {len(self.runs)}; choose another with {option}"
            warnings.warn(message, SlicetimeWarning, stacklevel=3)
        _check_number(number, len(self.runs))
        return self.runs[(number or 1) - 1]

    def chosen_runs(self, number: int | None) -> list[Run]:
        return self.runs if number is None else [self.run(number)]

    def intervals(self, length_us: int, number: int | None) -> Iterator[tuple[Run, int]]:
        """Each interval as a run, with its distance from the real run's start."""
        from slicetime.tracking.intervals import collect_intervals

        tracker, origin = self.tracker(all_fields=True), Origin(self.title, self.plugins)
        for interval, offset_us in collect_intervals(self.follow(tracker), length_us, origin):
            if number in (None, interval.number):
                yield interval, offset_us
        _check_number(number, len(tracker.runs))


def _check_number(number: int | None, count: int) -> None:
    if number is not None and not 1 <= number <= count:
        raise SlicetimeError(f"there is no run {number}; the trace has {count}, counted from 1")
