"""A diagnosis, as text and as JSON."""

import textwrap
from collections.abc import Iterable
from dataclasses import asdict

from slicetime.diagnosis.diagnose import Diagnosis
from slicetime.diagnosis.timing import Live
from slicetime.output.stats_text import headline, run_title
from slicetime.output.text import counted, duration, percent, table
from slicetime.timeline.run import Run

WIDTH, BAR_WIDTH = 88, 30
STAGES = {
    "application": "input, decoding, filters, pacing",
    "lookahead": "deciding frame types",
    "serial": "the caller's own work in x264",
    "workers": "encoding slices",
    "unknown": "not in the trace",
}
DELAYS = {
    "lookahead": "lookahead",
    "b_frames": "B-frames",
    "lookahead_and_b_frames": "lookahead and B-frames",
    "frame_threads": "frame threads",
}


def verdict(diagnosis: Diagnosis) -> str:
    return f"bottleneck: {diagnosis.bottleneck} ({diagnosis.summary})"


def verdict_line(run: Run, diagnosis: Diagnosis) -> str:
    return f"run {run.number}: {headline(run)}; {verdict(diagnosis)}"


def diagnosis_text(run: Run, diagnosis: Diagnosis) -> str:
    shares = [
        [stage, percent(share), "#" * round(share * BAR_WIDTH), STAGES[stage]]
        for stage, share in sorted(diagnosis.shares.items(), key=lambda item: -item[1])
        if share
    ]
    sections = [
        f"{run_title(run)}: {headline(run)}\n{verdict(diagnosis)}",
        _section("where the time goes", table(shares, left=(0, 2, 3))),
        _section("evidence", _bullets(diagnosis.evidence)),
        _section("advice", _bullets(diagnosis.advice)),
    ]
    if diagnosis.latency:
        rows = [
            [DELAYS[cause], counted(delay.frames, "frame"), f"{delay.ms:,.1f} ms"]
            for cause, delay in diagnosis.latency.items()
        ]
        speed = f"{diagnosis.live.fps:g} fps" if diagnosis.live else "this speed"
        sections.append(_section(f"latency at {speed}", table(rows)))
    if diagnosis.live:
        sections.append(_section(f"live at {diagnosis.live.fps:g} fps", _live(diagnosis.live)))
    return "\n\n".join(sections)


def diagnosis_json(run: Run, diagnosis: Diagnosis) -> dict[str, object]:
    return {"run": run.number, "frames": run.frame_count, "fps": run.fps, **asdict(diagnosis)}


def _live(live: Live) -> str:
    if live.headroom is None:
        headroom = "not measurable, as the input is paced"
    else:
        headroom = f"{'at most ' if live.paced else ''}{live.headroom:+.0%}"
    rows = [
        ["late frames", f"{live.late_frames:,} of {live.frames:,}"],
        ["longest burst", counted(live.longest_burst, "frame")],
        ["worst backlog", f"{live.max_backlog_frames:.1f} frames, {duration(live.max_backlog_us)}"],
        ["headroom", headroom],
        *(
            [f"frame {stall.frame}", f"took {duration(stall.gap_us)}, mostly in: {stall.cause}"]
            for stall in live.worst
        ),
    ]
    return table(rows, left=(0, 1))


def _section(title: str, body: str) -> str:
    return f"{title}:\n{textwrap.indent(body, '  ')}"


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(
        textwrap.fill(f"- {sentence}", WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for sentence in sentences
    )
