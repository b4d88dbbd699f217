"""Encoders' present state: as a screen, as JSON, and for Prometheus."""

from collections.abc import Sequence
from pathlib import Path

from slicetime.analysis.monitor import Status
from slicetime.output.files import replacing
from slicetime.output.stats_text import describe_encoder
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
    incidents = [(each, status.run.number) for status in statuses for each in status.incidents]
    latest = sorted(incidents, key=lambda pair: -pair[0].t_us)[: max(1, height - len(lines) - 5)]
    rows = [[clock_time(each.t_us), f"run {number}", each.text] for each, number in latest]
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
        "keeps_up": status.keeps_up,
    }


def save_prometheus(path: Path, statuses: Sequence[Status]) -> None:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"slicetime_{name}", meaning, ["run", "settings", *labels], registry=registry)

    fps, keeps_up = gauge("fps", "Frames per second."), gauge("keeps_up", "1 if it is on time.")
    latency = gauge("latency_seconds", "From picture in to packet out.", "stat")
    behind = gauge("behind_seconds", "How far the stream is behind its clock.")
    frozen, bottleneck = (
        gauge("frozen", "1 while nothing happens."),
        gauge("bottleneck", "What limits it.", "name"),
    )
    for status in (each for each in statuses if each.state != "ended" or each.fps):
        for metric, labels, value, unit in (
            (fps, (), status.fps, 1),
            (keeps_up, (), status.keeps_up, 1),
            (latency, ("p50",), status.latency.p50_us, 1e6),
            (latency, ("max",), status.latency.max_us, 1e6),
            (behind, (), status.behind_us, 1e6),
            (frozen, (), status.state == "frozen", 1),
            (bottleneck, (status.bottleneck,), 1, 1),
        ):
            if value is not None:
                metric.labels(status.run.number, describe_encoder(status.run), *labels).set(
                    value / unit
                )
    with replacing(path) as draft:
        draft.write_bytes(generate_latest(registry))


def _row(status: Status) -> list[str]:
    state = {True: "keeps up", False: "LATE", None: "running"}[status.keeps_up]
    return [
        str(status.run.number),
        printable(status.run.settings.get("resolution", MISSING), 10),
        MISSING if status.fps is None else f"{status.fps:.1f}",
        *map(_brief, (status.latency.p50_us, status.latency.max_us, status.behind_us)),
        printable(status.bottleneck, 12),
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
