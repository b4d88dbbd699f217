"""What a stream's judge found, as incidents, failures, rows and JSON."""

from collections.abc import Iterator

from slicetime import Incident
from slicetime_plugins.x264.live import BEHIND_US, Episode, Stream
from slicetime_plugins.x264.words import counted, duration

CAUSES = {
    "application": "no picture came",
    "lookahead": "the lookahead was slow",
    "serial": "the caller's work in x264 was slow",
    "workers": "encoding was slow",
    "stopped": "the process got no CPU time",
    "unknown": "the trace does not show why",
}
# When watching, a stream counts as late for this long after an incident.
RECENT_US = 2_000_000
MAX_LISTED = 1000


def incidents(stream: Stream) -> list[Incident]:
    def incident(episode: Episode, text: str) -> Incident:
        return Incident(t_us=episode.t_us, duration_us=episode.duration_us, text=text)

    found = [
        incident(e, f"stalled for {duration(e.duration_us)}: {CAUSES[e.cause]}")
        for e in stream.stalls
    ]
    found += (
        incident(e, f"{counted(e.amount, 'picture')} dropped before x264") for e in stream.drops
    )
    found += (
        incident(e, f"fell {duration(e.amount)} behind: {CAUSES[e.cause]}")
        for e in stream.overloads
        if e.cause != "stall"
    )
    return sorted(found, key=lambda each: each.t_us)


def behind_us(stream: Stream) -> int:
    """Start-up is no fault, but a stream that is behind has that to make up as well."""
    return round(stream.behind_us + stream.start_up_us * (stream.behind_us > BEHIND_US))


def failures(stream: Stream, latency_us: float | None, budget_us: float | None) -> Iterator[str]:
    if stream.stalls:
        longest = duration(max(each.duration_us for each in stream.stalls))
        count = len(stream.stalls)
        yield (
            f"it stalled for {longest}"
            if count == 1
            else f"it stalled {count:,} times, for up to {longest}"
        )
    if stream.drops:
        yield f"{counted(sum(each.amount for each in stream.drops), 'picture')} never reached x264"
    if stream.behind_us > max(BEHIND_US, 1e6 / stream.fps):
        yield f"it ended {duration(behind_us(stream))} behind"
    elif overloads := [each.amount for each in stream.overloads if each.cause != "stall"]:
        yield f"it fell {duration(max(overloads))} behind"
    if budget_us and latency_us and latency_us > budget_us:
        yield f"its p95 latency of {duration(latency_us)} is over {duration(budget_us)}"


def is_on_time_now(stream: Stream) -> bool:
    episodes = (each[-1] for each in (stream.stalls, stream.drops, stream.overloads) if each)
    since_us = stream.latest_us - stream.start_us - RECENT_US
    return all(each.t_us + each.duration_us < since_us for each in episodes)


def live_json(
    stream: Stream, latency_us: float | None, headroom: float | None, *, paced: bool, keeps_up: bool
) -> dict[str, object]:
    return {
        "fps": stream.fps,
        "keeps_up": keeps_up,
        "stalls": [
            {"t_us": e.t_us, "duration_us": e.duration_us, "cause": e.cause}
            for e in stream.stalls[:MAX_LISTED]
        ],
        "dropped_frames": sum(each.amount for each in stream.drops) if stream.has_pts else None,
        "behind_us": behind_us(stream),
        "max_behind_us": max([behind_us(stream), *(each.amount for each in stream.overloads)]),
        "p95_latency_us": latency_us,
        "max_latency_us": stream.latency_us(1),
        "frames": stream.frames,
        "late_frames": stream.late_frames,
        "longest_burst": stream.longest_burst,
        "max_backlog_frames": stream.max_backlog_us * stream.fps / 1e6,
        "max_backlog_us": round(stream.max_backlog_us),
        "headroom": headroom,
        "paced": paced,
        "worst": [
            {"frame": frame, "gap_us": gap_us, "cause": cause}
            for frame, gap_us, cause in stream.worst
        ],
    }


def live_rows(
    stream: Stream, latency_us: float | None, headroom: float | None, *, paced: bool
) -> list[list[str]]:
    rows = [
        ["late frames", f"{stream.late_frames:,} of {stream.frames:,}"],
        ["worst backlog", duration(stream.max_backlog_us)],
        ["behind at the end", duration(behind_us(stream))],
    ]
    if latency_us is not None:
        most_us = max(latency_us, stream.latency_us(1) or 0)
        rows.append(["latency", f"{duration(latency_us)} at p95, and up to {duration(most_us)}"])
    if headroom is not None:
        rows.append(["headroom", f"{'at most ' * paced}{headroom:+.0%}"])
    return rows


def advice(stream: Stream) -> Iterator[str]:
    causes = {each.cause for each in (*stream.stalls, *stream.overloads)}
    if causes & {"application", "stopped"}:
        yield (
            "At those times the source, the output or the whole process paused, and x264 had "
            "nothing to do. Look at the network, the disk, and whatever may stop the process."
        )
    if causes & {"lookahead", "serial", "workers"}:
        yield (
            "At those times x264 was too slow. Leave it more headroom: a faster preset, or CPUs "
            "that nothing else uses."
        )
    if stream.drops:
        yield "The pictures were lost before x264 got them: look at the source and leaky queues."
