"""The exceptions, one for each failing exit code of the command line."""

from __future__ import annotations

import re
import sys
import warnings
from types import FrameType
from typing import ClassVar


class Error(Exception):
    """No answer was given. A verified "no", which is exit 1 on the command line, is a result and never an exception.

    >>> import veriset
    >>> try:
    ...     veriset.digest("missing.csv")
    ... except veriset.Error as error:
    ...     print(type(error).__name__, error.exit_code)
    InputError 2
    """

    exit_code: ClassVar[int]
    """What the command line exits with for this failure."""
    message: str
    """The cause, for people. It may be reworded in any release."""
    hint: str | None
    """What the user might do about it."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; hint: {self.hint}" if self.hint else self.message


class InputError(Error, ValueError):
    """Bad usage or bad input."""

    exit_code = 2


class VerificationError(Error):
    """Verification failed: forged, corrupt or forked."""

    exit_code = 3


class StaleError(Error):
    """Expired, too old or rolled back."""

    exit_code = 4


class UnavailableError(Error):
    """No answer could be had: I/O, the network, a missing file on a mirror, an overfull sketch."""

    exit_code = 5


class InputWarning(UserWarning):
    """What the command line prints as a note, such as that empty rows were skipped."""


_BY_EXIT_CODE = {kind.exit_code: kind for kind in (InputError, VerificationError, StaleError, UnavailableError)}

# Tracebacks and pickles then use the public names.
for _kind in (Error, InputWarning, *_BY_EXIT_CODE.values()):
    _kind.__module__ = "veriset"

_KEYWORDS = (
    "algorithm|capacity|columns|delimiter|duplicates|encoding|error-bits|format|issuer|key|max-age|normalize|powers"
    "|secret|seed|skip-rows|slots|subset-limit|trust|valid-for|value|witness"
)
_FLAGS = [
    (r"--type ([^\s=']+)=([\w:-]+)", r'types={"\1": "\2"}'),
    (r"--(format|normalize|duplicates) (csv|tsv|jsonl?|hex|lines|crl|nfc|first|last|all)", r'\1="\2"'),
    (r"--(?:sketch|capacity) (\d+)", r"capacity=\1"),
    (r"--sketch", "capacity="),
    (r"--(type|null)", r"\1s="),
    (r"--no-(header|quotes)", r"\1=False"),
    (r"--allow-(empty|weak)", r"allow_\1=True"),
    (r"--(exact|merge)", r"\1=True"),
]


def from_native(exit_code: int, message: str, hint: str | None) -> Error:
    """The exception for a failure in the extension module."""
    return _BY_EXIT_CODE[exit_code](as_keywords(message), hint and as_keywords(hint))


def as_keywords(text: str) -> str:
    """Respell the command line's flags, in which the library gives its advice, as keyword arguments.

    >>> as_keywords("add --type price=decimal or --skip-rows, not --allow-empty")
    'add types={"price": "decimal"} or skip_rows=, not allow_empty=True'
    """
    for flag, keyword in _FLAGS:
        text = re.sub(rf"(?<![^\s(]){flag}(?![\w-])", keyword, text)
    text = text.replace('"} types={"', '", "')
    return re.sub(rf"(?<![^\s(])--({_KEYWORDS})(?![\w-])", lambda found: found[1].replace("-", "_") + "=", text)


def warn(note: str) -> None:
    """Warn at the line that called into this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(as_keywords(note), InputWarning, stacklevel=level)
