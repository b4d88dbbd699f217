"""OProfile's `opreport`, by symbol or by image."""

import re
from collections.abc import Iterator
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._columns import Column, Layout, unplaced
from slicetime_plugins._profile import profile_report, shortened
from slicetime_plugins._reading import Row, loose, measured, number, tidy

HEADER = loose(
    r"(?P<vma>vma )?(?P<groups>(?:samples (?:cum\. samples )?% (?:cum\. % )?(?:diff % )?){1,512}+)"
    r"(?P<location>linenr info )?(?P<image>image name )?(?P<app>app name )?symbol name"
    r"|(?P<by_image>(?:samples\|\s*+%\|\s*+(?:diff %\|\s*+)?){1,512}+)-{9,}"
)
PERCENT = r"(?:\d{1,3}[.,]\d{3,4}|\d[.,]\de-\d\d|0)"
PHRASE = r"\(no location information\)|\S++(?: \(tgid:\d+ range:\S++| \(deleted\))?"
EVENT = loose(r"Counted (\S{1,200}) events")
CPU = loose(r"Samples on CPU (\d{1,6})")
# Half the last decimal of a percentage, and a little for floating point.
ROUNDING = 0.00006


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """OProfile opreport"""
    if "samples" not in head or not (header := HEADER.search(head)):
        return None
    if loose("diff %").search(header[0]):
        raise SlicetimeError("a differential opreport is not supported; report each profile alone")
    preamble, body = head[: header.start()], read_text(path)[header.end() :]
    groups = _group_names(header, preamble)
    indent = re.sub(r"\S.*", "", preamble.rpartition("\n")[2])
    found = list(_rows(header, body, groups, indent))
    rows = [row for row in found if row]
    if sum(float(row["percent"] or 0) for row in rows) > 101:
        raise SlicetimeError(
            "an opreport with --callgraph or --details that lost its indentation is not supported, "
            "nor are several in one file; use one plain opreport -l"
        )

    listed, percent = (sum(float(row[key] or 0) for row in rows) for key in ("samples", "percent"))
    whole = _is_whole(rows)
    estimate = round(100 * listed / percent) if percent and not whole else None
    metrics = {
        "total_samples": (int(listed) if whole else None, "samples"),
        "listed_samples": (None if whole else int(listed), "samples"),
        "estimated_total_samples": (estimate, "samples"),
    }
    notes = [f"Shares are of {groups[0]}."] if len(groups) > 1 or EVENT.search(preamble) else []
    if header["by_image"]:
        notes.append("This report lists images; run opreport -l for symbols and stages.")
    warnings = [] if whole else [shortened(percent)]
    if warnings and not body[-1:].isspace():
        warnings[0] += ", and the last name may be cut"
    return profile_report(
        "OProfile report", rows, measured(metrics), notes, warnings + unplaced(found.count(None))
    )


def _group_names(header: re.Match[str], preamble: str) -> list[str]:
    """The columns repeat per event, CPU or thread, and only the preamble names them."""
    count = len(re.findall(r"(?<!cum\.\s)samples", tidy(header[0])))
    for names in ([f"CPU {cpu}" for cpu in CPU.findall(preamble)], EVENT.findall(preamble)):
        if len(names) == len(set(names)) == count:
            return names
    return [f"column {place + 1}" for place in range(count)]


def _rows(header: re.Match[str], body: str, groups: list[str], indent: str) -> Iterator[Row | None]:
    """None for a row that does not fit the columns."""
    cumulative = "cum." in header[0]
    group = (
        rf"\d{{1,15}} \d{{1,15}} {PERCENT} {PERCENT} " if cumulative else rf"\d{{1,15}} {PERCENT} "
    )
    vma = r"[0-9a-f]{8,16} " if header["vma"] else ""
    start = loose(rf"(?<!\S){vma}((?:{group}){{{len(groups)}}})")
    columns = [Column(name, PHRASE) for name in ("location", "image", "app") if header[name]]
    layout = Layout([*columns, Column("symbol", r"\S.*")])

    lines = body.strip("\n").splitlines()
    for line in lines:
        margin = line.removeprefix(indent)
        # Callers, callees, addresses and an image's libraries are indented under their owner.
        nested = margin.startswith("\t" if header["by_image"] else (" ", "\t"))
        if nested and len(lines) > 1:
            continue
        pieces = start.split(line)
        for cells, rest in zip(map(str.split, pieces[1::2]), pieces[2::2], strict=True):
            if not (texts := layout.place(rest.rstrip().removesuffix(" ..."))):
                yield None
                continue
            step = len(cells) // len(groups)
            samples, percents = map(number, cells[::step]), map(number, cells[step // 2 :: step])
            row: Row = {"samples": next(samples), "percent": next(percents)}
            for name, count, percent in zip(groups[1:], samples, percents, strict=True):
                row |= {f"samples ({name})": count, f"percent ({name})": percent}
            yield row | texts


def _is_whole(rows: list[Row]) -> bool:
    """The total is never printed, but the percentages tell whether the rows add up to it."""
    total = sum(float(row["samples"] or 0) for row in rows)
    return bool(total) and all(
        abs(100 * float(row["samples"] or 0) / total - float(row["percent"] or 0)) <= ROUNDING
        for row in rows
    )
