"""`tune` on real encodes."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from slicetime.command.edit import x264_edits
from slicetime.trial.running import Timer
from slicetime.tune import setup
from slicetime.tune.first_look import job_for
from support import SLICETIME, options_written, program, wait_until
from support import ffmpeg as ffmpeg_of

pytestmark = pytest.mark.usefixtures("short_search")

DELIVERY = "keyint", "keyint_min", "scenecut", "vbv_maxrate", "vbv_bufsize", "aq", "deblock"


def ffmpeg(words):
    done = subprocess.run([program("ffmpeg"), "-y", *words.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def in_full(command, output="out.mkv"):
    """Its options in effect, its size and its SSIM."""
    Path(output).unlink(missing_ok=True)
    subprocess.run(command, check=True, capture_output=True)
    ffmpeg(f"-i {output} -an -c copy video.264")
    text = ffmpeg(
        "-i video.264 -i in.y4m -lavfi [0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]ssim "
        "-f null -"
    )
    ssim = float(re.search(r"All:([\d.]+)", text)[1])
    return options_written("video.264")[0], Path("video.264").stat().st_size, ssim


def chosen(found):
    return found["results"][found["recommended"]]


@pytest.mark.parametrize(
    "command",
    [
        "x264 --preset veryslow --tune film --crf 24 -I 48 -o out.mkv in.y4m",
        "ffmpeg -i in.y4m -vcodec libx264 -preset:v veryslow -tune film -refs 9 -crf 24 -g 48 "
        "-x264-params scenecut=0:subme=9 -metadata 'title=a b' out.mkv",
    ],
)
@pytest.mark.long
def test_the_new_command_keeps_the_quality_and_the_delivery(tune, command):
    found = tune("--speedup 1.2 --json", command).json
    own, choice = found["results"][0], chosen(found)
    assert (found["metric"], own["command"], found["frames"]) == ("ssim", shlex.split(command), 100)
    assert choice is not own
    assert choice["speedup_low"] < choice["speedup"] < choice["speedup_high"]
    (before, size, ssim), (after, new_size, new_ssim) = map(
        in_full, (own["command"], choice["command"])
    )
    assert new_ssim == pytest.approx(ssim, abs=0.1 * (1 - ssim))
    assert new_size / size - 1 == pytest.approx(choice["bits"], abs=0.05)
    assert own["quality"] == pytest.approx(ssim, abs=0.02 * (1 - ssim))
    assert [after.get(name) for name in DELIVERY] == [before.get(name) for name in DELIVERY]


@pytest.mark.long
def test_a_bitrate_stays_and_the_quality_is_stated(tune):
    command = "ffmpeg -i in.y4m -preset veryslow -b:v 200k -maxrate 300k -bufsize 400k out.mkv"
    choice = chosen(tune("--speedup 1.2 --json", command).json)
    options, _, ssim = in_full(choice["command"])
    assert (options["bitrate"], options["vbv_maxrate"], options["vbv_bufsize"]) == (
        "200",
        "300",
        "400",
    )
    assert choice["quality"] == pytest.approx(ssim, abs=0.1 * (1 - ssim))


@pytest.mark.long
def test_a_crf_that_its_cap_overrules_is_left_alone(tune):
    command = "x264 --preset slow --crf 10 --vbv-maxrate 150 --vbv-bufsize 150 -o out.mkv in.y4m"
    found = tune("--json", command).json
    assert found["keeps_bitrate"]
    assert {each["crf"] for each in found["results"]} == {10}


@pytest.mark.long
def test_a_goal_out_of_reach_names_the_slow_filter(tune):
    graph = "hflip,nlmeans=r=7,format=yuv420p,scale=96:64"
    # On tiny pictures, a filter's threads are asleep again before the profile can look.
    subprocess.run("ffmpeg -v error -i in.mkv -t 0.8 -s 768x512 large.mkv".split(), check=True)
    outcome = tune("--speedup 200 -o a.svg", f"ffmpeg -i large.mkv -vf {graph} out.mp4")
    text = " ".join(outcome.out.split())
    assert "The goal of 200x" in text
    assert "is out of reach" in text
    assert "most of all nlmeans=r=7 " in text
    assert "Scale down before nlmeans" in text
    assert "Speed against bits" in Path("a.svg").read_text()


@pytest.mark.long
def test_the_filters_of_a_complex_graph_are_timed_too(tune):
    graph = "[0:v]split[a][b];[b]nlmeans=r=15[c];[a][c]hstack,fade=in:0:5[v];[0:a]volume=2[s]"
    command = f"ffmpeg -ss 1 -i in.mkv -lavfi {graph} -map [v] -map [s] -t 2.8 out.mp4"
    found = tune("--max-bits 5 --json", command).json
    slowest = max(found["filters"], key=lambda each: each["share"])
    assert (slowest["filter"], found["frames"]) == ("nlmeans=r=15", 70)
    shares = [*found["shares"].values(), *(each["share"] for each in found["filters"])]
    assert sum(shares) == pytest.approx(1, abs=0.1)
    assert chosen(found)["bits"] <= 0.05


@pytest.mark.parametrize("build", ["shared", "0.6.0", "0.8.2"])
@pytest.mark.parametrize(("sound", "least", "most"), [("loudnorm", 55, 100), ("volume=2", 0, 40)])
@pytest.mark.long(keep=1)
def test_frames_that_wait_for_the_sound_are_not_timed(build, sound, least, most):
    command = [ffmpeg_of(build), "-i", "in.mkv", "-af", sound, "out.mp4"]
    job = job_for(command, Path("scratch"))
    footage = job.inspect(Timer(60, lambda *_: None))
    assert least <= footage.queued <= most
    assert [each.text for each in job.filters] == [sound]


@pytest.mark.long
def test_an_audio_filter_is_named_and_an_odd_output_stays_one(tune):
    found = tune(
        "--json",
        "ffmpeg -stream_loop 7 -i in.mkv -af aresample=192000,afftdn -c:a flac -- -odd.mkv",
    ).json
    assert "afftdn" in [each["filter"] for each in found["filters"]]
    assert {tuple(each["command"][-2:]) for each in found["results"]} == {("--", "-odd.mkv")}


@pytest.mark.long
def test_a_long_input_is_sampled(tune, monkeypatch):
    monkeypatch.setattr("slicetime.trial.plan.MOST_BYTES", 2e6)
    monkeypatch.setattr("slicetime.trial.plan.TIMING", 0)
    found = tune("--json", "ffmpeg -stream_loop 1799 -re -i in.mkv -preset fast a.m3u8").json
    assert (found["frames"], found["recommended"]) == (pytest.approx(180_000, rel=0.01), None)
    assert "samples of 27 frames that the search did not use" in found["notes"][0]
    assert all("-re" in each["command"] for each in found["results"])


@pytest.mark.long
def test_a_latency_budget_holds_for_the_new_command(tune):
    found = tune("--max-latency 400ms --json", "ffmpeg -i in.y4m -threads 3 out.mkv").json
    options = in_full((choice := chosen(found))["command"])[0]
    assert found["results"][0]["latency_us"] > 1_500_000
    assert choice["latency_us"] <= 400_000
    assert int(options.get("rc_lookahead", 0)) + int(options["threads"]) <= 8


@pytest.mark.long
@pytest.mark.parametrize("words", ["-tune animation", "-x264-params tune=zerolatency"])
def test_a_tune_does_not_break_the_latency_budget(tune, words):
    found = tune("--max-latency 250ms --json", f"ffmpeg -i in.y4m {words} out.mkv").json
    options = in_full((choice := chosen(found))["command"])[0]
    assert choice["latency_us"] <= 250_000 < found["results"][0]["latency_us"]
    assert max(int(options["bframes"]), int(options.get("rc_lookahead", 0))) <= 5


@pytest.mark.long
def test_vmaf_is_used_where_the_ffmpeg_has_it(tune):
    folder = os.environ.get("SLICETIME_STATIC_FFMPEG") or pytest.skip("needs a static ffmpeg")
    (newer,) = Path(folder).glob("0.8.2/*/binaries/ffmpeg*")
    assert "bits at equal VMAF" in tune("", f"{newer} -i in.mkv -t 2 -crf 30 out.mp4").out
    assert "lacks" in tune("--metric vmaf", "ffmpeg -i in.mkv out.mp4").refusal


@pytest.mark.long
def test_idle_cpus_get_the_simulators_threads(tune, monkeypatch):
    monkeypatch.setattr(setup, "FULL", 9)
    monkeypatch.setattr(setup, "better_threads", lambda *_: x264_edits({"threads": 3}))
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    found = tune("--json", "x264 --threads 1 -o out.mkv in.y4m").json
    assert in_full(found["results"][1]["command"])[0]["threads"] == "3"


def files():
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path().rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize(
    "command",
    [
        "ffmpeg -y -report -progress old.txt -i in.mkv -vstats_file old.txt -passlogfile old "
        "-hls_segment_filename old%d.ts -master_pl_name old.txt old.m3u8",
        "ffmpeg -y -i in.mkv -map 0 -c:v libx264 -f tee old.mkv|old0.ts",
        "x264 --index old.txt --tcfile-out old0.ts -oold.mkv in.mkv",
    ],
)
@pytest.mark.long(keep=1)
def test_the_commands_outputs_are_untouched_and_nothing_is_left(tune, command, monkeypatch):
    monkeypatch.setenv("FFREPORT", "file=old.txt")
    # As if CPUs were idle, so that a sample is recorded too.
    monkeypatch.setattr(setup, "FULL", 9)
    for name in ("old.txt", "old0.ts", "old.m3u8", "old.mkv"):
        Path(name).write_text("mine")
    before = files()
    assert tune("--speedup 1.1", command).status == 0
    assert (files(), list(Path("scratch").iterdir())) == (before, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.long
def test_ctrl_c_gives_the_results_so_far_and_leaves_nothing(number):
    Path("old.mp4").write_text("mine")
    before, command = files(), "ffmpeg -y -i in.mkv -t 1.6 -preset fast old.mp4".split()
    words = [*SLICETIME, "tune", "--for", "4m", "--speedup", "1.2", "--json", "--", *command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as process:
        wait_until(lambda: list(Path("scratch").glob("*/check0.y4m")))
        os.killpg(process.pid, number)
        found = json.loads(process.stdout.read())
    assert (process.returncode, found["interrupted"]) == (130, True)
    assert len(found["results"]) > 1
    assert "stopped before the check" in found["notes"][0]
    assert (files(), list(Path("scratch").iterdir())) == (before, [])


@pytest.mark.parametrize(
    ("goal", "command", "reason"),
    [
        ("", "ffmpeg -i in.mkv -presett slow a.mp4", "unknown option '-presett'"),
        ("", "x264 --pre slow -o a.264 in.y4m", "unknown option '--pre'"),
        ("--inputs scratch", "ffmpeg -i in.mkv a.mp4", "write {input}"),
        ("--inputs scratch", "ffmpeg -i {input} a.mp4", "hold no file"),
        ("--inputs in.mkv", "ffmpeg -i {input} -vf nofilter a.mp4", "nofilter"),
        ("--min-quality 0.98", "ffmpeg -i in.mkv -b:v 99k a.mp4", "without a CRF"),
        ("--min-quality 95 --metric ssim", "ffmpeg -i in.mkv a.mp4", "no SSIM score"),
        ("", "HandBrakeCLI -i in.mkv -o a.mp4 -e mpeg4", "-e x264"),
        ("", "ffmpeg -i in.mkv -preset slw a.mp4", "invalid preset 'slw'"),
        ("", "ffmpeg -i in.mkv -frames:v 5 a.mp4", "a few seconds"),
        ("", "ffmpeg -i in.mkv -vf drawbox=t=fill a.mp4", "score the same"),
        ("--max-latency 20ms", "ffmpeg -i in.mkv a.mp4", "zerolatency"),
        ("--for 1.01s", "ffmpeg -i in.mkv a.mp4", "--for 1m"),
        ("--speedup 0.5", "ffmpeg -i in.mkv a.mp4", "2 for twice"),
        ("--speedup 2 --fps 30", "ffmpeg -i in.mkv a.mp4", "one of them"),
        ("-o a.png", "ffmpeg -i in.mkv -i a.png a.mp4", "the command uses it"),
    ],
)
@pytest.mark.long(keep=4)
def test_other_refusals_say_what_to_do(tune, goal, command, reason):
    assert reason in tune(goal, command).refusal
    assert not list(Path("scratch").iterdir())
