from slicetime import Look, Phase, Pipeline, hookimpl


@hookimpl
def slicetime_phases() -> list[Phase]:
    return [Phase(name="turnaround", start="thread_create", stop="join.")]


@hookimpl
def slicetime_pipelines() -> list[Pipeline]:
    look = Look(colour="#66CC33", meaning="hand-over to collection")
    return [Pipeline(name="mine", work="turnaround", looks={"turnaround": look})]
