"""A recording of five hours at 60 fps, one of thousands of encodes, and gates on real encodes."""

import os
import subprocess

from benchmarks.measure import SLICETIME, cost, in_turns, make_input, report

FIVE_HOURS = 5 * 3600 * 60
ENCODES, RUNGS, PAIRS = 5000, 40, 20


def long_runs(folder, options):
    trace = folder / "trace.log"
    print(f"a recording of {FIVE_HOURS:,} frames")
    make_input(trace, "recording", FIVE_HOURS)
    if options.script:
        summary, perl = in_turns([SLICETIME, ["perl", options.script]], options.rounds, trace)
        report("the script", perl.seconds, "s")
        report("summary's speed over the script's", perl.seconds / summary.seconds, "x", at_least=4)
        report(f"summary, in {summary.seconds:.1f} s", summary.megabytes, "MB", at_most=350)
    commands = {
        "stats": [],
        "diagnose": [],
        "plot": ["--frames", "100:200", "-o", folder / "chart.png"],
        "report": ["-o", folder / "page.html"],
    }
    words = [[*SLICETIME, name, trace, *more] for name, more in commands.items()]
    costs = dict(zip(commands, in_turns(words, options.rounds), strict=True))
    for name, measured in costs.items():
        report(f"{name}, in {measured.seconds:.1f} s", measured.megabytes, "MB", at_most=600)
    drawing = costs["plot"].seconds / costs["stats"].seconds
    report("a chart of 101 frames, over stats", drawing, "x", at_most=0.8)
    report("the page", (folder / "page.html").stat().st_size / 1e6, "MB", at_most=5)


def many_encodes(folder, options):
    trace = folder / "trace.log"
    print(f"a recording of {ENCODES:,} short encodes")
    make_input(trace, "encodes", ENCODES)
    commands = [[*SLICETIME, "diagnose", trace, *more] for more in ([], ["--run", "4321"])]
    for name, measured in zip(
        ("verdict", "one run"), in_turns(commands, options.rounds), strict=True
    ):
        report(f"{name}: time", measured.seconds, "s", at_most=10)
        report(f"{name}: memory", measured.megabytes, "MB", at_most=500)

    print(f"a ladder of {RUNGS} rungs")
    rungs = (
        f"-s {160 + 8 * n}x{96 + 4 * n} -c:v libx264 -preset veryfast -f null -"
        for n in range(RUNGS)
    )
    ladder = f"ffmpeg -f lavfi -i testsrc2=s=640x360:d=5 {' '.join(rungs)}".split()
    cost([*SLICETIME, "record", "-o", trace, "--", *ladder])
    commands = [
        [*SLICETIME, "diagnose", trace],
        [*SLICETIME, "report", trace, "-o", folder / "page.html"],
    ]
    for name, measured in zip(("verdict", "page"), in_turns(commands, 1), strict=True):
        report(name, measured.seconds, "s")


def gates(folder, _):
    print(f"--max-slowdown 5 on {PAIRS} pairs of single encodes")
    clip = folder / "in.y4m"
    source = "-f", "lavfi", "-i", "testsrc2=s=640x360,noise=alls=12:allf=t", "-frames:v", "200"
    subprocess.run(["ffmpeg", "-v", "error", *source, "-pix_fmt", "yuv420p", clip], check=True)

    def recorded(preset, name):
        encode = "x264", "--preset", preset, "-o", os.devnull, clip
        cost([*SLICETIME, "record", "-o", folder / name, "--", *encode])
        return folder / name

    def fails(before, after):
        command = [*SLICETIME, "compare", before, after, "--max-slowdown", "5"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 1

    same = slower = 0
    for pair in range(PAIRS):
        before = recorded("veryfast", "before.log")
        same += fails(before, recorded("veryfast", "after.log"))
        if pair % 4 == 0:
            slower += fails(before, recorded("faster", "after.log"))
    report("identical pairs that fail", same, at_most=1)
    report(f"of {PAIRS // 4} with the next slower preset", slower, at_least=PAIRS // 4)
