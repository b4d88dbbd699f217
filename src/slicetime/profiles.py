"""Profilers' reports: reading them, and fitting them to a chart."""

import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slicetime import hooks
from slicetime.errors import SlicetimeError, SlicetimeWarning
from slicetime.model.results import Report, Track
from slicetime.plugins.manager import Plugins
from slicetime.reading.source import STDIN, Feed, Source, read_text
from slicetime.tracking.run import Run, origin_of

HEAD_CHARACTERS = 1 << 20
MAX_CHARTS = 12


@dataclass(frozen=True)
class Profile:
    path: Path
    report: Report
    colours: dict[str, str]
    """Of the phases that its bars may name."""


def read_profiles(paths: Sequence[Path] | None, plugins: Plugins) -> list[Profile]:
    pipelines = plugins.pipelines(plugins.phases()) if paths else []
    colours = {n: look.colour for p in pipelines for n, look in p.looks.items() if look.colour}
    profiles = [Profile(path, read_report(path, plugins), colours) for path in paths or ()]
    for profile in profiles:
        for warning in profile.report.warnings:
            _warn(f"{profile.path}: {warning}")
    return profiles


def read_report(source: Source, plugins: Plugins) -> Report:
    path = Path(source)
    text = read_text(STDIN if str(path) == STDIN else source)
    if not text.strip():
        raise SlicetimeError(
            f"{path} is empty; most profilers report to stderr, so save it with 2>"
        )
    with tempfile.TemporaryDirectory(prefix="slicetime-") as folder:
        # Readers open the file again, and a pipe gives its text only once.
        readable = (
            path if path.is_file() and not isinstance(source, Feed) else Path(folder, "report")
        )
        if readable != path:
            readable.write_text(text, encoding="utf-8")
        try:
            report = plugins.ask(
                hooks.slicetime_read_report, path=readable, head=text[:HEAD_CHARACTERS]
            )
        except SlicetimeError as error:
            raise SlicetimeError(f"{path}: {error}") from error
    if report is None:
        formats = "; ".join(plugins.report_formats())
        raise SlicetimeError(f"{path} is not a report in a known format: {formats}")
    return report


def for_charts(profiles: Sequence[Profile]) -> list[Profile]:
    """No more of each report than a picture can show."""
    trimmed = []
    for profile in profiles:
        report = profile.report
        if max(len(report.tracks), len(report.bars)) > MAX_CHARTS:
            _warn(
                f"{profile.path}: drawing its first {MAX_CHARTS} series; 'metrics --json' has all"
            )
        first = replace(report, tracks=report.tracks[:MAX_CHARTS], bars=report.bars[:MAX_CHARTS])
        trimmed.append(replace(profile, report=first))
    return trimmed


def tracks_on(run: Run, profiles: Sequence[Profile], offset_s: float) -> list[Track]:
    """The reports' tracks on the trace's clock. They begin `offset_s` after its first run."""
    import polars as pl

    runs = origin_of(run).runs
    first_us = min(each.start_us for each in runs)
    length_us = max(each.start_us + each.wall_us for each in runs) - first_us
    for each in profiles:
        times = sorted(
            t_us / 1e6 + offset_s
            for track in each.report.tracks
            for t_us in track.data["t_us"].drop_nulls()
        )
        if times and (times[-1] <= 0 or times[0] >= length_us / 1e6):
            _warn(
                f"{each.path} covers {times[0]:.1f} to {times[-1]:.1f} s and the trace 0 to "
                f"{length_us / 1e6:.1f} s, so nothing overlaps; check --offset"
            )
    time = pl.col("t_us").cast(pl.Int64, strict=False) + first_us + round(offset_s * 1e6)
    return [
        Track(name=f"{each.path.name}: {t.name}", unit=t.unit, data=t.data.select(time, "value"))
        for each in profiles
        for t in each.report.tracks
    ]


def _warn(message: str) -> None:
    warnings.warn(message, SlicetimeWarning, stacklevel=2)
