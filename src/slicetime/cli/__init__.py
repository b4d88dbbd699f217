"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import gc
import importlib.metadata
import io
import os
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from slicetime.cli import (
    compare,
    console,
    diagnose,
    export,
    metrics,
    plot,
    plugins,
    predict,
    record,
    report,
    stats,
    summary,
    sweep,
    tune,
    watch,
)
from slicetime.errors import SlicetimeError, SlicetimeWarning

COMMANDS = (
    record.record,
    diagnose.diagnose,
    tune.tune,
    predict.predict,
    watch.watch,
    summary.summary,
    stats.stats,
    plot.plot,
    report.report,
    export.export,
    compare.compare,
    sweep.sweep,
    metrics.metrics,
    plugins.plugins,
)


class SummaryByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and console.is_terminal(sys.stdin):
            args = ["--help"]
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            self._catch_typo(args[0] if args else "-")
            args = ["summary", *args]
        return super().parse_args(ctx, args)

    def _catch_typo(self, word: str) -> None:
        import difflib

        close = difflib.get_close_matches(word, self.commands, n=1, cutoff=0.7)
        if close and word.isalpha() and not os.access(word, os.F_OK):
            raise SlicetimeError(f"no command or file {word!r}; did you mean '{close[0]}'?")


class PlainCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer would show each argument's Python type."""
        arguments, options = [], []
        for param in self.get_params(ctx):
            if isinstance(param, TyperArgument):
                arguments.append((param.metavar, param.help))
            elif row := param.get_help_record(ctx):
                options.append(row)
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


app = typer.Typer(
    cls=SummaryByDefault,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    subcommand_metavar="[COMMAND] [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in COMMANDS:
    # Everything after a wrapped command's first word is its own.
    wraps = command.__name__ in ("record", "sweep", "tune")
    app.command(cls=PlainCommand, context_settings={"allow_interspersed_args": not wraps})(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        console.result(f"slicetime {importlib.metadata.version('slicetime')}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find out why an x264 encode is slow, late or not using your cores.

    \b
      slicetime record -o run.log -- ffmpeg -i in.mp4 -c:v libx264 out.mp4
      slicetime diagnose run.log
      slicetime plot run.log -o run.png

    Without a command, 'slicetime [-v] [LOG...]' prints the summary.
    """


def run(args: list[str]) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("default", SlicetimeWarning)
        warnings.showwarning = lambda message, *_: console.warn(str(message))
        try:
            if args and not any(word.startswith("-") or word.isalpha() for word in args):
                # Only traces are named, and parsing that would take a fifth of a small one's time.
                summary.print_summary(args)
                return 0
            return int(app(args, prog_name="slicetime", standalone_mode=False) or 0)
        except typer.Exit as done:
            return done.exit_code
        except SlicetimeError as error:
            console.note(str(error))
        except typer.TyperException as error:
            context = getattr(error, "ctx", None)
            where = context.command_path if context else "slicetime"
            reason = getattr(error, "format_message", error.__str__)()
            console.note(f"{' '.join(reason.split()).rstrip('.')}; see '{where} --help'")
        except KeyboardInterrupt:
            return console.INTERRUPTED
        except SystemExit:
            raise
        except BaseException:  # A panic in polars is no Exception.
            return console.own_fault()
        return console.BAD_INPUT


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Importing makes many objects and no garbage.
    gc.set_threshold(200_000)
    # Once glibc has freed a block this large, it reuses smaller ones without new page faults.
    bytes(16 << 20)
    status = run(sys.argv[1:])
    # Spares the interpreter a last walk over everything that polars and matplotlib imported.
    gc.freeze()
    sys.exit(status)
