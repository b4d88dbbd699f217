import dataclasses
import re
from pathlib import Path
from textwrap import dedent

import pytest

import slicetime as library
from slicetime import Phase
from support import RECORDED, REPORTS, ROOT

EXAMPLE = ROOT / "plugins" / "example" / "slicetime_example"
IMPORTS = "from slicetime import *\n"
WRAPPER = "@hookimpl(wrapper=True)\ndef slicetime_metrics(run):\n"
FAULTY = {
    "fails to import": "import nothing_of_the_kind",
    "syntax error": "def",
    "exits": "raise SystemExit(3)",
    "no hooks": "x = 1",
    "raises": "@hookimpl\ndef slicetime_metrics(run): return 1 / 0",
    "misspelt hook": "@hookimpl\ndef slicetime_metric(run): return []",
    "wrong argument": "@hookimpl\ndef slicetime_metrics(trace): return []",
    "wrong type": "@hookimpl\ndef slicetime_metrics(run): return [3]",
    "wrong value": "@hookimpl\ndef slicetime_metrics(run): return [Metric(name='m', value='1')]",
    "taken metric": "@hookimpl\ndef slicetime_metrics(run): return Metric(name='workers', value=9)",
    "wrapper fails early": f"{WRAPPER}    1 / 0\n    yield",
    "wrapper fails late": f"{WRAPPER}    (yield).clear()\n    1 / 0",
    "wrapper without a yield": f"{WRAPPER}    return []",
    "wrapper gives junk": f"{WRAPPER}    yield\n    return [[3]]",
    "unknown phase": "@hookimpl\ndef slicetime_pipelines(): return Pipeline(name='p', work='w')",
    "same phase": "@hookimpl\ndef slicetime_phases():\n"
    "    yield Phase(name='idle', start='a', stop='b')",
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_plugin_costs_one_warning(slicetime, write, two_frames, fault):
    plugin = write(IMPORTS + FAULTY[fault], "faulty.py")
    outcome = slicetime("stats", "--json", two_frames, "--plugin", plugin)
    assert outcome.json == slicetime("stats", "--json", two_frames).json
    assert outcome.err.count("\n") == 1
    assert "faulty.py" in outcome.err


def test_prints_and_nan_stay_out_of_json(slicetime, write, two_frames):
    source = """
        @hookimpl
        def slicetime_metrics(run):
            print("debugging")
            yield Metric(name="odd", value=float("nan"))
    """
    plugin = write(IMPORTS + dedent(source), "odd.py")
    (run,) = slicetime("stats", "--json", two_frames, "--plugin", plugin).json["runs"]
    assert run["metrics"]["odd"]["value"] is None


@pytest.fixture
def metrics(write, two_frames):
    def metrics(*sources):
        plugins = [write(IMPORTS + text, f"p{n}.py") for n, text in enumerate(sources)]
        return library.load(two_frames, plugins=plugins).metrics

    return metrics


def test_tryfirst_and_trylast_set_the_order(metrics):
    source = "@hookimpl({})\ndef slicetime_metrics(run): return [Metric(name='{}', value=1)]"
    orders = {"last": "trylast=True", "plain": "", "first": "tryfirst=True"}
    names = list(metrics(*(source.format(option, name) for name, option in orders.items())))
    assert (names[0], names[-2:]) == ("first", ["plain", "last"])


def test_a_wrapper_sees_and_changes_the_others_results(metrics):
    count = "[[Metric(name='seen', value=sum(map(len, results)))]]"
    found = metrics(f"{WRAPPER}    results = yield\n    return results[:1] + {count}")
    assert (list(found), found["seen"].value) == (["frames_in_flight", "seen"], 5)


def test_an_old_style_wrapper_works_too(metrics):
    source = WRAPPER.replace("wrapper", "hookwrapper") + "    (yield).force_result([])"
    assert metrics(source) == {}


def test_a_reader_that_tries_last_leaves_a_bundled_format_alone(write):
    source = "@hookimpl({})\ndef slicetime_read_report(path, head): return Report(format='mine')"
    for option, expected in (("", "mine"), ("trylast=True", "OProfile report")):
        plugin = write(IMPORTS + source.format(option), f"reader{len(option)}.py")
        assert library.load_report(REPORTS / "opreport.txt", plugins=[plugin]).format == expected


def test_the_core_spells_no_name_of_x264s():
    sources = [p for p in (ROOT / "src/slicetime").rglob("*.[pjh][yst]*") if p.suffix != ".pyc"]
    spelling = [
        p for p in sources if re.search("prolog|slice_st|lookahead|ref_wait", p.read_text())
    ]
    about_x264 = {"command", "x264", "record", "advise", "trial", "tune", "cli"}
    assert [p for p in spelling if not about_x264 & {*p.relative_to(ROOT).parts}] == []


def test_a_phase_from_the_command_line(slicetime, two_frames):
    outcome = slicetime("stats", "--json", two_frames, "--phase", "tail=join...encode_stop")
    assert outcome.json["runs"][0]["phases"]["tail"]["total_us"] == 80 + 82
    assert "is taken" in slicetime(two_frames, "--phase", "slice=a..b").refusal


def test_the_example_phase(slicetime, two_frames):
    plugin = "--plugin", EXAMPLE / "turnaround.py"
    (run,) = slicetime("stats", "--json", two_frames, *plugin).json["runs"]
    assert run["phases"]["turnaround"]["total_us"] == 616 + 748
    slicetime("plot", two_frames, "-o", "chart.svg", *plugin)
    chart = Path("chart.svg").read_text()
    assert ">turnaround: hand-over to collection<" in chart
    assert "fill: #66cc33" in chart


def test_the_example_metric(slicetime):
    trace, plugin = RECORDED / "cpu.log", ("--plugin", EXAMPLE / "frame_size.py")
    (run,) = slicetime("stats", "--json", trace, *plugin).json["runs"]
    largest = library.load(trace).events["bytes"].max()
    assert run["metrics"]["largest_frame"]["value"] == pytest.approx(largest / 1000)
    slicetime("plot", trace, "-o", "chart.svg", *plugin)
    assert ">frame_size (kB)<" in Path("chart.svg").read_text()


def test_the_example_reader():
    report = library.load_report(REPORTS / "x264_stats.txt", plugins=[EXAMPLE / "x264_stats.py"])
    assert report.tables["frame types"]["type"].to_list() == ["I", "P", "B"]
    assert report.metrics[0].value == 150


def test_plugins_are_listed(slicetime):
    out = slicetime("plugins", "--plugin", "no_such_module").out
    assert ["throughput", "bundled", "slicetime_metrics"] in [
        line.split() for line in out.splitlines()
    ]
    assert ["no_such_module", "--plugin", "failed"] in [line.split() for line in out.splitlines()]


def test_records_are_frozen_and_keyword_only():
    with pytest.raises(TypeError):
        Phase("a", "b", "c")
    with pytest.raises(dataclasses.FrozenInstanceError):
        Phase(name="a", start="b", stop="c").name = "d"


def test_plugins_import_only_public_names():
    sources = [path.read_text() for path in (ROOT / "plugins").rglob("*.py")]
    assert len(sources) > 10
    assert not [source for source in sources if re.search(r"slicetime\.\w", source)]


@pytest.mark.parametrize("command", ["diagnose", "stats"])
def test_a_crash_in_a_bundled_plugin_is_loud(slicetime, monkeypatch, command):
    monkeypatch.setattr(library.Run, "work", property(lambda _: 1 / 0))
    monkeypatch.setattr(library.Run, "phase", lambda *_: 1 / 0)
    outcome = slicetime(command, RECORDED / "cpu.log")
    assert (outcome.status, outcome.out) == (70, "")
    assert "ZeroDivisionError" in outcome.err
    assert "a fault in slicetime" in outcome.err.splitlines()[-1]


def test_any_pipeline_with_a_timing_is_judged_live(write):
    source = """
        @hookimpl
        def slicetime_phases(): return [Phase(name="draw", start="begin", stop="end")]
        @hookimpl
        def slicetime_pipelines():
            return [Pipeline(name="game", work="draw", enters="begin", leaves="end")]
        @hookimpl
        def slicetime_timing(run): return Timing(fps=50, live=True)
        @hookimpl
        def slicetime_diagnose(live): return Diagnosis(bottleneck="gpu", summary=live.failures[0])
    """
    times = (n * 20_000 + 900_000 * (n > 70) for n in range(200))
    trace = write("".join(f"f={n} t={t} begin\nf={n} t={t + 9} end\n" for n, t in enumerate(times)))
    diagnosis = library.diagnose(
        library.load(trace, plugins=write(IMPORTS + dedent(source), "g.py"))
    )
    assert (diagnosis.summary, len(diagnosis.incidents)) == ("it stalled for 900 ms", 1)
