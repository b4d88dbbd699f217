"""Rules that each hold on their own sample must also hold where circumstances combine."""

import random
import re

import pytest

from support import SAMPLES, text_of

RECORDINGS = [
    path
    for folder in ("busy", "commands", "profiled", "service")
    for path in sorted((SAMPLES / folder).iterdir())
]
# Patterns in a trace, and what to put in their place.
CIRCUMSTANCES = {
    "starved": {
        r"cpu_idle=\S+": "cpu_idle=0",
        r"cpu_others=\S+": "cpu_others=1.7",
        r"cpu_waiting=\S+": "cpu_waiting=3",
    },
    "a quota": {"cpu_quota=none": "cpu_quota=0.5"},
    "one CPU": {r" cpus=\d+": " cpus=1"},
    "no load figures": {r" cpu_(used|idle|others|command|stolen|waiting)=\S+": ""},
    "sampled without permission": {"probe=samples": "probe=states"},
    "no frame rate": {r" fps=\S+": ""},
    "no outline": {r" given_\w+=\S+": ""},
    "no processes": {r"(?m)^.* doing=.*\n": ""},
    "the recorder was killed": {r"(?m)^.*(ended_us|whole=1|closed=).*\n": ""},
    "it failed": {" status=0": " status=1"},
}


def under(names, text):
    for name in names:
        for pattern, replacement in CIRCUMSTANCES[name].items():
            text = re.sub(pattern, replacement, text)
    return text


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
@pytest.mark.long(keep=6)
def test_there_is_always_a_verdict(slicetime, write, path):
    names = random.Random(path.name).sample(sorted(CIRCUMSTANCES), 3)
    found = slicetime("diagnose", "--details", write(under(names, text_of(path))))
    assert found.status == 0, (names, found.err)
    assert not re.search(r"\b(None|nan|inf)\b|[ (]-[\d.]+ m?s\b", found.out), names


def test_a_feeder_is_not_blamed_where_the_encode_uses_up_its_quota(slicetime, write):
    text = under(["a quota"], text_of(SAMPLES / "commands/late_source.log.xz"))
    assert slicetime("diagnose", "--json", write(text)).json["command"]["causes"] == []


def test_sampling_without_permission_still_sees_a_starved_encode(slicetime, write):
    text = text_of(SAMPLES / "commands/seek_after_input_static.log.xz")
    text = under(["starved", "sampled without permission"], text)
    (run,) = slicetime("diagnose", "--json", write(text)).json["runs"]
    assert (run["bottleneck"], run["shares"]) == ("cpu", {"unknown": 1})
