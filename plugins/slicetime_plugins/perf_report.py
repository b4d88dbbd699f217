"""`perf report --stdio`."""

import re
from collections.abc import Iterator
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._profile import profile_report, shortened
from slicetime_plugins._reading import Row, loose, measured, number, tidy, without_unfinished_line

HEADER = loose(r"# (?P<first>Overhead|Children Self|Baseline) (?P<rest>[^#%]{0,600}+)# \.{4}")
SAMPLES = loose(r"# Samples: (\d{1,15}[KMG]?) of events? '([^']{1,200})'")
EVENT_COUNT = loose(r"# Event count \(approx\.\): (\d{1,18})")
PERCENTS = loose(r"(?<!\S)((?:\d{1,3}[.,]\d\d% ){1,32}+)")
SYMBOL = re.compile(r"(?:^| )\[[.kguH]\] ")
# Where a row ends in text that lost its newlines: at a call tree or a comment.
ROW_END = re.compile(r" (?:#|\||--)")


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """perf report --stdio"""
    if not (header := HEADER.search(head)):
        return None
    if header["first"] == "Baseline":
        raise SlicetimeError("perf diff is not supported; use perf report on each profile")
    if "Symbol" not in header["rest"]:
        raise SlicetimeError(
            "a perf report without symbols is not supported; add --sort dso,symbol"
        )
    text = read_text(path)[header.end() :]
    body, cut = without_unfinished_line(text)
    cut = cut and "#" not in text[len(body) :]
    notes = []
    if later := HEADER.search(body):
        body = body[: later.start()]
        notes.append("Only the first event's table was read.")
    rows = list(_rows(body, header))

    samples, event_count = SAMPLES.search(head), EVENT_COUNT.search(head)
    if samples:
        notes.insert(0, f"Shares are of {samples[2]}.")
    listed = sum(float(row["percent"] or 0) for row in rows)
    whole = not cut and listed >= 100 - 0.005 * len(rows) - 1e-9
    # perf abbreviates a large count to `7K`, which is not a number to repeat.
    total = number(samples[1]) if samples else None
    if total is None and whole and "Samples" in header["rest"]:
        total = sum(int(row["samples"] or 0) for row in rows)
    metrics = {
        "total_samples": (total, "samples"),
        "event_count": (number(event_count[1]) if event_count else None, "events"),
    }
    warnings = [] if whole else [shortened(listed)]
    return profile_report("perf report", rows, measured(metrics), notes, warnings)


def _rows(body: str, header: re.Match[str]) -> Iterator[Row]:
    names = header["rest"].split()
    pieces = PERCENTS.split(body)
    for cells, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        before, *after = SYMBOL.split(tidy(rest.partition("\n")[0]), maxsplit=1)
        if not after:
            continue
        percents, words = [number(cell.rstrip("%")) for cell in cells.split()], before.split()
        # Children overlap, so only Self may be added up.
        own = len(percents) // 2 if header["first"].startswith("Children") else 0
        row: Row = {"percent": percents[own]}
        if "Samples" in names and words:
            row["samples"] = number(words[0])
        if "Object" in names and words:
            row["image"] = words[-1]
        yield row | {"symbol": ROW_END.split(after[0], maxsplit=1)[0]}
