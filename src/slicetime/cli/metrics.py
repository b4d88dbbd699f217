from pathlib import Path
from typing import Annotated

import typer

from slicetime.cli import console, options
from slicetime.cli.reports import for_charts, read_reports
from slicetime.output.files import check_destination
from slicetime.output.text import as_json
from slicetime.plugins import Plugins


def metrics(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="REPORT", help="Output of OProfile, perf, LIKWID or JMH."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also draw a .png, .svg or .pdf."),
    ] = None,
    json: options.Json = False,
    plugin: options.PluginSpecs = None,
) -> None:
    """Read a profiler's report, recognised by its content."""
    from slicetime.output.report_text import report_json, report_text

    if output:
        check_destination(output, options.CHART_EXTENSIONS, paths)
    reports = read_reports(paths, Plugins(plugin or ()))
    if output:
        from slicetime.output.panels import panels_of, save_panels

        save_panels(output, panels_of(for_charts(reports), tracks=True))
    if json:
        console.result(as_json({"reports": [report_json(*report) for report in reports]}))
    else:
        console.result("\n\n".join(report_text(*report) for report in reports))
