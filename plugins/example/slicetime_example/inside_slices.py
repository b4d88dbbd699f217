from slicetime import Look, Phase, Pipeline, hookimpl

LOOKS = {
    "me": Look(colour="#F0E442", meaning="motion search"),
    "cabac": Look(colour="#EE3377", meaning="entropy coding"),
}


@hookimpl
def slicetime_phases() -> list[Phase]:
    return [Phase(name=name, start=f"{name}_start", stop=f"{name}_stop") for name in LOOKS]


@hookimpl
def slicetime_pipelines() -> list[Pipeline]:
    return [Pipeline(name="inside slices", work="cabac", looks=LOOKS)]
