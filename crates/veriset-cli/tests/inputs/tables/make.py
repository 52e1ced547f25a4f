"""Writes the files beside it, with pyarrow, DuckDB, openpyxl and SQLite."""

import datetime as dt
import decimal
import pathlib
import sqlite3

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

NESTED = """SELECT * FROM (VALUES
  (1, [1.50, NULL], {'z': 'a"b', 'at': TIMESTAMP '2024-03-01 06:00:00.25'}, MAP {10: [1e0], 9: []},
   INTERVAL '14 months 3 days 4.5 seconds', ['00000000-0000-0000-0000-0000000000ab'::UUID]),
  (2, [], NULL, MAP {}, NULL, NULL)) AS t(id, prices, event, counts, wait, owners)"""
duckdb.sql(f"COPY ({NESTED}) TO 'nested.parquet'")
duckdb.sql(f"COPY ({NESTED}) TO 'nested.jsonl'")

orders = {
    "id": [1, 2, 3],
    "price": [decimal.Decimal("2.50"), None, decimal.Decimal("4.00")],
    "ratio": [0.1, 1234567890123456768.0, None],
    "sold": [dt.datetime(2024, 3, 1, 6, 0, 0, 250000), dt.datetime(2024, 3, 2), None],
    "paid": [True, False, None],
    "note": ['a, "b"\nc', None, "007"],
}
pq.write_table(pa.table(orders), "orders.parquet")
pq.write_table(pa.table({"code": ["a", "b"], "note": [None, "x"]}), "text.parquet")
pq.write_table(pa.table({"id": [1, 2], "note": ["", ""]}), "blank.parquet")

pathlib.Path("parts").mkdir(exist_ok=True)
for number, count in enumerate([None, 7, None]):
    pq.write_table(pa.table({"id": [number], "count": [count]}), f"parts/{number}.parquet")

for name, day in [("ancient", dt.date(1, 1, 1)), ("modern", dt.date(1582, 10, 15))]:
    table = pa.table({"day": [day]}).replace_schema_metadata({"org.apache.spark.legacyDateTime": ""})
    pq.write_table(table, f"{name}.parquet")

book = openpyxl.Workbook()
book.active.title = "Orders"
for row in [
    [None, "Sales in March"],
    [],
    [None, *orders],
    *([None, *row] for row in zip(*orders.values(), strict=True)),
]:
    book.active.append(row)
book.active["D5"] = "1234567890123456768"
book.save("one.xlsx")
for row in [["at", "took", "lost"], [dt.time(1, 2, 3), dt.timedelta(hours=27, seconds=1.5), "#N/A"]]:
    (book["Times"] if "Times" in book else book.create_sheet("Times")).append(row)
book.save("two.xlsx")
book["Times"].append(["=1+1", 1, 1])
book.save("formula.xlsx")

pathlib.Path("shop.db").unlink(missing_ok=True)
with sqlite3.connect("shop.db") as database:
    database.executescript("""PRAGMA page_size = 512;
        CREATE TABLE "my ""orders"" "
          (id INTEGER, price DECIMAL(9, 2), ratio REAL, sold DATETIME, paid BOOLEAN, note TEXT);
        CREATE TABLE odd (n INTEGER, anything);
        INSERT INTO odd VALUES ('many', x'00ff'), (1.5, 'a' || char(9, 92) || 'N');""")
    rows = [
        [str(cell) if isinstance(cell, decimal.Decimal | dt.datetime) else cell for cell in row]
        for row in zip(*orders.values(), strict=True)
    ]
    database.executemany('INSERT INTO "my ""orders"" " VALUES (?, ?, ?, ?, ?, ?)', rows)
