"""What a digest, a sketch or a diff is made of: data, or a collection of files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

from ._data import Data, Source, source
from ._errors import InputError

DataOrFiles: TypeAlias = Data | Iterable[os.PathLike[str]]


def operand(data: DataOrFiles, name: str = "the table", *, last: bool = True) -> Source | list[str]:
    """Open data as `source` does, but give an iterable of paths as a list, and refuse one that only names files."""
    opened = source(data, name, last=last)
    if not isinstance(opened, Iterator):
        return opened
    items: Iterator[Any] = opened
    names: list[str] = []
    for item in items:
        if isinstance(item, os.PathLike) and not names:
            return [os.fsdecode(path) for path in chain([item], items)]
        if not isinstance(item, str) or not os.path.exists(item):
            # Starting again is faster than going through a chain.
            return iter(data) if isinstance(data, list | tuple | set) else chain(names, [item], items)
        names.append(item)
    # A word such as "docs" or "." is more likely an element than the name of a folder.
    if any(os.path.isfile(each) or os.path.dirname(each) or "=" in each for each in names):
        raise InputError(
            f"every string names a file, as {names[0]!r} does, so either the files or their names could be meant",
            "give pathlib.Path objects to read the files, or bytes to take the names themselves",
        )
    return iter(names)
