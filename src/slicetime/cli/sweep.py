from __future__ import annotations

import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slicetime.cli import console, options
from slicetime.errors import SlicetimeError
from slicetime.library import choose_run, load_runs
from slicetime.output.files import check_folder
from slicetime.output.text import as_json

if TYPE_CHECKING:
    from slicetime.diagnosis.scaling import Trial

PLACEHOLDER = "{threads}"


def sweep(
    command: options.Command,
    threads: Annotated[
        str, typer.Option(metavar="1,2,4", help="The counts to put for {threads}. 0 is automatic.")
    ],
    repeat: Annotated[int, typer.Option(metavar="N", min=1, help="Runs of each count.")] = 3,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Keep the traces and a chart here."),
    ] = None,
    json: options.Json = False,
    run: options.RunNumber = None,
) -> None:
    """Record a command at several thread counts, and recommend one."""
    from slicetime.diagnosis.scaling import recommended, results_of
    from slicetime.output.scaling_text import scaling_text
    from slicetime.record.recorder import check_recordable

    counts = _parse_counts(threads)
    check_recordable(command)
    if not any(PLACEHOLDER in word for word in command):
        raise SlicetimeError(f"the command has no {PLACEHOLDER}; put it where the count goes")
    if output:
        check_folder(output)
    # Interleaved, so that a machine that warms up or gets busy affects every count alike.
    plan = [(count, turn) for turn in range(1, repeat + 1) for count in counts]
    with tempfile.TemporaryDirectory(prefix="slicetime-") as scratch:
        trials, failures, interrupted = _run_all(command, plan, output or Path(scratch), run)

    if results := results_of(trials):
        choice = recommended(results)
        document = {"results": list(map(asdict, results)), "recommended": choice}
        text = as_json(document | {"failures": failures}) if json else scaling_text(results, choice)
        if output:
            from slicetime.output.scaling_chart import save_scaling

            save_scaling(output / "scaling.png", results, choice)
        console.result(text)
    if interrupted:
        raise typer.Exit(console.INTERRUPTED)
    if not results:
        raise SlicetimeError("every run failed; check that the command works by itself")


def _parse_counts(text: str) -> list[int]:
    words = [word.strip().replace("auto", "0") for word in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,4}", word) for word in words):
        raise SlicetimeError(f"cannot read --threads {text!r}; write counts like 1,2,4")
    return list(dict.fromkeys(map(int, words)))


def _run_all(
    command: list[str], plan: list[tuple[int, int]], folder: Path, run: int | None
) -> tuple[list[Trial], list[dict[str, object]], bool]:
    trials: list[Trial] = []
    failures: list[dict[str, object]] = []
    with console.progress(len(plan)) as report:
        for done, (count, turn) in enumerate(plan):
            report(done, f"{count} threads, round {turn}")
            try:
                trial = _run_one(command, count, folder / f"threads{count}_{turn}.log", run)
            except KeyboardInterrupt:
                return trials, failures, True
            except _FailedError as error:
                console.warn(f"the run with {count} threads failed: {error}")
                failures.append({"threads": count, "repeat": turn, "reason": str(error)})
                continue
            if count not in (0, trial.threads_in_effect, *(each.threads for each in trials)):
                console.warn(
                    f"asked for {count} threads, but x264 used {trial.threads_in_effect}; "
                    "it limits them by picture height, and ffmpeg's -threads must come after -i"
                )
            trials.append(trial)
    return trials, failures, False


class _FailedError(Exception):
    """One run gave no result, which need not stop the others."""


def _run_one(command: list[str], count: int, trace: Path, run: int | None) -> Trial:
    from slicetime.diagnosis.scaling import trial_of
    from slicetime.record.recorder import NO_ENCODER, record

    words = [word.replace(PLACEHOLDER, str(count)) for word in command]
    with tempfile.TemporaryFile() as transcript:
        recording = record(words, trace, console.warn, transcript)
        transcript.seek(max(0, transcript.seek(0, 2) - 400))
        last_words = transcript.read().decode(errors="replace").strip().splitlines()[-1:]
    if recording.interrupted:
        raise KeyboardInterrupt
    if recording.status:
        raise _FailedError(": ".join([f"exit status {recording.status}", *last_words]))
    if not recording.readable:
        raise _FailedError("its trace is incomplete" if recording.saw_encoder else NO_ENCODER)
    try:
        runs = load_runs(trace)
        chosen = choose_run(runs, run, "--run N")
    except SlicetimeError as error:
        raise _FailedError(str(error)) from error
    if not chosen.fps:
        raise _FailedError("it finished no frames")
    return trial_of(count, chosen, runs)
