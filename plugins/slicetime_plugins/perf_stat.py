"""`perf stat`: plain, with `-x`, and with `-I`."""

import itertools
import re
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._columns import unplaced
from slicetime_plugins._counts import Count, counts_report
from slicetime_plugins._reading import CUT_SHORT, Number, loose, number, without_unfinished_line

TITLE = loose(r"Performance counter stats for")
TITLE_END = loose(r"'(?: \(\d+ runs\))?:\s")
INTERVAL_TITLE = loose(r"# time (?:\w{1,9} ){0,2}counts")
ELAPSED = loose(r"(?<!\S)(\d{1,9}[.,]\d{1,9}) (?:\+- \S{1,20} )?seconds time elapsed")

TIME = r"(?P<time>\d{1,9}[.,]\d{9})"
SCOPE = r"(?P<scope>CPU\d+|[SN]\d+(?:-[A-Z]+\d+)*+(?=.\s*\d{1,4}\D))"
MISSING = r"<not (?:supported|counted)>"
SPACED_COUNT = r"\d{1,3}(?:[\x20\u202f]\d{3}){1,6}(?:,\d\d)?"
PLAIN_ROW = loose(
    # A number after `#` is perf's comment on the row, and is consumed so that it is no count.
    rf"# \d\S*+|(?<!\S)(?:{TIME} )?(?:{SCOPE} (?:(?<!CPU.\s)\d{{1,4}} (?=[\d<]))?)?"
    rf"(?P<count>{MISSING}|{SPACED_COUNT}|\d[\d.,'\u2019]{{0,30}}+) "
    r"(?P<unit>(?:msec|ns|Joules|MiB|Bytes) )?+(?!seconds)(?P<event>[A-Za-z]\S{0,200}+)(?=\s)"
    r"(?:\x20++(?P<cgroup>[A-Za-z/]\S{0,200}+)(?=\x20*+[#(\n]))?"
)
# With -x there is no header. The separator is what stands on both sides of the unit.
SEPARATOR = re.compile(
    r"[\d>] *+([^\w.<>\n -]{1,3}?) *+[A-Za-z]{0,9} *+\1 *+[A-Za-z]|\d( )(?:msec|ns)? [a-z]"
)
RUNNING = re.compile(r"[(\[]\s?(\d{1,3}[.,]\d\d)%[)\]]")


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """perf stat"""
    if '"counter-value"' in head:
        raise SlicetimeError("perf stat -j is not supported; use -x, instead")
    elapsed_s, notes, left_out = None, [], 0
    if title := TITLE.search(head):
        text = TITLE_END.split(read_text(path)[title.end() :], maxsplit=1)[-1]
        if later := TITLE.search(text):
            text = text[: later.start()]
            notes.append("Only the first of its reports was read.")
        footer = ELAPSED.search(text)
        elapsed_s, cut = number(footer[1]) if footer else None, not footer
        counts = _plain_counts(text[: footer.start()] if footer else text)
    elif INTERVAL_TITLE.search(head):
        text = read_text(path)
        counts = [count for count in _plain_counts(text + "\n") if count.end_s is not None]
        finished, cut = without_unfinished_line(text)
        # A last line that lacks only its newline names an event that was seen before.
        if cut and len(counts) > len(_plain_counts(finished)):
            cut = counts[-1].event not in {count.event for count in counts[:-1]}
            counts = counts[: len(counts) - cut]
    elif separator := _separator(head):
        counts, cut, left_out = _separated_counts(read_text(path), separator)
    else:
        return None

    if timed := [count for count in counts if count.end_s is not None]:
        # Totals must cover the same time for every event, so an unfinished interval goes.
        first, last = ([c.event for c in timed if c.end_s == timed[at].end_s] for at in (0, -1))
        counts = timed if first == last else timed[: -len(last)]
        cut |= first != last
    if not counts:
        raise SlicetimeError("this perf stat report has no whole row; copy more of it")
    return counts_report(counts, elapsed_s, notes, [CUT_SHORT] * cut + unplaced(left_out))


def _separated_row(separator: str) -> re.Pattern[str]:
    """The fields come in one order, and most of them are optional."""
    mark = r"\x20" if separator == " " else rf"\x20*+{re.escape(separator)}\x20*+"
    letter = rf"[^\s/{re.escape(separator[0])}]"
    return re.compile(
        rf"(?<!\S)(?:{TIME}{mark})?"
        rf"(?:(?P<scope>CPU\d+|[SN]\d+(?:-[A-Z]+\d+)*+|{letter}{{1,16}}-\d+){mark}"
        rf"(?:\d{{1,4}}{mark}(?=[\d<]))?)?"
        rf"(?P<count><not\s(?:supported|counted)>|\d{{1,20}}(?:[.,]\d{{2,6}})?){mark}"
        rf"(?P<unit>[A-Za-z]{{0,9}}){mark}"
        rf"(?P<event>[A-Za-z]{letter}{{0,200}}+(?:/[^\s/]{{0,200}}+/\w{{0,9}})?(?::[a-zA-Z_]+)?){mark}"
        rf"(?:(?P<cgroup>(?:(?!\d[\d.,]*+%?{mark})(?:{letter}|/){{1,200}}+)?){mark})??"
        rf"(?:[\d.,]{{1,7}}%{mark})?\d{{1,20}}{mark}(?P<running>\d{{1,3}}[.,]\d\d)(?![\deE])"
        # Then come a metric and its unit, which may both be empty.
        rf"(?=(?P<end>{mark}[\d.,]*{mark}[^\d\n]*\Z)?)"
    )


def _separator(head: str) -> str | None:
    found = dict.fromkeys(a or b for a, b in SEPARATOR.findall(head[:20_000]))
    return next((each for each in list(found)[:8] if _separated_row(each).search(head)), None)


def _separated_counts(text: str, separator: str) -> tuple[list[Count], bool, int]:
    """Also whether it is cut short, and how many rows do not fit."""
    pattern, (finished, cut) = _separated_row(separator), without_unfinished_line(text)
    rows = list(pattern.finditer(text))
    # A row that only adds a metric has no count, and so begins with empty fields.
    empty = re.compile(rf"^\s*#|(?:{re.escape(separator)}\x20*){{3}}")
    lines = [line for line in finished.splitlines() if line.count(separator) > 3]
    left_out = sum(not pattern.search(line) and not empty.search(line) for line in lines)
    counts = [_count(row, number(row["running"])) for row in rows]
    return counts, cut and not rows[-1]["end"], left_out


def _plain_counts(text: str) -> list[Count]:
    rows = [row for row in PLAIN_ROW.finditer(text) if row["event"]]
    counts = []
    for row, following in itertools.zip_longest(rows, rows[1:]):
        running = RUNNING.search(text, row.end(), following.start() if following else len(text))
        counts.append(_count(row, number(running[1]) if running else None))
    return counts


def _count(row: re.Match[str], running_percent: Number) -> Count:
    missing = row["count"].startswith("<")
    return Count(
        end_s=number(row["time"]),
        scope=" ".join(filter(None, (row["scope"], row["cgroup"]))) or None,
        event=row["event"],
        count=None if missing else _localised(row["count"]),
        unit=(row["unit"] or "").strip() or None,
        running_percent=None if missing else running_percent,
        status=" ".join(row["count"].strip("<>").split()) if missing else None,
    )


def _localised(text: str) -> Number:
    """perf never prints three decimals, so a mark before three digits only groups thousands."""
    decimals = re.search(r"[.,](\d{1,2}|\d{4,})$", text)
    digits = re.sub(r"\D", "", text[: decimals.start()] if decimals else text)
    return number(f"{digits}.{decimals[1]}" if decimals else digits)
