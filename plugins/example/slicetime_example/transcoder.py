from slicetime import Look, Phase, Pipeline, hookimpl

LOOKS = {
    "decode": Look(colour="#009E73", meaning="unpacking a picture"),
    "scale": Look(colour="#E69F00", meaning="halving its size"),
    "queued": Look(colour="#d9d9d9", meaning="until an encoder is free", kind="delay"),
    "encode": Look(colour="#0072B2", meaning="compressing it"),
}


@hookimpl
def slicetime_phases() -> list[Phase]:
    return [
        Phase(name="decode", start="decode_begin", stop="decode_end"),
        Phase(name="scale", start="scale_begin", stop="scale_end"),
        Phase(name="queued", start="scale_end", stop="encode_begin"),
        Phase(name="encode", start="encode_begin", stop="encode_end"),
    ]


@hookimpl
def slicetime_pipelines() -> list[Pipeline]:
    return [Pipeline(name="transcoder", enters="decode_begin", work="encode", looks=LOOKS)]
