"""Telling the user why a phase or a trace gave less than they expect."""

import difflib
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from slicetime.model.phase import Phase, spellings
from slicetime.tracking.backlog import Postponed
from slicetime.tracking.follower import Follower
from slicetime.tracking.tracker import Tracker
from slicetime.tracking.wholeness import is_cut_short

OPENERS = re.compile(r"(?i)(start(?:ed)?|begin|enter|open|in|\?)")
CLOSERS = (
    "stop",
    "stopped",
    "end",
    "ended",
    "done",
    "finish",
    "finished",
    "exit",
    "leave",
    "close",
    "out",
    ".",
)
MAX_LISTED = 16


def hints(tracker: Tracker, expected: Iterable[Phase]) -> Iterator[str]:
    runs = tracker.every_run
    yield from _split_runs(runs, is_cut=tracker.wholeness.is_cut)
    if any(run.encoder for run in runs) and any(
        not (run.encoder or (run.frame_count and run.pipeline.enters)) for run in tracker.runs
    ):
        yield "records without enc= are a run of their own; give them the enc= of their encoder"
    if unsure := [run.number for run in runs if _hides_quota(run.settings)]:
        yield (
            f"the CPU quota of run {unsure[0]} could not be seen, so it may have fewer CPUs than "
            "slicetime assumes; record it from inside its container"
        )
    seen = list(dict.fromkeys(name for run in runs for name in run.events_seen))
    missing = [hint for phase in expected for hint in _missing_events(phase, seen)]
    yield from missing
    if missing or any(run.frame_count or "probe" in run.settings for run in tracker.runs):
        return
    if not all(name.lower() in tracker.stream.catalogue.vocabulary.code_of for name in seen):
        flags = " ".join(f"--phase {shlex.quote(text)}" for text in _likely_phases(seen))
        listed = ", ".join(seen[:MAX_LISTED]) + (", ..." if len(seen) > MAX_LISTED else "")
        yield (
            f"no frames, as no phase is made of this trace's events: {listed}; "
            f"try {flags or '--phase NAME=START..STOP'}"
        )


def _split_runs(runs: Sequence[Follower | Postponed], *, is_cut: bool) -> Iterator[str]:
    encoders = Counter(run.encoder for run in runs)
    if any("continued" in run.settings and encoders[run.encoder] > 1 for run in runs):
        yield "these are parts of one rotated trace; name the files oldest first to join them"
    elif cut := [run.number for run in runs if is_cut_short(run.settings)]:
        yield f"the trace stops before run {cut[0]} did, so it covers only the first part"
    elif is_cut:
        yield "the trace stops before the recorded command did, so it covers only the first part"


def _missing_events(phase: Phase, seen: list[str]) -> Iterator[str]:
    by_lower = {name.lower(): name for name in seen}
    starts = (*spellings(phase.start), *spellings(phase.fallback))
    for names in (starts, spellings(phase.stop)):
        if not any(name.lower() in by_lower for name in names):
            nearest = difflib.get_close_matches(names[0].lower(), by_lower, cutoff=0)
            yield (
                f"the phase {phase.name!r} is empty, as the trace has no event {names[0]!r}; "
                f"the nearest are {', '.join(by_lower[name] for name in nearest)}"
            )


def _likely_phases(seen: list[str]) -> list[str]:
    """Names that differ only in an opening and a closing word, such as `me_start` and `me_stop`."""
    by_lower, found = {name.lower(): name for name in seen}, {}
    for name in seen:
        for word in OPENERS.finditer(name):
            before, after = name[: word.start()], name[word.end() :]
            for closer in CLOSERS:
                if stop := by_lower.get(f"{before}{closer}{after}".lower()):
                    stem = (before + after).strip("_-.:/") or "work"
                    found[name] = f"{stem}={name}..{stop}"
    return list(found.values())[:MAX_LISTED]


def _hides_quota(settings: Mapping[str, str]) -> bool:
    return settings.get("cpu_quota") == "unknown" and "attached" in settings
