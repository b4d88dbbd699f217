"""What the tests share."""

import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from slicetime.analysis.summary import Summary
from slicetime.output.stats_text import summary_text
from slicetime.plugins.manager import Plugins
from slicetime.reading.chunks import CHUNK_BYTES
from slicetime.trace import Trace

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_logs"
RECORDED = SAMPLES / "recorded"
PREDICTED = SAMPLES / "predicted"
CASES = SAMPLES / "cases"
REPORTS = SAMPLES / "reports"
SLICETIME = [sys.executable, "-m", "slicetime"]

# Two frames whose every phase has a length of its own. The first is joined late, the second early.
TWO_FRAMES = """\
f=0 t=1000 encode_start
f=0 t=1010 prolog_cp
f=0 t=1030 prolog_rc
f=0 t=1060 thread_create
f=0 t=1100 slice_start
f=0 t=1600 slice_stop
f=0 t=1670 join?
f=0 t=1676 join.
f=0 t=1756 encode_stop
f=1 t=1846 encode_start
f=1 t=1858 prolog_cp
f=1 t=1880 prolog_rc
f=1 t=1912 thread_create
f=1 t=1954 slice_start
f=1 t=2000 join?
f=1 t=2655 slice_stop
f=1 t=2660 join.
f=1 t=2742 encode_stop
"""


def corpus(name):
    """A part of the corpus of real inputs, which is not ours to ship."""
    if not (folder := os.environ.get("SLICETIME_CORPUS")):
        pytest.skip("SLICETIME_CORPUS is not set")
    return Path(folder, name)


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


def summarise(path, chunk_bytes=CHUNK_BYTES, phases=()):
    """The summary and the warnings, as read in chunks of this size."""
    tracker = Trace(path, phases, Plugins()).tracker(all_fields=False, chunk_bytes=chunk_bytes)
    summary = Summary()
    for steps in tracker:
        summary.add(steps)
    return summary_text([summary.lines(run) for run in tracker.runs]) + "\n", tracker.warnings


def vocabulary():
    return Trace([], (), Plugins()).tracker(all_fields=False).reader.vocabulary


def text_of(path):
    return lzma.decompress(path.read_bytes()).decode() if path.suffix == ".xz" else path.read_text()


def options_written(path):
    """For each of a file's video streams, the options that x264 noted in it."""
    texts = re.findall(rb"x264 - core.*? options: ([ -~]*)", Path(path).read_bytes())
    return [dict(pair.split("=", 1) for pair in text.decode().split()) for text in texts]


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments, **options)


def metrics_of(report):
    return {metric.name: metric.value for metric in report.metrics}


def wait_until(condition):
    """However long it takes, within the test's timeout."""
    while not condition():
        time.sleep(0.02)


def ffmpeg(build):
    """Debian's, or one of the static builds in the folder that SLICETIME_STATIC_FFMPEG names."""
    if build == "shared":
        return program("ffmpeg")
    found = Path(os.environ.get("SLICETIME_STATIC_FFMPEG", "-"), build).glob("**/binaries/ffmpeg-*")
    return next(map(str, found), None) or pytest.skip(f"needs imageio-ffmpeg {build}")


@contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def watching(*arguments, every="100ms"):
    """Gives a function that waits until `watch` shows runs of some kind."""
    command = [*SLICETIME, "watch", "--json", "--every", every, *arguments]
    with running(command, stdout=subprocess.PIPE, text=True) as process:

        def until(condition):
            for _, line in zip(range(300), process.stdout, strict=False):
                if (runs := json.loads(line)["runs"]) and condition(runs):
                    return runs
            return pytest.fail("watch never showed it")

        yield until


def series_in(text):
    """By short name and stream."""
    return {
        (each.name.removeprefix("slicetime_"), each.labels.get("stream")): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
