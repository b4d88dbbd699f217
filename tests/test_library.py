import pickle

import polars as pl
import pytest
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal

import slicetime
from slicetime import cli
from support import RECORDED, SAMPLES, TWO_FRAMES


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


def test_a_table_of_events_gives_the_same_run():
    run = slicetime.load(RECORDED / "cpu.log")
    again = slicetime.load(run.events)
    assert_frame_equal(again.spans, run.spans)
    assert_frame_equal(again.frames, run.frames)


def test_a_table_in_any_order_and_of_any_number_types():
    events = pl.DataFrame(
        {
            "frame": pl.Series([0, 1, 0, 1], dtype=pl.UInt8),
            "t_us": [0.0, 10.0, 4.2, 16.0],
            "event": ["go", "go", "END", "end"],
            "tid": ["a", "a", "a", "a"],
            "qp": [20.5, None, 1, 2],
        }
    )
    run = slicetime.load(events.lazy(), phases=["x=go..end"])
    assert (run.frames["x_us"].to_list(), run.events["qp"][0], run.fps) == ([4, 6], 20.5, 125_000)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"frame": [0], "t": [0], "event": ["a"]}, "no column 't_us'"),
        ({"frame": [0, None], "t_us": [0, 1], "event": ["a", "b"]}, "frame is null in row 1"),
        ({"frame": ["x"], "t_us": [0], "event": ["a"]}, "whole numbers"),
    ],
)
def test_a_bad_table_is_refused(columns, cause):
    with pytest.raises(slicetime.SlicetimeError, match=cause):
        slicetime.load(pl.DataFrame(columns))


def test_metrics_come_from_the_plugins_and_survive_pickling(two_frames):
    run = pickle.loads(pickle.dumps(slicetime.load(two_frames)))
    assert run.metrics["frames_in_flight"].value == pytest.approx(1201 / 1742)


def test_a_diagnosis_prints_as_the_command_does(capfd):
    diagnosis = slicetime.diagnose(slicetime.load(RECORDED / "lookahead.log"), fps=30)
    cli.run(["diagnose", str(RECORDED / "lookahead.log"), "--fps", "30"])
    assert (diagnosis.bottleneck, f"{diagnosis}\n") == ("lookahead", capfd.readouterr().out)


def test_a_plot_is_a_figure():
    figure = slicetime.plot(slicetime.load(RECORDED / "cpu.log"), by="thread")
    assert isinstance(figure, Figure)
    assert figure.axes[0].get_yticklabels()[0].get_text() == "caller"
    assert figure._repr_png_().startswith(b"\x89PNG")
