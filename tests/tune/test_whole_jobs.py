"""Ladders, two passes, HandBrake and folders. What is given back is run in full."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from slicetime.trial.running import Timer
from slicetime.tune.first_look import job_for
from slicetime.tune.folder import drawn
from support import ffmpeg, options_written, program

pytestmark = pytest.mark.usefixtures("short_search")

FIXED = "-c:v libx264 -preset slower -g 30 -sc_threshold 0"
SPLIT = "-filter_complex [0:v]split=3[a][y][z];[y]scale=144:96[b];[z]scale=96:64[c]"
RATES = " ".join(
    f"-b:v:{n} {r}k -maxrate:v:{n} {r}k -bufsize:v:{n} {r}k" for n, r in enumerate((300, 200, 90))
)
LADDERS = {
    "var_stream_map": (
        f"-i in.mkv {SPLIT} -map [a] -map [b] -map [c] -map 0:a {FIXED} {RATES} -preset:v:1 slow "
        "-x264-params deblock=1,1 -f hls -hls_flags single_file "
        "-var_stream_map 'v:0 v:1 v:2 a:0' rung%v.m3u8"
    ),
    "split": f"-i in.mkv {SPLIT} "
    + " ".join(f"-map [{label}] {FIXED} -crf 25 rung{n}.ts" for n, label in enumerate("abc")),
    "outputs": " ".join(
        ["-i in.mkv"]
        + [
            f"-s {s} {FIXED} -b:v 150k rung{n}.ts"
            for n, s in enumerate(("192x128", "144x96", "96x64"))
        ]
    ),
}
SCENE_CUTS = (
    LADDERS["split"]
    .replace(" -g 30 -sc_threshold 0", "")
    .replace(
        "split=3",
        "\"vflip=enable='between(t,1.3,2.6)',negate=enable='between(t,1.3,2.6)',split=3\"",
    )
)
RUNGS = ["rung0.ts", "rung1.ts", "rung2.ts"]
# All that a faster preset or one of the searched options changes in x264's note.
SEARCHED = {
    *"ref analyse me subme trellis rc_lookahead bframes b_adapt crf mixed_ref weightp".split(),
    "direct",
    *"chroma_qp_offset mbtree pb_ratio lookahead_threads b_pyramid b_bias weightb open_gop".split(),
}
HANDBRAKE = "HandBrakeCLI -i in.mkv -Z 'Super HQ 480p30 Surround' -o out.mp4"


def run(commands):
    for words in commands:
        done = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stderr


def inspected(command):
    job = job_for(shlex.split(command), Path("scratch").absolute())
    job.inspect(Timer(100, lambda *_: None))
    return job


def stream_of(path):
    """Its options in effect, and its keyframes."""
    run([[ffmpeg("shared"), "-y", "-i", path, "-an", "-c", "copy", "video.264"]])
    words = "-v error -select_streams v -show_entries frame=key_frame -of json".split()
    frames = json.loads(subprocess.check_output([program("ffprobe"), *words, path]))["frames"]
    keyframes = [number for number, frame in enumerate(frames) if frame["key_frame"]]
    return options_written("video.264")[0], (keyframes, len(frames))


def outputs_of(commands, paths):
    for path in paths:
        Path(path).unlink(missing_ok=True)
    run(commands)
    return [stream_of(path) for path in paths]


def changed(before, after):
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("build", ["shared", "0.8.2"])
@pytest.mark.parametrize("way", LADDERS)
@pytest.mark.long(keep=1)
def test_a_rungs_settings_reach_that_rung_alone(way, build):
    job = inspected(f"{ffmpeg(build)} -y {LADDERS[way]}")
    commands = job.commands([{"subme": 5}, {}, {"ref": 1, "trellis": 0}])
    pairs = list(zip(outputs_of([job.command], RUNGS), outputs_of(commands, RUNGS), strict=True))
    assert [changed(old[0], new[0]) - {"chroma_qp_offset", "mixed_ref"} for old, new in pairs] == [
        {"subme"},
        set(),
        {"ref", "trellis"},
    ]
    assert {each[1][1] for pair in pairs for each in pair} == {100}
    assert [new[1][0] for _, new in pairs] == [[0, 30, 60, 90]] * 3


@pytest.mark.parametrize("way", [*LADDERS, "scene cuts"])
@pytest.mark.long
def test_a_tuned_ladder_keeps_its_keyframes_and_all_but_the_searched_options(tune, way):
    found = tune("--max-bits 30 --json", f"ffmpeg -y {LADDERS.get(way, SCENE_CUTS)}").json
    own, *others = found["results"]
    assert [each["size"] for each in own["rungs"]] == ["192x128", "144x96", "96x64"]
    before = outputs_of(own["commands"], RUNGS)
    assert len(before[0][1][0]) > 1
    assert others
    for result in others:
        assert all(rung["quality"] > 0.8 for rung in result["rungs"])
        for old, new in zip(before, outputs_of(result["commands"], RUNGS), strict=True):
            assert new[1] == old[1]
            assert changed(old[0], new[0]) <= SEARCHED


TWO_PASSES = [
    "ffmpeg -i in.mkv -preset slow -b:v 200k -pass 2 -passlogfile mine -live 1 out.mkv",
    "ffmpeg -i in.mkv -map 0:a -map 0:v -preset slow -b:v 200k -pass 2 -f mp4 out.mkv",
    "ffmpeg -i in.mkv -preset slow -b:v 200k -x264-params pass=2:stats=mine-0.log:ref=4 out.mkv",
    "x264 --preset slow --bitrate 200 --pass 2 --stats mine-0.log -o out.mkv in.y4m",
]


@pytest.mark.parametrize("command", TWO_PASSES)
@pytest.mark.long(keep=1)
def test_both_passes_are_given_back_and_fit_each_other(command):
    job = inspected(command)
    first, second = job.commands([{"preset": "veryfast", "subme": 6, "ref": 2, "bframes": 1}])
    assert "out.mkv" not in first
    assert ("subme" in " ".join(first)) == command.startswith("x264")
    ((options, (_, frames)),) = outputs_of([first, second], ["out.mkv"])
    assert [options[n] for n in ("rc", "subme", "ref", "bframes")] == ["2pass", "6", "2", "1"]
    assert frames == 100


@pytest.mark.parametrize("command", TWO_PASSES)
@pytest.mark.long
def test_the_users_pass_logs_are_never_touched(tune, command):
    for name in ("mine-0.log", "mine-0.log.mbtree", "ffmpeg2pass-1.log", "x264_2pass.log"):
        Path(name).write_text("mine")
    before = files()
    outcome = tune("--max-bits 30", command)
    assert files() == before
    assert "with both passes" in " ".join(outcome.out.split())
    pasted = "\n".join(outcome.out.splitlines()[-2:])
    run([["sh", "-ec", pasted]])
    assert stream_of("out.mkv")[0]["rc"] == "2pass"


def test_handbrake_keeps_its_presets_other_options():
    program("HandBrakeCLI")
    job = inspected(HANDBRAKE)
    ((before, _),) = outputs_of([job.command], ["out.mp4"])
    ((after, _),) = outputs_of(job.commands([{"subme": 7, "crf": 19.5}]), ["out.mp4"])
    assert (before["ref"], before["bframes"], job.footage.frames) == ("5", "5", 100)
    assert changed(before, after) == {"subme", "crf"}


@pytest.mark.parametrize("more", ["", "-b 200 -2 -T --start-at seconds:1 --stop-at seconds:2"])
@pytest.mark.long
def test_a_tuned_handbrake_command_keeps_all_but_the_searched_options(tune, more):
    before = files()
    own, *others = tune("--max-bits 30 --json", f"{HANDBRAKE} {more}").json["results"]
    assert files() == before
    (old,), (new,) = (outputs_of(each["commands"], ["out.mp4"]) for each in (own, others[-1]))
    of_preset = {"deblock", "aq", "scenecut"} if "ultrafast" in others[-1]["settings"] else set()
    assert {"subme"} <= changed(old[0], new[0]) <= SEARCHED | {"me_range"} | of_preset
    assert old[1][1] == new[1][1]


@pytest.mark.parametrize("goal", ["", "--speedup 1.1"])
@pytest.mark.parametrize("score", [0.9, 0.97])
@pytest.mark.long(keep=1)
def test_a_quality_is_reached_in_full(tune, score, goal):
    found = tune(
        f"--min-quality {score} {goal} --json", "ffmpeg -i in.y4m -preset slow out.mkv"
    ).json
    choice = found["results"][found["recommended"]]
    run(choice["commands"])
    words = "-i out.mkv -i in.y4m -lavfi [0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]ssim"
    text = subprocess.run(["ffmpeg", *words.split(), "-f", "null", "-"], capture_output=True).stderr
    assert score <= float(re.search(rb"All:([\d.]+)", text)[1]) < score + 0.1 * (1 - score)
    assert score <= choice["quality"] == pytest.approx(score, abs=0.01)
    assert choice["worst"]["quality"] <= choice["quality"]


@pytest.mark.long
def test_a_folder_gets_one_command_and_its_other_files_are_listed(tune):
    Path("up loads/more").mkdir(parents=True)
    shutil.copy("in.mkv", "up loads/-it's: 100%.mkv")
    run(
        [
            [
                "ffmpeg",
                "-i",
                "in.mkv",
                "-s",
                "96x64",
                "up loads/more/small.mov",
                "-vn",
                "up loads/sound.m4a",
            ]
        ]
    )
    run([["ffmpeg", "-i", "in.mkv", "-frames:v", "1", "up loads/still.png"]])
    Path("up loads/notes.txt").write_text("some words\n" * 900)
    Path("up loads/cut.mp4").write_bytes(b"\0" * 99)
    Path("uploads").symlink_to("up loads")
    before = files()
    found = tune(
        "--inputs uploads --max-bits 30 --json", "ffmpeg -i {input} -preset slower {input}.mp4"
    ).json
    assert files() == before
    skipped = {Path(each["path"]).name for each in found["skipped"]}
    assert skipped == {"sound.m4a", "still.png", "notes.txt", "cut.mp4"}
    assert [Path(each["path"]).name for each in found["inputs"]] == ["-it's: 100%.mkv", "small.mov"]
    assert all(each["speedup"] and each["bits"] is not None for each in found["inputs"])
    for result, when in ((0, "before"), (found["recommended"], "after")):
        command, size = found["results"][result]["command"], 0
        assert (command[2], command[-1]) == ("{input}", "{input}.mp4")
        for path in (each["path"] for each in found["inputs"]):
            run([[*(word.replace("{input}", path) for word in command), "-y"]])
            size += Path(f"{path}.mp4").stat().st_size
        assert found["totals"]["bytes"][when] == pytest.approx(size, rel=0.1)
    assert found["totals"]["cpu_s"]["change"] < 0


@pytest.mark.parametrize("sizes", [[5, 1, 1], [900, *range(1, 200)], [1] * 1000])
def test_a_few_files_stand_for_the_work_of_all(sizes):
    chosen = drawn(sizes, 16)
    assert len(chosen) == min(16, len(sizes))
    assert sum(sizes[at] * files for at, files in chosen.items()) == pytest.approx(sum(sizes))
    assert max(chosen) >= 0.9 * (len(sizes) - 1)


@pytest.mark.long
def test_a_command_without_an_end_is_tuned_and_given_no_length(tune, monkeypatch):
    monkeypatch.setattr("slicetime.trial.course.LONGEST_COUNT_S", 0.5)
    monkeypatch.setattr("slicetime.trial.plan.TIMING", 0)
    monkeypatch.setattr("slicetime.trial.plan.MOST_BYTES", 2e6)
    found = tune("--json", "ffmpeg -f lavfi -i testsrc2=s=160x120 out.mp4").json
    assert (found["frames"], found["few_samples"]) == (None, True)
    assert found["results"][1]["checked"]
