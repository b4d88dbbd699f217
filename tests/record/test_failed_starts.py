"""Encodes that fail before their first picture, in a script that goes on."""

from pathlib import Path

import pytest

from recording import needs_linux, recorded
from support import ffmpeg, program

pytestmark = needs_linux
WORKS = "{0} -v error -y -f lavfi -i testsrc2=s=320x240 -t 2 -c:v libx264 -f null -"
FAILS = "{0} -v quiet -i missing.mkv -c:v libx264 out.mp4"


def record_script(*steps):
    return recorded("sh", "-c", "; ".join([*steps, "true"]).format(ffmpeg("shared")))


def test_they_are_counted_and_fail_the_check(slicetime):
    x264_fails = f"{program('x264')} -o out.264 missing.y4m"
    assert record_script(FAILS, WORKS, FAILS, x264_fails).returncode == 0
    cause = slicetime("diagnose", "run.log").out.splitlines()[1]
    assert "at least 3 encodes failed" in cause
    assert "one ended with status 1 before its first picture" in cause
    assert "3 encodes failed" in slicetime("diagnose", "run.log", "--check").err
    assert "3 encodes failed" in slicetime("stats", "run.log", "--fail-if", "fps<1").err


@pytest.mark.parametrize("step", ["{0} -i missing.mkv", "{0} -i missing.mkv -c:v vp8 out.webm"])
def test_a_failure_without_x264_is_not_an_encodes(slicetime, step):
    record_script(step, WORKS)
    assert "fail" not in slicetime("diagnose", "run.log").out


def test_an_encode_that_fails_later_counts_once(slicetime):
    breaks = WORKS.replace("-t 2", "-t 3").replace("-f null -", "-f segment -segment_time 1 -g 25")
    Path("0").mkdir()
    record_script(f"{breaks} %d/part.ts", FAILS, WORKS)
    assert "at least 2 encodes failed" in slicetime("diagnose", "run.log").out


def test_alone_they_leave_an_earlier_trace_as_it_is():
    record_script(WORKS)
    earlier = Path("run.log").read_bytes()
    assert "an encode failed before its first picture" in record_script(FAILS).stderr
    assert Path("run.log").read_bytes() == earlier
