from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slicetime import values
from slicetime.cli import console, options
from slicetime.errors import SlicetimeError
from slicetime.words import lasting

if TYPE_CHECKING:
    from slicetime.record.recorder import Recording

# A longer trace would keep the user waiting for something that they did not ask for.
MAX_VERDICT_BYTES, MAX_VERDICT_ENCODERS = 100 << 20, 250
SAMPLED_S = 5
HANG_US = 1_000_000


def record(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="COMMAND", help="The command and its arguments, after --."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="LOG", help="Where to write the trace.")
    ] = None,
    into: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            readable=False,
            help="Be a silent wrapper, and write one trace for each job there.",
        ),
    ] = None,
    keep: Annotated[
        float | None,
        typer.Option(metavar="10m", parser=values.seconds, help="Keep only the latest stretch."),
    ] = None,
    repeat: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Record it N times, into the folder -o, for compare."
        ),
    ] = None,
    profile: Annotated[
        bool | None,
        typer.Option(
            "--profile/--no-profile",
            help="Name filters and codecs, by stopping threads for microseconds.  "
            "[default: on, but not with --pid]",
            show_default=False,
        ),
    ] = None,
    pid: options.Pid = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            "--for",
            metavar="5s",
            parser=values.seconds,
            help="How long to sample --pid.  [default: 5s]",
        ),
    ] = None,
) -> None:
    """Trace a command that uses x264, or sample a running one.

    The command keeps its stdin, stdout, stderr and exit status. Needs Linux.
    """
    from slicetime.record import recorder, wrapper
    from slicetime.record.sink import Sink

    if into and command and not (output or pid or repeat or seconds):
        wrapper.become(command, into, keep, profile=profile is not False)
    if into or not output:
        raise SlicetimeError("give -o LOG, or else --into FOLDER with just a command after --")
    if (pid and command) or (seconds and not pid):
        raise SlicetimeError("give either a command after --, or --pid and perhaps --for")
    if pid:
        recorder.check_process(pid)
    else:
        recorder.check_recordable(command or [])

    def record_to(trace: Path) -> "Recording":
        recorder.check_output(trace, command or [])
        sink = Sink(trace, console.warn, keep)
        if pid:
            length_s = seconds or SAMPLED_S
            return recorder.attach(pid, length_s, sink, console.warn, profile=bool(profile))
        return recorder.record(command or [], sink, console.warn, profile=profile is not False)

    if repeat:
        raise typer.Exit(_repeat(record_to, command or [], output, repeat))
    recording = record_to(output)
    if recording.no_encoder and recording.status and output.is_file() and output.stat().st_size:
        console.warn(f"no encoder was seen, so {output} still holds an earlier recording")
    _report(recording, output)
    raise typer.Exit(recording.status)


def _repeat(
    record_to: Callable[[Path], "Recording"], command: list[str], folder: Path, count: int
) -> int:
    """The status of the last repeat. They end with the first in which the command fails."""
    from slicetime.record.rerun import Inputs, check_rerunnable

    if command and count > 1:
        check_rerunnable(command)
    with closing(Inputs()) as inputs:
        for done, trace in enumerate(_repeats_in(folder, count)):
            if command and done:
                inputs.restore()
            recording = record_to(trace)
            if recording.interrupted:
                _set_aside(trace, "it was interrupted")
            elif recording.no_encoder and recording.status:
                _mark_failed(trace, recording)
            if recording.status or recording.no_encoder or recording.interrupted:
                _report(replace(recording, readable=False), trace)
                if recording.status and not recording.interrupted:
                    console.note(f"repeat {trace.stem} failed, so no gate will pass on {folder}")
                return recording.status
            if not recording.readable:
                _set_aside(trace, "its trace is not whole")
            _report(recording, trace)
    return 0


def _report(recording: "Recording", trace: Path) -> None:
    if recording.no_encoder and not recording.status:
        raise SlicetimeError(recording.no_encoder)
    with _harmlessly():
        if recording.no_encoder:
            _print_hang(recording.activity)
        if recording.readable:
            _print_verdicts(trace, recording)


def _repeats_in(folder: Path, count: int) -> list[Path]:
    """Earlier repeats there would be taken for this command's."""
    try:
        folder.mkdir(exist_ok=True)
        if earlier := next(folder.glob("*.log*"), None):
            raise SlicetimeError(
                f"{folder} holds {earlier.name} already; remove it, or name a new folder"
            )
    except OSError as error:
        raise SlicetimeError(
            f"cannot make the folder {folder}: {error.strerror}; choose another"
        ) from error
    return [folder / f"{number}.log" for number in range(1, count + 1)]


def _set_aside(trace: Path, hint: str) -> None:
    """`compare` skips hidden files, and must not count a run that was cut short."""
    with suppress(OSError):
        trace.rename(trace.with_name(f".{trace.stem}-failed"))
    console.note(f"repeat {trace.stem} did not finish, and is left out; {hint}")


def _mark_failed(trace: Path, recording: "Recording") -> None:
    """Without a file of its own, `compare` would see only the repeats that worked."""
    with suppress(OSError):
        trace.write_text(recording.activity)
    console.note("no encoder was seen; an ffmpeg needs -y to write its output again")


def _print_hang(activity: str) -> None:
    from slicetime.advise.causes.hangs import way_out
    from slicetime.command.programs import program_of
    from slicetime.model.activity import main_wait
    from slicetime.tracking.command_log import CommandLog

    log = CommandLog()
    for line in activity.splitlines():
        log.add(dict(pair.split("=", 1) for pair in line.split()[2:]))
    if (command := log.command([])) and command.was_killed and command.wall_us > HANG_US:
        doing = command.describe(command.start_us, command.end_us)
        console.note(
            f"killed after {lasting(command.wall_us)} with no picture for x264, while {doing}"
        )
        every = command.processes(command.start_us, command.end_us)
        idle = [each for each in every if program_of([each.name]) != "other" and main_wait(each)]
        for process in idle[:1]:
            console.note(f"{way_out(process, every)}.")


def _verdicts(trace: Path) -> list[str]:
    from slicetime.advise.account import account_of, longest
    from slicetime.analysis.diagnosis import Question, diagnosis_of
    from slicetime.library import load_runs
    from slicetime.output.account_text import MAX_IN_FULL, headline
    from slicetime.output.diagnosis_text import verdict_line

    runs = load_runs(trace)
    results = [(run, diagnosis_of(run, Question())) for run in longest(runs)]
    since = " (since the last rotation)" if "continued" in runs[0].settings else ""
    lines = [verdict_line(*result) + since for result in results]
    if not (account := account_of(results)):
        return lines
    opening = f"the command: {headline(account)}"
    if len(runs) > MAX_IN_FULL:
        return [f"{opening}; {account.summary}"]
    if account.leads:
        lines[0] = "; ".join(filter(None, [opening, account.finding, lines[0]]))
    return lines


def _print_verdicts(trace: Path, recording: "Recording") -> None:
    method = f"recorded by {recording.method}"
    if trace.stat().st_size > MAX_VERDICT_BYTES or recording.encoder_count > MAX_VERDICT_ENCODERS:
        console.note(f"{method}; see 'slicetime diagnose {trace}'")
        return
    for line in _verdicts(trace):
        console.note(f"{line}; {method}")


@contextmanager
def _harmlessly() -> Iterator[None]:
    """Nothing that goes wrong here may change the command's exit status."""
    try:
        yield
    except (SlicetimeError, OSError) as error:
        console.warn(f"no verdict: {error}")
    except KeyboardInterrupt:
        pass
    except BaseException:
        console.own_fault()
