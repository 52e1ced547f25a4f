"""Writes the Parquet files of the memory-cap tests beside itself. Needs pyarrow."""

import gzip
import io
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

MB = 1_000_000


def write(name: str, columns: dict[str, Any], **options: Any) -> None:
    """Adds the column `id`, and gzips the whole file, which keeps even a poor codec's small."""
    rows = len(next(iter(columns.values())))
    defaults = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    file = io.BytesIO()
    pq.write_table(pa.table({"id": range(rows), **columns}), file, **defaults | options)
    Path(__file__).with_name(f"{name}.parquet.gz").write_bytes(gzip.compress(file.getvalue(), mtime=0))


def one_long(size: int) -> pa.Array:
    return pa.array(["a", None, "bc", "d"] * 25 + ["x" * size])


def encoded(encoding: str) -> dict[str, Any]:
    return {"column_encoding": {"v": encoding}}


write("plain", {"v": one_long(120 * MB)})
write("dictionary", {"v": one_long(95 * MB)}, use_dictionary=True)
write("delta-length", {"v": one_long(95 * MB)}, data_page_version="2.0", **encoded("DELTA_LENGTH_BYTE_ARRAY"))
write("delta", {"v": one_long(95 * MB).cast(pa.binary())}, **encoded("DELTA_BYTE_ARRAY"))
write("fixed", {"v": pa.array([None, b"x" * 95 * MB], pa.binary(95 * MB))})
write("columns", dict.fromkeys("uvwx", one_long(95 * MB)))
write("row", dict.fromkeys("uvw", one_long(7 * MB)))
for codec in ("snappy", "gzip", "brotli", "lz4"):
    write(codec, {"v": one_long(95 * MB)}, compression=codec)
write("page", {"v": one_long(300 * MB)})
write("wide", {f"v{index}": pa.array(["x" * 15 * MB]) for index in range(20)})

# These are within every limit.
repeated = pa.DictionaryArray.from_arrays([0] * 300 + [1] * 20_000, ["x" * MB, "a"])
write("repeated", {"v": repeated}, use_dictionary=True, store_schema=False)
write("prefixes", {"v": repeated.cast(pa.string())}, **encoded("DELTA_BYTE_ARRAY"))
write("pages", {"v": repeated.cast(pa.string())}, write_batch_size=1)
write("large-page", {"v": ["x" * 50_000] * 2000}, data_page_size=1000 * MB)
