"""A sample is what the command does at that place: the same pictures, at the same times."""

import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

from slicetime.trial.metric import SSIM
from slicetime.trial.reel import reels_of
from slicetime.trial.running import Timer
from slicetime.trial.seeking import Seeker
from slicetime.tune.first_look import job_for
from support import ffmpeg

FILM = "-f lavfi -i testsrc2=s=96x64:r=25:d=44 -f lavfi -i sine=d=44"
SLOW_THEN_QUICK = "select='gt(t,20)+not(mod(n,5))'"
QUICK_THEN_SLOW = "select='lt(t,10)+not(mod(n,5))'"
SOURCES = {
    "in.mp4": f"{FILM} -g 50",
    "in.mkv": "-i in.mp4 -c copy",
    "long_gops.mp4": f"{FILM} -g 250 -sc_threshold 0",
    "long_gops.ts": "-i long_gops.mp4 -c copy",
    "slow_start.mkv": f"-i in.mp4 -vf {SLOW_THEN_QUICK} -fps_mode vfr -g 30",
    "quick_start.mp4": f"-i in.mp4 -vf {QUICK_THEN_SLOW} -fps_mode vfr -g 30",
    "ntsc.mkv": "-f lavfi -i testsrc2=s=96x64:r=30000/1001:d=30 -g 60",
    "long_sound.mp4": "-f lavfi -i testsrc2=s=96x64:d=20 -f lavfi -i sine=d=40 -g 25",
    "short.mp4": "-i in.mp4 -t 4 -an -g 25",
    "sound.m4a": "-i in.mp4 -vn -c copy",
    "logo.png": "-f lavfi -i testsrc=s=32x16 -frames:v 1",
    "cover.mp4": "-i in.mp4 -i logo.png -map 0 -map 1 -c copy -disposition:v:1 attached_pic",
    "raw.h264": "-i short.mp4 -c copy",
}
COMMANDS = [
    "-i long_gops.ts out.mp4",
    "-i slow_start.mkv out.mkv",
    "-i in.mp4 -vf subtitles=in.srt,negate=enable='lt(t,3)+between(t,20,30)' out.mp4",
    "-i in.mp4 out.mp4",
    "-i in.mkv -c:v libx264 out.ts",
    "-i long_gops.mp4 out.mkv",
    "-i long_gops.ts -an -vf yadif=1 out.mkv",
    "-i slow_start.mkv out.mp4",
    "-i quick_start.mp4 out.mkv",
    "-i quick_start.mp4 -r 10 out.mp4",
    "-i ntsc.mkv out.mp4",
    "-i ntsc.mkv -vf fps=24 out.mkv",
    "-r 50 -i in.mp4 -an out.mp4",
    "-i in.mp4 -an -vf setpts=PTS/4 out.mp4",
    "-i in.mp4 -vf setpts=PTS-STARTPTS,negate=enable='gt(t,22)' out.mp4",
    "-i in.mp4 -vf negate=enable='lt(mod(n,70),35)' out.mp4",
    "-i in.mp4 -vf fade=in:0:40 out.mp4",
    "-ss 7 -t 30 -i in.mp4 -vf negate=enable='gt(t,15)' out.mp4",
    "-i long_gops.ts -ss 13 -to 40 -vf negate=enable='gt(t,25)' out.mp4",
    "-ss 20 -itsoffset 20 -i in.mp4 -ss 24 -vf negate=enable='gt(t,35)' out.mp4",
    "-stream_loop 9 -i short.mp4 out.mp4",
    "-i in.mp4 -loop 1 -i logo.png -lavfi overlay=x=2*t:shortest=1 out.mp4",
    "-loop 1 -i logo.png -i sound.m4a -t 30 -vf hue=h=9*t,format=yuv420p out.mp4",
    "-i long_sound.mp4 out.mp4",
    "-i cover.mp4 -map 0 -c copy -c:v:0 libx264 out.mp4",
    "-i in.mp4 -i sound.m4a -map 0:0 -map 1:0 out.mp4",
    "-i in.mp4 -lavfi [0:a]bass[a] -map 0:v -map [a] out.mp4",
    "-i in.mp4 -vf trim=10:20,setpts=PTS-STARTPTS -an out.mp4",
    "-f lavfi -i testsrc2=s=96x64:d=9 out.mp4",
    "-i raw.h264 out.mp4",
    "-i in.mp4 -vn sound.wav out.mp4",
    "-f concat -i list.txt out.mp4",
    "-i in.mp4 -filter_script:v graph.txt out.mp4",
]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for name, words in SOURCES.items():
        command = [ffmpeg("shared"), "-v", "error", *words.split(), "-preset", "veryfast", name]
        subprocess.run(command, cwd=folder, check=True)
    lines = (f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n:02},900\nLINE {n}\n\n" for n in range(44))
    (folder / "in.srt").write_text("".join(lines))
    (folder / "list.txt").write_text("# joined\nfile 'short.mp4'\n" * 9 + "outpoint 2\n")
    (folder / "graph.txt").write_text("hflip,\ntrim=10:20,\nsetpts=PTS-STARTPTS\n")
    return folder


@pytest.fixture
def job(sources, in_empty_folder):
    def job(build, words):
        for path in sources.iterdir():
            Path(path.name).symlink_to(path)
        Path("scratch").mkdir()
        found = job_for([ffmpeg(build), *words.split()], Path("scratch"))
        found.inspect(Timer(200, lambda *_: None))
        return found

    return job


def hashes(path):
    words = (
        "-v error -i",
        str(path),
        "-map 0:V:0 -fps_mode passthrough -enc_time_base 1/9000 -f framehash -",
    )
    command = [ffmpeg("shared"), *words[0].split(), words[1], *words[2].split()]
    lines = subprocess.check_output(command, text=True).splitlines()
    rows = [line.split(",") for line in lines if line[0] != "#"]
    unit = next(line for line in lines if line.startswith("#tb")).split()[-1].split("/")
    return np.array([int(r[2]) for r in rows]) * int(unit[0]) / int(unit[1]), [r[5] for r in rows]


@pytest.mark.parametrize("build", ["shared", "0.8.2"])
@pytest.mark.parametrize("words", COMMANDS)
@pytest.mark.long(keep=2)
def test_a_sample_has_the_whole_commands_pictures(job, build, words):
    sampled = job(build, words)
    *options, output = sampled.command
    subprocess.run(
        [*options, "-v", "error", "-qp", "0", "-preset", "ultrafast", output], check=True
    )
    times_s, whole = hashes(output)
    assert sampled.footage.frames == pytest.approx(len(whole), rel=0.02, abs=2)
    chance = random.Random(words)
    for start in [0, *(chance.randrange(len(whole) - 40) for _ in range(3))]:
        command, (clip,) = sampled.pictures(start, 20, Path("scratch/part"))
        subprocess.run(command, check=True, capture_output=True)
        pictures = hashes(clip.path)[1][clip.frames.start : clip.frames.stop]
        at = int(np.argmin(abs(times_s - sampled.course.moment_of(start, 20))))
        assert abs(at - start) <= len(whole) / 15
        assert pictures in [whole[first : first + 20] for first in (at, at + 1, max(0, at - 1))]


@pytest.mark.parametrize(
    ("words", "can_seek"),
    [
        (COMMANDS[0], True),
        (COMMANDS[2], True),
        ("-i long_gops.mp4 -loop 1 -i logo.png -lavfi overlay=shortest=1 out.mp4", True),
        ("-r 50 -i in.mp4 -an out.mp4", False),
        ("-f concat -i list.txt out.mp4", True),
    ],
)
@pytest.mark.long
def test_it_seeks_wherever_that_does_not_show(job, words, can_seek):
    sampled = job("shared", words)
    assert sampled.footage.can_seek == can_seek
    assert ("-itsoffset" in sampled.one_pass([], 700, 20)) == can_seek


@pytest.mark.long
def test_a_switch_that_takes_a_value_in_old_ffmpeg_is_no_output(job):
    assert job("shared", "-autorotate 0 -i short.mp4 out.mp4").footage.frames == 100


@pytest.mark.parametrize("build", ["shared", "0.8.2"])
@pytest.mark.parametrize("label", ["colormatrix=bt709", "fullrange=on"])
@pytest.mark.long
def test_labels_of_colour_do_not_change_the_score(job, build, label):
    sampled = job(build, f"-i short.mp4 -qp 0 -x264-params {label} out.mp4")
    (reel,) = reels_of(sampled, Timer(60, lambda *_: None), "reel", [range(10)])
    assert reel.encoded({}, SSIM, 1).score == 1


@pytest.mark.parametrize("build", ["shared", "0.8.2"])
@pytest.mark.long
def test_each_rung_has_its_own_pictures_and_rate(job, build):
    half = "-vf fps=12.5,scale=48:32"
    sampled = job(build, f"-i in.mp4 a.mp4 {half} b.mp4 -t 3 preview.mp4 -frames:v 1 thumb.jpg")
    assert ([rung.frames for rung in sampled.rungs], sampled.other_encodes) == ([1100, 550], 1)
    subprocess.run([ffmpeg(build), *f"-v error -i in.mp4 {half} -qp 0 b.mp4".split()], check=True)
    command, (_, clip) = sampled.pictures(600, 20, Path("scratch/part"))
    subprocess.run(command, check=True, capture_output=True)
    at, whole = round(12.5 * sampled.course.moment_of(600, 20)), hashes("b.mp4")[1]
    pictures = hashes(clip.path)[1][clip.frames.start : clip.frames.stop]
    assert pictures in [whole[first : first + 10] for first in (at - 1, at, at + 1)]


@pytest.mark.parametrize(("seconds", "start_s"), [(6, 107), (1, 100.5)])
def test_a_sample_moves_to_a_keyframe_only_if_the_way_would_dwarf_it(seconds, start_s):
    keyframes_ten_seconds_apart = Seeker(lambda seek_s: seek_s // 10 * 10)
    assert keyframes_ten_seconds_apart.start_near(107, seconds, 0, 700) == pytest.approx(start_s)
