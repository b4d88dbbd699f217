import argparse
import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import editing, long_runs, predicting, profiling, recording, tuning, watching
from benchmarks.measure import MISSED, SLICETIME, cost, in_turns, make_input, report

LINES, FEWER_LINES = 10_000_000, 2_000_000


def reading(folder, options):
    trace = folder / "trace.log"
    script = [["perl", options.script]] if options.script else []
    for shape in ("clean", "prefixed", "fields"):
        print(f"{LINES:,} {shape} lines on stdin")
        make_input(trace, shape, FEWER_LINES)
        (shorter,) = in_turns([SLICETIME], options.rounds, trace)
        make_input(trace, shape, LINES)
        commands = [["wc", "-l"], SLICETIME, [*SLICETIME, "stats"], *script]
        count, summary, stats, *original = in_turns(commands, options.rounds, trace)
        report("wc -l", count.seconds, "s")
        report("summary", summary.seconds, "s")
        report("stats", stats.seconds, "s")
        for perl in original:
            report("the script", perl.seconds, "s")
            report(
                "summary's speed over the script's", perl.seconds / summary.seconds, "x", at_least=5
            )
            report(
                "stats' speed over the script's", perl.seconds / stats.seconds, "x", at_least=2.5
            )
        report("summary's memory", summary.megabytes, "MB", at_most=350)
        growth = summary.megabytes / shorter.megabytes
        report(f"over its memory for {FEWER_LINES:,} lines", growth, "x", at_most=1.25)
        report("stats' memory", stats.megabytes, "MB", at_most=1000)

    for shape in ("recorded", "docker"):
        print(f"{FEWER_LINES:,} {shape} lines on stdin")
        make_input(trace, shape, FEWER_LINES)
        # The script cannot read Docker's lines.
        commands = [SLICETIME, *script] if shape == "recorded" else [SLICETIME]
        summary, *original = in_turns(commands, options.rounds, trace)
        report("summary", summary.seconds, "s")
        for perl in original:
            report("summary's speed over the script's", perl.seconds / summary.seconds, "x")
        report("summary's memory", summary.megabytes, "MB", at_most=350)

    print("other inputs to the summary")
    for label, shape, size in (
        ("a gigabyte without a newline", "one_line", 10**9),
        ("10,000,000 starts that never end", "unending", LINES),
    ):
        make_input(trace, shape, size)
        report(label, cost(SLICETIME, trace).megabytes, "MB", at_most=350)


def start_up(folder, options):
    print("a summary of 2,000 lines")
    make_input(trace := folder / "trace.log", "clean", 2000)
    commands = [[*SLICETIME, trace], [sys.executable, "-c", "import polars, numpy"]]
    summary, imports = in_turns(commands, 4 * options.rounds)
    report("summary", summary.seconds, "s")
    report("over importing polars and numpy", summary.seconds / imports.seconds, "x", at_most=1.3)


def plotting(folder, options):
    print("a million frames, all in one chart")
    trace, chart = folder / "trace.log", folder / "chart.svg"
    make_input(trace, "clean", 9_100_000)
    for view in ("frame", "thread"):
        plot = [*SLICETIME, "plot", "--by", view, "--frames", ":", "-o", chart]
        stats, drawn = in_turns([[*SLICETIME, "stats"], plot], options.rounds, trace)
        report(f"time by {view}, over that of stats", drawn.seconds / stats.seconds, "x", at_most=2)
        report("size of the SVG", chart.stat().st_size / 1e6, "MB", at_most=5)


PARTS = {
    "start": start_up,
    "reading": reading,
    "plotting": plotting,
    "long": long_runs.long_runs,
    "many": long_runs.many_encodes,
    "gates": long_runs.gates,
    "recording": recording.overhead,
    "profile-cost": profiling.cost,
    "profile-shares": profiling.shares,
    "wrapping": recording.wrapping,
    "sampling": recording.sampling,
    "attaching": watching.running_process,
    "watching": watching.many_encoders,
    "predicting": predicting.predicting,
    "tuning": tuning.tuning,
    "tuning-inputs": tuning.awkward_inputs,
    "tuning-long": tuning.long_film,
    "tuning-ladder": tuning.ladder,
    "tuning-passes": tuning.two_passes,
    "tuning-handbrake": tuning.handbrake,
    "tuning-folder": tuning.uploads,
    "editing": editing.editing,
}

parser = argparse.ArgumentParser()
parser.add_argument("only", nargs="?", choices=PARTS)
parser.add_argument("--script", help="the original Perl script")
parser.add_argument("--manycore", help="a command that runs a program as if on N cores")
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()
# An installed copy has its bytecode; an editable one under PYTHONDONTWRITEBYTECODE never gets it.
for source in ("src", "plugins"):
    compileall.compile_dir(Path(__file__).parents[2] / source, quiet=1)
print(f"{os.cpu_count()} CPUs, {platform.machine()}, Python {platform.python_version()}")
for name, part in PARTS.items():
    if options.only in (None, name):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder), options)
if MISSED:
    sys.exit(f"missed: {'; '.join(MISSED)}")
