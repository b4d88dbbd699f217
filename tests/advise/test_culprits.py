"""Naming what took the time, on stored recordings that have a profile."""

import re

import pytest

import slicetime as library
from support import SAMPLES, text_of

PROFILED = SAMPLES / "profiled"
EVERY = sorted(PROFILED.iterdir())


def trace(name):
    return PROFILED / f"{name}.log.xz"


@pytest.fixture
def screen(slicetime, write):
    def screen(name, *changes, options=()):
        """`changes` are patterns, and what to put in their place."""
        text = text_of(trace(name))
        for pattern, replacement in zip(changes[::2], changes[1::2], strict=True):
            text, count = re.subn(pattern, replacement, text)
            assert count
        return slicetime("diagnose", write(text), *options).out

    return screen


def first_lines(text):
    return " ".join(" ".join(text.splitlines()[:10]).split())


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("yadif_1080i", r"yadif takes \d+% of the CPU time, scale \d+%", "Scale down"),
        ("logo_and_loudnorm", r"png decoder \d+%.*loudnorm \d+%.*Decode the still", "stall"),
        ("tonemap_before_scale", r"tonemap takes.*3 zscale filters \d+%.*Scale down", "stall"),
        ("pyav_png", r"to_image \(mostly in PIL.Image.Image.save\) takes", "live|behind|audio"),
        ("concat_reencode", "could be copied.*1. If the video may stay.*-f concat", "only more"),
        ("gst_tee", "every thread .* sleeps, and x264 holds 25 .*tune=zerolatency", "socket"),
        ("gst_latency", r"\(x264's latency is \d+ ms.*1. Cut the latency", "Nothing needs"),
        ("capture_overload", "1. Use the preset superfast, which is likely", "-preset fast"),
        ("camera_probe", "cause: .* analyses its live input .* 1. Analyse less", "Shorten"),
        (
            "ladder_one_thread",
            "held back by run 1 .*one thread .*3 rungs .*v:2 0",
            "stalled|incidents",
        ),
        ("python_draws_frames", "fills one CPU .* with the script's top level", "filter"),
        ("handbrake_eedi2", "eedi2_filter_segment takes.*1. Turn off the filter", "audio"),
        ("two_threads_on_two_cpus", "1. Use 3 frame threads.*--threads 3", "copied"),
        ("filters_before_rate", "1. Give overlay and colorkey only the pictures", "copied"),
        ("ends_before_full", r"x264 waits for its next picture [89]\d%", "live"),
    ],
)
def test_the_first_lines_give_the_answer(screen, name, right, wrong):
    text = screen(name)
    assert re.search(right, first_lines(text))
    assert not re.search(wrong, text)


@pytest.mark.parametrize("path", EVERY, ids=lambda path: path.name)
@pytest.mark.long(keep=5)
def test_one_screen_whose_figures_agree_with_the_json(slicetime, path):
    text, found = slicetime("diagnose", path).out, slicetime("diagnose", "--json", path).json
    assert len(text.splitlines()) <= 32
    assert not re.search(r"(?m)^  4\. ", text)
    profile = found["command"]["profile"]
    shares = [row["share"] for row in profile]
    assert (sum(shares), shares) == (pytest.approx(1), sorted(shares, reverse=True))
    assert all(
        row["share_low"] <= row["share"] + 1e-9 <= row["share_high"] + 2e-9 for row in profile
    )
    for name, percent in re.findall(r"(\w+)(?: decoder| encoder)? takes (\d+)% of the CPU", text):
        assert int(percent) == round(100 * next(r["share"] for r in profile if r["name"] == name))
    for percent in re.findall(r"x264 waits (?:for its next picture )?(\d+)%", text):
        assert int(percent) == round(100 * found["runs"][0]["shares"]["application"])


def test_a_rung_of_a_file_does_not_stall_while_another_is_flushed(screen):
    assert "stalled" not in screen("ladder_one_thread", options=["--details"])
    assert not any(library.stalls(run).height for run in library.load_runs("trace.log"))


def test_details_has_the_rest(screen):
    brief, whole = screen("yadif_1080i"), screen("yadif_1080i", options=["--details"])
    for title in ("evidence:", "critical path:", "latency at this speed:", "its processes:"):
        assert (title in brief, title in whole) == (False, True)


def test_the_shares_of_threads_are_shown_where_they_are_the_limit(screen):
    assert "encoding slices" in screen("ladder_one_thread")
    assert "encoding slices" not in screen("concat_reencode")


@pytest.mark.parametrize("asked", ["-crf|_", "-b:v|_", "-s|_", "-pix_fmt|yuv420p", "-vf|hflip"])
def test_a_command_that_asks_for_a_change_is_not_told_to_copy(screen, asked):
    assert "copied" not in screen("concat_reencode", r"\|-map\|", f"|{asked}|-map|")


def test_no_picture_is_scaled_down_that_another_output_needs(screen):
    assert "1920x1080 to 640x360" in " ".join(screen("tonemap_before_scale").split())
    master = r"(given_command=.*?\|-i\|[^|]*)", r"\1|-c:v|mpeg2video|_.ts"
    assert "Scale down" not in screen("tonemap_before_scale", *master)


def test_only_h264_can_be_copied(screen):
    assert "copied" not in screen("concat_reencode", "decoder:h264", "decoder:hevc")


def test_without_a_profile_it_says_what_it_cannot_see(slicetime, screen):
    text = screen("yadif_1080i", r".* spent=.*\n", "")
    assert "has no profile" in text
    assert slicetime("diagnose", "--json", "trace.log").json["command"]["profile"] is None
    with pytest.raises(library.SlicetimeError, match="no profile"):
        library.profile("trace.log")


def test_work_without_a_name_is_never_blamed_on_what_has_one(screen):
    text = screen("tonemap_before_scale", r"filter:(tonemap|zscale):\d:\w+", "unknown:unknown:0:")
    assert re.search(r"\d+% of the CPU time could not be named", text)
    assert "decoder takes" not in text


def test_a_name_stays_text(screen):
    assert "\x1b" not in screen("yadif_1080i", "filter:yadif", "filter:%1B[2J")


def test_the_library_gives_a_table():
    table = library.profile(trace("tonemap_before_scale"))
    assert table["name"][0] == "tonemap"
    assert {"zscale", "zscale#2", "zscale#3"} <= set(table.filter(kind="filter")["name"])


def test_the_chart_stacks_all_the_cpu_time():
    command = library.diagnose(trace("yadif_1080i")).details["command"]
    axes = next(a for a in library.plot(trace("yadif_1080i")).axes if a.get_ylabel() == "CPUs")
    labels = [text.get_text().split()[0] for text in axes.get_legend().get_texts()]
    assert labels[:3] == ["libx264", "yadif", "scale"]
    cpu_us = sum(process["cpu_us"] for process in command["processes"])
    mean_cpus = axes.patches[-1].get_data().values.mean()
    assert mean_cpus == pytest.approx(cpu_us / command["wall_us"], rel=0.03)


def test_the_page_has_the_chart(slicetime, tmp_path):
    assert slicetime("report", trace("yadif_1080i"), "-o", "a.html").status == 0
    assert re.search(
        r'class="cpu-use".*title="yadif \d+% of all', (tmp_path / "a.html").read_text(), re.S
    )


def test_a_small_cause_comes_after_the_filter_that_takes_most_of_the_time(slicetime):
    path = SAMPLES / "commands/short_seek_slow_filter.log.xz"
    command = slicetime("diagnose", path, "--json").json["command"]
    assert "unsharp takes 70%" in command["summary"]
    assert [remedy["change"].split()[0] for remedy in command["remedies"]] == ["Scale", "Seek"]


def test_work_that_was_not_seen_to_take_a_cpu_is_no_culprit(slicetime):
    found = slicetime("diagnose", SAMPLES / "commands/ends_between_readings.log.xz", "--json").json
    assert "of the CPU time" not in found["runs"][0]["summary"]


@pytest.mark.parametrize(("option", "is_told"), [("-s|640x360", False), ("-vf|hqdn3d", True)])
def test_without_a_profile_only_a_filter_that_was_given_is_to_be_dropped(screen, option, is_told):
    unprofiled = r"(?m)^# slicetime enc=command .* spent=.*\n", ""
    command = r"given_command=\S+", f"given_command=-i|_.ts|{option}|-c:v|libx264|_.mp4"
    out = screen("yadif_1080i", *unprofiled, *command)
    assert ("Drop or lighten the slow video filter" in out) == is_told


def test_one_sample_blames_nothing(slicetime):
    out = slicetime("diagnose", SAMPLES / "commands/one_sample_of_audio.log.xz").out
    assert "too short for the profile" in out
    assert ("aac encoder" in out, "lighten the slow video filter" in out) == (False, True)
