"""`compare`'s gates, and options as people type them."""

from pathlib import Path

import pytest

from slicetime import SlicetimeError, values
from support import CASES
from test_live import stream


def repeats(name, *rates):
    Path(name).mkdir()
    for place, fps in enumerate(rates):
        Path(name, f"{place}.log").write_text(stream(fps, 60))
    return name


def test_one_command_run_twice_passes_and_is_told_of_the_doubt(slicetime):
    outcome = slicetime("compare", *sorted(CASES.glob("same_command_*")), "--max-slowdown", "5%")
    assert (outcome.status, "too few to tell" in outcome.err) == (0, True)


@pytest.mark.parametrize("gate", ["--max-slowdown", "--max-cpu-increase"])
@pytest.mark.parametrize(
    ("rates", "status", "in_doubt"),
    [((88, 89, 90), 1, False), ((99, 100, 101), 0, False), ((70, 90, 120), 0, True)],
)
def test_a_gate_fails_only_on_a_change_that_the_repeats_support(
    slicetime, gate, rates, status, in_doubt
):
    outcome = slicetime("compare", repeats("a", 99, 100, 101), repeats("b", *rates), gate, "5")
    assert (outcome.status, "too few to tell" in outcome.err) == (status, in_doubt)


def test_options_in_any_case_and_with_units(slicetime, two_frames):
    assert slicetime("stats", two_frames, "--fail-if", "Slice.P99>9ms").status == 0
    in_ms = "--time-unit", "MS"
    assert slicetime("stats", two_frames, "--fail-if", "Slice.P99>9ms", *in_ms).status == 1


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        (values.rate, "30000/1001", 30000 / 1001),
        (values.rate, "29,97 FPS", 29.97),
        (values.seconds, "1h30m", 5400),
        (values.seconds, "200 MS", 0.2),
        (values.offset, "-1.5s", -1.5),
        (values.percentage, "5 %", 5),
    ],
)
def test_values(read, text, value):
    assert read(text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("read", "text"),
    [(values.rate, "30/0"), (values.seconds, "5 fortnights"), (values.latency, "200")],
)
def test_unclear_values_are_refused(read, text):
    with pytest.raises(SlicetimeError, match=text):
        read(text)
