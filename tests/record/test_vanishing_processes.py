"""A process may end between any two reads."""

import itertools
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from recording import needs_linux
from slicetime import proc
from slicetime.record import launch
from slicetime.record.activity import Activity
from slicetime.record.lines import now_us
from slicetime.record.observer import Observer
from support import program, running, wait_until

pytestmark = needs_linux


@contextmanager
def probed_x264():
    """It waits for more input. Gives the process, its observer and the probe's lines so far."""
    program("cc")
    command = [program("x264"), *"--quiet --threads 2 --demuxer y4m -o out.264 -".split()]
    with launch.probe_for(command) as probe:
        environment = os.environ | probe.environment()
        with running(command, stdin=subprocess.PIPE, env=environment, bufsize=0) as x264:
            x264.stdin.write(b"YUV4MPEG2 W128 H128 F25:1\nFRAME\n" + bytes(128 * 192))
            text = bytearray()
            wait_until(lambda: text.extend(probe.read()) or b"probe=" in text)
            library = str(probe.library)
            yield x264, Observer(x264.pid, command, library, started_us=now_us()), bytes(text)


def test_the_probes_lines_may_be_read_after_the_process_has_ended():
    with probed_x264() as (x264, observer, text):
        written = observer.observe()
        x264.kill()
        x264.wait()
        wait_until(lambda: observer.observe() == b"" and not observer.has_processes)
        written += observer.observe(text) + observer.close(whole=True)
    assert len(set(re.findall(rb"enc=\d+", text + written))) == 1
    assert b"other_clock" not in written


@pytest.mark.parametrize("wait_flags", [os.WNOWAIT, 0], ids=["a zombie", "gone"])
@pytest.mark.long(keep=1)
def test_a_process_that_ends_at_any_read_is_one_encoder(monkeypatch, wait_flags):
    reads_left = -1

    def counted(read):
        def reading(*arguments):
            nonlocal reads_left
            reads_left -= 1
            if reads_left == 0:
                x264.kill()
                os.waitid(os.P_PID, x264.pid, os.WEXITED | wait_flags)
            return read(*arguments)

        return reading

    monkeypatch.setattr(proc, "text_of", counted(proc.text_of))
    monkeypatch.setattr(os, "pread", counted(os.pread))
    for reads in itertools.count(1, 4):
        with probed_x264() as (x264, observer, text):
            reads_left = reads
            written = observer.observe() + observer.observe(text) + observer.close(whole=True)
            has_ended, reads_left = reads_left <= 0, -1
        assert len(set(re.findall(rb"enc=\d+", text + written))) == 1, reads
        assert (b"other_clock" in written, observer.was_refused) == (False, False), reads
        if not has_ended:
            break
    assert reads > 50


def test_an_encode_that_is_over_in_a_moment_still_has_its_command():
    words = ["ffmpeg", "-c", "read line", "-i", "in.mp4", "-ss", "100", "-c:v", "libx264", "o.mp4"]
    with subprocess.Popen(words, executable="/bin/sh", stdin=subprocess.PIPE) as job:
        wait_until(lambda: proc.command_of(job.pid) == words)
        observer = Observer(job.pid, ["bash", "script.sh"])
        observer.observe()
        job.stdin.close()
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        namespace = Path("/proc/self/ns/pid").stat().st_ino
        opened = (
            f"# slicetime enc=1 build=164 pid={job.pid} pid_namespace={namespace} probe=threads"
        )
        lines = observer.observe(f"{opened}\n".encode()).decode()
    assert "program=ffmpeg" in lines
    assert "|-ss|100|" in lines


def test_a_dead_process_that_nobody_has_waited_for_is_not_seen_waiting():
    with probed_x264() as (x264, observer, text):
        observer.observe(text)
        x264.kill()
        os.waitid(os.P_PID, x264.pid, os.WEXITED | os.WNOWAIT)
        died_us = now_us()
        written = (observer.observe() + observer.close(whole=True)).decode()
    assert "read/file" not in written.rpartition("from_us=")[2]
    assert [us for us in map(int, re.findall(r"seen_us=(\d+)", written)) if us > died_us] == []


@pytest.mark.parametrize(("seen_us", "name"), [(500_000, "ffmpeg"), (0, "short-lived%20processes")])
def test_last_moments_go_to_the_busiest_of_those_that_ended_together(monkeypatch, seen_us, name):
    parent, encoder, sleeper = 101, 102, 103
    used = {parent: (0, 0), encoder: (seen_us, 0), sleeper: (0, 0)}
    names = {parent: "sh", encoder: "ffmpeg", sleeper: "sleep"}

    def usage_of(pid):
        return proc.Usage(names[pid], False, False, *used[pid]) if pid in used else None

    monkeypatch.setattr(proc, "usage_of", usage_of)
    monkeypatch.setattr(proc, "inner_id", lambda pid: pid)
    monkeypatch.setattr("slicetime.record.activity.name_of", lambda _, name: name)
    activity = Activity(0, ())
    for pid in used:
        activity.note(SimpleNamespace(pid=pid, states={}))
    activity.lines(1, list(used), set())
    used = {parent: (0, seen_us + 100_000)}
    assert f"name={name} cpu_us=100000" in activity.lines(2, list(used), set())


def test_the_status_of_an_encoders_process_is_noted():
    with probed_x264() as (x264, observer, text):
        observer.observe(text)
        x264.kill()
        os.waitid(os.P_PID, x264.pid, os.WEXITED | os.WNOWAIT)
        assert b" exit_status=137\n" in observer.observe(last=True) + observer.close(whole=True)


@pytest.mark.parametrize(("worked_us", "encoders"), [(0, 0), (200_000, 0), (600_000, 1)])
def test_a_program_that_only_starts_is_no_encoder(monkeypatch, worked_us, encoders):
    """Without a probe or a pool, its words and its CPU time are all that suggest one."""
    words, used_us = ["ffmpeg", "-c", "read line", "-c:v", "libx264", "o.mp4"], 150_000
    monkeypatch.setattr(proc, "cpu_us", lambda _: used_us)
    with subprocess.Popen(words, executable="/bin/sh", stdin=subprocess.PIPE) as job:
        wait_until(lambda: proc.command_of(job.pid) == words)
        observer = Observer(job.pid, words)
        observer.observe()
        used_us += worked_us
        observer.observe()
    observer.close(whole=True)
    assert observer.encoder_count == encoders
