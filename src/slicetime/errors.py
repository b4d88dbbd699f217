"""What slicetime raises and warns with."""


class SlicetimeError(Exception):
    """Bad input or usage. The message is one line that names the cause and the next step."""


class SlicetimeWarning(UserWarning):
    """Something was left out, and the rest went on."""


class NoRecordsError(SlicetimeError):
    """The input could be read, and holds no record."""
