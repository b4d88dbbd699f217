"""Static builds, running processes, and the work around x264."""

import ctypes
import os
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from recording import ENCODE, compiled, needs_linux, recorded
from slicetime import diagnose, load, load_runs, predict
from slicetime.record.compiler import SOURCES
from support import SLICETIME, ffmpeg, program, wait_until

pytestmark = needs_linux
NOISE = "testsrc2=s=640x360:r=30,noise=alls=12:allf=t"
FAST = "-c:v libx264 -preset ultrafast -threads 3"
# Each is made far larger than the others, so that a busy machine does not change the answer.
CAUSES = {
    "cpu": "-i {0}/in.y4m -c:v libx264 -preset medium -threads 4",
    "lookahead": f"-i {{0}}/in.y4m {FAST} -x264-params bframes=16:b-adapt=2:lookahead-threads=1",
    "application": f"-filter_threads 1 -i {{0}}/in.y4m -vf spp=6:10 {FAST}",
}
PARTS = {
    "video_filters": CAUSES["application"] + " -frames:v 50",
    "decode": f"-threads 1 -i {{0}}/slow.mkv -vf scale=160:96:flags=neighbor {FAST}",
    "audio": f"-i {{0}}/sound.mkv -af loudnorm {FAST} -c:a pcm_s16le",
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for options in (
        f"-f lavfi -i {NOISE} -frames:v 100 -pix_fmt yuv420p in.y4m",
        "-i in.y4m -c:v ffv1 -level 1 -coder 1 slow.mkv",
        "-f lavfi -i testsrc2=s=160x96 -f lavfi -i anoisesrc -t 40 -ac 2 "
        "-c:v mpeg4 -c:a pcm_s16le sound.mkv",
    ):
        subprocess.run([program("ffmpeg"), "-v", "error", *options.split()], cwd=folder, check=True)
    return folder


def command(build, options, clips, *more):
    return [
        ffmpeg(build),
        "-nostdin",
        "-v",
        "error",
        *more,
        *options.format(clips).split(),
        "-f",
        "null",
        "-",
    ]


def on_one_cpu(cause):
    return [program("taskset"), "-c", str(min(os.sched_getaffinity(0)))] * (cause == "cpu")


def assert_names(cause):
    run = load("run.log")
    # Beside other programs there may be no CPU to spare, and then that is the right answer.
    crowded = float(run.settings["cpu_idle"]) < 0.4 or float(run.settings["cpu_others"]) > 0.4
    assert diagnose(run).bottleneck in (cause, *["cpu"] * crowded)


@contextmanager
def running(words, encodes=True):
    with subprocess.Popen(words) as process:
        try:
            wait_until(lambda: not encodes or psutil.Process(process.pid).num_threads() > 3)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize(
    ("build", "method"), [("0.8.2", "the pthread-only probe"), ("0.6.0", "sampling")]
)
@pytest.mark.long(keep=1)
def test_a_planted_cause_is_named_through_a_static_build(clips, build, method, cause):
    done = recorded(*on_one_cpu(cause), *command(build, CAUSES[cause] + " -frames:v 90", clips))
    assert (done.returncode, done.stderr.endswith(f"recorded by {method}\n")) == (0, True)
    assert_names(cause)


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.long(keep=1)
def test_a_planted_cause_is_named_in_a_running_process(slicetime, clips, cause):
    words = [*on_one_cpu(cause), *command("shared", CAUSES[cause], clips, "-stream_loop", "-1")]
    with running(words) as process:
        # On a busy machine, x264 may still be filling its lookahead.
        for length in ("1.5 S", "4s", "15s"):
            done = slicetime("record", "-o", "run.log", "--pid", process.pid, "--for", length)
            assert done.status == 0
            if load("run.log").frame_count > 30:
                break
        assert process.poll() is None
    assert_names(cause)


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("build", ["shared", "0.8.2"])
@pytest.mark.long(keep=1)
def test_the_applications_slow_part_is_named(clips, build, part):
    recorded(*command(build, PARTS[part], clips))
    split = diagnose(load("run.log")).details["application"]
    assert (max(split, key=split.get), sum(split.values())) == (part, pytest.approx(1))


@pytest.mark.parametrize("build", ["shared", "0.8.2", "0.6.0"])
@pytest.mark.long
def test_a_blocked_output_is_writing(clips, build):
    sip = "import sys, time\nwhile sys.stdin.buffer.read(65536): time.sleep(0.04)"
    encode = f"{ffmpeg(build)} -nostdin -i {clips}/in.y4m {FAST} -f h264 -"
    recorded("sh", "-c", f'{encode} | "$0" -c "$1"', sys.executable, sip)
    diagnosis = diagnose(load("run.log"))
    assert diagnosis.details["application"]["write"] > 0.5
    assert diagnosis.remedies[0].change.startswith("Unblock the output")


@pytest.mark.parametrize(
    "params", ["threads=3", "threads=3:sliced-threads=1", "threads=4:lookahead-threads=2"]
)
def test_the_pthread_only_probe_sees_every_frame_and_changes_none(clip, params):
    words = [ffmpeg("0.8.2"), "-y", "-nostdin", "-i", "in.y4m", "-x264-params", params, "out.mkv"]
    words[-1:-1] = "-c:v", "libx264", "-fflags", "+bitexact"
    subprocess.run(words, check=True, capture_output=True)
    plain = Path("out.mkv").read_bytes()
    recorded(*words)
    run = load("run.log")
    assert (Path("out.mkv").read_bytes(), run.frame_count, run.warnings) == (plain, 30, [])
    assert (run.settings["resolution"], run.settings["fps"]) == ("320x240", "25/1")
    assert run.events["pictures"].count() == 30
    assert predict(run, 8, 4)["threads"].to_list() in ([4], [3])


@pytest.mark.parametrize("heap", [0x7F4E_6800_0000, 0x7FD2_0000_0000])
def test_a_static_x264_shows_its_frame_rate_wherever_its_memory_lies(heap):
    parameters, text = bytearray(1200), ctypes.create_string_buffer(100)
    struct.pack_into("11I", parameters, 4 * 224, 0, 0, 1, 0, 1, 0, 30000, 1001, 1, 90000, 1)
    # One heap in 64 begins at a multiple of 4 GB, so that its pointers look like small numbers.
    struct.pack_into("3Q", parameters, 4 * 254, heap + 0x1EC0, heap + 0x2D60, heap + 0x4B40)
    library = ctypes.CDLL(compiled(SOURCES / "frame_rate.c", "rate.so", "-shared", "-fPIC"))
    library.print_frame_rate(text, ctypes.c_size_t(len(text)), bytes(parameters))
    assert text.value == b" fps=30000/1001 timebase=1/90000"


def test_without_a_compiler_it_samples(slicetime):
    done = recorded(
        *ENCODE, "threads=3:subme=9", "--frames", "400", env=os.environ | {"CC": "no-cc"}
    )
    assert (done.returncode, "no C compiler" in done.stderr) == (0, True)
    (run,) = slicetime("stats", "--json", "run.log").json["runs"]
    assert (run["latency"], run["settings"]["threads"]) == (None, "3")
    # The frames before x264 was found are not counted.
    assert 100 < run["frames"] <= 400
    assert (run["settings"]["program"], load("run.log").frames.height) == ("pyav", 0)
    assert "worker 1 |" in slicetime("plot", "run.log").out
    assert "was sampled" in slicetime("predict", "run.log").refusal
    for command, name in [
        ("report", "a.html"),
        ("plot", "a.png"),
        ("export", "a.json"),
        ("export", "a.csv"),
    ]:
        assert slicetime(command, "run.log", "-o", name).status == 0


@pytest.mark.long
def test_two_encoders_of_a_static_build_are_two_runs(clips):
    outputs = "-i {0}/in.y4m -c:v libx264 -threads 2 -f null - -s 320x180 -c:v libx264 -threads 3"
    for build in ("0.8.2", "0.6.0"):
        recorded(*command(build, outputs, clips))
        found = sorted(
            (run.settings["resolution"], run.settings["threads"]) for run in load_runs("run.log")
        )
        assert found == [("320x180", "3"), ("640x360", "2")]


@pytest.mark.long
def test_without_permission_the_cpus_are_still_seen(clips):
    if os.geteuid():
        pytest.skip("needs root")
    words = [*on_one_cpu("cpu"), *command("shared", CAUSES["cpu"], clips, "-stream_loop", "-1")]
    # Root without its capabilities may not trace a process that has them.
    powerless = program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"
    with running(words) as process:
        options = "-o", "run.log", "--pid", str(process.pid), "--for", "1.5s"
        done = subprocess.run(
            [*powerless, *SLICETIME, "record", *options], capture_output=True, text=True
        )
    assert (done.returncode, "run slicetime as root" in done.stderr) == (0, True)
    assert diagnose(load("run.log")).bottleneck == "cpu"


def test_a_process_that_cannot_be_sampled_gets_a_clear_message(slicetime, monkeypatch):
    def refusal(pid, length="1s"):
        return slicetime("record", "-o", "run.log", "--pid", pid, "--for", length).refusal

    with running(["sleep", "infinity"], encodes=False) as process:
        assert "no x264 encoder" in refusal(process.pid)
    assert "there is no process" in refusal(process.pid)
    with running(["sleep", "infinity"], encodes=False) as process:
        monkeypatch.setattr(time, "sleep", lambda _: process.kill())
        assert "ended after" in refusal(process.pid, "1h")
    assert not Path("run.log").exists()
