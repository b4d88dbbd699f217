"""The library's entry points. They import polars only when called."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from slicetime.errors import SlicetimeError, SlicetimeWarning
from slicetime.model import Phase, Report
from slicetime.reading.source import STDIN, Source
from slicetime.report_text import read_text
from slicetime.timeline.run import Run

if TYPE_CHECKING:
    from slicetime.plugins import Plugins, PluginSpec

HEAD_CHARACTERS = 1 << 20


def load_runs(
    source: Source | Sequence[Source],
    *,
    phases: Iterable[Phase] = (),
    plugins: Iterable[PluginSpec] = (),
    time_unit: Literal["ns", "us", "ms"] = "us",
) -> list[Run]:
    """Every run in a trace. `source` is a path, `"-"` for stdin, or a list read as one stream."""
    from slicetime.plugins import Plugins
    from slicetime.reading.reader import Reader
    from slicetime.timeline.collect import collect_runs
    from slicetime.timeline.tracker import Tracker, vocabulary_of

    if time_unit not in ("ns", "us", "ms"):
        raise SlicetimeError(f"time_unit is {time_unit!r}; use 'ns', 'us' or 'ms'")
    sources = [source] if isinstance(source, str | os.PathLike) else source
    declared = Plugins(plugins, readers=False).phases(phases)
    reader = Reader(sources, vocabulary_of(declared), time_unit=time_unit, all_fields=True)
    tracker = Tracker(reader, declared)
    return collect_runs(tracker, tracker)


def load(
    source: Source | Sequence[Source],
    *,
    run: int | None = None,
    phases: Iterable[Phase] = (),
    plugins: Iterable[PluginSpec] = (),
    time_unit: Literal["ns", "us", "ms"] = "us",
) -> Run:
    """One run of a trace, counted from 1. By default the first, with a warning if more follow."""
    runs = load_runs(source, phases=phases, plugins=plugins, time_unit=time_unit)
    return choose_run(runs, run, "run=N")


def load_report(path: str | os.PathLike[str], *, plugins: Iterable[PluginSpec] = ()) -> Report:
    """A profiler's report, read by the plugin that recognises its content."""
    from slicetime.plugins import Plugins

    return read_report(Path(path), Plugins(plugins))


def choose_run(runs: Sequence[Run], number: int | None, option: str) -> Run:
    if number is None:
        if len(runs) > 1:
            message = f"this is run 1 of {len(runs)}; choose another with {option}"
            warnings.warn(message, SlicetimeWarning, stacklevel=3)
        return runs[0]
    if not 1 <= number <= len(runs):
        raise SlicetimeError(f"there is no run {number}; the trace has {len(runs)}, counted from 1")
    return runs[number - 1]


def read_report(path: Path, plugins: Plugins) -> Report:
    text = read_text(STDIN if str(path) == STDIN else path)
    if not text.strip():
        raise SlicetimeError(
            f"{path} is empty; most profilers report to stderr, so save it with 2>"
        )
    with tempfile.TemporaryDirectory(prefix="slicetime-") as folder:
        # Readers open the file again, and a pipe gives its text only once.
        readable = path if path.is_file() else Path(folder, "report")
        if readable != path:
            readable.write_text(text, encoding="utf-8")
        try:
            report = plugins.read_report(readable, text[:HEAD_CHARACTERS])
        except SlicetimeError as error:
            raise SlicetimeError(f"{path}: {error}") from error
    if report is None:
        formats = "; ".join(plugins.report_formats())
        raise SlicetimeError(f"{path} is not a report in a known format: {formats}")
    return report
