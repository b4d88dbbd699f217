"""A trace named on a command line: read with progress shown, and until Ctrl-C."""

from __future__ import annotations

import signal
import sys
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

import typer

from slicetime.cli import console, options
from slicetime.errors import SlicetimeError
from slicetime.plugins.manager import Plugins
from slicetime.reading.source import STDIN, Source
from slicetime.trace import Trace

if TYPE_CHECKING:
    from slicetime.tracking.follower import Step
    from slicetime.tracking.tracker import Tracker

PROGRESS_AFTER_S = 1


class Traces(Trace):
    """Ctrl-C ends the reading. The command finishes with what it has, then `finish` exits 130."""

    def __init__(
        self,
        logs: Sequence[Source] | None,
        phases: options.Phases = None,
        plugins: options.PluginSpecs = None,
        time_unit: options.TimeUnit = "us",
        *,
        readers: bool = False,
        progress: bool = True,
    ) -> None:
        if not logs and console.is_terminal(sys.stdin):
            raise SlicetimeError("no input; name a trace, or pipe one in")
        super().__init__(logs or [STDIN], phases or (), Plugins(plugins or (), readers), time_unit)
        self._progress, self._interrupted = progress, False

    def follow(self, tracker: Tracker) -> Generator[list[Step]]:
        def interrupt(*_: object) -> None:
            self._interrupted = True
            tracker.reader.stop.set()
            signal.signal(signal.SIGINT, previous)

        previous = signal.signal(signal.SIGINT, interrupt)
        try:
            with console.progress(None, after_s=PROGRESS_AFTER_S, wanted=self._progress) as report:
                for steps in super().follow(tracker):
                    report(0, f"{tracker.reader.bytes_read / 1e6:,.1f} MB read")
                    yield steps
        finally:
            signal.signal(signal.SIGINT, previous)
        if damage := tracker.warnings:
            console.warn(f"{self.title}: skipped {'; '.join(damage)}")

    def finish(self) -> None:
        if self._interrupted:
            raise typer.Exit(console.INTERRUPTED)
