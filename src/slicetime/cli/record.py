from pathlib import Path
from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.errors import SlicetimeError

# A longer trace would keep the user waiting for something that they did not ask for.
MAX_VERDICT_BYTES = 100 << 20
MAX_VERDICTS = 8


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
    recorder.check_output(output, command)
    recording = recorder.record(command, output, console.warn)
    if not (recording.saw_encoder or recording.status):
        raise SlicetimeError(recorder.NO_ENCODER)
    if recording.readable:
        _print_verdicts(output)
    raise typer.Exit(recording.status)


def _print_verdicts(trace: Path) -> None:
    """Nothing that goes wrong here may change the command's exit status."""
    try:
        if trace.stat().st_size > MAX_VERDICT_BYTES:
            console.note(f"recorded {trace}; see 'slicetime diagnose {trace}'")
            return
        from slicetime.analysis.diagnosis import diagnosis_of
        from slicetime.library import load_runs
        from slicetime.output.diagnosis_text import verdict_line

        runs = load_runs(trace)
        for run in runs[:MAX_VERDICTS]:
            console.note(verdict_line(run, diagnosis_of(run, brief=True)))
        if len(runs) > MAX_VERDICTS:
            console.note(f"for all {len(runs)} runs, see 'slicetime diagnose {trace}'")
    except (SlicetimeError, OSError) as error:
        console.warn(f"no verdict: {error}")
    except KeyboardInterrupt:
        pass
