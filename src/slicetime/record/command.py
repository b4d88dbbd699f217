"""What a remedy must know of the recorded command. The rest may hold secrets, and is not kept."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

# Options whose effect cannot be told from the settings in effect.
NOTED = ("lookahead-threads", "pass", "x264opts")


def command_settings(command: Sequence[str]) -> dict[str, str]:
    words = [
        part for word in command for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    given: dict[str, list[str]] = {}
    for word, value in zip(words, [*words[1:], ""], strict=True):
        if word.startswith("-"):
            # ffmpeg's options may name a stream, as in `-preset:v`.
            given.setdefault(word.lstrip("-").partition(":")[0], []).append(value)
    noted = [
        name for name in NOTED if name in given or f"{name}=" in "".join(given.get("x264opts", []))
    ]
    settings = {"program": Path(words[0]).name if words else "", "given_options": ",".join(noted)}
    if re.search(r"zerolatency|sliced.threads($| |=1)|-thread_type slice", " ".join(words)):
        settings["given_slices"] = "1"
    # With several outputs, nothing tells which encoder an option was for.
    outputs = max(1, words.count("libx264"))
    for name, option in (("given_params", "x264-params"), ("given_preset", "preset")):
        values = given.get(option, [])[-outputs:] if outputs == 1 else given.get(option, [])
        if len(set(values)) == 1 and len(values) == outputs:
            settings[name] = values[0]
    return {
        key: quote(value, safe="=:,/+", errors="replace")
        for key, value in settings.items()
        if value
    }
