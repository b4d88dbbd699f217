"""The arguments that several commands share."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from slicetime.errors import SlicetimeError
from slicetime.model import Phase

CHART_EXTENSIONS = (".png", ".svg", ".pdf")
LAST_FRAME = 2**63 - 1


def parse_phase(text: str) -> Phase:
    # Greedy, so that in `join...encode_stop` the first dot stays with `join`.
    if not (found := re.fullmatch(r"([^=]+)=(.+)\.\.(.+)", text)):
        raise SlicetimeError(f"cannot read --phase {text!r}; write NAME=START..STOP")
    try:
        return Phase(name=found[1], start=found[2], stop=found[3])
    except ValueError as error:
        raise SlicetimeError(f"cannot use --phase {text!r}: {error}") from error


def parse_frames(text: str) -> range:
    if not (found := re.fullmatch(r"([0-9]{0,19}):([0-9]{0,19})", text)):
        raise typer.BadParameter("write A:B, such as 100:140")
    first, last = int(found[1] or 0), min(int(found[2] or LAST_FRAME), LAST_FRAME)
    if first > last:
        raise typer.BadParameter(f"{text} is empty; put the lower frame first")
    return range(first, last + 1)


def finite(value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and abs(value) < 1e9):
        raise typer.BadParameter(f"{value} is out of range")
    return value


def positive(value: float | None) -> float | None:
    if value is not None and not value >= 1e-3:
        raise typer.BadParameter("it must be at least 0.001")
    return finite(value)


Logs = Annotated[
    list[str] | None,
    typer.Argument(metavar="LOG", help="Traces, read as one stream. '-' or none is stdin."),
]
Phases = Annotated[
    list[str] | None,
    typer.Option(
        "--phase",
        metavar="NAME=START..STOP",
        help="Also measure from event START to event STOP of the same frame.",
    ),
]
PluginSpecs = Annotated[
    list[str] | None, typer.Option("--plugin", metavar="FILE_OR_MODULE", help="Load a plugin.")
]
TimeUnit = Annotated[
    Literal["ns", "us", "ms"],
    typer.Option("--time-unit", help="The unit of the trace's t= values."),
]
Command = Annotated[
    list[str], typer.Argument(metavar="COMMAND", help="The command and its arguments, after --.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunNumber = Annotated[
    int | None, typer.Option("--run", metavar="N", min=1, help="Which run, if there are several.")
]
Frames = Annotated[
    range | None,
    typer.Option("--frames", metavar="A:B", parser=parse_frames, help="Frames A to B, inclusive."),
]
Reports = Annotated[
    list[Path] | None,
    typer.Option("--with", metavar="REPORT", help="Show a profiler's report with the timeline."),
]
Offset = Annotated[
    float,
    typer.Option(
        "--offset",
        metavar="SECONDS",
        callback=finite,
        help="When the reports' clock started, from the run's start.",
    ),
]
