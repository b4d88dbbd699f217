"""Known causes: input that is decoded only to be thrown away."""

from slicetime.advise.causes.scene import Scene, of_a_run
from slicetime.advise.proposal import Proposal, ffmpeg_proposal
from slicetime.advise.shapes import Shape, names
from slicetime.command.edit import Edit, FileOption, Move, Remove, Set
from slicetime.command.ffmpeg import seconds_in
from slicetime.model.command import Cause

# Starting ffmpeg, and decoding from the keyframe before the cut, take about this long anyway.
SEEK_US = 200_000
# Only a container with an index takes ffmpeg to the keyframe before the cut.
PLAIN_CUT = Shape(inputs=names("mp4 mkv"), output_options=names("ss t to frames"))


@of_a_run
def late_seek(scene: Scene) -> Cause | None:
    skipped_s = scene.setup.given.skipped_s
    start_us, end_us = scene.before_first_picture
    process = scene.command.process_of(scene.run, start_us, end_us) if skipped_s >= 1 else None
    # A pipe cannot seek, and a live source has to be waited for.
    if not process or "read/pipe" in process.doing or process.demand < 0.3:
        return None
    decoding_us = (end_us - start_us) * min(1, process.demand)
    return Cause(
        name="late_seek",
        summary=f"ffmpeg decodes {skipped_s:g} s of the input and throws it away, for "
        f"{decoding_us / 1e6:.1f} s before the first picture",
        remedy=_seek_first(scene, skipped_s),
        time_us=max(0, decoding_us - SEEK_US),
        saves="about",
        explains=("before_first_picture",),
        run=scene.run,
    )


def _seek_first(scene: Scene, skipped_s: float) -> Proposal:
    files = scene.setup.given.ffmpeg.files
    seeking = (n for n, file in enumerate(files) if not file.is_input and file.values("ss"))
    place = next(seeking, scene.last_file)
    output = files[place]
    first_input = next((n for n, file in enumerate(files) if file.is_input), 0)
    edits: list[Edit] = [Move(FileOption(place, "ss"), first_input)] if output.values("ss") else []
    if edits and (end_s := seconds_in(output.value("to"))) is not None:
        # The output's clock then starts at the cut. Beside -t, ffmpeg ignores -to.
        edits.append(Remove(FileOption(place, "to")))
        if not output.values("t"):
            edits.append(Set(FileOption(place, "t"), f"{round(end_s - skipped_s, 6):.12g}"))
    return ffmpeg_proposal(
        scene.setup,
        "Seek before the input, not after it",
        edits,
        safe_in=PLAIN_CUT,
        can_be_tried=True,
        cost="The cut has the same pictures.",
        check="With -ss before -i, all outputs, filters and subtitles count their time from the "
        "cut, and copied streams start at a keyframe. In MPEG-TS, seek to over a keyframe interval "
        "earlier, and skip the rest after -i. Compare each output's first seconds, sound and "
        "length with the original's.",
        doubt="" if len(output.values("ss")) == 1 else "it has several -ss",
    )
