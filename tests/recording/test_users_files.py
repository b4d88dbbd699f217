"""`record -o` never costs the user a file, however the command names it."""

import shlex
import subprocess
from pathlib import Path

import pytest

from recording import ENCODE, RECORD, needs_linux, recorded
from slicetime import load
from support import SLICETIME, program

pytestmark = needs_linux
AN_ENCODE = shlex.join([*ENCODE, "threads=2"]) + " > /dev/null"


def recorder(output):
    return [*SLICETIME, "record", "-o", output, "--"]


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", "touch started; x264 -o out.264 in.y4m"],
        ["env", "ffmpeg", "-i", "file:in.y4m", "started.mp4"],
        ["env", "ffmpeg", "-f", "concat", "-i", "list.txt", "started.mp4"],
    ],
)
def test_a_file_that_is_no_trace_is_refused_before_anything_starts(write, command):
    video = write("YUV4MPEG2 W2 H2 F25:1\nFRAME\n123456", "in.y4m")
    before = video.read_bytes(), video.stat().st_mtime_ns
    done = recorded(*command, recorder=recorder("in.y4m"))
    assert (done.returncode, "cannot write in.y4m" in done.stderr) == (2, True)
    assert (video.read_bytes(), video.stat().st_mtime_ns) == before
    assert not list(Path().glob("started*"))


def test_a_trace_or_an_empty_file_is_replaced(write):
    write("", "run.log")
    for frames in (30, 25):
        assert recorded(*ENCODE, "threads=2", "--frames", str(frames)).returncode == 0
        assert load("run.log").frame_count == frames


@pytest.mark.parametrize(
    "script",
    [
        f"exec 3> run.log; {AN_ENCODE}; sleep 0.3; printf video >&3",
        f"{AN_ENCODE}; sleep 0.3; printf video > run.log",
        f"{AN_ENCODE}; sleep 0.3; printf video >> run.log",
        f"printf video > run.log; {AN_ENCODE}",
        f"printf video > new; {AN_ENCODE}; mv new run.log",
        "printf video > run.log",
    ],
    ids=["opened first", "afterwards", "appended", "before", "renamed", "no encoder"],
)
def test_the_commands_own_file_wins(script):
    done = recorded("sh", "-c", script)
    assert Path("run.log").read_text() == "video"
    assert "the command wrote run.log itself" in done.stderr
    assert done.returncode == 2


def test_a_write_into_the_middle_of_the_trace_leaves_no_mixture():
    done = recorded("sh", "-c", f"{AN_ENCODE}; sleep 0.3; {AN_ENCODE}; sleep 0.3; echo 1<> run.log")
    assert (done.returncode, Path("run.log").exists()) == (2, False)


def test_a_file_that_is_the_commands_stdout_is_refused():
    program("cc")
    with Path("run.log").open("w") as output:
        done = subprocess.run([*RECORD, "echo", "video"], stdout=output, stderr=subprocess.PIPE)
    assert (done.returncode, b"the command uses it" in done.stderr) == (2, True)
