"""A diagnosis, as text and as JSON."""

import textwrap
from collections.abc import Iterable

from slicetime.model.diagnosis import Diagnosis
from slicetime.model.pipeline import Look
from slicetime.output.stats_text import headline, run_title
from slicetime.output.text import percent, printable, table
from slicetime.tracking.run import Run

WIDTH, BAR_WIDTH = 88, 30
# Keys that every run has, whatever its plugin adds.
NO_DETAILS: dict[str, object] = {"ceilings_fps": {}, "changes": [], "latency": {}, "live": None}


def verdict(diagnosis: Diagnosis) -> str:
    return printable(f"bottleneck: {diagnosis.bottleneck} ({diagnosis.summary})")


def verdict_line(run: Run, diagnosis: Diagnosis) -> str:
    return f"run {run.number}: {headline(run)}; {verdict(diagnosis)}"


def diagnosis_text(run: Run, diagnosis: Diagnosis) -> str:
    stages = run.pipeline.stages
    shares = [
        [name, percent(share), "#" * round(share * BAR_WIDTH), stages.get(name, Look()).meaning]
        for name, share in sorted(diagnosis.shares.items(), key=lambda item: -item[1])
        if share
    ]
    sections = {
        "where the time goes": table(shares, left=(0, 2, 3)),
        "evidence": _bullets(diagnosis.evidence),
        "advice": _bullets(diagnosis.advice),
        **{title: table(rows, left=(0, 1)) for title, rows in diagnosis.tables.items()},
    }
    return "\n\n".join(
        [f"{run_title(run)}: {headline(run)}\n{verdict(diagnosis)}"]
        + [_section(title, body) for title, body in sections.items() if body]
    )


def diagnosis_json(run: Run, diagnosis: Diagnosis) -> dict[str, object]:
    return {
        "run": run.number,
        "frames": run.frame_count,
        "fps": run.fps,
        "bottleneck": diagnosis.bottleneck,
        "summary": diagnosis.summary,
        "shares": dict(diagnosis.shares),
        "evidence": diagnosis.evidence,
        "advice": diagnosis.advice,
        **NO_DETAILS,
        **diagnosis.details,
    }


def _section(title: str, body: str) -> str:
    return f"{printable(title)}:\n{textwrap.indent(body, '  ')}"


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(
        textwrap.fill(
            f"- {printable(sentence)}", WIDTH, subsequent_indent="  ", break_on_hyphens=False
        )
        for sentence in sentences
    )
