"""A Markdown table, and the numbers in its cells."""

import math
import re
from dataclasses import dataclass

SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}
# A number, perhaps a unit of time, and perhaps a remark in brackets.
QUANTITY = re.compile(r"(\d[\d,]*(?:\.\d+)?)(?: (ns|µs|ms|s))?(?: \(.*\))?")

Curves = dict[str, tuple[list[float], list[float]]]


class ReportError(Exception):
    """The output, the page and the plots do not fit each other."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]

    @staticmethod
    def parse(title: str, lines: list[str]) -> "Table":
        if len(lines) < 3 or not re.fullmatch(r"\|(-+\|)+", lines[1]):
            raise ReportError(f"the table {title!r} has no header or no rows")
        columns, *rows = (_cells(line) for line in [lines[0], *lines[2:]])
        for row in rows:
            if len(row) != len(columns):
                raise ReportError(f"the table {title!r} has {len(columns)} columns, but the row {row}")
        return Table(title, columns, rows)

    def lines(self) -> list[str]:
        header, *rows = (f"| {' | '.join(row)} |" for row in [self.columns, *self.rows])
        return [header, "|" + "---|" * len(self.columns), *rows]

    def column(self, name: str) -> list[str]:
        at = self._index(name)
        return [row[at] for row in self.rows]

    def numbers(self, column: str) -> list[float]:
        return [number(cell) for cell in self.column(column)]

    def groups(self, column: str) -> dict[str, "Table"]:
        """The rows for each value of a column, in the order of first appearance."""
        at = self._index(column)
        return {
            value: Table(self.title, self.columns, [row for row in self.rows if row[at] == value])
            for value in self.column(column)
        }

    def curves(self) -> Curves:
        """Each row by its first cell, as points over the columns that are headed by a number."""
        places = [at for at, name in enumerate(self.columns) if QUANTITY.fullmatch(name)]
        if not places:
            raise ReportError(f"the table {self.title!r} has no column that is headed by a number")
        sizes = [number(self.columns[at]) for at in places]
        return {row[0]: (sizes, [number(row[at]) for at in places]) for row in self.rows}

    def _index(self, column: str) -> int:
        if self.columns.count(column) != 1:
            raise ReportError(f"the table {self.title!r} must have one column {column!r}")
        return self.columns.index(column)


def number(cell: str) -> float:
    """A time with a unit is given in seconds. An empty cell is NaN, which a plot leaves out."""
    if cell in ("", "-"):
        return math.nan
    if not (match := QUANTITY.fullmatch(cell)):
        raise ReportError(f"the cell {cell!r} is not a number")
    return float(match[1].replace(",", "")) * SECONDS.get(match[2], 1.0)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
