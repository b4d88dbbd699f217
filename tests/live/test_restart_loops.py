"""A loop's own exit status says nothing of the stream that it keeps starting."""

import re
import subprocess
import time

import pytest

from slicetime import load_runs
from slicetime.analysis.diagnosis import Question
from slicetime.analysis.watching import statuses
from slicetime.plugins.manager import Plugins
from slicetime.trace import Trace
from slicetime.tracking.run import Origin
from support import SAMPLES, SLICETIME, text_of

LOOP = SAMPLES / "commands/live_crash_loop.log.xz"


def test_each_crash_fails_the_check(slicetime):
    outcome = slicetime("diagnose", LOOP, "--check")
    assert (outcome.status, outcome.err.count("ffmpeg crashed or was killed")) == (1, 4)
    assert outcome.err.count("began again after") == 3
    assert "Nothing needs to change" not in outcome.out


def test_like_streams_have_one_culprit(slicetime):
    assert "a live or paced input: 4 of 4 jobs" in slicetime("diagnose", LOOP).out


def test_a_slow_first_frame_makes_no_later_one_late(slicetime):
    runs = slicetime("diagnose", LOOP, "--json").json["runs"]
    assert [run["live"]["late_frames"] for run in runs] == [0] * 4


def test_a_stream_that_never_comes_back_fails_the_check(slicetime):
    outcome = slicetime("diagnose", SAMPLES / "commands/live_source_gone.log.xz", "--check")
    assert outcome.status == 1
    assert "off the air for the command's last 11.01 s" in outcome.err


def test_one_paced_job_in_a_batch_is_no_stream(slicetime):
    out = slicetime("diagnose", SAMPLES / "commands/batch_with_a_paced_job.log.xz").out
    assert "a live or paced input: 1 of 16" in out
    assert [text for text in ("off the air", "latency", "slow video filter") if text in out] == []


def test_watch_gives_restarts_on_one_clock():
    starts_us = [run.start_us for run in load_runs(LOOP)]
    out = subprocess.check_output([*SLICETIME, "watch"], input=LOOP.read_bytes()).decode()
    shown = re.findall(r"([\d.]+) s +run \d +restarted", out.rpartition("fps so far")[2])
    assert shown == [f"{(each - starts_us[0]) / 1e6:.1f}" for each in starts_us[:0:-1]]


def test_crashes_that_come_too_soon_for_a_verdict_are_still_crashes(slicetime):
    outcome = slicetime("diagnose", SAMPLES / "commands/live_fast_crash_loop.log.xz", "--check")
    assert (outcome.status, outcome.err.count("ffmpeg crashed or was killed")) == (1, 16)
    assert not re.search("flush|feeder|xargs|longer encode", outcome.out + outcome.err)


def test_a_stream_that_fails_is_not_told_to_cut_its_latency_unasked(slicetime):
    frozen = SAMPLES / "cases/live_frozen_3s.log.xz"
    assert "Cut the latency" not in slicetime("diagnose", frozen).out
    assert "Cut the latency" in slicetime("diagnose", frozen, "--max-latency", "200ms").out


def screens_of(path, *, then_quiet_s):
    def batches():
        yield from trace.tracker(all_fields=True)
        yield []
        time.sleep(then_quiet_s)
        yield from ([], [])

    trace = Trace(path, (), Plugins())
    return statuses(batches(), 0, Origin("", trace.plugins), Question())


def incidents_watched(path, *, then_quiet_s=0):
    """All that any screen shows."""
    screens = screens_of(path, then_quiet_s=then_quiet_s)
    found = {(s.run.number, each.text) for shown in screens for s in shown for each in s.incidents}
    return [text for _, text in found]


def test_watch_tells_of_a_crash_that_no_restart_follows():
    assert incidents_watched(LOOP).count("ffmpeg crashed or was killed") == 4
    failing = SAMPLES / "commands/script_hides_a_failure.log.xz"
    assert "its process failed, with status 1" in incidents_watched(failing)


def test_watch_tells_of_a_stream_that_does_not_come_back():
    found = incidents_watched(SAMPLES / "commands/live_source_gone.log.xz", then_quiet_s=1)
    assert {text.partition(" for ")[0] for text in found} == {"no encoder"}


def test_watch_tells_of_a_trace_that_stops_short(write):
    lines = text_of(SAMPLES / "commands/live_source_gone.log.xz").splitlines(True)
    found = incidents_watched(write("".join(lines[:300])), then_quiet_s=1)
    kinds = {text.partition(" for ")[0] for text in found}
    assert kinds == {"frozen", "the trace stops before the encoder did"}


def test_an_encoder_that_ends_beside_another_leaves_no_absence(write):
    ended = text_of(SAMPLES / "commands/live_source_gone.log.xz")
    other = "".join(text_of(LOOP).splitlines(True)[:300])
    found = incidents_watched(write(ended + other), then_quiet_s=1)
    assert [text for text in found if text.startswith("no encoder")] == []


def test_a_kill_after_a_hang_is_timed_by_the_kill():
    *_, (last,) = screens_of(SAMPLES / "commands/live_hangs_then_killed.log.xz", then_quiet_s=1)
    seconds = {each.text.split()[0]: round(each.t_us / 1e6) for each in last.incidents}
    assert (seconds["stalled"], seconds["ffmpeg"]) == (5, 13)
    assert last.gone_us == 0


@pytest.mark.parametrize(
    ("status", "interrupted", "is_counted"),
    [(1, 0, True), (255, 0, True), (1, 1, True), (255, 1, False)],
)
def test_a_start_that_fails_is_counted_unless_the_user_stopped_it(
    slicetime, write, status, interrupted, is_counted
):
    text = re.sub(r"interrupted=\d", f"interrupted={interrupted}", text_of(LOOP))
    trace = write(f"{text}# slicetime enc=command failed_us=1 pid=1 status={status}\n")
    assert ("1 start failed" in slicetime("diagnose", trace).out) == is_counted
