"""`watch` on streams that run in real time."""

import itertools
import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

from benchmarks.measure import SLICETIME, report
from streams import stream

ENCODERS, FPS, MINUTES = 50, 30, 10
WATCH = [*SLICETIME, "watch", "--json"]


def many_encoders(folder, options):
    print(f"watching {ENCODERS} punctual encoders at {FPS} fps for {MINUTES} minutes")
    with subprocess.Popen(WATCH, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        threading.Thread(target=_feed, args=[process.stdin], daemon=True).start()
        start_s, false_states, shown, megabytes = time.monotonic(), 0, 0, {}
        for line in process.stdout:
            age_s, runs = time.monotonic() - start_s, json.loads(line)["runs"]
            if age_s > 10:
                shown += 1
                good = [r for r in runs if (r["state"], r["keeps_up"]) == ("running", True)]
                false_states += ENCODERS - sum(abs(r["fps"] / FPS - 1) < 0.03 for r in good)
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            megabytes[int(age_s / 60)] = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
            if age_s > 60 * MINUTES:
                break
        ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))
        process.kill()
    report("false states", false_states, at_most=0)
    report("updates a second", shown / (age_s - 10), at_least=0.9)
    report("frames not yet read at the end", FPS * age_s - runs[0]["frames"], at_most=3 * FPS)
    report("share of a CPU", 100 * ticks / os.sysconf("SC_CLK_TCK") / age_s, "%")
    report("memory", megabytes[MINUTES - 1], "MB")
    report(
        "  over that after three minutes", megabytes[MINUTES - 1] / megabytes[2], "x", at_most=1.1
    )


def _feed(pipe):
    head, *records = stream(FPS, 1, encoder="ID").splitlines(keepends=True)
    rest = [line.split(" ", 2)[2].replace("pts=0", "pts=N").rpartition("cpu=") for line in records]
    pipe.write("".join(head.replace("ID", str(n + 1)) for n in range(ENCODERS)).encode())
    start_s = time.monotonic()
    for frame in itertools.count():
        time.sleep(max(0, start_s + frame / FPS - time.monotonic()))
        text = "".join(
            f"f={frame} t={10**9 + frame * 10**6 // FPS + 900 * n} {event}"
            f"cpu={6000 * frame + 900 * n}"
            f"{more.lstrip('0123456789').replace('N', str(frame))}"
            for n, (event, _, more) in enumerate(rest)
        )
        try:
            pipe.write("".join(text.replace("ID", str(n + 1)) for n in range(ENCODERS)).encode())
            pipe.flush()
        except (BrokenPipeError, ValueError):
            return


def running_process(folder, options):
    builds = Path(os.environ.get("SLICETIME_STATIC_FFMPEG", "none"))
    source = "-nostdin -v error -re -f lavfi -i testsrc2=s=640x360:r=30"
    for name, ffmpeg in (
        ("shared", "ffmpeg"),
        *(("static", f) for f in builds.glob("0.6.0/*/binaries/ffmpeg*")),
    ):
        print(f"watch --pid on a {name} ffmpeg -re")
        command = [ffmpeg, *source.split(), *"-c:v libx264 -preset veryfast -f null -".split()]
        with subprocess.Popen(command) as encode:
            time.sleep(3)
            with subprocess.Popen(
                [*WATCH, "--pid", str(encode.pid)], stdout=subprocess.PIPE
            ) as watch:
                try:
                    _slow_and_recover(
                        encode, (r for line in watch.stdout for r in json.loads(line)["runs"])
                    )
                finally:
                    encode.kill()


def _slow_and_recover(encode, runs):
    def seconds_until(keeps_up):
        start_s = time.monotonic()
        next((run for run in itertools.islice(runs, 30) if run["keeps_up"] is keeps_up), None)
        return time.monotonic() - start_s

    def throttle():
        while not enough.wait(0.01):
            encode.send_signal(signal.SIGSTOP)
            time.sleep(0.15)
            encode.send_signal(signal.SIGCONT)

    errors = [abs(run["fps"] / 30 - 1) for run in itertools.islice(runs, 5, 20)]
    report("worst error of its fps, in 15 readings", 100 * max(errors), "%", at_most=3)
    enough = threading.Event()
    threading.Thread(target=throttle).start()
    report("time to turn to failing, once slowed", seconds_until(False), "s", at_most=5)
    enough.set()
    report("time to recover", seconds_until(True), "s", at_most=15)
