"""What a trace keeps of an ffmpeg command."""

import math
import shlex

import pytest

from slicetime.command.ffmpeg import Ffmpeg
from slicetime.command.outline import outline_of
from slicetime.record.facts import command_settings
from slicetime.x264.given import Given


def outline(words):
    return " ".join(outline_of(Ffmpeg.of(["ffmpeg", *shlex.split(words)])).words[1:])


@pytest.mark.parametrize(
    "words",
    [
        "-i /secret/secret.mp4 secret.secret",
        "-headers 'Key: secret' -i https://secret@secret/a.mp4?secret=.ts rtmp://a/secret",
        "-i secret://a -metadata title=secret -metadata:s:secret a=b /dev/secret",
        "-i a -vf \"drawtext=text='a,secret',subtitles=secret.srt,scale@secret=1:secret\" b",
        "-i a -lavfi '[0:v]split[secret][b];movie=secret[c]' -map [secret] -map 0:m:secret b",
        "-i a -/filter:v secret -filter_script secret -fpre secret b",
        "-i a -x264-params stats=secret:secret=1:preset=secret -x264opts qpfile=secret b",
        "-i a -ss secret -r secret -c:v /secret -f tee '[f=flv]rtmp://a/secret|secret.mp4'",
        "-i a '-secret text' 1 -hls_key_info_file secret secret%d.m3u8",
    ],
)
def test_no_path_or_free_text_is_kept(words):
    assert "secret" not in str(command_settings(["ffmpeg", *shlex.split(words)]))


def test_the_shape_is_kept():
    assert outline("-y -ss 1:30 -i in.ts -vf 'scale=-2:720, hqdn3d=4' -c:a copy -crf 9 a.MP4") == (
        "-y -ss 1:30 -i _.ts -vf scale=-2:720,hqdn3d=_ -c:a copy -crf _ _.mp4"
    )


@pytest.mark.parametrize(
    ("words", "fact", "value"),
    [
        ("-ss 9 -i a out.mp4", "skipped_s", 0),
        ("-i a -ss 1:02:03.5 b.mp4 -ss 5000 c.mp4", "skipped_s", 3723.5),
        ("-ss 3 -i a -i b -ss 90000ms c.mp4", "skipped_s", 90),
        ("-i a -f hls a", "segment_s", 2),
        ("-i a -hls_time 6 a.m3u8", "segment_s", 6),
        ("-i a -filter:a volume=2 -vf [in]scale=1:2,hflip b", "filter_names", {"scale", "hflip"}),
        ("-i a -loop 1 -i b.png c.mp4", "looped_inputs", [1]),
        ("-analyzeduration 500k -i udp://a -i logo.png b", "most_analysed_us", 5e5),
        (
            "-analyzeduration 1.5M -i udp://a -analyzeduration 9 -i srt://b c",
            "most_analysed_us",
            1500009,
        ),
        ("-analyzeduration 500k -i udp://a -i udp://b c", "most_analysed_us", math.inf),
        ("-analyzeduration 0 -i - b", "most_analysed_us", math.inf),
        ("-i a -f flv rtmp://localhost/a", "streams_to_network", True),
    ],
)
def test_what_is_read_back_from_a_trace(words, fact, value):
    assert getattr(Given.of(command_settings(["ffmpeg", *words.split()])), fact) == value


@pytest.mark.parametrize(
    ("words", "is_asked"),
    [("-pix_fmt rgb24 -i - -profile:a aac_low a.mp4", False), ("-i a -pix_fmt:v:0 gbrp a", True)],
)
def test_only_an_outputs_video_options_ask_for_a_format(words, is_asked):
    given = Given.of(command_settings(["ffmpeg", *words.split()]))
    assert given.output_has("pix_fmt", "profile") == is_asked


def test_the_facts_of_a_trace_without_an_outline_are_migrated():
    facts = {"options": "loop,network", "seek": "5", "segment": "6", "filters": "scale,fps"}
    given = Given.of({f"given_{name}": value for name, value in facts.items()})
    assert (given.looped_inputs, given.skipped_s, given.segment_s) == ([0], 5, 6)
    assert (given.filter_names, given.streams_to_network) == ({"scale", "fps"}, True)
