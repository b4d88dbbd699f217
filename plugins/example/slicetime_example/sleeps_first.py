from collections.abc import Iterator

from slicetime import Cause, Command, Remedy, hookimpl


@hookimpl
def slicetime_causes(command: Command) -> Iterator[Cause]:
    start_us, end_us = command.pause_before(command.runs[0])
    if any(process.name == "sleep" for process in command.processes(start_us, end_us)):
        yield Cause(
            name="sleeps_first",
            summary="the script sleeps before it encodes",
            remedy=Remedy(change="Take out the sleep"),
            time_us=end_us - start_us,
        )
