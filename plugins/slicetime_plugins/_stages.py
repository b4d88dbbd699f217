"""Which stage of an encode a symbol belongs to."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    name: str
    phase: str | None
    """The phase that it mostly runs in."""
    pattern: str
    in_x264: bool | None = True


UNKNOWN = Stage("unknown", None, "", None)
OUTSIDE = Stage("unknown", None, "", in_x264=False)
# The first match wins. A pattern is matched at the start of a name, after x264's prefix.
STAGES = (
    Stage(
        "lookahead",
        "lookahead",
        r"slicetype|lookahead|scenecut|macroblock_tree|mbtree|frame_init_lowres|vbv_lookahead"
        r"|frame_expand_border_lowres|weights?_(?:analyse|cost)|lowres",
    ),
    Stage(
        "picture copy",
        "prolog_cp",
        r"plane_copy|frame_copy_picture|frame_expand_border_mod16|get_plane_ptr",
    ),
    Stage(
        "rate control",
        "prolog_rc",
        r"ratecontrol|rc_|rate_estimate|(?:get|clip)_qscale|qp2qscale|qscale2|adaptive_quant"
        r"|ac_energy|predict_(?:row_)?size|row_bits|update_(?:vbv|predictor)|hrd_|speedcontrol"
        r"|threads?_\w+_ratecontrol",
    ),
    Stage("deblock", "slice", r"deblock|(?:frame|macroblock)_\w*deblock|fdec_filter_row"),
    Stage(
        "analysis",
        "slice",
        r"(?:macroblock_|mb_)?analyse|refine_|rd_cost|intra_rd|mb_predict_mv|mb_load_mv"
        r"|macroblock_(?:probe_skip|size_)|psy_trellis|mb_cache_fenc|ssd_(?:mb|plane)"
        r"|me_(?:search|refine)|pixel_ads|predictor_",
    ),
    Stage(
        "transform",
        "slice",
        r"(?:sub|add)\d+x\d+_i?dct|i?dct\d|(?:de)?quant|trellis|zigzag|decimate_score|idct_dequant"
        r"|optimize_chroma|denoise_dct|noise_reduction|macroblock_encode|mb_encode|mb_optimize",
    ),
    Stage(
        "entropy coding",
        "slice",
        r"cabac|cavlc|block_residual|coeff_(?:last|level_run)|macroblock_write|nal_|bs_write"
        r"|(?:sei|sps|pps|slice_header)_|encoder_encapsulate_nals|bitstream_",
    ),
    Stage(
        "shared primitives",
        None,
        r"pixel_|predict_\d|predict_lossless|intra_sa|hadamard|mc_|mb_mc|get_ref|hpel_filter"
        r"|prefetch_|(?:load|store)_(?:de)?interleave|mem(?:cpy|zero)_aligned|macroblock_cache"
        r"|frame_filter|(?:frame_)?expand_border|integral_init|weight_|field_vsad|cpu_emms",
    ),
    Stage(
        "mux",
        "between_frames",
        r"(?:ts|mk|flv|mov|mkv|mpegts|lsmash|av|av_interleaved)_write|avio_w|\w*_mux|increase_pcr"
        r"|write_(?:packet|adaptation|padding|pat|pmt|crc|frame)",
        in_x264=False,
    ),
    Stage(
        "input and filters",
        "between_frames",
        r"(?:ff_)?(?:yuv\w*2|rgb\w*2|[hv][Ss]cale|sws?_?[Ss]cale|sws_|\w+To(?:Y|UV))|\w*decode_"
        r"|\w*_filter(?:$|_frame|_queue)|filter_(?:frame|slice|line)|initFilter|obe_scale|DeckLink"
        r"|ff_(?:h264|hevc|vp9|mpeg|put|avg|yadif|bwdif|simple_idct)|avfilter|av_image|read_frame",
        in_x264=False,
    ),
)
OTHER_X264 = Stage("other x264", None, "")
PREFIX = re.compile(r"_?x264_(?:8_|10_)?")
INSIDE_STAGES = tuple(stage for stage in STAGES if stage.in_x264)
OUTSIDE_STAGES = tuple(stage for stage in STAGES if not stage.in_x264)
SYSTEM = re.compile(r"vmlinux|kernel|vdso|(?:^|/)(?:libc|libm|libpthread|ld)[-.]")
LIBRARY = re.compile(r"\.(?:so|ko|dll|dylib)\b")
# Longer than any pattern needs.
NAME_LETTERS = 80


def stage_of(symbol: str, image: str, *, x264_is_shared: bool) -> Stage:
    """The image decides the side where it can. x264 may be linked into any program or library."""
    prefix = PREFIX.match(symbol)
    name = symbol[prefix.end() if prefix else 0 :][:NAME_LETTERS].partition(".")[0]
    if SYSTEM.search(image):
        return OUTSIDE
    if prefix or "libx264" in image:
        return _first_match(INSIDE_STAGES, name) or OTHER_X264
    if image and (x264_is_shared or LIBRARY.search(image)):
        return _first_match(OUTSIDE_STAGES, name) or OUTSIDE
    return _first_match(STAGES, name) or UNKNOWN


def _first_match(stages: tuple[Stage, ...], name: str) -> Stage | None:
    return next((stage for stage in stages if re.match(stage.pattern, name)), None)
