import subprocess
from pathlib import Path

import pytest

from slicetime import diagnose, load
from slicetime.live.endings import death_of
from support import SLICETIME, program


def recorded_live(seconds, *arguments, options=()):
    source = "-re", "-f", "lavfi", "-i", "testsrc2=s=160x120:r=30", "-t", str(seconds)
    encode = (
        program("ffmpeg"),
        "-nostdin",
        *source,
        "-c:v",
        "libx264",
        *arguments,
        "-f",
        "null",
        "-",
    )
    command = [*SLICETIME, "record", "-o", "run.log", *options, "--", *encode]
    subprocess.run(command, check=True, capture_output=True)
    return load("run.log")


@pytest.mark.long
def test_the_latency_remedy_holds_few_enough_pictures_for_its_budget():
    remedy = diagnose(recorded_live(4), max_latency="250ms").remedies[0]
    after = diagnose(recorded_live(2, *remedy.arguments["ffmpeg"]), fps=30)
    assert sum(delay["ms"] for delay in after.details["latency"].values()) < 250


@pytest.mark.long
def test_keep_leaves_the_latest_stretch_with_its_settings():
    run = recorded_live(5, "-tune", "zerolatency", options=("--keep", "2s"))
    assert run.frames["frame"][0] > 30
    assert run.frames["frame"][-1] == 149
    assert (run.settings["resolution"], run.settings["kept"]) == ("160x120", "2")
    assert [path.name for path in Path().iterdir()] == ["run.log"]


@pytest.mark.parametrize(
    ("ending", "death"), [("KILL", "ffmpeg crashed or was killed"), ("TERM", "")]
)
def test_a_crash_is_seen_although_the_script_ends_well(ending, death):
    stream = "-nostdin -re -f lavfi -i testsrc2=s=160x120:r=30 -c:v libx264 -f null -"
    frames = "until [ $(grep -c encode_stop run.log) -gt 5 ]; do sleep 0.2; done"
    script = f"{program('ffmpeg')} {stream} & {frames}; kill -{ending} $!; wait; true"
    Path("run.log").touch()
    record = [*SLICETIME, "record", "-o", "run.log", "--", "sh", "-c", script]
    subprocess.run(record, check=True, capture_output=True)
    assert death_of(load("run.log"), paced=True) == death
