"""What recording costs an encode."""

import math
import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

from benchmarks.measure import SLICETIME, report

CLIP = "testsrc2=s=1280x720:r=30,noise=alls=12:allf=t"
PAIRS_PER_ROUND = 8
EVENTS = 50_000
# Times the probe's own code, with the real recorder at the other end of its pipe.
EVENT_LOOP = f"""
#include "probe.h"
int main(void)
{{
    struct trace trace;
    trace_open(&trace);
    long long before_us = now().cpu_us;
    for (long frame = 0; frame < {EVENTS}; frame++)
        trace_event(&trace, frame, "mark", "");
    printf("%lld", now().cpu_us - before_us);
}}
"""


def overhead(folder, options):
    print("recording x264 at veryfast 720p")
    if not all(map(shutil.which, ("x264", "ffmpeg", "cc"))):
        print("  not measured: it needs x264, ffmpeg and cc")
        return
    clip, trace = folder / "in.y4m", folder / "run.log"
    source = "-f", "lavfi", "-i", CLIP, "-frames:v", "150", "-pix_fmt", "yuv420p"
    subprocess.run(["ffmpeg", "-v", "error", *source, clip], check=True)
    record = [*SLICETIME, "record", "-o", trace, "--"]
    event_us = _event_cost_us(folder, record)

    plain = ["x264", "--no-progress", "--preset", "veryfast", "-o", os.devnull, clip]
    changes = []
    for pair in range(PAIRS_PER_ROUND * options.rounds):
        order = 1 if pair % 2 else -1
        before, after = [_fps(command) for command in [plain, record + plain][::order]][::order]
        changes.append(100 * (before / after - 1))
    margin = 2 * statistics.stdev(changes) / math.sqrt(len(changes))
    report(f"slowdown, mean of {len(changes)} paired runs", statistics.mean(changes), "%")
    report("give or take (two standard errors)", margin, "%")

    text = trace.read_text()
    events, encode_us = text.count("\n"), int(re.findall(r"process_cpu=(\d+)", text)[-1])
    report("CPU time per event", event_us, "us")
    report("events per frame", events / 150)
    report(
        "their share of the encode's CPU time", 100 * events * event_us / encode_us, "%", at_most=1
    )


def _fps(command):
    """By x264's own clock, which leaves out the recorder's start and its closing verdict."""
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(re.search(r"encoded \d+ frames, ([\d.]+) fps", done.stderr)[1])


def _event_cost_us(folder, record):
    from slicetime.record.compiler import SOURCES

    (folder / "loop.c").write_text(EVENT_LOOP)
    program = Path(folder, "loop")
    sources = folder / "loop.c", *SOURCES.glob("*.c")
    subprocess.run(["cc", "-O2", f"-I{SOURCES}", "-o", program, *sources, "-ldl"], check=True)
    done = subprocess.run([*record, program], capture_output=True, text=True, check=True)
    return int(done.stdout) / EVENTS
