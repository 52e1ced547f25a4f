"""The kept output of one run.

It has a line `## NAME [SECTION...]`, a line that names the machine, the program's tables, each under `### TITLE`, and,
if the program succeeded, a line `Finished in N s.`
"""

import re
from dataclasses import dataclass

from .table import ReportError, Table


@dataclass(frozen=True)
class Output:
    name: str
    machine: str
    tables: dict[str, Table]
    # Whether every section was asked for, so that every table of the page is due.
    whole: bool
    problems: list[str]

    @staticmethod
    def parse(text: str) -> "Output":
        """Keeps every table that is sound, and lists what is wrong with the rest."""
        lines = [line for line in text.splitlines() if line.strip()]
        if len(lines) < 2 or not re.match(r"## \w", lines[0]):
            raise ReportError("this is not the output of bench/run")
        (name, *sections), machine, body = lines[0].split()[1:], lines[1], lines[2:]
        finished = bool(body and re.fullmatch(r"Finished in \d+ s\.", body[-1]))

        problems: list[str] = []
        printed: list[tuple[str, list[str]]] = []
        for line in body[:-1] if finished else body:
            if line.startswith("### "):
                printed.append((line.removeprefix("### "), []))
            elif line.startswith("|") and printed:
                printed[-1][1].append(line)
            else:
                problems.append(f"the line {line!r} is in no table")
        if not finished:
            problems.append("the benchmark failed, so its last table, which may be cut short, is left out")
            del printed[-1:]
        elif not printed:
            problems.append("the benchmark printed no table; its page lists the sections")

        tables: dict[str, Table] = {}
        for title, rows in printed:
            try:
                if title in tables:
                    raise ReportError(f"the table {title!r} is printed twice")
                tables[title] = Table.parse(title, rows)
            except ReportError as error:
                problems.append(str(error))
        return Output(name, machine, tables, not sections, problems)
