import os
from pathlib import Path
from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.errors import SlicetimeError
from slicetime.output.files import check_destination


def record(
    command: options.Command,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="LOG", help="Where to write the trace.")
    ],
) -> None:
    """Trace a command that uses libx264, such as x264 or ffmpeg.

    The command keeps its stdin, stdout, stderr and exit status. Needs Linux and a C compiler.
    """
    from slicetime.record import recorder

    recorder.check_recordable(command)
    if str(output) == "-":
        raise SlicetimeError("stdout belongs to the command; name a file or a pipe with -o")
    if not output.is_char_device():
        if os.path.realpath(output) in map(os.path.realpath, command):
            raise SlicetimeError(f"cannot write {output}: the command uses it; choose another name")
        check_destination(output, (), ["-", *command])

    recording = recorder.record(command, output, console.warn)
    if not (recording.saw_encoder or recording.status):
        raise SlicetimeError(recorder.NO_ENCODER)
    raise typer.Exit(recording.status)
