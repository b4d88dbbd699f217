"""Predictions against a real encoder that runs as if on more cores."""

import ctypes
import json
import math
import os
import re
import statistics
import subprocess
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

from benchmarks.footage import fetch_clips
from benchmarks.measure import SLICETIME, in_turns, make_input, report
from slicetime.x264.simulate.schedule import COST_GROWTH

X264 = "x264 --quiet --no-progress -o /dev/null"
ENCODES = {
    "ultrafast": f"{X264} --preset ultrafast bunny.y4m --threads {{}}",
    "veryfast": f"{X264} --preset veryfast bunny.y4m --threads {{}}",
    "medium": f"{X264} --preset medium bikes.y4m --threads {{}}",
    "slower": f"{X264} --preset slower --frames 150 bikes.y4m --threads {{}}",
    "no B-frames": f"{X264} --preset fast --bframes 0 car.y4m --threads {{}}",
    "lookahead": f"{X264} --preset superfast --bframes 8 --b-adapt 2 bunny.y4m --threads {{}}",
    "sliced": f"{X264} --preset veryfast --tune zerolatency bunny.y4m --threads {{}}",
    "ffmpeg": "ffmpeg -nostdin -v error -i bigbuckbunny.mp4 -an -c:v libx264 -preset faster "
    "-threads {} -f null -",
}
THREADS_AND_CORES = [(2, 4), (4, 8), (8, 8), (12, 16), (18, 24), (24, 32)]
# Where it is recorded, and what that is predicted for.
SHARED_CORES = [("8/4", "16"), ("8/4", "16/8"), ("16", "8/4"), ("16", "12/6")]
RUNG = "-c:v libx264 -preset veryfast -an -f null -"
LADDERS = {
    "split": "-filter_complex split=3[a][x][y];[x]scale=854:480[b];[y]scale=640:360[c] "
    f"-map [a] {RUNG} -map [b] {RUNG} -map [c] {RUNG}",
    "outputs": f"{RUNG} -vf scale=854:480 {RUNG} -vf scale=640:360 {RUNG}",
}
LADDER_MACHINES = ("4", "8", "16", "32")
PR_SET_THP_DISABLE = 41
TWO_HOURS = 2 * 3600 * 30


def predicting(folder, options):
    print("20 settings from a two-hour recording")
    make_input(folder / "long.log", "recording", TWO_HOURS)
    grid = "--cpus", "4,8,16,32", "--threads", "2,4,8,16,auto"
    (taken,) = in_turns([[*SLICETIME, "predict", folder / "long.log", *grid]], 3)
    report("time", taken.seconds, "s", at_most=10)
    if not options.manycore:
        print("  accuracy not measured: it needs MANYCORE")
        return
    fetch_clips(folder)
    # A virtual machine's host takes free huge pages back, and x264's first use of one then costs
    # milliseconds, at random. Those are no part of the schedule.
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)
    with chdir(folder):
        errors = _threads(options.manycore)
        _report_errors(errors, "")
        errors += _shared_cores(options.manycore) + _ladders(options.manycore)
        _report_errors(errors, ", of all three tables")
        _remedies(options.manycore)
        _cost_of_threads(options.rounds)


def _threads(manycore):
    def errors(command):
        # An unrecorded run first, so that the clip is in memory.
        subprocess.run(command.format(3).split(), check=True, capture_output=True)
        _record([], command.format(3), "here.log")
        for threads, cores in THREADS_AND_CORES:
            (row,) = _predicted("here.log", str(cores), "--threads", str(threads))
            there = _record([manycore, str(cores)], command.format(threads))
            (again,) = _predicted(there.trace, str(cores), "--threads", str(threads))
            replayed.append(100 * abs(again["busy_cpus"] / there.work - 1))
            yield row["busy_cpus"] / there.work

    replayed = []
    columns = [f"{threads} on {cores}" for threads, cores in THREADS_AND_CORES]
    rows = {name: errors(command) for name, command in ENCODES.items()}
    found = _table("error in busy cores, by threads on emulated cores", columns, rows)
    report("with the emulated run's own costs: median error", statistics.median(replayed), "%")
    report("  worst", max(replayed), "%")
    return found


def _shared_cores(manycore):
    def errors(command):
        machines = dict.fromkeys(machine for pair in SHARED_CORES for machine in pair)
        runs = {m: _record([manycore, m], command, f"{m.replace('/', '_')}.log") for m in machines}
        for recorded, asked in SHARED_CORES:
            (row,) = _predicted(runs[recorded].trace, asked, "--threads", "12")
            yield row["fps"] * runs[recorded].work_s_per_frame / runs[asked].work

    columns = [" to ".join(pair) for pair in SHARED_CORES]
    rows = {
        name: errors(ENCODES[name].format(12))
        for name in ("veryfast", "medium", "no B-frames", "sliced")
    }
    return _table(
        "error in work over wall time, from one machine's CPUs/cores to another's", columns, rows
    )


def _ladders(manycore):
    def errors(ffmpeg, outputs):
        command = f"{ffmpeg} -nostdin -v error -stream_loop 2 -i bigbuckbunny.mp4 {outputs}"
        _record([], command, "here.log")
        for machine in LADDER_MACHINES:
            (row,) = _predicted("here.log", machine)
            yield row["busy_cpus"] / _record([manycore, machine], command).work

    builds = Path(os.environ.get("SLICETIME_STATIC_FFMPEG", "/none"))
    found = ["ffmpeg", *builds.glob("0.8.2/*/binaries/ffmpeg*")]
    programs = dict(zip(("shared", "9"), found, strict=False))
    rows = {
        f"{name} {way}": errors(ffmpeg, outputs)
        for name, ffmpeg in programs.items()
        for way, outputs in LADDERS.items()
    }
    return _table(
        "error in busy cores, for ladders by ffmpeg and emulated cores", LADDER_MACHINES, rows
    )


def _table(title, columns, rows):
    print(f"{title}\n  {'':15}" + "".join(f"{column:>12}" for column in columns))
    errors = []
    for name, ratios in rows.items():
        errors += (own := [100 * (ratio - 1) for ratio in ratios])
        print(f"  {name:15}" + "".join(f"{error:+11.1f}%" for error in own), flush=True)
    return errors


def _report_errors(errors, which):
    sizes = list(map(abs, errors))
    report(f"median error{which}", statistics.median(sizes), "%", at_most=5)
    report("cases within 15%", 100 * statistics.mean(s <= 15 for s in sizes), "%", at_least=90)
    report("cases within 10%", 100 * statistics.mean(s <= 10 for s in sizes), "%")
    report("worst error", max(sizes), "%")


def _remedies(manycore):
    print("following the first remedy: its stated gain's error, in work over wall time")
    for name, machine, threads, most in [
        *((name, "16", 3, 15) for name in ("veryfast", "medium", "no B-frames")),
        # The gain of a change to frame threads is understated, as the manual says.
        ("sliced", "16", 3, 25),
        *((name, "", 1, 15) for name in ("veryfast", "medium")),
        *(
            (name, machine, threads, 10)
            for name in ("veryfast", "medium")
            for machine, threads in (("8/4", 3), ("16/8", 8))
        ),
    ]:
        prefix, command = [manycore, machine] * bool(machine), ENCODES[name].format(threads)
        before = _record(prefix, command)
        remedies = _ask("diagnose", before.trace)["runs"][0]["remedies"]
        if not (remedies and (remedy := remedies[0])["x264"] and remedy["gain"]):
            report(f"{name} on {machine or 'this'}: no gain is stated", math.inf, "%", at_most=most)
            continue
        added = " ".join(remedy["x264"])
        gain = _record(prefix, f"{command} {added}").work / before.work
        report(
            f"{name} on {machine or 'this'}: {added}",
            100 * abs((1 + remedy["gain"]) / gain - 1),
            "%",
            at_most=most,
        )


def _cost_of_threads(rounds):
    """Busy cores hide this, as it adds as much to the CPU time as to the wall time."""
    print(
        f"CPU time with 24 threads over that with 3, on this machine; assumed: {8**COST_GROWTH:.2f}"
    )
    for name in ("veryfast", "medium", "no B-frames"):
        few, many = in_turns([ENCODES[name].format(n).split() for n in (3, 24)], rounds)
        report(name, many.cpu_seconds / few.cpu_seconds, "x")


def _record(prefix, command, trace="there.log"):
    """This machine's speed drifts, which changes the work as much as the wall time."""
    recorded = [*SLICETIME, "record", "-o", trace, "--", *prefix, *command.split()]
    told = subprocess.run(
        recorded,
        env=os.environ | {"MANYCORE_REPORT": "1"},
        check=True,
        capture_output=True,
        text=True,
    )
    totals = re.search(r"cores=(\d+) .* cpu_us=(\d+) work_us=(\d+)", told.stderr)
    text = Path(trace).read_text()
    if totals:
        Path(trace).write_text(f"{text}# slicetime cores={totals[1]}\n")
    calls = sorted(
        tuple(map(int, pair)) for pair in re.findall(r" t=(\d+) .* process_cpu=(\d+)", text)
    )
    passed_us, used_us = (last - first for first, last in zip(calls[0], calls[-1], strict=True))
    work_us = used_us * (int(totals[3]) / int(totals[2]) if totals else 1)
    return SimpleNamespace(
        trace=trace,
        work=work_us / passed_us,
        work_s_per_frame=work_us / 1e6 / text.count(" encode_stop "),
    )


def _predicted(trace, machine, *options):
    sharing = "--smt" if "/" in machine else "--no-smt"
    return _ask("predict", trace, "--cpus", machine.split("/")[0], sharing, *options)["runs"][0][
        "results"
    ]


def _ask(*arguments):
    return json.loads(subprocess.check_output([*SLICETIME, *arguments, "--json"]))
