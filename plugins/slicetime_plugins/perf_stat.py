"""`perf stat`: plain, with `-x`, and with `-I`."""

import itertools
import re
from pathlib import Path

from slicetime import Report, SlicetimeError, hookimpl, read_text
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
)
CSV_ROW = loose(
    rf"(?<!\S)(?:{TIME}[,;|])?(?:{SCOPE}[,;|](?:\d{{1,4}}[,;|](?=[\d<]))?)?"
    rf"(?P<count>{MISSING}|\d{{1,20}}(?:[.,]\d{{2,6}})?)(?P<mark>[,;|])(?P<unit>[A-Za-z]{{0,9}})(?P=mark)"
    r"(?P<event>[A-Za-z][^\s,;|/]{0,200}+(?:/[^\s/]{0,200}+/\w{0,9})?)(?P=mark)"
    r"(?:[\d.,]{1,7}%(?P=mark))?\d{1,20}(?P=mark)(?P<running>\d{1,3}[.,]\d\d)"
)
# After the running share come a metric and its unit, which may both be empty.
WHOLE_CSV_LINE = re.compile(r"\d[.,]\d\d[,;|][\d.,]*[,;|][^\d\n]*$")
RUNNING = re.compile(r"[(\[]\s?(\d{1,3}[.,]\d\d)%[)\]]")


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """perf stat"""
    if '"counter-value"' in head:
        raise SlicetimeError("perf stat -j is not supported; use -x, instead")
    elapsed_s, notes = None, []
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
    elif CSV_ROW.search(head):
        text = read_text(path)
        counts = [_count(row, number(row["running"])) for row in CSV_ROW.finditer(text)]
        cut = without_unfinished_line(text)[1] and not WHOLE_CSV_LINE.search(text[-200:])
    else:
        return None

    if timed := [count for count in counts if count.end_s is not None]:
        # Totals must cover the same time for every event, so an unfinished interval goes.
        first, last = ([c.event for c in timed if c.end_s == timed[at].end_s] for at in (0, -1))
        counts = timed if first == last else timed[: -len(last)]
        cut |= first != last
    if not counts:
        raise SlicetimeError("this perf stat report has no whole row; copy more of it")
    return counts_report(counts, elapsed_s, notes, [CUT_SHORT] * cut)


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
        scope=row["scope"],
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
