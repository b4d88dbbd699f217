"""`watch`, on a trace that the test writes as it goes."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from slicetime.reading.growing import followed
from support import CASES, SLICETIME, text_of

HEALTHY, FROZEN = (text_of(CASES / f"live_{name}.log.xz") for name in ("healthy", "frozen_3s"))


@contextmanager
def watching(*arguments):
    command = [*SLICETIME, "watch", "--json", "--every", "100ms", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:

        def until(condition):
            for _, line in zip(range(300), process.stdout, strict=False):
                if condition(runs := json.loads(line)["runs"]):
                    return runs
            return pytest.fail("watch never showed it")

        try:
            yield until
        finally:
            process.kill()


def test_a_freeze_shows_though_no_line_arrives(write):
    with watching(write(HEALTHY[: len(HEALTHY) // 2]), "--prometheus", "w.prom") as until:
        (running,) = until(lambda runs: runs and runs[0]["state"] == "running")
        assert (running["fps"], running["keeps_up"]) == (pytest.approx(30, abs=2), True)
        (frozen,) = until(lambda runs: runs[0]["state"] == "frozen")
        assert (frozen["fps"], frozen["keeps_up"]) == (0, False)
        until(lambda runs: runs[0]["behind_us"] > frozen["behind_us"] + 200_000)
        families = text_string_to_metric_families(Path("w.prom").read_text())
        assert {f.name: f.samples[0].value for f in families if f.samples}["slicetime_frozen"] == 1


@pytest.mark.parametrize("how", ["rotated", "truncated"])
def test_it_follows_a_new_trace_at_the_same_path(write, how):
    path = write(HEALTHY)
    with watching(path) as until:
        until(lambda runs: len(runs) == 1)
        if how == "rotated":
            path.rename("old.log")
        write(FROZEN)
        runs = until(lambda runs: len(runs) == 2)
        assert runs[0]["encoder"] != runs[1]["encoder"]


def test_a_pipe_ends_with_its_incidents_on_the_screen():
    done = subprocess.run(
        [*SLICETIME, "watch"], input=FROZEN, capture_output=True, text=True, check=True
    )
    assert "stalled for 2.99 s" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_a_recording_that_ended_is_not_frozen(write):
    encoder = re.search(r"enc=\d+", HEALTHY)[0]
    with watching(write(f"{HEALTHY}# slicetime {encoder} whole=1\n")) as until:
        (run,) = until(lambda runs: runs and runs[0]["fps"] == 0)
        assert run["state"] == "ended"


def test_lines_that_copytruncate_moved_are_not_missed(write):
    blocks = iter(followed(str(path := write("one\n", "run.log"))).blocks)
    assert next(blocks) == b"one\n"
    write("one\ntwo\n", "run.log.1"), path.write_text("three\n")
    assert next(blocks) + next(blocks) == b"two\nthree\n"
