"""A page of docs/benchmarks. What is generated lies between `<!-- table: TITLE -->` or `<!-- machine -->` and
`<!-- end -->`, each on a line of its own."""

import re

from .output import Output
from .table import ReportError, Table

PLACE = re.compile(r"^(<!-- (?:machine|table: (?P<title>.+)) -->\n)(?P<body>(?:(?!<!--).*\n)*)<!-- end -->$", re.M)


def tables(page: str) -> dict[str, Table]:
    return {title: Table.parse(title, body.strip().splitlines()) for title, body in _places(page).items() if title}


def titles(page: str) -> list[str]:
    return [title for title in _places(page) if title]


def rewrite(page: str, output: Output) -> tuple[str, list[str]]:
    """The page with every table that has a place, and the tables and places that did not meet."""
    places = titles(page)
    problems = [f"the table {title!r} has no place in the page" for title in output.tables if title not in places]
    if output.whole:
        problems += [f"no table was printed for the place {title!r}" for title in places if title not in output.tables]

    new: dict[str | None, list[str]] = {title: output.tables[title].lines() for title in output.tables.keys() & places}
    if new:
        new[None] = [output.machine]

    def fill(place: re.Match[str]) -> str:
        lines = new.get(place["title"])
        return place[1] + "\n".join([*lines, "<!-- end -->"]) if lines else place[0]

    return PLACE.sub(fill, page), problems


def _places(page: str) -> dict[str | None, str]:
    """What each place holds, by its title. The machine's has none."""
    places: dict[str | None, str] = {}
    for place in PLACE.finditer(page):
        if place["title"] in places:
            raise ReportError(f"the page has {place[1].strip()} twice")
        places[place["title"]] = place["body"]
    if stray := re.search(r"<!-- *(?:machine|table|end).*", PLACE.sub("", page)):
        raise ReportError(f"the marker {stray[0]} lacks its partner")
    if None not in places:
        raise ReportError("the page has no <!-- machine -->")
    return places
