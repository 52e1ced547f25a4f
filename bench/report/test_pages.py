"""The pages against the programs' sources and the plots, so that a long run does not end in a mismatch."""

import re
import unittest

from . import BENCH, DOCS, page
from .plots import PLOTS
from .style import svg
from .table import QUANTITY

NAMES = sorted({manifest.parent.name for manifest in BENCH.glob("*/Cargo.toml")} - {"harness"})
STRING = r'"((?:[^"\\\n]|\\.)*)"'


def read_page(name: str) -> str:
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def read_source(name: str) -> str:
    files = [*(BENCH / name).rglob("*.rs"), *(BENCH / name).glob("*.py")]
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def can_print(literal: str, text: str) -> bool:
    """Whether a format string can give `text`. One that is little but holes could give anything, and does not count."""
    parts = re.split(r"\{[^{}]*\}", literal)
    if len(parts) > 1 and len("".join(parts)) < 10:
        return False
    return re.fullmatch(".+".join(map(re.escape, parts)), text) is not None


class Pages(unittest.TestCase):
    def test_each_title_in_a_program_has_a_place(self) -> None:
        for name in NAMES:
            printed = re.findall(rf"table\(\s*(?:&format!\()?{STRING}", read_source(name))
            self.assertTrue(printed, name)
            for literal in printed:
                with self.subTest(name, title=literal):
                    self.assertTrue(any(can_print(literal, title) for title in page.titles(read_page(name))))

    def test_each_title_and_column_of_a_page_is_in_its_program(self) -> None:
        for name in NAMES:
            literals = re.findall(STRING, read_source(name))
            for title, table in page.tables(read_page(name)).items():
                for text in [title, *(column for column in table.columns if not QUANTITY.fullmatch(column))]:
                    with self.subTest(name, table=title, text=text):
                        self.assertTrue(any(can_print(literal, text) for literal in literals))

    def test_each_plot_is_shown_and_is_what_its_tables_give(self) -> None:
        files = [file for plots in PLOTS.values() for file in plots]
        self.assertCountEqual(files, [path.name for path in (DOCS / "plots").iterdir()])
        for name, plots in PLOTS.items():
            text = read_page(name)
            self.assertCountEqual(re.findall(r"\]\(plots/(.+?)\)", text), plots)
            for file, plot in plots.items():
                with self.subTest(file):
                    kept = (DOCS / "plots" / file).read_text(encoding="utf-8")
                    self.assertTrue(svg(plot(page.tables(text))) == kept, "out of date: run `bench/run plots`")
