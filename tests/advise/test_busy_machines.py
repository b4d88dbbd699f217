"""Other programs fill the CPUs, which must not hide what else holds a job back."""

import re

import pytest

from slicetime import load_runs
from slicetime.analysis.diagnosis import Question, diagnosis_of
from support import SAMPLES, text_of


def trace(name):
    return SAMPLES / f"busy/{name}.log.xz"


@pytest.mark.parametrize(
    ("name", "told", "wrong"),
    [
        ("late_http_server", "cause: 6.17 s .* while ffmpeg is reading a socket", "naly[sz]e"),
        ("slow_download", "cause: 7.9.* while ffmpeg is reading a socket", "naly[sz]e"),
        ("slow_upload", "bottleneck: application .* 1. Speed up the input", "naly[sz]e|Stop the"),
        ("upload_stalls", "1. Check what feeds ffmpeg", " -y "),
        ("stopped_for_6s", "cause: ffmpeg was stopped for about 6.0 s", "Stop the other"),
        ("vp9_beside", "Lighten the settings of libvpx", "Give libvpx"),
        ("gzip_then_gunzip", "gzip feeds the pipe, and uses 0.39 CPUs", "uses 0.0"),
        ("udp_loop", "cause: the stream was off the air .* headroom at most", "Speed up the input"),
    ],
)
def test_the_planted_cause_is_told(slicetime, name, told, wrong):
    text = " ".join(slicetime("diagnose", trace(name)).out.split())
    assert re.search(told, text), text
    assert not re.search(wrong, text)


def test_one_encode_of_a_script_names_the_stage_that_works_once(slicetime):
    """The second gzip, which only unpacks, uses 0.07 CPUs."""
    text = slicetime("diagnose", trace("gzip_then_gunzip"), "--run", 1).out
    assert "gzip feeds the pipe, and uses 0.57 CPUs" in text
    assert text.count("Speed up gzip") == 1
    assert "next faster preset" not in text


@pytest.mark.parametrize("watching", [False, True])
@pytest.mark.parametrize(("feeder_cpus", "bottleneck"), [("0.000", "application"), ("0.3", "cpu")])
def test_only_a_feeder_that_works_is_held_up_by_busy_cpus(write, watching, feeder_cpus, bottleneck):
    text = re.sub(r"cpu_command=\S+", f"cpu_command={feeder_cpus}", text_of(trace("slow_upload")))
    (run,) = load_runs(write(text))
    assert diagnosis_of(run, Question(watching=watching)).bottleneck == bottleneck


def test_a_rungs_assembly_may_gain_what_it_did(slicetime):
    """Its encodes took 5.9 s before the change, and 3.3 s after it."""
    found = slicetime("diagnose", "--json", trace("rung_without_assembly")).json["command"]
    assert 5.9 / 3.3 - 1 < found["remedies"][0]["gain_at_most"] < 2


def test_a_source_that_catches_up_gives_no_headroom(diagnose, write):
    over_tcp = write(text_of(trace("udp_loop")).replace("udp://", "tcp://"))
    live = diagnose(over_tcp, "--run", 2)["live"]
    assert (live["paced"], live["headroom"]) == (False, None)


def test_clumps_of_pictures_that_come_too_fast_are_not_paced(diagnose, write):
    slower = write(text_of(trace("udp_loop")).replace("fps=25/1", "fps=22/1"))
    assert diagnose(slower, "--run", 2)["live"]["paced"] is False
