"""What `tune` states, against its command run in full. Nothing of its own measuring is used."""

import json
import math
import os
import re
import subprocess
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.footage import fetch_clips
from benchmarks.measure import SLICETIME, cost, in_turns, report

PRESETS = "ultrafast superfast veryfast faster fast medium slow slower".split()
SAME_SIZE = "scale=640:360,setsar=1,fps=25"
MAKE = [
    "-i bigbuckbunny.mp4 -i bikes.mp4 -i carphone_pristine.mp4 -an -lavfi "
    f"[0]{SAME_SIZE}[a];[1]{SAME_SIZE}[b];[2]{SAME_SIZE}[c];[a][b][c]concat=n=3 mix.y4m",
    "-i mix.y4m -crf 12 -preset veryfast mix.mp4",
    "-stream_loop 1 -i mix.mp4 -c copy twice.mp4",
    "-i mix.y4m -vf scale=256:144 -crf 12 -preset veryfast small.mp4",
    "-stream_loop 39 -i small.mp4 -stream_loop -1 -i bigbuckbunny.mp4 -map 0:v -map 1:a -c:v copy "
    "-ac 1 -ar 16000 -t 720 film.mkv",
]
FILTERS = "hqdn3d,scale=192:-2"
# The goal, the command, and how ffmpeg gets the pictures that x264 is given.
CASES = [
    (
        "--speedup 1.5",
        f"ffmpeg -y -i film.mkv -vf {FILTERS} -c:v libx264 -preset slow -crf 21 out.mkv",
        f"-i film.mkv -vf {FILTERS}",
    ),
    (
        "--speedup 1.5",
        "ffmpeg -y -i bunny.y4m -c:v libx264 -preset medium -b:v 1500k -g 50 out.mkv",
        "-i bunny.y4m",
    ),
    ("--speedup 2", "x264 --preset slower --crf 23 -o out.mkv mix.y4m", "-i mix.y4m"),
    ("--speedup 2", "x264 --preset slow --bitrate 400 -o out.mkv bikes.y4m", "-i bikes.y4m"),
    (
        "--speedup 2",
        "{vmaf} -y -i twice.mp4 -c:v libx264 -preset slow -crf 26 out.mkv",
        "-i twice.mp4",
    ),
]


def tuning(folder, options):
    fetch_clips(folder)
    builds = Path(os.environ.get("SLICETIME_STATIC_FFMPEG", "none")).absolute()
    vmaf = next(builds.glob("0.8.2/*/binaries/ffmpeg*"), "ffmpeg")
    with chdir(folder):
        for words in MAKE:
            cost(["ffmpeg", *words.split()])
        for goal, command, pictures in CASES:
            print(f"tune {goal} -- {command.format(vmaf='ffmpeg')}")
            cost(["ffmpeg", "-y", *pictures.split(), "-an", "given.y4m"])
            _case(goal.split(), command.format(vmaf=vmaf).split(), options.rounds)


def _case(goal, command, rounds):
    start = time.perf_counter()
    found = json.loads(
        subprocess.check_output([*SLICETIME, "tune", "--json", *goal, "--", *command])
    )
    report("seconds to tune", time.perf_counter() - start, "s", at_most=120)
    choice = found["results"][found["recommended"]]
    print(f"  {found['frames']:,} frames, by {found['metric']}: {choice['settings']}")
    print(f"  {found['notes'][0]}")

    ffmpeg = command[0] if found["metric"] == "vmaf" else "ffmpeg"
    own = _encoded(command, ffmpeg, found["metric"])
    stock = _stock_near(command, own["seconds"] / float(goal[1]))
    before, after, *others = in_turns([command, choice["command"], *stock.values()], rounds)
    speedup, bits = (
        before.seconds / after.seconds,
        _bits(choice["command"], own, ffmpeg, found["metric"]),
    )
    report("speed-up: stated", choice["speedup"], "x")
    report("  in full", speedup, "x")
    report("  error", abs(speedup / choice["speedup"] - 1) * 100, "%", at_most=10)
    report("bits: stated", choice["bits"] * 100, "%")
    report("  in full", bits * 100, "%")
    report("  error, in points", abs(bits - choice["bits"]) * 100, at_most=3)
    for (name, words), its in zip(stock.items(), others, strict=True):
        if before.seconds / its.seconds >= float(goal[1]) or name == list(stock)[-1]:
            report(f"{name}, the best stock preset at the goal", before.seconds / its.seconds, "x")
            is_same = choice["settings"] == name
            saved = 0 if is_same else _bits(words, own, ffmpeg, found["metric"]) - bits
            report("  points of bits saved over it", round(saved * 100, 1), at_least=0)
            break


def _stock_near(command, goal_seconds):
    """The slowest that may meet the goal, and the next if that is in doubt."""
    (own,) = set(command) & set(PRESETS)
    near = {}
    for name in PRESETS[: PRESETS.index(own)][::-1]:
        words = [name if word == own else word for word in command]
        if (seconds := cost(words).seconds) < 1.12 * goal_seconds:
            near[name] = words
        if len(near) == 2 or seconds < goal_seconds / 1.12:
            break
    return near


def _bits(command, own, ffmpeg, metric):
    """Closes in on the user's quality, as a long chord of the curve is points too high."""
    asked, points = [0], [_encoded(command, ffmpeg, metric)]
    larger = 0.2 * (own["quality"] - points[0]["quality"])
    larger = math.copysign(max(0.08, abs(larger)), larger)
    while len(points) < 2 or (len(points) < 5 and min(abs(larger - a) for a in asked) > 0.03):
        asked.append(larger)
        points.append(_encoded(_enlarged(command, larger), ffmpeg, metric))
        qualities = np.array([each["quality"] - own["quality"] for each in points])
        nearest = np.argsort(abs(qualities))[:2]
        larger, log_size = (
            np.polyfit(qualities[nearest], np.array(values)[nearest], 1)[1]
            for values in (asked, [each["log_size"] for each in points])
        )
    return math.exp(log_size - own["log_size"]) - 1


def _enlarged(command, larger):
    words = list(command)
    (at,) = (n + 1 for n, word in enumerate(words) if re.fullmatch("-+crf|-b:v|--bitrate", word))
    if "crf" in words[at - 1]:
        words[at] = f"{float(words[at]) - larger / 0.115:.1f}"
    else:
        words[at] = re.sub(r"\d+", lambda n: str(round(int(n[0]) * math.exp(larger))), words[at])
    return words


def _encoded(command, ffmpeg, metric):
    seconds = cost(command).seconds
    cost("ffmpeg -y -i out.mkv -an -c copy out.264".split())
    name, pattern, top = {
        "ssim": ("ssim", r"All:([\d.]+)", 1),
        "vmaf": ("libvmaf=n_threads=2", r"VMAF score: ([\d.]+)", 100),
    }[metric]
    graph = f"[0:v]settb=1,setpts=N[a];[1:v]settb=1,setpts=N[b];[a][b]{name}"
    words = f"-i out.mkv -i given.y4m -lavfi {graph} -an -f null -".split()
    text = subprocess.run([ffmpeg, *words], capture_output=True, text=True, check=True).stderr
    quality = -10 * math.log10(1 - float(re.search(pattern, text)[1]) / top)
    return {
        "seconds": seconds,
        "quality": quality,
        "log_size": math.log(Path("out.264").stat().st_size),
    }
