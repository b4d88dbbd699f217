"""A service cannot tell `record --into` from the command."""

import os
import re
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from recording import needs_linux
from slicetime import load, proc
from slicetime.record import job_folder, pipes, wrapper
from support import ROOT, SLICETIME, ffmpeg, program, running, wait_until

pytestmark = needs_linux
WRAP = [*SLICETIME, "record", "--into", "jobs", "--"]
SOURCE = "-v error -y -f lavfi -i testsrc2=s=320x240:r=25"
SHOW_ALL = (
    "grep -E 'SigIgn|SigBlk' /proc/self/status; ls /proc/$$/fd; wc -w </proc/$$/task/$$/children; "
    "cat; echo said >&2; env | grep -Ev '^(LD_PRELOAD|SLICETIME_PIPE|_)=' | sort; exit 7"
)


def run(words, **options):
    done = subprocess.run(words, capture_output=True, input=b"given", **options)
    return done.returncode, done.stdout, done.stderr


def settle():
    """Until every recording of this test has ended."""

    def is_ours(process):
        return "--into" in (process.info["cmdline"] or ()) and process.info["cwd"] == str(
            Path.cwd()
        )

    wait_until(lambda: not any(map(is_ours, psutil.process_iter(["cmdline", "cwd"]))))


def traces():
    settle()
    return sorted(Path("jobs").glob("*.log"))


@pytest.mark.parametrize("script", [SHOW_ALL, "kill -SEGV $$"])
def test_its_streams_signals_and_status_are_the_commands(script):
    assert run([*WRAP, "sh", "-c", script]) == run(["sh", "-c", script])
    assert not traces()


def test_a_probe_of_the_version_leaves_no_trace():
    assert run([*WRAP, ffmpeg("shared"), "-version"]) == run([ffmpeg("shared"), "-version"])
    assert not traces()


def test_a_job_that_fails_before_its_first_picture_is_in_the_table(slicetime):
    broken = "-f lavfi -i testsrc2=s=320x240 -vf no_such_filter -c:v libx264 -f null -"
    for _ in range(2):
        assert run([*WRAP, ffmpeg("shared"), *broken.split()])[0]
    assert len(traces()) == 2
    assert "2 without an encode" in slicetime("diagnose", "jobs").out
    assert "before x264 was seen to get a picture" in slicetime("diagnose", traces()[0]).refusal


@pytest.mark.parametrize(("output", "count"), [("out.mp4", 1), ("out.mp3", 0)])
def test_a_job_that_fails_is_kept_if_x264_was_its_default(output, count):
    assert run([*WRAP, ffmpeg("shared"), "-i", "missing.mkv", output])[0]
    assert len(traces()) == count


def test_a_script_that_hides_its_only_failure_is_in_the_table(slicetime):
    run([*WRAP, "true"]), settle()
    script = f"{ffmpeg('shared')} -i missing.mkv -c:v libx264 out.mp4; true"
    assert run([*WRAP, "sh", "-c", script])[0] == 0
    assert "1 encode failed" in slicetime("diagnose", traces()[0]).refusal


def test_a_command_that_is_not_there_fails_as_in_a_shell():
    assert run([*WRAP, "./gone"]) == (127, b"", b"./gone: No such file or directory\n")


def test_a_folder_that_cannot_be_written_does_not_fail_the_job(write):
    write("a file", "jobs")
    words = [ffmpeg("shared"), *f"{SOURCE} -t 1 -f h264 -".split()]
    assert run([*WRAP, *words]) == run(words)


def test_the_job_outlives_its_recorder_and_obeys_its_signals():
    words = [*WRAP, ffmpeg("shared"), "-nostdin", "-re", *f"{SOURCE} out.mkv".split()]
    with subprocess.Popen(words) as process:
        job = psutil.Process(process.pid)
        try:
            wait_until(lambda: any(path.stat().st_size for path in Path("jobs").glob("*.log")))
            for each in psutil.process_iter(["cmdline", "cwd"]):
                if "--into" in (each.info["cmdline"] or ()) and each.info["cwd"] == str(Path.cwd()):
                    each.kill()
            used_s = job.cpu_times().user
            wait_until(lambda: job.cpu_times().user > used_s + 0.1)
            process.send_signal(signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL


@pytest.mark.parametrize(("name", "counted"), [("slicetime", 300), ("sleep", 0)])
def test_only_our_own_zombies_stop_the_recording(monkeypatch, name, counted):
    files = {"/proc/1/task/1/children": "7 " * 300, "/proc/self/comm": "slicetime"}
    with monkeypatch.context() as patch:
        patch.setattr(proc, "text_of", (files | {"/proc/7/comm": name}).get)
        patch.setattr(proc, "is_running", lambda _: False)
        assert wrapper._zombies() == counted


def test_nothing_is_written_to_a_disk_that_is_nearly_full(monkeypatch):
    monkeypatch.setattr(job_folder, "LEAST_FREE_BYTES", 1 << 60)
    with pytest.raises(Exception, match="nearly full"):
        job_folder.new_trace(Path("jobs"), 1)


@pytest.mark.parametrize(("bound", "most"), [("MOST_TRACES", 2), ("MOST_BYTES", 25)])
def test_only_our_oldest_traces_go_when_the_folder_is_full(monkeypatch, write, bound, most):
    monkeypatch.setattr(job_folder, bound, most)
    names = [f"2026010{day}T120000Z-9.log" for day in range(1, 6)]
    for name in [*names, "mine.log"]:
        os.utime(write("0123456789", name), (0, 0))
    Path(names[0]).touch()
    job_folder.prune(Path())
    assert {path.name for path in Path().iterdir()} == {names[0], *names[3:], "mine.log"}


@pytest.mark.parametrize("count", [4, 50])
@pytest.mark.long(keep=1)
def test_a_services_jobs_are_unchanged_and_the_slow_ones_named(slicetime, write, count):
    manual = (ROOT / "docs/services.md").read_text()
    script = re.search(r"(?s)```sh\n(#!/bin/sh\n.*?)```", manual)[1]
    for typed, ours in {
        "slicetime record": shlex.join([*SLICETIME, "record"]),
        "/var/log/slicetime": "jobs",
        "/usr/bin/ffmpeg": ffmpeg("shared"),
    }.items():
        script = script.replace(typed, ours)
    write(script, "ffmpeg").chmod(0o755)
    program("cc")
    kinds = ["-t 4 -vf nlmeans=r=9", "-t 1 -preset fast", "-t 1 -c:v mpeg4", "-t 1 -vf hflip"]
    jobs = [
        f"{SOURCE} {kinds[1 + n % 3] if n % 20 else kinds[0]} -bitexact -f mp4".split()
        for n in range(count)
    ]

    def output(command, number):
        assert run([command, *jobs[number], f"{number}.mp4"]) == (0, b"", b"")
        return Path(f"{number}.mp4").read_bytes()

    # The first job compiles the probe.
    run([*WRAP, "true"]), settle()
    with ThreadPoolExecutor(4) as service:
        wrapped = list(service.map(lambda number: output("./ffmpeg", number), range(count)))
        assert wrapped == list(service.map(lambda n: output(ffmpeg("shared"), n), range(count)))
    encodes, slow = sum("mpeg4" not in job for job in jobs), len(range(0, count, 20))
    assert len(traces()) == encodes
    listed = slicetime("diagnose", "jobs", "--json").json["jobs"]
    assert [each["culprit"] for each in listed[:slow]] == ["nlmeans"] * slow
    assert f"nlmeans: {slow} of {encodes} jobs" in slicetime("diagnose", "jobs").out


def test_a_user_without_a_home_is_sampled_from_the_start_and_then_probed(
    tmp_path, write, monkeypatch
):
    write(f'#!/bin/sh\nuntil [ -e {tmp_path}/done ]; do sleep 0.1; done\nexec cc "$@"\n', "cc.sh")
    Path("cc.sh").chmod(0o755)
    for name, value in {"CC": "cc.sh", "XDG_CACHE_HOME": "cc.sh/no", "TMPDIR": "."}.items():
        monkeypatch.setenv(name, str(tmp_path / value))
    words = [*WRAP, ffmpeg("shared"), "-re", *f"{SOURCE} -t 3 -threads 3 out.mkv".split()]
    assert run(words)[0] == 0
    Path("done").touch()
    (first,) = traces()
    assert load(first).frame_count > 20
    # On a busy machine, a job may not wait for the probe.
    wait_until(lambda: run(words)[0] == 0 and load(traces()[-1]).pipeline.work)


def test_jobs_that_write_to_one_pipe_are_not_each_others_stages():
    with running(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log.stdin}
        with running(["sleep", "99"], **streams) as job, running(["sleep", "99"], **streams):
            assert pipes.pipeline_around(job.pid) == {log.pid}
