"""Reading a report's text, however it was saved."""

import codecs
import os
import re
import warnings

from slicetime import limits
from slicetime.errors import SlicetimeError, SlicetimeWarning
from slicetime.reading.source import CutShortError, check_readable, text_blocks


def read_text(path: str | os.PathLike[str]) -> str:
    """A file's text, decompressed, with `\\n` line ends and no BOM, colours or mail quoting."""
    check_readable(path)
    data = bytearray()
    try:
        for block in text_blocks(path):
            data += block
            if len(data) > limits.REPORT_BYTES:
                limit = limits.REPORT_BYTES >> 20
                raise SlicetimeError(f"{path} holds over {limit} MiB, too much for a report")
    except CutShortError:
        # From one place, so that it shows once, however many readers open the file.
        warnings.warn(f"{path}: the compressed file is cut short", SlicetimeWarning, stacklevel=1)
    data = data.replace(b"\0", b"")
    try:
        # Not final, so that a file cut inside a character is still taken as UTF-8.
        text = codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return re.sub(r"(?m)^(?:> ?)++|\x1b\[[0-9;]{0,40}[A-Za-z]", "", text)
