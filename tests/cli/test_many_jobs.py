"""One table for a folder of jobs, or for a recording of many encodes."""

import re
from pathlib import Path

import pytest

from slicetime import load_runs
from slicetime.model.command import own_uses
from slicetime.tracking.run import origin_of
from support import SAMPLES, text_of

TRACES = {
    "20260105T101500Z-11.log": "profiled/yadif_1080i",
    "20260105T101501Z-12.log": "commands/seek_after_input",
    "20260105T101502Z-13.log": "profiled/two_threads_on_two_cpus",
}


@pytest.fixture
def folder(write):
    Path("jobs").mkdir()
    for name, sample in TRACES.items():
        write(text_of(SAMPLES / f"{sample}.log.xz"), f"jobs/{name}")
    write("no trace\n", "jobs/other.log")
    return "jobs"


def test_each_job_has_its_own_length_and_summary_slowest_first(slicetime, folder):
    *jobs, unread = slicetime("diagnose", folder, "--json").json["jobs"]
    assert [each["wall_us"] for each in jobs] == sorted((e["wall_us"] for e in jobs), reverse=True)
    for job in jobs:
        alone = slicetime("diagnose", job["path"], "--json").json["command"]
        assert (job["wall_us"], job["summary"]) == (alone["wall_us"], alone["summary"])
    assert {"yadif", "late seek"} < {each["culprit"] for each in jobs}
    assert (unread["path"], unread["wall_us"], bool(unread["trouble"])) == (
        "jobs/other.log",
        None,
        True,
    )


def test_a_job_that_failed_is_shown_however_short(slicetime, folder, write, monkeypatch):
    monkeypatch.setattr("slicetime.cli.jobs.MOST_DIAGNOSED", 0)
    text = text_of(SAMPLES / "profiled/yadif_1080i.log.xz")
    for status in ("0", "1"):
        ending = f"status={status} interrupted=0 took_us=9"
        write(text.replace("status=0 interrupted=0", ending), f"jobs/short{status}.log")
    out = slicetime("diagnose", folder).out
    assert out.startswith("5 jobs, slowest first")
    assert (out.count("yadif; the command failed"), out.count("9 us")) == (1, 1)


def test_an_ending_that_was_not_seen_is_not_taken_for_a_good_one(slicetime, folder, write):
    name = f"jobs/{next(iter(TRACES))}"
    write(Path(name).read_text().replace("status=0", "status="), name)
    assert "exit status of 1 was not seen" in slicetime("diagnose", folder).out


def test_an_empty_folder_is_refused(slicetime):
    assert "holds no trace" in slicetime("diagnose", ".").refusal


def test_the_encodes_of_a_script_get_the_same_table(slicetime):
    out = slicetime("diagnose", SAMPLES / "commands/many_short_encodes.log.xz").out
    assert "run  start" in " ".join(out.split()).replace("run start", "run  start")
    assert "have in common" in out


def test_jobs_that_had_to_share_the_cpus_are_told_from_those_that_had_them(
    slicetime, folder, write
):
    assert "queued" not in slicetime("diagnose", folder).out
    write(text_of(SAMPLES / "cases/decoding_beside_busy_loops.log.xz"), "jobs/contended.log")
    jobs = slicetime("diagnose", folder, "--json").json["jobs"]
    (got,) = (each["cpus_used"] for each in jobs if "contended" in each["path"])
    assert got == 1.16
    told = "1 of them queued for CPUs behind other work, and typically got 1.2"
    assert told in slicetime("diagnose", folder).out


def test_each_job_of_a_busy_service_gets_its_own_reason(slicetime):
    jobs = slicetime("diagnose", SAMPLES / "service", "--json").json["jobs"]
    assert {Path(job["path"]).name.removesuffix(".log.xz"): job["culprit"] for job in jobs} == {
        "looped_still_at_its_frame_rate": "looped still",
        "looped_still_sampled": "the png decoder",
        "one_sample_in_the_muxer": "the h264 decoder and more",
        "paced": "a live or paced input",
        "plain": "x264 itself",
        "several_filters": "yadif, the aac encoder and more",
        "slow_input": "a slow input",
        "slow_output": "blocked output",
    }


@pytest.mark.parametrize(
    ("name", "number", "failure"),
    [
        ("script_hides_a_failure", 2, "its process failed, with status 1"),
        ("batch_with_a_crash", 3, "ffmpeg crashed or was killed"),
    ],
)
def test_an_encode_that_fails_in_a_script_that_does_not_comes_first(
    slicetime, name, number, failure
):
    trace = SAMPLES / f"commands/{name}.log.xz"
    assert f"in run {number}, {failure}" in slicetime("diagnose", trace).out.splitlines()[1]
    assert failure in slicetime("diagnose", trace, "--run", number).out.splitlines()[1]
    assert f"failed: run {number}: {failure}" in slicetime("diagnose", trace, "--check").err
    for gate in (["stats", "--fail-if", "fps<1"], ["compare", trace, "--max-slowdown", "90%"]):
        outcome = slicetime(*gate, trace)
        assert outcome.status == 1
        assert "at least 1 encode failed" in outcome.out + outcome.err


def test_a_job_is_not_blamed_for_its_neighbours_work_or_for_a_library(slicetime):
    # The next job's start shares a reading with this one's end.
    run = load_runs(SAMPLES / "commands/batch_with_a_crash.log.xz")[1]
    command = origin_of(run).command
    assert "loading libraries" in {use.name for use in command.uses(*command.span_of(run))}
    assert "loading libraries" not in {use.name for use in own_uses(command, run)}
    out = slicetime("diagnose", SAMPLES / "commands/script_hides_a_failure.log.xz", "--json").out
    assert "less to do" not in out


def test_a_remedy_for_another_job_of_the_script_says_which(slicetime):
    found = slicetime("diagnose", SAMPLES / "commands/batch_with_a_crash.log.xz", "--json").json
    changes = {each["change"].split()[0]: each["change"] for each in found["command"]["remedies"]}
    assert (changes["Lighten"][-7:], "(run" in changes["Use"]) == ("(run 4)", False)


def test_a_ladder_is_shown_by_its_largest_size_and_the_rung_that_limits_it(
    slicetime, folder, write
):
    write(text_of(SAMPLES / "commands/healthy_ladder.log.xz"), "jobs/ladder.log")
    row = r"1280x720 \+2 .* full CPUs"
    assert len(re.findall(row, slicetime("diagnose", folder).out)) == 1


def test_jobs_that_were_only_sampled_are_counted(slicetime, folder):
    assert "sampled" not in slicetime("diagnose", folder).out
    assert "1 of them had no probe" in slicetime("diagnose", SAMPLES / "service").out


def test_a_job_that_waits_a_little_is_still_mostly_x264(slicetime, folder, write):
    write(text_of(SAMPLES / "commands/light_decoding.log.xz"), "jobs/light.log")
    assert "x264 itself, then decoding" in slicetime("diagnose", folder).out
