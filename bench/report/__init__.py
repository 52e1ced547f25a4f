"""Writes what the benchmarks print into docs/benchmarks, and draws the plots from the tables there."""

from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
DOCS = BENCH.parent / "docs" / "benchmarks"
