"""The small arguments that every part takes: paths, text, periods and trust lines."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from datetime import timedelta
from typing import NoReturn, SupportsIndex, TypeAlias

from . import _native
from ._errors import InputError

Path: TypeAlias = str | os.PathLike[str]
Text: TypeAlias = str | bytes | bytearray
Period: TypeAlias = timedelta | float | str

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class HoldsSecret:
    """Keeps a secret out of pickles, and so out of caches, task queues and other processes."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} may hold a secret and cannot be pickled; pass its file's path")


def texts(given: Text | Iterable[Text]) -> list[Text]:
    """One string or several, as a list. A single one is never taken for its characters."""
    return [given] if isinstance(given, str | bytes | bytearray) else list(given)


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def contents(given: bytes | Path) -> bytes:
    """Bytes as they are, or those of a file."""
    return bytes(given) if isinstance(given, bytes | bytearray | memoryview) else _native.read_file(given)


def period(given: Period) -> timedelta:
    """A positive length of time, from a timedelta, a number of seconds, or a text such as "90s", "1h" or "7d"."""
    length = None
    try:
        if isinstance(given, timedelta):
            length = given
        elif not isinstance(given, str):
            length = None if math.isnan(given) else timedelta(seconds=given)
        elif found := re.fullmatch(r"(\d+) ?([smhdw])", given):
            length = timedelta(seconds=int(found[1]) * _SECONDS[found[2]])
    except OverflowError:
        pass
    if length is None or length <= timedelta(0):
        raise InputError(f"{given!r} is not a positive length of time", 'give a timedelta, seconds, or "90s" or "7d"')
    return length


def natural(name: str, number: int | None, least: int = 0) -> None:
    """Refuse a number that the extension module could not take."""
    if number is not None and not least <= number < 1 << 64:
        raise InputError(f"{name} is {number}, but must be at least {least} and fit in 64 bits")


def trust_line(trust: Path) -> str:
    """A trust line, from itself or from a file that holds it."""
    # Whatever looks like a line is one, so that no file that has been given its name can stand in for it.
    if isinstance(trust, str) and re.search(r"\+[0-9a-f]{8}\+", trust):
        return trust.strip()
    if not os.path.exists(trust):
        hint = "give the line that `init` returned; get it from the author, never from a mirror"
        raise InputError(f"{os.fspath(trust)!r} is neither a trust line nor a file", hint)
    return _native.read_trust(trust)
