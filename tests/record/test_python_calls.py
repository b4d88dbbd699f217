"""How py-spy's counts and the stacks of one thread become one profile."""

from pathlib import Path

import pytest

from slicetime.model.cpu_profile import Work
from slicetime.record.profile.python_calls import calls_in, with_python

ENCODER, INTERPRETER = Work("encoder", "libx264"), Work("library", "libpython")
SOURCES = {
    "job.py": "draw()\nstream.encode(frame)\nblob = packer.encode(picture)\npicture.save()\n",
    "site-packages/pictures.py": "errcode = encoder.encode(size)\n",
    "site-packages/writer.py": "stream.encode(frame)\nimport av\n",
}
DRAW, PYAV, LOOKALIKE = "draw (job.py:1)", "write (job.py:2)", "pack (job.py:3)"
PICTURES = "keep (job.py:4);save ({}/site-packages/pictures.py:1)"
WRITER = "keep (job.py:4);write ({}/site-packages/writer.py:1)"


@pytest.mark.parametrize(
    ("in_ffmpeg", "counts", "expected"),
    [
        (2, {PICTURES: 94, DRAW: 4, PYAV: 2}, {"keep": 94, "draw": 4, "libx264": 2}),
        (50, {PICTURES: 40, DRAW: 10, PYAV: 50}, {"keep": 40, "draw": 10, "libx264": 50}),
        (2, {LOOKALIKE: 96, DRAW: 4}, {"pack": 94, "draw": 4, "libx264": 2}),
        (80, {WRITER: 80, DRAW: 20}, {"draw": 20, "libx264": 80}),
        (90, {PYAV: 80, DRAW: 20}, {"draw": 10, "libx264": 90}),
        (0, {PYAV: 30, DRAW: 70}, {"write": 30, "draw": 70}),
        (100, {PYAV: 100}, {"libx264": 100}),
    ],
)
def test_only_ffmpegs_own_time_is_taken_from_a_function(in_ffmpeg, counts, expected):
    Path("site-packages").mkdir()
    for name, source in SOURCES.items():
        Path(name).write_text(source)
    folder = Path.cwd()
    text = "".join(f"thread (7);{stack.format(folder)} {n}\n" for stack, n in counts.items())
    stacks = {ENCODER: in_ffmpeg, INTERPRETER: 100 - in_ffmpeg}
    found = with_python({w: n for w, n in stacks.items() if n}, calls_in(text, 7, folder)[7])
    assert {work.name: n for work, n in found.items() if n} == pytest.approx(expected)
