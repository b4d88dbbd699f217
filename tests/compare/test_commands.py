"""`compare` on the whole command: its time, and whether it did the same job."""

import json
import re
from pathlib import Path

import pytest

from support import RECORDED, SAMPLES, text_of

PLAIN = SAMPLES / "commands/healthy_plain.log.xz"
LATE_SEEK = SAMPLES / "commands/seek_after_input.log.xz"


def without_the_wait(text):
    """As if the command had begun just before its first picture."""
    start_us = int(re.search(r"(?m)^f=0 t=(\d+)", text)[1]) - 100_000
    lines = re.sub(r"started_us=\d+", f"started_us={start_us}", text).splitlines(keepends=True)
    ticks = ((line, re.search(r" from_us=(\d+)", line)) for line in lines)
    return "".join(line for line, tick in ticks if not tick or int(tick[1]) >= start_us)


def first_frames(text, share):
    frames = re.findall(r"(?m)^f=(\d+) .*encode_stop", text)
    last = share * max(map(int, frames))
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if line[0] == "#" or int(line.split()[0][2:]) <= last)


def test_time_before_the_encode_leads_and_fails_the_gates(slicetime, write):
    quick = write(without_the_wait(text_of(LATE_SEEK)))
    found = slicetime("compare", quick, LATE_SEEK, "--json").json
    assert found["runs"][0]["fps"]["change"] == 0
    assert found["command"]["wall_us"]["after"] == pytest.approx(5.89e6, rel=0.002)
    assert found["command"]["cpu_us"]["after"] == pytest.approx(7.56e6, rel=0.01)
    for option in ("--max-slowdown", "--max-cpu-increase"):
        outcome = slicetime("compare", quick, LATE_SEEK, option, 20)
        assert (outcome.status, outcome.out.split()[-1]) == (1, "failed")
        assert re.match(r"whole command.*\nwall time.*longer\nCPU time.*longer", outcome.out)
        assert slicetime("compare", LATE_SEEK, quick, option, 20, "--strict").status == 0


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda text: text.replace("status=0", "status=1"), "failed, with status 1"),
        (lambda text: text.replace("status=0", "status=137"), "failed, with status 137"),
        (lambda text: text.replace("status=0", "status=124"), "was stopped"),
        (lambda text: text.replace("interrupted=0", "interrupted=1"), "was stopped"),
        (lambda text: re.sub(r".* ended_us=.*\n", "", text), "stops before the command did"),
        (lambda text: first_frames(text, 0.25), "frames were encoded"),
        (lambda text: re.sub(r"resolution=\S+", "resolution=64x36", text), "of the pixels"),
    ],
)
@pytest.mark.parametrize("option", ["--max-slowdown", "--max-cpu-increase"])
def test_a_command_that_failed_or_did_less_never_passes(slicetime, write, damage, fault, option):
    after = write(damage(text_of(PLAIN)))
    outcome = slicetime("compare", PLAIN, after, option, 500, "--json")
    found = json.loads(outcome.out)
    assert (outcome.status, found["gate"], fault in found["faults"][0]) == (1, "failed", True)
    assert slicetime("compare", PLAIN, after).out.startswith("Not the same work")


def test_a_failed_baseline_is_no_baseline(slicetime, write):
    before = write(text_of(PLAIN).replace("status=0", "status=1"))
    assert slicetime("compare", before, PLAIN, "--max-slowdown", 500).status == 1
    assert slicetime("compare", PLAIN, PLAIN, "--max-slowdown", 500, "--strict").status == 0


def test_a_trace_without_its_command_says_what_was_not_compared(slicetime):
    found = slicetime("compare", RECORDED / "cpu.log", RECORDED / "cpu.log", "--json").json
    assert (found["command"], "was not compared" in found["note"]) == (None, True)


def test_cpu_times_that_round_alike_are_not_exact(slicetime, write):
    for side in ("before", "after"):
        Path(side).mkdir()
        for number in range(3):
            write(text_of(PLAIN), f"{side}/{number}.log")
    out = slicetime("compare", "before", "after").out
    assert re.search(r"\nCPU time.* -0\.\d% to \+0\.\d%", out)
