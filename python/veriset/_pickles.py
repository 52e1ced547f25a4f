"""Pickles, which are a stored format: a version, a public class's name, and its state by name."""

from __future__ import annotations

import sys
from dataclasses import fields
from typing import Any

from ._errors import InputError

FORMAT = 1


class Result:
    """A frozen dataclass that is pickled by its fields' names, so that it can gain a field that has a default."""

    __slots__ = ()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return reduced(type(self).__name__, **{field.name: getattr(self, field.name) for field in fields(self)})


def reduced(kind: str, /, **state: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns. `state` is the arguments of the class's `_restore`, or else of the class itself."""
    return load, (FORMAT, kind, state)


# Every pickle names this function and its module, so neither may be renamed.
def load(version: int, *contents: Any) -> Any:
    if version != FORMAT:
        raise InputError(f"this is a Veriset pickle of format version {version}", "a newer Veriset is needed")
    name, state = contents
    kind = getattr(sys.modules["veriset"], name)
    return getattr(kind, "_restore", kind)(**state)
