"""`perf report --stdio`."""

import re
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._columns import TEXT, WORD, Column, Layout, columns_of, unplaced
from slicetime_plugins._profile import profile_report, shortened
from slicetime_plugins._reading import Row, loose, measured, number, without_unfinished_line

PERCENT, COUNT, MARK = r"\d{1,3}[.,]\d\d%", r"\d{1,20}", r"\[[.kguH]\][ .]"
IMAGE = r"\S+(?: tid \d+| \(deleted\))?"
CELLS = {
    **dict.fromkeys(("Overhead", "Children", "Self", "Latency"), PERCENT),
    **dict.fromkeys(("sys", "usr", "guest sys", "guest usr"), PERCENT),
    **dict.fromkeys(("Samples", "Period"), COUNT),
    **dict.fromkeys(("Command", "Pid:Command", "Tgid:Command", "Source:Line"), TEXT),
    **dict.fromkeys(("Symbol", "Source Symbol", "Target Symbol", "Data Symbol"), MARK + TEXT),
    **dict.fromkeys(("Shared Object", "Source Shared Object", "Target Shared Object"), IMAGE),
    **dict.fromkeys(("Symbol size", "DSO size", "Source File", "Parent symbol"), WORD),
    **dict.fromkeys(("Local Weight", "Data Object", "cgroup id (dev/inode)"), WORD),
    "IPC [IPC Coverage]": r"- -|[\d.,]+ \[ ?[\d.,]+%\]",
}
NAMES = r"(?:Overhead|Children|Self|Baseline|Samples|Period|Command|Shared\s+Object|Symbol)"
# The names stand above a row of dots, or, with -t, alone on a line and without that row.
DOTTED = loose(
    rf"# (?=[^#%]{{0,600}}?\b{NAMES}\s)(?P<names>[^#%]{{1,600}}+)# \.{{3}}(?:\s*+\.++)*+"
)
SEPARATED = re.compile(
    rf"^[ \t]*# ++(?P<names>(?:[\w: ]{{0,40}}?{NAMES}|CPU|Pid:Command) *+"
    rf"(?P<separator>[^\w\s:]{{1,3}}|\t|:(?=\S)|(?<= ))(?=.*?{NAMES}).{{1,600}})$",
    re.MULTILINE,
)
SAMPLES = loose(r"# Samples: (\d{1,15}[KMG]?) of events? '([^']{1,200})'")
EVENT_COUNT = loose(r"# Event count \(approx\.\): (\d{1,18})")
PERCENTS = loose(rf"(?<!\S)(?:{PERCENT} ){{1,32}}+")
# Where a row ends in text that lost its newlines: at a call tree or a comment.
ROW_END = re.compile(r"\s(?:#|\||--)")


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """perf report --stdio"""
    if not (header := DOTTED.search(head) or SEPARATED.search(head)):
        return None
    separator = header.groupdict().get("separator")
    columns = columns_of(header["names"], CELLS, separator)
    _check([column.name for column in columns])
    text = read_text(path)[header.end() :]
    body, cut = without_unfinished_line(text)
    cut = cut and "#" not in text[len(body) :]
    notes = []
    if later := header.re.search(body):
        body = body[: later.start()]
        notes.append("Only the first event's table was read.")
    lines = _row_lines(body, columns, is_flat="\n" not in header[0] + body[:1] and not separator)
    placed, left_out = Layout(_for_each_event(columns, lines, separator), separator).place_all(
        lines
    )
    rows = list(map(_row, placed))

    samples, event_count = SAMPLES.search(head), EVENT_COUNT.search(head)
    if samples:
        notes.insert(0, f"Shares are of {samples[2]}.")
    listed = sum(float(row["percent"] or 0) for row in rows)
    whole = not cut and listed >= 100 - 0.005 * len(rows) - 1e-9
    # perf abbreviates a large count to `7K`, which is not a number to repeat.
    total = number(samples[1]) if samples else None
    if total is None and whole and "samples" in rows[0]:
        total = sum(int(row["samples"] or 0) for row in rows)
    metrics = {
        "total_samples": (total, "samples"),
        "event_count": (number(event_count[1]) if event_count else None, "events"),
    }
    warnings = [*([] if whole else [shortened(listed)]), *unplaced(left_out)]
    return profile_report("perf report", rows, measured(metrics), notes, warnings)


def _check(names: list[str]) -> None:
    if "Baseline" in names:
        raise SlicetimeError("perf diff is not supported; use perf report on each profile")
    if "/" in names:
        raise SlicetimeError("perf report --hierarchy is not supported; leave that option out")
    if not {"Symbol", "Source Symbol"} & {*names}:
        raise SlicetimeError(
            "a perf report without symbols is not supported; add --sort dso,symbol"
        )
    if not {"Overhead", "Self"} & {*names}:
        raise SlicetimeError("this perf report has no shares to add up; put overhead in --fields")


def _row_lines(body: str, columns: list[Column], *, is_flat: bool) -> list[str]:
    """Without comments and call trees."""
    lines = body.splitlines()
    if is_flat and columns[0].cell == PERCENT:
        lines = PERCENTS.sub("\n\\g<0>", " ".join(lines)).splitlines()
        lines = [ROW_END.split(line, maxsplit=1)[0] for line in lines]
    return [
        line
        for line in lines
        if not line.lstrip().startswith(("#", "|", "--"))
        and re.search(PERCENT, line)
        and (re.search(MARK, line) or len(line.split()) >= max(3, len(columns)))
    ]


def _for_each_event(columns: list[Column], lines: list[str], separator: str | None) -> list[Column]:
    """With --group, a column of figures has one for each event. The first is read."""
    if separator:
        return [
            Column(c.name, c.cell + r"(?: \S+)*") if c.cell in (PERCENT, COUNT) else c
            for c in columns
        ]
    percents = sum(column.cell == PERCENT for column in columns)
    events = len(re.findall(rf"(?<!\S){PERCENT}(?!\S)", lines[0])) // percents if lines else 1
    repeats = [max(1, events) if column.cell in (PERCENT, COUNT) else 1 for column in columns]
    return [column for column, count in zip(columns, repeats, strict=True) for _ in range(count)]


def _row(cells: dict[str, str]) -> Row:
    # Children overlap, so only Self may be added up.
    row: Row = {"percent": number((cells.get("Self") or cells["Overhead"]).partition("%")[0])}
    if "Samples" in cells:
        row["samples"] = number(cells["Samples"].split()[0])
    if image := cells.get("Shared Object") or cells.get("Source Shared Object"):
        # With a space for a separator, perf pads with dots.
        row["image"] = image.rstrip(".")
    return row | {"symbol": (cells.get("Symbol") or cells["Source Symbol"])[len("[.] ") :]}
