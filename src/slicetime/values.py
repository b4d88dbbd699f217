"""Options as people type them, for the commands and the library."""

import re

from slicetime.errors import SlicetimeError

LAST_FRAME = 2**63 - 1
EVERY_FRAME = range(LAST_FRAME + 1)


def frame_range(text: str) -> range:
    if not (found := re.fullmatch(r"([0-9]{0,19}):([0-9]{0,19})", text)):
        raise SlicetimeError(f"cannot read the frames {text!r}; write A:B, such as 100:140")
    first, last = int(found[1] or 0), min(int(found[2] or LAST_FRAME), LAST_FRAME)
    if first > last:
        raise SlicetimeError(f"the frames {text} are none; put the lower frame first")
    return range(first, last + 1)


def counts(text: str, option: str) -> list[int]:
    """Such as `4,8,auto`, where `auto` gives 0."""
    words = [word.replace("auto", "0") for word in re.split(r"[,;\s]+", text.lower().strip(",; "))]
    if not all(re.fullmatch(r"[0-9]{1,5}", word) for word in words):
        raise SlicetimeError(f"cannot read {option} {text!r}; write counts like 1,2,4")
    return list(dict.fromkeys(map(int, words)))
