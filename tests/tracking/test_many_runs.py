"""Of many runs most are followed late, and only some are examined. No answer may change by that."""

import pickle
import re

import pytest

from repeating import repeated
from slicetime import SlicetimeWarning, limits, load_runs
from slicetime.plugins.manager import Plugins
from slicetime.trace import Trace
from slicetime.tracking import late
from support import SAMPLES, TWO_FRAMES, text_of

SCRIPT = text_of(SAMPLES / "commands/many_short_encodes.log.xz")
LADDER = SAMPLES / "profiled/ladder_one_thread.log.xz"


def facts(run):
    told = run.number, run.encoder, run.start_us, run.wall_us, run.frame_count, run.pipeline.name
    return told, run.settings, run.fields, run.phases, run.spans.rows(), run.events.rows()


def encoders(*texts):
    """Each one after the other."""
    return "".join(
        re.sub(r"t=(\d+)(.*)", lambda m, n=n: f"t={int(m[1]) + n * 10**5}{m[2]} enc={n}", text)
        for n, text in enumerate(texts)
    )


@pytest.fixture
def few(monkeypatch):
    monkeypatch.setattr(limits, "FOLLOWED_AT_ONCE", 1)


@pytest.fixture
def followed(monkeypatch):
    """The numbers of the runs that were followed late."""
    numbers, follow = set(), late._followed
    monkeypatch.setattr(
        late, "_followed", lambda each: numbers.add(each.run.number) or follow(each)
    )
    return numbers


@pytest.mark.parametrize("chunk_bytes", [30_000, 10**7])
def test_a_run_that_is_followed_late_is_the_same_run(write, monkeypatch, followed, chunk_bytes):
    path, tracker = write(SCRIPT), Trace.tracker
    expected = list(map(facts, load_runs(path)))
    monkeypatch.setattr(limits, "FOLLOWED_AT_ONCE", 1)
    monkeypatch.setattr(Trace, "tracker", lambda *a, **k: tracker(*a, **k, chunk_bytes=chunk_bytes))
    assert list(map(facts, Trace(path, (), Plugins()).runs)) == expected
    # In small chunks every run goes on in a later one, and is taken up again.
    assert len(followed) == (11 if chunk_bytes > len(SCRIPT) else 0)


@pytest.mark.parametrize(
    "odd",
    [
        TWO_FRAMES + TWO_FRAMES.replace("t=", "t=2"),
        TWO_FRAMES + "f=1 t=99999999 mark\nf=1 t=9000 mark\n",
        "f=0 t=1 sampled_frame\nf=1 t=900 sampled_frame\n",
    ],
    ids=["restart", "stray time", "other pipeline"],
)
def test_nor_does_an_odd_one_change(write, monkeypatch, odd):
    path = write(encoders(TWO_FRAMES, TWO_FRAMES, odd, TWO_FRAMES))
    expected = list(map(facts, load_runs(path)))
    monkeypatch.setattr(limits, "FOLLOWED_AT_ONCE", 1)
    assert list(map(facts, load_runs(path))) == expected


def test_damage_is_told_when_its_run_is_looked_at(write, few):
    runs = load_runs(write(encoders(TWO_FRAMES, TWO_FRAMES + "f=7 t=9000 slice_stop\n")))
    with pytest.warns(SlicetimeWarning, match="run 2: skipped 1 end without a start"):
        assert "1 end without a start" in runs[1].warnings[0]


def test_it_can_be_pickled(write, few):
    run = load_runs(write(encoders(TWO_FRAMES, TWO_FRAMES)))[1]
    assert facts(pickle.loads(pickle.dumps(run))) == facts(run)


def test_a_verdict_on_hundreds_follows_only_a_few(slicetime, write, followed, monkeypatch):
    monkeypatch.setattr("slicetime.cli.diagnose.MOST_IN_JSON", 100)
    alone = slicetime("diagnose", write(SCRIPT, "alone.log"), "--json").json["command"]
    found = slicetime("diagnose", write("".join(repeated(SCRIPT, 20))), "--json").json
    assert (found["run_count"], len(found["runs"])) == (240, 16)
    assert 0 < len(followed) <= 32
    assert found["command"]["time"]["encoding"] == pytest.approx(alone["time"]["encoding"])
    (cause,), (own,) = found["command"]["causes"], alone["causes"]
    assert cause["time_us"] == pytest.approx(20 * own["time_us"], rel=0.05)


def test_a_cause_seen_in_some_runs_counts_for_all(slicetime, write, monkeypatch):
    monkeypatch.setattr("slicetime.model.many_runs.LONGEST", 1)
    monkeypatch.setattr("slicetime.model.many_runs.OTHERS", 2)
    text = text_of(SAMPLES / "commands/seek_after_input.log.xz")
    path = write("".join(repeated(text, 7)))
    own = slicetime("diagnose", write(text, "one.log"), "--json").json["command"]["causes"][0]
    cause = slicetime("diagnose", path, "--json").json["command"]["causes"][0]
    assert cause["summary"].endswith("in 3 of the 3 runs that were looked at")
    assert cause["time_us"] == pytest.approx(7 * own["time_us"], rel=0.1)


def test_a_run_that_was_passed_over_still_gets_its_cause(slicetime, write, monkeypatch):
    monkeypatch.setattr("slicetime.model.many_runs.LONGEST", 1)
    monkeypatch.setattr("slicetime.model.many_runs.OTHERS", 1)
    text = text_of(SAMPLES / "commands/looped_still.log.xz")
    alone = slicetime("diagnose", write(text, "one.log"), "--json").json
    runs = slicetime("diagnose", write("".join(repeated(text, 4))), "--json").json["runs"]
    assert [run["summary"] for run in runs] == [alone["command"]["causes"][0]["summary"]] * 4


def test_a_remedy_counts_only_for_runs_with_the_same_settings(slicetime, write):
    def gains(text):
        return re.findall(r"lookahead threads: \+(\d+)%", slicetime("diagnose", write(text)).out)

    laps = list(repeated(SCRIPT, 20))
    others = [lap.replace("rc_lookahead=40", "rc_lookahead=39") for lap in laps[16:]]
    (all_alike,), some_alike = gains("".join(laps)), gains("".join(laps[:16] + others))
    assert int(all_alike) > int(next(iter(some_alike), 0))


def test_what_each_encode_wastes_is_not_blamed_on_their_number(slicetime, write):
    path = write("".join(repeated(text_of(SAMPLES / "commands/seek_after_input.log.xz"), 7)))
    causes = slicetime("diagnose", path, "--json").json["command"]["causes"]
    assert [cause["name"] for cause in causes] == ["late_seek"]
    assert "late seek: 7 of 7 jobs" in slicetime("diagnose", path).out


def test_a_rung_of_a_very_tall_ladder_does_not_blame_the_application(slicetime, monkeypatch):
    for module in ("ladder", "diagnosis"):
        monkeypatch.setattr(f"slicetime.advise.{module}.MAX_RUNGS", 2)
    runs = slicetime("diagnose", LADDER, "--json").json["runs"]
    waiting = [run for run in runs if run["bottleneck"] == "application"]
    assert waiting
    for run in waiting:
        assert (run["summary"], run["remedies"]) == (
            "it waits its turn among 3 encoders of one ffmpeg",
            [],
        )


@pytest.mark.parametrize("name", ["cuts_in_turn", "cuts_two_at_once"])
def test_the_slowest_jobs_are_so_by_their_whole_time_and_not_their_encodes(slicetime, name):
    """Of forty short cuts, two seek late. Their encodes are the quickest of all."""
    out = slicetime("diagnose", SAMPLES / f"commands/{name}.log.xz").out
    rows = out.partition("culprit\n")[2].splitlines()
    assert [row.endswith("late seek") for row in rows[:3]] == [True, True, False]


def test_jobs_that_run_two_at_once_save_the_command_half_their_time(slicetime):
    command = slicetime("diagnose", SAMPLES / "commands/cuts_two_at_once.log.xz", "--json").json
    (cause,) = (each for each in command["command"]["causes"] if each["name"] == "late_seek")
    # They take 4.0 and 3.4 s.
    assert 3e6 < cause["time_us"] < 4.5e6


def test_one_job_has_its_own_cause_and_not_the_scripts_shares(slicetime):
    out = slicetime("diagnose", SAMPLES / "commands/cuts_in_turn.log.xz", "--run", 7).out
    assert "above all, ffmpeg decodes 100 s" in out
    assert "1. Seek before the input" in out
    assert "of the CPU time" not in out
