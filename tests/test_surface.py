"""What the manual and `--help` show is promised. `surface.txt` lists it, a name to a line."""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import typer

import slicetime as library
from manual import PAGES
from slicetime import cli, hooks
from slicetime.compare.change import Change
from slicetime.output.tuning_json import tuning_json
from slicetime.trial.scaling import CountResult
from slicetime.tune.findings import (
    Findings,
    FolderFindings,
    InputResult,
    Result,
    RungResult,
    WorstSample,
)
from support import CASES, RECORDED, REPORTS, SAMPLES

PINNED = Path(__file__).with_name("surface.txt")


def filled(kind, **given):
    return kind(**dict.fromkeys(field.name for field in dataclasses.fields(kind)) | given)


A_RUNG = filled(RungResult, worst=WorstSample(1, 0, None))
A_RESULT = filled(Result, commands=[[]], rungs=[A_RUNG])
A_TUNING = filled(
    Findings,
    results=[A_RESULT],
    tried=[A_RESULT],
    filters=[("scale", 1)],
    dropped={"a change": "why"},
    folder=FolderFindings([InputResult("a")], {"b": "why"}, Change(1, 1), Change(1, 1)),
)
# Their keys are data, such as the names of settings, phases and a report's columns.
NAMED_BY_DATA = tuple(
    "settings phases phases_us frame_types critical_path where .metrics tables tables.*".split()
)


def parameters(owner, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self" and not each.name.startswith("_"):
            kind = "keyword" if each.kind == each.KEYWORD_ONLY else f"argument {place}"
            yield f"{owner} {each.name} {kind}" + " optional" * (each.default is not each.empty)


def python_names():
    for name in library.__all__:
        value = getattr(library, name)
        yield f"python {name}"
        if value in (library.Run, library.Command):
            # Users read these, and cannot make one.
            names = [*vars(value), *value.__annotations__]
            yield from (f"python {name}.{n}" for n in names if not n.startswith("_"))
        elif inspect.isfunction(value) or dataclasses.is_dataclass(value):
            yield from parameters(f"python {name}", value)
    for name in filter(lambda name: name.startswith("slicetime_"), vars(hooks)):
        yield f"hook {name}"
        yield from parameters(f"hook {name}", getattr(hooks, name))


def flags():
    for name, command in typer.main.get_command(cli.app).commands.items():
        yield f"command {name}"
        yield from (f"command {name} {o}" for p in command.params for o in p.opts if o[0] == "-")


def keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(path, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path.endswith(NAMED_BY_DATA) else key}"
            yield inner
            yield from keys(inner, item)


def data_names(slicetime):
    trace, other = RECORDED / "cpu.log", RECORDED / "lookahead.log"
    commands = [["stats", trace], ["diagnose", trace, "--fps", 60], ["compare", trace, other]]
    commands += [["predict", trace], ["diagnose", CASES / "ladder_ffmpeg5.log.xz"]]
    commands += [["predict", CASES / "ladder_ffmpeg5.log.xz"]]
    whole = SAMPLES / "commands/seek_after_input.log.xz"
    commands += [["diagnose", whole], ["compare", whole, whole]]
    commands += [["diagnose", SAMPLES / "profiled/yadif_1080i.log.xz"]]
    for command in commands:
        yield from keys(f"json {command[0]}", slicetime(*command, "--json").json)
    watched = slicetime("watch", CASES / "live_healthy.log.xz", "--json").out.splitlines()[-1]
    yield from keys("json watch", json.loads(watched))
    for path in REPORTS.iterdir():
        if path.name != "x264_stats.txt":
            yield from keys("json metrics", slicetime("metrics", path, "--json").json)
    yield from (f"json sweep.results.{field.name}" for field in dataclasses.fields(CountResult))
    yield from keys("json tune", tuning_json(A_TUNING))
    run = library.load(trace)
    yield from (f"phase {name}" for name in run.phases)
    for table in ("frames", "spans", "events"):
        for name, kind in getattr(run, table).schema.items():
            yield f"column {table}.{name} {kind.base_type()}"


def words_in_the_manuals_code():
    text = "".join(page.read_text() for page in PAGES)
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))))


def shown(surface):
    """`--help` shows every flag. Any other line needs the manual to show its own name."""
    words = words_in_the_manuals_code()
    for line in surface:
        kind, path, *parameter = line.split()
        name = parameter[0] if parameter and kind != "column" else path.rpartition(".")[2]
        is_phase_total = kind == "column" and name.removesuffix("_us") in words
        if kind == "command" or name in words or is_phase_total:
            yield line


def test_the_surface_is_the_pinned_one(slicetime):
    surface = set(shown({*python_names(), *flags(), *data_names(slicetime)}))
    pinned = set(PINNED.read_text().splitlines())
    assert sorted(pinned - surface) == [], "keep it working, or give the upgrade in CHANGELOG.md"
    assert sorted(surface - pinned) == [], "the manual makes this a promise: pin it, or hide it"
