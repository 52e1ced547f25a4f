"""Writes the Parquet files beside itself. Needs pandas and pyarrow."""

from pathlib import Path

import pandas

HERE = Path(__file__).parent
NAMES = ["Ann", "Bob", "Cy"]

for first in (1, 7):
    index = pandas.RangeIndex(first, first + 3, name="id")
    pandas.DataFrame({"name": NAMES}, index=index).to_parquet(HERE / f"ids-from-{first}.parquet")
pandas.DataFrame({"name": NAMES}).to_parquet(HERE / "numbered.parquet")
pandas.DataFrame({"name": NAMES}, index=[5, 0, 3]).to_parquet(HERE / "shuffled.parquet")
