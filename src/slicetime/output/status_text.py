"""Encoders' present state: as a screen and as JSON."""

from collections.abc import Sequence

from slicetime.analysis.monitor import Status
from slicetime.output.text import MISSING, clock_time, duration, printable, table

LEVELS = " ▁▂▃▄▅▆▇█"
LEAST_HISTORY = 8


def screen(title: str, statuses: Sequence[Status], width: int, height: int) -> str:
    if not statuses:
        return printable(f"{title}: waiting for an encoder", width)
    rows = [["run", "size", "fps", "latency", "max", "behind", "bottleneck", "state"]]
    rows += map(_row, statuses)
    lines = table(rows, left=(1, 6, 7)).splitlines()
    used = max(map(len, lines)) + 2
    if (room := width - used - 1) >= LEAST_HISTORY:
        charts = ["fps so far", *(_sparkline(status.history[-room:]) for status in statuses)]
        lines = [
            f"{line:<{used}}{chart}".rstrip() for line, chart in zip(lines, charts, strict=True)
        ]
    incidents = [
        (status.began_us + each.t_us, status.run.number, each.text)
        for status in statuses
        for each in status.incidents
    ]
    latest = sorted(incidents, reverse=True)[: max(1, height - len(lines) - 5)]
    rows = [[clock_time(t_us), f"run {number}", text] for t_us, number, text in latest]
    below = (
        ["latest incidents:", *table(rows, left=(1, 2)).splitlines()] if rows else ["no incidents"]
    )
    return "\n".join(printable(line, width) for line in [title, "", *lines, "", *below])


def status_json(status: Status) -> dict[str, object]:
    return {
        "run": status.run.number,
        "encoder": status.run.encoder,
        "state": status.state,
        "fps": status.fps,
        "latency": {"p50_us": status.latency.p50_us, "max_us": status.latency.max_us},
        "behind_us": status.behind_us,
        "bottleneck": status.bottleneck,
        "application": status.application,
        "keeps_up": status.keeps_up,
        "frames": status.frames,
        "dropped_frames": status.dropped_frames,
        "stalls": status.stalls,
        "restarts": status.restarts,
    }


def part_of(status: Status) -> str:
    """The application's part that holds x264 up. A stream on time only waits for its source."""
    if status.bottleneck != "application" or status.keeps_up or not status.application:
        return ""
    part = max(status.application, key=status.application.__getitem__)
    return "" if part == "other" else part


def _row(status: Status) -> list[str]:
    state = {True: "keeps up", False: "LATE", None: "not judged"}[status.keeps_up]
    limit = ": ".join(filter(None, [status.bottleneck, part_of(status).removeprefix("video_")]))
    return [
        str(status.run.number),
        printable(status.run.settings.get("resolution", MISSING), 10),
        MISSING if status.fps is None else f"{status.fps:.1f}",
        *map(_brief, (status.latency.p50_us, status.latency.max_us, status.behind_us)),
        MISSING if status.keeps_up or status.state == "ended" else printable(limit, 20),
        {"running": state, "frozen": "FROZEN", "ended": "ended"}[status.state],
    ]


def _brief(us: int | None) -> str:
    return f"{us / 1000:.0f} ms" if us is not None and us < 999_500 else duration(us)


def _sparkline(history: Sequence[float | None]) -> str:
    top = max(filter(None, history), default=1)
    return (
        "".join(
            "?" if fps is None else LEVELS[round(fps / top * 8)] if fps else "_" for fps in history
        )
        .lstrip("?")
        .replace("?", " ")
    )
