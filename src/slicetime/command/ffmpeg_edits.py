"""Applying edits to an ffmpeg command."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from slicetime.command.edit import (
    Edit,
    Edits,
    FileOption,
    FilterAt,
    FilterOption,
    Move,
    Remove,
    Set,
    x264_options,
)
from slicetime.command.encoder import Encoder, with_options
from slicetime.command.ffmpeg import X264_NAMES, Ffmpeg, Option, Video
from slicetime.command.filter_graph import Filter, filters_in, graph_of, moved
from slicetime.errors import SlicetimeError

# ffmpeg's own flags for x264's options. All others go into `-x264-params`.
FLAGS = {
    **{name: name for name in ("threads", "preset", "tune", "rc-lookahead", "crf", "qp")},
    "bframes": "bf",
    "keyint": "g",
}


def edited(ffmpeg: Ffmpeg, edits: Edits) -> Ffmpeg:
    """They apply in turn, so a filter's place is the one that it has after the edits before."""
    for edit in edits:
        ffmpeg = _with_edit(ffmpeg, edit)
    # x264's options go in together, as they may share one string.
    for number, video in enumerate(ffmpeg.videos):
        if video.is_x264 and (options := x264_options(edits, video.encoder)):
            ffmpeg = _with_x264_options(ffmpeg, ffmpeg.videos[number], options)
    return ffmpeg


def options_to_append(options: Mapping[str, object], encoder: Encoder) -> list[Option]:
    """What sets these x264 options from the end of an output's, whatever stands before."""
    # Repeating one option reorders ffmpeg's list, and may let the user's `-threads:v` beat ours.
    is_repeated = len(options) > 1 and bool(options.keys() & encoder.flags.keys())
    return _spelled(options, encoder, as_string=is_repeated or "x264opts" in encoder.flags)


def replaces_unseen(options: Iterable[Option], encoder: Encoder) -> bool:
    return encoder.hides_params and any(option.name == "x264-params" for option in options)


def _with_edit(ffmpeg: Ffmpeg, edit: Edit) -> Ffmpeg:
    match edit:
        case Set(FileOption() as target, value):
            option = Option(f"-{target.name}", None if value is None else str(value))
            return _appended(_without(ffmpeg, target), target.file, [option])
        case Remove(FileOption() as target):
            return _without(ffmpeg, target)
        case Move(FileOption(file, name) as target, to):
            moving = [option for option in ffmpeg.files[file].options if option.name == name]
            return _appended(_without(ffmpeg, target), to, moving)
    if isinstance(edit.target, FilterAt | FilterOption):
        return _with_filter_edit(ffmpeg, edit, edit.target.place)
    return ffmpeg


def _appended(ffmpeg: Ffmpeg, file: int, options: Iterable[Option]) -> Ffmpeg:
    return ffmpeg.with_options(file, [*ffmpeg.files[file].options, *options])


def _without(ffmpeg: Ffmpeg, target: FileOption) -> Ffmpeg:
    """A name such as `c:a` takes only the options for those streams."""
    named = Option(target.name)
    kept = (
        option
        for option in ffmpeg.files[target.file].options
        if option.name != named.name or not option.specifier.startswith(named.specifier)
    )
    return ffmpeg.with_options(target.file, kept)


def _with_filter_edit(ffmpeg: Ffmpeg, edit: Edit, place: int) -> Ffmpeg:
    first = 0
    for option in ffmpeg.options:
        filters = option.filters
        if place < first + len(filters):
            graph = graph_of(_edited_graph(filters, edit, place - first, first))
            return ffmpeg.with_swapped(option, replace(option, value=graph))
        first += len(filters)
    raise SlicetimeError(f"the command has no filter number {place + 1}")


def _edited_graph(filters: list[Filter], edit: Edit, at: int, first: int) -> list[Filter]:
    """`first` is the place of this graph's first filter among all."""
    match edit:
        case Move(_, to):
            return moved(filters, at, to - first)
        case Set(FilterOption(_, name), value):
            text = filters[at].text_with(name, str(value))
        case Set(_, value):
            text = str(value)
        case _:
            # A filter that does nothing keeps the labels and the chain whole.
            text = "anull" if filters[at].is_audio else "null"
    filters[at] = replace(filters[at], name=filters_in(text)[0].name, text=text)
    return filters


def _with_x264_options(ffmpeg: Ffmpeg, video: Video, options: Mapping[str, object]) -> Ffmpeg:
    spelled = _spelled(options, video.encoder, as_string=_is_shared_string(video.encoder))
    new = {option.name: option for option in spelled}
    if replaces_unseen(new.values(), video.encoder):
        raise SlicetimeError("the command's own -x264-params cannot be seen, and would be replaced")
    if video.encoder.streams:
        # The user's options stay if they may be for the other streams too.
        flags = {option.flag for option in spelled}
        kept = (option for option in video.output.options if option.flag not in flags)
        return ffmpeg.with_options(video.file, [*kept, *spelled])
    result = []
    for option in video.output.options:
        if option not in video.options:
            result.append(option)
        elif option.name in new:
            result.append(replace(option, value=new[option.name].value))
        elif option.name == "x264opts":
            removed = {name: None for name, value in options.items() if value is None}
            result.append(replace(option, value=with_options(option.value or "", removed)))
        elif X264_NAMES.get(option.name) not in options:
            result.append(option)
    given = {option.name for option in video.options}
    result += (option for name, option in new.items() if name not in given)
    emptied = [o for o in result if o.name in ("x264-params", "x264opts") and not o.value]
    return ffmpeg.with_options(video.file, (o for o in result if o not in emptied))


def _is_shared_string(encoder: Encoder) -> bool:
    """Whether it has an `-x264opts` that other streams may have too, and so cannot be edited."""
    return bool(encoder.streams) and "x264opts" in encoder.flags


def _spelled(
    options: Mapping[str, object], encoder: Encoder, *, as_string: bool = False
) -> list[Option]:
    """ffmpeg keeps only a stream's last `-x264-params`, and applies it after everything else."""
    flagged = {"preset", "tune", *(() if as_string else FLAGS.keys() - encoder.in_strings)}
    own = {name: value for name, value in options.items() if name in flagged and value is not None}
    spelled = [Option(f"-{FLAGS[name]}", str(value)) for name, value in own.items()]
    if rest := {name: value for name, value in options.items() if name not in own}:
        spelled.append(Option("-x264-params", with_options(encoder.params, rest)))
    streams = [f":v:{index}" for index in encoder.streams] or [""]
    return [replace(option, flag=option.flag + stream) for stream in streams for option in spelled]
