"""Which rows differ."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

from ._data import ReadOptions, integer_labels, native_options
from ._errors import InputError
from ._multiset import Secret, Sketch, as_secret, digester
from ._operands import DataOrFiles, operand
from ._pickles import Result
from ._values import Path, natural

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Dates and timestamps stay text, since Python's own types would drop nanoseconds and the year 0.
_VALUES: dict[str, Callable[[str], Any]] = {
    "null": lambda _: None,
    "boolean": lambda text: text == "true",
    "integer": lambda text: int(Decimal(text)),
    "decimal": Decimal,
    "float": float,
    "json": lambda text: json.loads(text, parse_float=Decimal),
}


@dataclass(frozen=True, slots=True)
class Difference(Result):
    """An element of which one side has more copies than the other."""

    side: Literal["a", "b"]
    """The side that has more."""
    count: int
    """How many more."""
    row: dict[str, Any] | bytes | None
    """A table's row by its columns' names in lower case, or a line or an item, or None if only a sketch has it."""
    line: int | None
    """The line, row or item number of its first copy on that side, counted from 1, where that is known."""
    hash: bytes = field(repr=False)
    """The hash by which a sketch knows it."""


@dataclass(frozen=True, slots=True)
class Diff(Result):
    """The difference of two multisets. It iterates over its `rows`, and is true if there is any difference."""

    rows: tuple[Difference, ...]
    """The differing elements, up to the `limit` that was given."""
    only_a: int
    """How many elements of the first side the second lacks, each copy counted, whatever the limit."""
    only_b: int
    """The same for the second side."""
    notes: tuple[str, ...]
    """If over a twentieth of the rows differ: the columns at fault, and the options that would settle them."""
    verdict: str = ""
    """What was compared, for people: "equal: 2 rows, 3 columns"."""
    only_headers_differ: bool = False
    """Whether both sides are tables with no rows, but with different columns."""

    @property
    def equal(self) -> bool:
        """Whether the sides hold the same multiset."""
        return self.only_a == self.only_b == 0 and not self.only_headers_differ

    def __bool__(self) -> bool:
        return not self.equal

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.rows)


def diff(
    a: DataOrFiles | Sketch,
    b: DataOrFiles | Sketch,
    *,
    limit: int | None = None,
    secret: Secret | Path | None = None,
    threads: int | None = None,
    **options: Unpack[ReadOptions],
) -> Diff:
    """Find the elements that two files, tables, iterables or sketches do not share, with no key column and no sorting.

    `limit` bounds how many are listed. A sketch with more differences than it can hold raises `UnavailableError`,
    whose `capacity_to_try` is one that will do, or None.

    >>> import pyarrow, veriset
    >>> ours = pyarrow.table({"item": ["tea", "jam"], "stock": [3, 0]})
    >>> theirs = pyarrow.table({"stock": [1, 3], "item": ["jam", "tea"]})
    >>> for row in veriset.diff(ours, theirs):
    ...     print(row.side, row.row)
    a {'item': 'jam', 'stock': 0}
    b {'item': 'jam', 'stock': 1}
    """
    natural("limit", limit)
    first = a._sketch if isinstance(a, Sketch) else operand(a, "table a", last=not hasattr(b, "__arrow_c_stream__"))
    second = b._sketch if isinstance(b, Sketch) else operand(b, "table b")
    reader = digester(as_secret(secret), native_options(options, [first, second]), threads)
    found, only_a, only_b, notes, verdict, equal = reader.diff(first, second, limit)
    if equal and not options.get("columns") and integer_labels(a) and integer_labels(b):
        _require_same_labels(a, b, threads, options)
    rows = [Difference("a" if in_a else "b", count, as_row(row), line, hash) for in_a, count, row, line, hash in found]
    return Diff(tuple(rows), only_a, only_b, tuple(notes), verdict, only_a == only_b == 0 and not equal)


def _require_same_labels(a: Any, b: Any, threads: int | None, options: ReadOptions) -> None:
    """Such an index may hold ids, or the row numbers that a filter left. No verdict may rest on a guess of which."""
    if diff(a.rename_axis("(index)"), b.rename_axis("(index)"), limit=0, threads=threads, **options):
        raise InputError(
            "the frames differ only in their unnamed indexes, which may hold ids or old row numbers",
            'call rename_axis("id") on both to compare the indexes, or reset_index(drop=True) if they are not data',
        )


def as_row(element: bytes | list[tuple[str, str, str]] | None) -> dict[str, Any] | bytes | None:
    if isinstance(element, list):
        return {column: _VALUES.get(kind, str)(text) for column, kind, text in element}
    return element
