"""Predictions against a real encoder that runs as if on more cores."""

import ctypes
import json
import statistics
import subprocess

from benchmarks.footage import fetch_clips
from benchmarks.measure import SLICETIME, in_turns, make_input, report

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
THREADS_AND_CORES = [(2, 4), (4, 8), (8, 8), (12, 16), (24, 32)]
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
    _accuracy(folder, options.manycore)
    _remedies(folder, options.manycore)


def _accuracy(folder, manycore):
    print("error in busy cores, by threads on emulated cores")
    print(f"  {'':14}" + "".join(f"{f'{t} on {c}':>10}" for t, c in THREADS_AND_CORES))
    errors = []
    for name, command in ENCODES.items():
        # An unrecorded run first, so that the clip is in memory.
        subprocess.run(command.format(3).split(), cwd=folder, check=True, capture_output=True)
        _record(folder, command.format(3).split(), "here.log")
        for threads, cores in THREADS_AND_CORES:
            asked = "predict", "here.log", "--cpus", str(cores), "--threads", str(threads)
            predicted = _ask(folder, *asked)["results"][0]["busy_cpus"]
            _record(folder, [manycore, str(cores), *command.format(threads).split()], "there.log")
            errors.append(100 * (predicted / _busy_cpus(folder / "there.log") - 1))
        own = errors[-len(THREADS_AND_CORES) :]
        print(f"  {name:14}" + "".join(f"{error:+9.1f}%" for error in own), flush=True)
    sizes = list(map(abs, errors))
    report("median error", statistics.median(sizes), "%", at_most=5)
    report("cases within 15%", 100 * statistics.mean(s <= 15 for s in sizes), "%", at_least=90)
    report("cases within 10%", 100 * statistics.mean(s <= 10 for s in sizes), "%")
    report("worst error", max(sizes), "%")


def _remedies(folder, manycore):
    print("following the first remedy: its stated gain's error, in busy cores")
    for name, prefix, threads in [
        *((name, [manycore, "16"], 3) for name in ("veryfast", "medium", "no B-frames", "sliced")),
        *((name, [], 1) for name in ("veryfast", "medium")),
    ]:
        command = [*prefix, *ENCODES[name].format(threads).split()]
        _record(folder, command, "before.log")
        remedy = _ask(folder, "diagnose", "before.log")["remedies"][0]
        _record(folder, [*command, *remedy["x264"]], "after.log")
        gain = _busy_cpus(folder / "after.log") / _busy_cpus(folder / "before.log")
        label = f"{name} {'emulated' if prefix else 'here'}: {' '.join(remedy['x264'])}"
        report(label, 100 * abs((1 + remedy["gain"]) / gain - 1), "%", at_most=15)


def _record(folder, command, name):
    recorded = [*SLICETIME, "record", "-o", name, "--", *command]
    subprocess.run(recorded, cwd=folder, check=True, capture_output=True)


def _ask(folder, *arguments):
    return json.loads(subprocess.check_output([*SLICETIME, *arguments, "--json"], cwd=folder))[
        "runs"
    ][0]


def _busy_cpus(trace):
    """This machine's speed drifts, which changes the CPU time as much as the wall time."""
    calls = [line.split() for line in trace.read_text().splitlines() if " process_cpu=" in line]
    first, last = (dict(word.split("=") for word in calls[at] if "=" in word) for at in (0, -1))
    used, passed = (int(last[key]) - int(first[key]) for key in ("process_cpu", "t"))
    return used / passed
