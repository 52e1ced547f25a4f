"""Every example in a docstring or in the docs runs, each in an empty folder."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import veriset

DOCS = Path(__file__).parents[2] / "docs"
MODULES = [veriset, *(importlib.import_module(f"veriset.{m.name}") for m in pkgutil.iter_modules(veriset.__path__))]
EXAMPLES = [test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_docstring(example):
    assert doctest.DocTestRunner().run(example).failed == 0


def test_no_docstring_example_is_overlooked():
    written = sum(path.read_text().count(">>> ") for path in Path(veriset.__file__).parent.glob("*.py"))
    assert sum(len(example.examples) for example in EXAMPLES) == written


def test_manual():
    blocks = re.findall(r"```pycon\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "manual", None, 0))
    assert result.failed == 0 and result.attempted > 20
