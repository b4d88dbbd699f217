"""Verdicts on stored and made-up traces, so that a busy machine cannot change them."""

import pytest

from slicetime import load
from slicetime.analysis.scaling import Trial, recommended, results_of
from support import RECORDED, SAMPLES


def calls(*gaps_and_slices_us, copy_us=10):
    """One worker's frames, from each one's time in the application and in its slice."""
    lines, now = [], 0
    for frame, (gap_us, slice_us) in enumerate(gaps_and_slices_us):
        steps = {"encode_start": gap_us, "prolog_cp": copy_us, "prolog_rc": 0, "thread_create": 0}
        steps |= {
            "slice_start": 0,
            "join?": 0,
            "slice_stop": slice_us,
            "join.": 0,
            "encode_stop": 0,
        }
        for event, us in steps.items():
            now += us
            lines.append(f"f={frame} t={now} {event}\n")
    return "".join(lines)


@pytest.fixture
def diagnose(slicetime):
    return lambda *arguments: slicetime("diagnose", "--json", *arguments).json["runs"][0]


@pytest.mark.parametrize(
    ("trace", "bottleneck", "advice"),
    [
        (RECORDED / "cpu.log", "cpu", "--preset fast"),
        (RECORDED / "oversubscribed.log", "cpu", "11 threads are far too many for 1 CPU"),
        (RECORDED / "contended.log", "cpu", "Stop or move the other work"),
        (RECORDED / "application_busy.log", "application", "filters cheaper"),
        (RECORDED / "application_paced.log", "application", "Nothing needs to change"),
        (RECORDED / "lookahead.log", "lookahead", "--b-adapt 1"),
        (RECORDED / "lookahead_near_saturation.log", "lookahead", "--b-adapt 1"),
        (RECORDED / "references.log", "references", "--bframes 3"),
        (RECORDED / "threads.log", "threads", "--threads 3"),
        (SAMPLES / "lookahead_bound.log", "lookahead", "--b-adapt 1"),
        (SAMPLES / "frame_threads_720p.log", "workers", "slicetime record"),
    ],
    ids=lambda value: getattr(value, "stem", ""),
)
def test_known_causes(diagnose, trace, bottleneck, advice):
    diagnosis = diagnose(trace)
    assert diagnosis["bottleneck"] == bottleneck
    assert advice in " ".join(diagnosis["advice"])
    assert sum(diagnosis["shares"].values()) == pytest.approx(1)
    assert diagnosis["changes"] == []


def test_shares_split_the_wall_time(diagnose, write):
    diagnosis = diagnose(write(calls(*[(100, 200)] * 50, copy_us=700)))
    assert diagnosis["bottleneck"] == "serial"
    expected = {"application": 0.1, "serial": 0.7, "workers": 0.2, "lookahead": 0, "unknown": 0}
    assert diagnosis["shares"] == pytest.approx(expected, abs=0.01)


def test_a_short_trace_is_unknown(diagnose, two_frames):
    assert diagnose(two_frames)["bottleneck"] == "unknown"


def test_a_change_of_cause_is_told(diagnose, write):
    diagnosis = diagnose(write(calls(*[(10, 1000)] * 200, *[(2000, 100)] * 200)))
    assert [each["bottleneck"] for each in diagnosis["changes"]] == ["workers", "application"]
    assert diagnosis["changes"][1]["start_us"] == pytest.approx(204_000, rel=0.3)


def test_a_quota_counts_as_the_cpus(diagnose, write):
    text = (RECORDED / "oversubscribed.log").read_text().replace("cpus=1 ", "cpus=64 ")
    diagnosis = diagnose(write(text.replace("cpu_quota=none", "cpu_quota=1.00")))
    assert diagnosis["bottleneck"] == "cpu"
    assert "container's quota of 1 CPU" in diagnosis["advice"][-1]


def test_a_ceiling_comes_from_cpu_time(diagnose):
    run = load(RECORDED / "lookahead.log")
    ceiling = 150e6 / run.phase("lookahead")["cpu_us"].sum()
    assert diagnose(RECORDED / "lookahead.log")["ceilings_fps"]["lookahead"] == pytest.approx(
        ceiling
    )


def test_latency_is_split_by_cause(diagnose):
    latency = diagnose(RECORDED / "cpu.log", "--fps", 25)["latency"]
    frames = {cause: delay["frames"] for cause, delay in latency.items()}
    # rc-lookahead 40 and sync-lookahead 4, of which B-frames alone would need 3; three threads.
    assert frames == {"lookahead": 41, "b_frames": 3, "frame_threads": 2}
    assert latency["frame_threads"]["ms"] == 80


def test_a_live_stream_with_one_stall(diagnose, write):
    steady = [(990, 4000)] * 50
    live = diagnose(write(calls(*steady, (45_990, 4000), *steady)), "--fps", 100)["live"]
    # 40 ms behind, and 5 ms are made up with each frame until it is within one frame's 10 ms.
    assert (live["late_frames"], live["longest_burst"], live["max_backlog_us"]) == (6, 6, 40_000)
    assert live["worst"] == [{"frame": 50, "gap_us": 50_000, "cause": "application"}]


def test_a_trace_does_not_differ_from_itself(slicetime):
    trace = RECORDED / "cpu.log"
    (run,) = slicetime("compare", trace, trace, "--json", "--max-slowdown", 0).json["runs"]
    assert {change["change"] for change in [run["fps"], *run["phases_us"].values()]} == {0}
    assert (run["fps"]["interval"], run["settings"]) == ([0, 0], {})


def test_a_slowdown_fails_the_gate(slicetime, write):
    before, after = (write(calls(*[(0, us)] * 60, copy_us=0), f"{us}.log") for us in (1000, 1100))
    assert slicetime("compare", before, after, "--max-slowdown", 10).status == 0
    outcome = slicetime("compare", before, after, "--max-slowdown", 9)
    assert (outcome.status, "10.0% longer" in outcome.err) == (1, True)


def test_the_interval_widens_when_neighbouring_frames_are_alike(slicetime, write):
    def width(slices_us):
        before = write(calls(*[(0, 1000)] * 100), "before.log")
        after = write(calls(*[(0, us) for us in slices_us]), "after.log")
        (run,) = slicetime("compare", before, after, "--json").json["runs"]
        low, high = run["phases_us"]["slice"]["interval"]
        return high - low

    assert width([500, 1500] * 50) == 0
    assert width([500] * 50 + [1500] * 50) > 0.7


def test_settings_that_differ_are_listed(slicetime):
    traces = RECORDED / "lookahead.log", RECORDED / "lookahead_fixed.log"
    (run,) = slicetime("compare", *traces, "--json").json["runs"]
    assert run["settings"] == {"b_adapt": {"before": "2", "after": "1"}}


def test_the_fewest_threads_near_the_best_are_recommended():
    speeds = {1: [50, 52, 10], 2: [98], 4: [100]}
    trials = [Trial(n, n, fps, None, None, "cpu") for n in speeds for fps in speeds[n]]
    results = results_of(trials)
    assert [result.speedup for result in results] == [1, 1.96, 2]
    assert recommended(results) == 2
