"""A recording of a script's encodes, repeated as if the script had gone on."""

import re


def repeated(text, laps):
    """The text of each lap, with a later clock and its own encoders, processes and threads."""
    start_us, end_us = (int(re.search(rf"{key}_us=(\d+)", text)[1]) for key in ("started", "ended"))
    pieces = re.split(r"\b(t|from_us|to_us|ended_us|app_until_us|enc|pid|tid)=(\d+)", text)
    for lap in range(laps):
        shifted = list(pieces)
        for at in range(1, len(pieces), 3):
            step = 10_000 if pieces[at] in ("enc", "pid", "tid") else end_us - start_us
            shifted[at + 1] = f"={int(pieces[at + 1]) + lap * step}"
        own = "".join(shifted)
        if lap:
            own = re.sub(r"(?m)^#.* started_us=.*\n", "", own)
        yield own if lap == laps - 1 else re.sub(r"(?m)^#.* ended_us=.*\n", "", own)
