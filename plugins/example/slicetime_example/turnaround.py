from slicetime import Phase, hookimpl


@hookimpl
def slicetime_phases() -> list[Phase]:
    return [Phase(name="turnaround", start="thread_create", stop="join.")]
