"""Reading the profiler reports named on a command line."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slicetime.cli import console
from slicetime.library import read_report
from slicetime.model import Report, Track
from slicetime.plugins import Plugins
from slicetime.timeline.run import Run

MAX_CHARTS = 12


def read_reports(paths: Sequence[Path] | None, plugins: Plugins) -> list[tuple[Path, Report]]:
    reports = [(path, read_report(path, plugins)) for path in paths or ()]
    for path, report in reports:
        for warning in report.warnings:
            console.warn(f"{path}: {warning}")
    return reports


def for_charts(reports: list[tuple[Path, Report]]) -> list[tuple[Path, Report]]:
    """No more of each report than a picture can show."""
    trimmed = []
    for path, report in reports:
        if max(len(report.tracks), len(report.bars)) > MAX_CHARTS:
            console.note(f"{path}: drawing its first {MAX_CHARTS} series; 'metrics --json' has all")
        first = replace(report, tracks=report.tracks[:MAX_CHARTS], bars=report.bars[:MAX_CHARTS])
        trimmed.append((path, first))
    return trimmed


def tracks_on(run: Run, reports: list[tuple[Path, Report]], offset_s: float) -> list[Track]:
    """The reports' tracks on the run's clock."""
    import polars as pl

    time = pl.col("t_us").cast(pl.Int64, strict=False) + run.start_us + round(offset_s * 1e6)
    return [
        Track(name=f"{path.name}: {t.name}", unit=t.unit, data=t.data.select(time, "value"))
        for path, report in reports
        for t in report.tracks
    ]
