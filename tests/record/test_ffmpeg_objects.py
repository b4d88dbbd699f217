"""Naming FFmpeg's objects in a made-up memory image."""

import struct
from types import SimpleNamespace

import pytest

from slicetime.record.profile.objects import Objects

CONTEXT, CLASS, CODEC, CLASS_NAME, CODEC_NAME = range(0x20000, 0x25000, 0x1000)


@pytest.mark.parametrize(("name", "found"), [(b"h264", ["h264"]), (b"AVFrame", [])])
def test_a_freed_context_is_not_named_after_what_it_now_points_to(name, found):
    image = bytearray(0x30000)
    struct.pack_into("3Q", image, CONTEXT, CLASS, 0, CODEC)
    struct.pack_into("3Qi", image, CLASS, CLASS_NAME, 0, 0, 57 << 16)
    struct.pack_into("Q", image, CODEC, CODEC_NAME)
    struct.pack_into("20s", image, CLASS_NAME, b"AVCodecContext")
    struct.pack_into("20s", image, CODEC_NAME, name)
    code_map = SimpleNamespace(is_in_a_file=lambda address: address == CLASS)
    objects = Objects(lambda address, size: bytes(image[address : address + size]), code_map)
    assert [work.name for work in objects.on([CONTEXT])] == found
