"""Reading the traces named on a command line."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from slicetime.cli import console, options
from slicetime.errors import SlicetimeError
from slicetime.library import choose_run
from slicetime.plugins import Plugins
from slicetime.reading.source import STDIN, name_of
from slicetime.timeline.run import Run

if TYPE_CHECKING:
    from slicetime.timeline.tracker import Step, Tracker

PROGRESS_AFTER_S = 1


class Traces:
    """Ctrl-C ends the reading. The command finishes with what it has, then `finish` exits 130."""

    def __init__(
        self,
        logs: options.Logs,
        phases: options.Phases = None,
        plugins: options.PluginSpecs = None,
        time_unit: options.TimeUnit = "us",
        reports: options.Reports = None,
    ) -> None:
        if not logs and console.is_terminal(sys.stdin):
            raise SlicetimeError("no input; name a trace, or pipe one in")
        self.sources = logs or [STDIN]
        self.title = ", ".join(Path(name_of(source)).name for source in self.sources)
        extra = [options.parse_phase(text) for text in phases or ()]
        self.plugins = Plugins(plugins or (), readers=bool(reports))
        self._phases = self.plugins.phases(extra)
        self._time_unit = time_unit
        self._interrupted = False

    def tracker(self, *, all_fields: bool) -> Tracker:
        from slicetime.reading.reader import Reader
        from slicetime.timeline.tracker import Tracker, vocabulary_of

        vocabulary = vocabulary_of(self._phases)
        reader = Reader(self.sources, vocabulary, time_unit=self._time_unit, all_fields=all_fields)
        return Tracker(reader, self._phases)

    def follow(self, tracker: Tracker, *, progress: bool = True) -> Iterator[list[Step]]:
        def interrupt(*_: object) -> None:
            self._interrupted = True
            tracker.reader.stop.set()
            signal.signal(signal.SIGINT, previous)

        previous = signal.signal(signal.SIGINT, interrupt)
        try:
            with console.progress(None, after_s=PROGRESS_AFTER_S, wanted=progress) as report:
                for steps in tracker:
                    report(0, f"{tracker.reader.bytes_read / 1e6:,.1f} MB read")
                    yield steps
        finally:
            signal.signal(signal.SIGINT, previous)
        if damage := tracker.warnings(*tracker.runs):
            console.warn(f"{self.title}: skipped {'; '.join(damage)}")

    @cached_property
    def runs(self) -> list[Run]:
        from slicetime.timeline.collect import collect_runs

        tracker = self.tracker(all_fields=True)
        return collect_runs(tracker, self.follow(tracker))

    def run(self, number: int | None) -> Run:
        return choose_run(self.runs, number, "--run N")

    def chosen_runs(self, number: int | None) -> list[Run]:
        return self.runs if number is None else [self.run(number)]

    def finish(self) -> None:
        if self._interrupted:
            raise typer.Exit(console.INTERRUPTED)
