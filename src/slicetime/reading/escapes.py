"""Taking colour and JSON escapes out of lines."""

import polars as pl

ESCAPE = r"(?:\x1b|\\+u001[bB]|\\+x1[bB]|\\+033|\\+e|#033|\^\[)"
# A sequence that is cut short must not take a record's `f` for its last letter.
COLOUR = rf"{ESCAPE}(?:\[[0-9;:?]*[A-Za-eg-z]|\(B)"
UNESCAPED = {r"\\+u003[dD]": "=", r"\\+t": "\t", r"\\+[nr]": "\x01", r'\\+"': '"', r"\\+/": "/"}
SAMPLE_BYTES = 4096


def is_escaped(text: bytes) -> bool:
    """Whether most of the first lines have an escape."""
    sample = text[:SAMPLE_BYTES]
    return sample.count(b"\\") + sample.count(b"\x1b") > sample.count(b"\n") / 2


def unescaped_chunk(chunk: bytes) -> bytes:
    lines = pl.Series([chunk.decode(errors="replace")]).str.split("\n").explode()
    return str(unescaped(lines).str.join("\n").item()).encode()


def unescaped(text: pl.Series) -> pl.Series:
    if not text.str.contains(rf"{ESCAPE}|\\|MESSAGE").any():
        return text
    # journald writes a message that holds a control character as an array of byte values.
    arrays = text.str.extract(r'"MESSAGE"\s*:\s*\[\s*((?:[0-9]{1,3}\s*,\s*)*[0-9]{1,3})\s*\]')
    if arrays.count():
        decoded = [
            "".join(chr(int(byte)) for byte in array.split(",")).replace("\n", "\x01")
            for array in arrays.drop_nulls()
        ]
        text = text.clone().scatter(arrays.is_not_null().arg_true(), decoded)
    text = text.str.replace_all(COLOUR, "")
    if text.str.contains("\\", literal=True).any():
        # A backslash is an escape only inside quotes; elsewhere it is somebody's text.
        plain = text
        for escape, meaning in UNESCAPED.items():
            plain = plain.str.replace_all(escape, meaning)
        text = plain.zip_with(text.str.contains(r"""(?i)["'].*(?:f=|\\u003d|slicetime )"""), text)
    return text
