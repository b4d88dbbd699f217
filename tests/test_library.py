import polars as pl
import pytest

import slicetime
from support import SAMPLES, TWO_FRAMES


def test_the_tables(two_frames):
    run = slicetime.load(two_frames)
    frames = run.frames.select("frame", "start_us", "end_us", "slice_us", "idle_us")
    assert frames.rows() == [(0, 1000, 1756, 500, 70), (1, 1846, 2742, 701, None)]
    assert run.phase("slice").select("start_us", "end_us").rows() == [(1100, 1600), (1954, 2655)]
    assert run.spans.height == 20
    assert run.spans["start_us"].is_sorted()
    assert run.events.row(6) == (0, 1670, "join?")


def test_other_events_and_fields_are_kept(write):
    run = slicetime.load(write(TWO_FRAMES + 'f=1 t=2800 Muxed qp=23.5 name="a b" bytes=12\n'))
    last = {"frame": 1, "t_us": 2800, "event": "Muxed", "bytes": 12, "name": "a b", "qp": "23.5"}
    assert run.events.row(-1, named=True) == last
    assert run.events.schema["bytes"] == pl.Int64


def test_a_phase_can_be_passed(two_frames):
    life = slicetime.Phase(name="life", start="encode_start", stop="encode_stop")
    assert slicetime.load(two_frames, phases=[life]).frames["life_us"].to_list() == [756, 896]


def test_several_runs():
    path = SAMPLES / "two_pass.log"
    assert [run.frame_count for run in slicetime.load_runs(path)] == [100, 100]
    assert slicetime.load(path, run=2).number == 2
    with pytest.warns(slicetime.SlicetimeWarning, match="run 1 of 2"):
        slicetime.load(path)
    with pytest.raises(slicetime.SlicetimeError, match="no run 3"):
        slicetime.load(path, run=3)
