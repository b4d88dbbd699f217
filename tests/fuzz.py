"""Coverage-guided fuzzing of the parsers. It needs `pip install atheris`.

python tests/fuzz.py lines|traces|reports CORPUS_FOLDER -max_total_time=300
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["slicetime", "slicetime_plugins"]):
    import slicetime
    from slicetime.analysis.diagnosis import Question, diagnosis_of
    from slicetime.analysis.stats import run_stats
    from slicetime.analysis.timeline import build_timeline
    from slicetime.output.profile_text import profile_json, profile_text
    from slicetime.plugins.manager import Plugins
    from slicetime.profiles import read_report
    from slicetime.reading.parser import Parser
    from support import summarise, vocabulary

    PLUGINS = Plugins()
    PARSER = Parser(vocabulary(), "us", all_fields=True)


def lines(path):
    """Only the parser, which is many times quicker than a whole trace."""
    chunk = path.read_bytes().replace(b"\r", b"\n").replace(b"\0", b"") + b"\n"
    records = PARSER.parse(chunk).records
    assert records["_line"].is_sorted()
    assert not any(records[name].has_nulls() for name in ("frame", "t_us", "event", "_mark"))


def traces(path):
    assert summarise(path) == summarise(path, 150)
    for run in slicetime.load_runs(path):
        run_stats(run), diagnosis_of(run, Question(30))
        for view in ("frame", "thread"):
            build_timeline(run, view, None)


def reports(path):
    if report := read_report(path, PLUGINS):
        profile_text(path, report), profile_json(path, report)


def main(path):
    target = {"lines": lines, "traces": traces, "reports": reports}[sys.argv.pop(1)]

    def one_input(data):
        path.write_bytes(data)
        with suppress(slicetime.SlicetimeError):
            target(path)

    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder, "input"))
