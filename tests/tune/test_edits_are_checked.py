"""Edits are run, and their output compared with the original's. No test here depends on time."""

import shlex
import subprocess
from pathlib import Path

import pytest

from following import Contents, run
from slicetime.errors import SlicetimeError
from slicetime.trial.contents import Likeness
from slicetime.trial.ffmpeg_job import FfmpegJob
from slicetime.trial.plan import FrameCost
from slicetime.trial.running import Timer
from slicetime.tune import inspector, rewriter, setup, tuner
from slicetime.tune.evidence import Evidence
from slicetime.tune.ideas import Situation, ideas_for
from support import ROOT, ffmpeg

UNEVEN = "settb=1/1000,setpts='N*33+floor(random(0)*19)'"
SOURCES = {
    "long.mp4": "-f lavfi -i testsrc2=s=160x120:d=40 -f lavfi -i sine=d=40:b=4 -g 250 "
    "-sc_threshold 0 -preset veryfast",
    "long.ts": "-i long.mp4 -c copy",
    "silent.ts": "-i long.mp4 -an -c copy",
    "short.mp4": "-i long.mp4 -t 3 -an",
    "sound.m4a": "-i long.mp4 -t 9 -vn",
    "still.png": "-f lavfi -i testsrc2=s=160x120 -frames:v 1",
    "logo.png": "-f lavfi -i testsrc=s=32x16 -frames:v 1",
    "%02d.png": "-f lavfi -i testsrc2=s=160x120 -frames:v 4",
    "odd.nut": "-f lavfi -i testsrc=s=65x37:d=2 -c:v rawvideo",
    "uneven.webm": f"-f lavfi -i testsrc2=s=160x120:r=30:d=1.3 -vf {UNEVEN} -fps_mode passthrough "
    "-enc_time_base 1:1000 -r 1000 -c:v libvpx -deadline realtime",
}
FADE = "-af afade=t=in:st=33:d=1"
SUBTITLED = "-i short.mp4 -i sound.m4a -i early.srt -c:s mov_text"
LADDER = "-i long.mp4 -t 2 -map 0:v -map 0:a -f hls -var_stream_map v:0,a:0"
LOGO = "-i long.mp4 -loop 1 -i logo.png -lavfi"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for name, words in SOURCES.items():
        command = [ffmpeg("shared"), "-v", "error", *words.split(" "), name]
        subprocess.run(command, cwd=folder, check=True)
    (folder / "early.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    return folder


@pytest.fixture(autouse=True)
def linked(sources, in_empty_folder):
    for path in sources.iterdir():
        Path(path.name).symlink_to(path)
    Path("scratch").mkdir()


def inspected(command, leader=None):
    job = FfmpegJob(command, Path("scratch"), leader)
    job.inspect(Timer(200, lambda *_: None))
    return job


def likeness(own, command, *, is_long=False, may_drop_repeats=False):
    """A long command is compared only in places."""
    pace = FrameCost(100 if is_long else 1e-6, 0, 1)
    try:
        version = inspected(command, own)
        found = inspector.Inspector(own, pace).verdict(version, may_drop_repeats=may_drop_repeats)
    except SlicetimeError:
        return Likeness.BROKEN
    return found.likeness


def words(text, build="shared"):
    return [ffmpeg(build), *text.split()]


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(
    ("original", "remedy"),
    [
        ("-i long.ts -ss 23 -t 4 out.mp4", "-ss 23 -i long.ts -t 4 out.mp4"),
        (f"-i long.mp4 -ss 33 -t 4 {FADE} out.mp4", f"-ss 33 -i long.mp4 -t 4 {FADE} out.mp4"),
        ("-i long.mp4 -ss 33 -t 4 -c:a copy out.mkv", "-ss 33 -i long.mp4 -t 4 -c:a copy out.mkv"),
        (
            "-i long.mp4 -ss 33 -t 4 out.mp4 -vn -c copy all.m4a",
            "-ss 33 -i long.mp4 -t 4 out.mp4 -vn -c copy all.m4a",
        ),
        ("-copyts -i silent.ts -ss 20 out.mkv", "-copyts -ss 10 -i silent.ts -ss 10 out.mkv"),
        (f"{SUBTITLED} out.mp4", f"{SUBTITLED} -shortest out.mp4"),
        ("-loop 1 -i %02d.png -t 3 out.mp4", "-loop 1 -framerate 1 -i %02d.png -t 3 -r 25 out.mp4"),
        ("-i odd.nut out.mp4", "-i odd.nut -pix_fmt yuv420p out.mp4"),
        ("-i uneven.webm -fpsmax 900 out.mp4", "-i uneven.webm -fpsmax 900 -fps_mode vfr out.mp4"),
        ("-i short.mp4 out.mp4", "-rtsp_transport tcp -rw_timeout 5000000 -i short.mp4 out.mp4"),
        (f"{LADDER} out%v.m3u8", f"{LADDER} -an out%v.m3u8"),
        ("-i short.mp4 -crf 20 out.mp4", "-i short.mp4 -crf 40 out.mp4"),
        ("-i short.mp4 -movflags +faststart out.mp4", "-i short.mp4 out.mp4"),
        ("-i long.mp4 out.mp4", "-i long.mp4 -t 35 out.mp4"),
        ("-i long.mp4 -vf negate=enable='between(t,7,8)' out.mp4", "-i long.mp4 out.mp4"),
        (
            "-i short.mp4 -vf drawbox=w=24:h=24:c=white:t=fill,scale=80:60 out.mp4",
            "-i short.mp4 -vf scale=80:60,drawbox=w=24:h=24:c=white:t=fill out.mp4",
        ),
        (
            "-i short.mp4 out.mp4",
            "-i short.mp4 -vf trim=start_frame=1,tpad=1:stop_mode=clone out.mp4",
        ),
    ],
)
@pytest.mark.long(keep=4)
def test_a_harmful_remedy_is_rejected(original, remedy, is_long):
    assert likeness(inspected(words(original)), words(remedy), is_long=is_long) == Likeness.BROKEN


@pytest.mark.parametrize("build", ["shared", "0.8.2"])
@pytest.mark.parametrize(
    ("original", "change", "least"),
    [
        ("-i long.mp4 -ss 33 -to 37 out.mp4", "Seek before the input", Likeness.OTHER_SOUND),
        ("-i silent.ts -ss 33 -t 4 out.mp4", "Seek to before the cut's", Likeness.IDENTICAL),
        (
            f"-i long.mp4 -ss 33 -t 4 {FADE} out.mp4",
            "keep the filters' clock",
            Likeness.OTHER_SOUND,
        ),
        (f"{LOGO} overlay=shortest=1 out.mp4", "still picture of input 2", Likeness.IDENTICAL),
        ("-loop 1 -i still.png -t 3 out.mp4", "Read the still", Likeness.IDENTICAL),
        (
            "-loop 1 -i still.png -t 2.2 -vf scale=80:60 out.mp4",
            "Read the still",
            Likeness.IDENTICAL,
        ),
        ("-threads 1 -i short.mp4 out.mp4", "the decoder choose", Likeness.IDENTICAL),
        ("-i short.mp4 -vf eq out.mp4", "Do without eq", Likeness.IDENTICAL),
        ("-i long.mp4 -t 3 out.mp4", "Copy the sound", Likeness.OTHER_SOUND),
        ("-i short.mp4 -vf negate,fps=5 out.mp4", "Drop pictures before", Likeness.IDENTICAL),
        ("-i short.mp4 -vf negate,crop=64:64 out.mp4", "Crop before", Likeness.IDENTICAL),
        (
            "-i short.mp4 -vf hqdn3d,scale=80:60 out.mp4",
            "Scale down before",
            Likeness.OTHER_PICTURES,
        ),
        ("-i short.mp4 -vf hqdn3d -s 80x60 out.mp4", "Scale down before", Likeness.OTHER_PICTURES),
        ("-i short.mp4 -vf scale=80:60 out.mp4", "bilinear", Likeness.OTHER_PICTURES),
        (
            "-i short.mp4 -lavfi split=3[a][y][z];[z]scale=-2:60[c];[y]scale=-2:90,hflip[b] "
            "-map [a] -map [b] -map [c] out.mp4",
            "each rung from the next",
            Likeness.OTHER_PICTURES,
        ),
    ],
)
@pytest.mark.long(keep=2)
def test_each_kind_of_edit_passes_where_it_is_sound(build, original, change, least):
    own = inspected(words(original, build))
    idea = next(each for each in ideas_of(own) if change in each.change)
    found = likeness(own, own.edited(idea.edits), may_drop_repeats=idea.drops_repeats)
    if "still" in change:
        assert likeness(own, own.edited(idea.edits), is_long=True) == least
    assert found == least or found > least == Likeness.OTHER_SOUND


@pytest.mark.long
def test_the_clock_is_kept_in_mpeg_ts_too():
    own = inspected(words("-i long.ts -ss 33 -t 4 -an out.mp4"))
    idea = next(each for each in ideas_of(own) if "clock" in each.change)
    assert likeness(own, own.edited(idea.edits)) == Likeness.IDENTICAL


def test_fewer_repeats_pass_only_where_that_is_the_idea():
    own = inspected(words("-i uneven.webm out.mp4"))
    edited = own.edited(next(each for each in ideas_of(own) if each.drops_repeats).edits)
    assert likeness(own, edited, may_drop_repeats=True) == Likeness.FEWER_REPEATS
    assert likeness(own, edited) == Likeness.BROKEN


def ideas_of(job):
    return list(ideas_for(Situation(job, Evidence(), None, 80 * 60)))


@pytest.mark.parametrize(
    "graph",
    ["yadif,scale=80:60", "negate=enable='gt(t,99)',scale=80:60", "pad=200:200,scale=80:60"],
)
@pytest.mark.long(keep=1)
def test_no_scaling_is_moved_where_samples_might_not_show_the_harm(graph):
    ideas = ideas_of(inspected(words(f"-i short.mp4 -vf {graph} out.mp4")))
    assert [each.change for each in ideas] == ["Scale bilinearly"]


@pytest.mark.long
def test_a_logo_that_fades_late_is_compared_there():
    fading = f"{LOGO} [1]format=rgba,fade=out:st=31:d=2:alpha=1[l];[0][l]overlay=shortest=1 out.mp4"
    own = inspected(words(fading))
    (idea,) = ideas_of(own)[:1]
    assert likeness(own, own.edited(idea.edits), is_long=True) < Likeness.FEWER_REPEATS


@pytest.fixture
def tune(slicetime, monkeypatch):
    """Every edit is worth a trial, and every one that is sound counts as a gain."""
    monkeypatch.setattr("slicetime.tune.tuning.evidence_of", lambda *_: Evidence())
    monkeypatch.setattr(tuner, "MOST_TRIALS", 2)
    monkeypatch.setattr(tuner, "MOST_TURNS", 3)
    monkeypatch.setattr(setup, "FULL", 0)
    monkeypatch.setattr(rewriter, "MOST_TURNS", 3)
    monkeypatch.setattr(rewriter.Rewriter, "_gain", gain_of_two(rewriter.Rewriter._gain))
    return lambda options, text: slicetime("tune", *shlex.split(options), "--", *words(text))


def gain_of_two(timed):
    return lambda self, best, job, _: timed(self, best, job, 1) and 2


@pytest.mark.long
def test_the_command_that_is_given_back_has_the_same_output(tune):
    found = tune("--json", "-y -i silent.ts -ss 33 -t 3 -preset ultrafast out.mp4").json
    own, *others = found["results"]
    edited = next(each for each in others if each["settings"] == "ultrafast")
    assert (edited["output"], edited["commands"]) == ("identical", [edited["command"]])
    change = "Seek to before the cut's keyframe, and skip only the rest"
    assert edited["changes"] == [f"{change}: {edited['speedup']:.2f}x"]
    assert [each["change"] for each in found["dropped"]] == ["Seek before the input"]
    run(own["command"])
    before = Contents.of("out.mp4")
    run(edited["command"])
    assert before.differences(Contents.of("out.mp4")) == set()


@pytest.mark.long
def test_changed_pictures_are_scored_against_the_originals_and_not_recommended_unasked(tune):
    command = "-i short.mp4 -vf boxblur=1,scale=80:60:flags=bilinear -preset ultrafast out.mp4"
    found = tune("--json --max-bits 20%", command).json
    (changed,) = (each for each in found["results"] if each["changes_pictures"])
    assert changed["output"] == "same_streams"
    assert changed["quality"] < found["results"][0]["quality"] - 0.01
    assert not found["results"][found["recommended"]]["changes_pictures"]


@pytest.mark.long
def test_a_plugins_edit_is_tried_like_any_other(tune, write):
    ruinous = write(
        "from slicetime import Rewrite, hookimpl\n"
        "@hookimpl\n"
        "def slicetime_rewrites(command):\n"
        "    yield Rewrite(change='Halve it', command=[*command[:-1], '-t', '1', command[-1]])\n",
        "ruinous.py",
    )
    example = ROOT / "plugins/example/slicetime_example/quick_blur.py"
    options = f"--plugin {ruinous} --plugin {example}"
    text = tune(options, "-i short.mp4 -vf boxblur=1:1 -preset ultrafast out.mp4").out
    assert "Halve it: it has 25 frames for 75" in text
    assert "Blur with avgblur: " in text.partition("notes:")[2]


def test_x264s_assembly_is_not_said_to_give_the_same_bits():
    own = inspected(words("-i short.mp4 -x264-params asm=0 out.mp4"))
    assert likeness(own, words("-i short.mp4 out.mp4")) == Likeness.OTHER_CODING
