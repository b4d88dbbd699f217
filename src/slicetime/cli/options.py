"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from slicetime import values

CHART_EXTENSIONS = (".png", ".svg", ".pdf")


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
    typer.Option("--time-unit", case_sensitive=False, help="The unit of the trace's t= values."),
]
Command = Annotated[
    list[str], typer.Argument(metavar="COMMAND", help="The command and its arguments, after --.")
]
Pid = Annotated[
    int | None,
    typer.Option("--pid", metavar="PID", min=1, help="Sample this running process, unharmed."),
]
Fps = Annotated[
    float | None,
    typer.Option(
        "--fps", metavar="N", parser=values.rate, help="Judge it as a live stream of N fps."
    ),
]
MaxLatency = Annotated[
    float | None,
    typer.Option(
        "--max-latency", metavar="200ms", parser=values.latency, help="The budget for p95 latency."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunNumber = Annotated[
    int | None, typer.Option("--run", metavar="N", min=1, help="Which run, if there are several.")
]
Frames = Annotated[
    range | None,
    typer.Option(
        "--frames", metavar="A:B", parser=values.frame_range, help="Frames A to B, inclusive."
    ),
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
        parser=values.offset,
        help="When the reports' clock started, from the trace's start.",
    ),
]
