"""Reading a run's output, and writing it into a page."""

import math
import unittest

from . import page
from .output import Output
from .table import ReportError, Table, number

PAGE = """\
# Title

<!-- machine -->
An old machine.
<!-- end -->

<!-- table: First (µs) -->
| a |
|---|
| 1 |
<!-- end -->

Prose.

<!-- table: Second -->
<!-- end -->
"""
FIRST = "| a | b |\n|---|---|\n| `x \\| y` | \\1 |\n"
SECOND = "| c |\n|---|\n| 3 |\n"
BOTH = f"### First (µs)\n\n{FIRST}\n### Second\n\n{SECOND}"


def run(printed: str, sections: str = "", end: str = "Finished in 3 s.") -> tuple[str, list[str]]:
    output = Output.parse(f"## name {sections}\nA new machine.\n\n{printed}\n{end}\n")
    text, problems = page.rewrite(PAGE, output)
    return text, output.problems + problems


def expected(first: str = "| a |\n|---|\n| 1 |\n", second: str = "") -> str:
    text = PAGE.replace("An old", "A new").replace("| a |\n|---|\n| 1 |\n", first)
    return text.replace("Second -->\n", f"Second -->\n{second}")


class Rewrite(unittest.TestCase):
    def check(self, result: tuple[str, list[str]], text: str, *problems: str) -> None:
        self.assertEqual(result[0], text)
        self.assertEqual(len(result[1]), len(problems), result[1])
        for found, problem in zip(result[1], problems, strict=True):
            self.assertIn(problem, found)

    def test_a_whole_run_replaces_the_tables_and_the_machine_and_nothing_else(self) -> None:
        self.check(run(BOTH), expected(FIRST, SECOND))

    def test_only_a_whole_run_must_fill_every_place(self) -> None:
        self.check(run(f"### Second\n{SECOND}", "second"), expected(second=SECOND))
        self.check(run(f"### Second\n{SECOND}"), expected(second=SECOND), "for the place 'First (µs)'")

    def test_a_table_without_a_place_is_an_error_that_loses_no_other(self) -> None:
        self.check(run(f"### Third\n{SECOND}{BOTH}"), expected(FIRST, SECOND), "'Third' has no place")

    def test_a_failed_run_gives_all_but_its_last_table(self) -> None:
        self.check(run(BOTH, end=""), expected(FIRST), "failed", "for the place 'Second'")

    def test_a_run_without_tables_changes_nothing(self) -> None:
        self.check(run("", "misspelt"), PAGE, "printed no table")

    def test_faults_in_the_output_are_named(self) -> None:
        self.check(run(f"{BOTH}It took 5 ms."), expected(FIRST, SECOND), "in no table")
        self.check(run(f"{BOTH}### Second\n{FIRST}"), expected(FIRST, SECOND), "printed twice")
        self.check(run(f"{BOTH}| 4 | 5 |", "some"), expected(FIRST), "has 1 columns")

    def test_faulty_markers_are_refused(self) -> None:
        for text in [
            PAGE.replace("| 1 |\n<!-- end -->", "| 1 |"),
            PAGE.replace("Second", "First (µs)"),
            PAGE.replace("<!-- machine -->", "<!-- table: Third -->"),
            PAGE + "<!-- end -->\n",
        ]:
            with self.subTest(text), self.assertRaises(ReportError):
                page.titles(text)


class Cells(unittest.TestCase):
    def test_numbers(self) -> None:
        for cell, value in [("2,048", 2048), ("1.5 ms", 0.0015), ("20 µs", 2e-5), ("4.98 (90.9%)", 4.98)]:
            self.assertAlmostEqual(number(cell), value, places=12)
        self.assertTrue(math.isnan(number("")))
        with self.assertRaises(ReportError):
            number("3 / 4")

    def test_curves_run_over_the_columns_headed_by_numbers(self) -> None:
        table = Table("title", ["Scheme", "Hash", "10", "1,000"], [["rsa", "SHA-1", "2 s", "3 s"]])
        self.assertEqual(table.curves(), {"rsa": ([10, 1000], [2, 3])})
