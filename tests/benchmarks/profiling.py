"""What a recording with its profile costs, and how true its shares are."""

import math
import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

import slicetime
from benchmarks.measure import SLICETIME, report
from slicetime.command.filter_graph import filters_in
from slicetime.trial.shares import profile_names

# Times the encode alone, without the recorder's start and its closing verdict.
TIMED = """
import os, subprocess, sys, time
start = time.perf_counter()
usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2]
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)
"""
GRAPHS = (
    "hqdn3d,unsharp,scale=640:360,eq=contrast=1.2",
    "boxblur=2:2,scale=960:540:flags=lanczos,boxblur=4:3,hflip",
    "gblur=sigma=2,vignette,noise=alls=9:allf=t,scale=480:270",
)
FOOTAGE_S = 70
QUIET = "-nostdin -hide_banner -nostats -y".split()


def cost(folder, options):
    clip = _clip(folder, "in.mkv")
    for seconds, pairs, limit in ((10, 2 * options.rounds, 3), (120, (options.rounds + 1) // 2, 1)):
        print(f"recording and profiling a filtered encode of {seconds} s that fills the CPUs")

        def encode(loops):
            words = f"-v error -stream_loop {loops - 1} -i {clip} -vf scale=960:540,unsharp"
            words += " -c:v libx264 -preset medium -f null -"
            return [sys.executable, "-c", TIMED, "ffmpeg", *QUIET, *words.split()]

        command = encode(max(1, math.ceil(6 * seconds / _seconds(encode(6))[0])))
        recorded = [*SLICETIME, "record", "-o", folder / "run.log", "--", *command]
        losses = []
        for pair in range(pairs):
            order = 1 if pair % 2 else -1
            runs = [_seconds(each) for each in [command, recorded][::order]][::order]
            (wall, cpu), (recorded_wall, recorded_cpu) = runs
            # A noisy machine changes CPU time and wall time alike, so this is far steadier.
            losses.append(100 * math.log((cpu / wall) / (recorded_cpu / recorded_wall)))
        report("its length", wall, "s")
        mean = statistics.mean(losses)
        report("time added in which it is off the CPUs", mean, "%", at_most=limit)
        if losses[1:]:
            margin = 2 * statistics.stdev(losses) / math.sqrt(pairs)
            report("  give or take (two standard errors)", margin, "%")


def shares(folder, _):
    print("each filter's share of the filters' time, against ffmpeg's bench filter in the same run")
    clip = _clip(folder, "in.y4m")
    static = Path(os.environ.get("SLICETIME_STATIC_FFMPEG", "-"))
    for ffmpeg in ["ffmpeg", *sorted(static.glob("*/**/binaries/ffmpeg-*"))]:
        version = _output([ffmpeg, "-version"]).split()[2][:5]
        for number, graph in enumerate(GRAPHS, 1):
            worst = _worst_error(ffmpeg, graph, clip, folder / "run.log")
            report(f"ffmpeg {version}, graph {number}: worst error", 100 * worst, "pts", at_most=6)


def _worst_error(ffmpeg, graph, clip, trace):
    filters = filters_in(graph)
    timed = ",".join(f"bench=start,{each.text},bench=stop" for each in filters)
    # bench takes wall time, so the filters get one thread, and little else needs a CPU.
    words = f"-filter_threads 1 -stream_loop -1 -i {clip} -t {FOOTAGE_S} -vf {timed},crop=128:128"
    encode = [ffmpeg, *QUIET, *words.split(), *"-c:v libx264 -threads 2 -f null -".split()]
    seconds = Counter()
    text = _output([*SLICETIME, "record", "-o", trace, "--", *encode])
    for address, taken in re.findall(r"bench\S* @ (\w+)\] t:([\d.]+)", text):
        seconds[address] += float(taken)
    found = dict(slicetime.profile(trace).select("name", "share").iter_rows())
    ours = [found.get(name, 0) for name in profile_names(filters)]
    pairs = zip(ours, seconds.values(), strict=True)
    return max(abs(share / sum(ours) - s / seconds.total()) for share, s in pairs)


def _clip(folder, name):
    source = "-f lavfi -i testsrc2=s=1280x720:r=30:d=3,noise=alls=6:allf=t -preset ultrafast"
    _output(["ffmpeg", *QUIET, *source.split(), folder / name])
    return folder / name


def _seconds(command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [float(word) for word in done.stdout.split()]


def _output(command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr
