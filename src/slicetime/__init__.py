"""Analyze x264's threading. The names listed here are public; every submodule is private."""

from slicetime.errors import SlicetimeError, SlicetimeWarning
from slicetime.hooks import hookimpl
from slicetime.library import load, load_report, load_runs
from slicetime.model import Bars, Metric, Phase, Report, Track
from slicetime.report_text import read_text
from slicetime.timeline.run import Run

__all__ = [
    "Bars",
    "Metric",
    "Phase",
    "Report",
    "Run",
    "SlicetimeError",
    "SlicetimeWarning",
    "Track",
    "hookimpl",
    "load",
    "load_report",
    "load_runs",
    "read_text",
]
