"""In every sample recording, figures that describe the same thing agree."""

import shutil
from pathlib import Path

import pytest

from slicetime import diagnose, load_runs
from slicetime.advise.account import account_of
from support import SAMPLES, quietly

# In these, a span never ends, or events that x264 always writes are left out.
INCOMPLETE = ("killed_in_lookahead", "live_jittery_pts")
RECORDINGS = [
    path
    for folder in ("recorded", "predicted", "cases", "commands", "profiled", "service", "busy")
    for path in sorted((SAMPLES / folder).glob("*.log*"))
    if not path.name.startswith(INCOMPLETE)
]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parent.name}/{path.name}")
@pytest.mark.long(keep=8)
def test_the_figures_tell_one_story(path):
    results = [(run, diagnose(run)) for run in quietly(load_runs, path)]
    for run, found in results:
        assert sum(found.shares.values()) == pytest.approx(1, abs=0.01)
        assert found.shares.get(found.bottleneck, 1) >= 0.1 or found.bottleneck == "unknown"
        for phase, share in (found.details.get("critical_path") or {}).items():
            assert share <= run.phase(phase)["duration_us"].sum() / run.wall_us + 0.02, phase
        for stage, fps in (found.details.get("ceilings_fps") or {}).items():
            assert fps >= 0.98 * run.fps, stage
        assert not (found.incidents and "Nothing here needs" in " ".join(found.advice))
    if account := account_of(results):
        parts_us = sum(each.us for each in account.shares.values())
        assert parts_us == pytest.approx(account.command.wall_us, rel=0.01)
        assert sum(use.share for use in account.command.uses()) in (0, pytest.approx(1, abs=0.01))


def test_short_encodes_have_one_story(slicetime):
    text = slicetime("diagnose", SAMPLES / "commands/many_short_encodes.log.xz").out
    assert "59% of it encoding" in text
    assert "41% of the time goes to starting them" in text
    assert "too short to fill x264: 12 of 12 jobs" in text


# A ladder, a small cause beside a slow filter, and a stream that stalls.
TELLING = ("ladder_one_thread", "short_seek_slow_filter", "live_frozen_3s")


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, marks=() if path.name.startswith(TELLING) else pytest.mark.long)
        for path in RECORDINGS
    ],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_folders_table_tells_what_the_jobs_own_verdict_does(slicetime, path):
    Path("jobs").mkdir()
    shutil.copy(path, "jobs")
    (job,) = slicetime("diagnose", "jobs", "--json").json["jobs"]
    alone = slicetime("diagnose", path, "--json").json
    if alone["command"]:
        assert job["summary"] == alone["command"]["summary"]
    if any(run["live"] and not run["live"]["keeps_up"] for run in alone["runs"]):
        assert job["trouble"]
