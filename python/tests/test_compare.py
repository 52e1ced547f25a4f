"""Diffs by a key, and the tables that Python's own values make."""

import datetime as dt
import pathlib
import pickle
import sqlite3
import uuid
from decimal import Decimal

import pyarrow
import pyarrow.dataset
import pytest

import veriset

NOON = dt.datetime(2024, 3, 1, 12, 0, 0, 250_000, tzinfo=dt.timezone(dt.timedelta(hours=1)))
ROWS = [
    {"id": 1, "price": Decimal("2.50"), "note": "a\t\\N\n\r", "tags": ["x", None], "at": NOON},
    {"id": 2, "price": None, "note": "", "tags": [], "at": None},
]


def test_a_key_tells_which_cells_changed():
    after = [{**ROWS[0], "price": Decimal("2.51"), "at": NOON + dt.timedelta(microseconds=400)}, {**ROWS[1], "id": 3}]
    found = veriset.diff(ROWS, after, key="id", html="report.html")
    assert (found.added, found.removed, found.changed, found.columns) == (1, 1, 1, {"at": 1, "price": 1})
    assert [(row.change, row.key["id"]) for row in found] == [("changed", 1), ("removed", 2), ("added", 3)]
    assert found.rows[0].columns["price"] == (Decimal("2.5"), Decimal("2.51")) and found.rows[1].b is None
    assert found and pickle.loads(pickle.dumps(found)) == found
    assert "Differences by column" in pathlib.Path("report.html").read_text()
    assert len(veriset.diff(ROWS, after, key=["id"], limit=1).rows) == 1

    near = veriset.diff(ROWS[:1], after[:1], key="id", tolerance={"price": 0.01, "at": dt.timedelta(microseconds=400)})
    assert near.equal and near.tolerated == 1
    assert veriset.diff(ROWS[:1], after[:1], key="id", tolerance={"price": "0.3%", "at": "1ms"}).columns == {"price": 1}
    assert veriset.diff(ROWS, ROWS + ROWS[:1], key="id").repeated_keys == (0, 1)


def test_text_takes_the_schema_of_a_table_and_each_side_has_its_options():
    pathlib.Path("a.csv").write_text("nr;price;loaded\n1;2.5;now\n2;;now\n")
    own = veriset.ReadOptions(rename={"nr": "id"}, exclude="loaded")
    found = veriset.diff("a.csv", ROWS, a_options=own, b_options={"exclude": ["note", "tags", "at"]})
    assert found.equal and found.notes[0].startswith("a.csv is read with the schema of table b")
    assert veriset.digest(ROWS, columns="price").matches("a.csv")
    assert not veriset.digest(ROWS[:1], columns="price").matches("a.csv")


def test_dicts_have_the_digest_of_their_arrow_table():
    more = {
        "ratio": 0.1,
        "paid": True,
        "day": NOON.date(),
        "clock": dt.time(1, 2, 10, 500_000),
        "wait": -dt.timedelta(hours=25, microseconds=1),
        "scan": b"\0\xff",
        "event": {"at": NOON, "price": Decimal("1.50"), "ratio": float("nan"), "wait": dt.timedelta(days=1)},
    }
    rows = [{**ROWS[0], **more}, ROWS[1]]
    assert veriset.digest(rows) == veriset.digest(pyarrow.Table.from_pylist(rows)) == veriset.digest(rows[::-1])
    assert veriset.digest([{"id": uuid.UUID(int=171)}]) == veriset.digest([{"id": str(uuid.UUID(int=171))}])
    assert veriset.diff([{"n": 2**53 + 1}, {"n": 0.5}], [{"n": 2**53}, {"n": 0.5}])


@pytest.mark.parametrize(("rows", "words"), [([{"n": 1}, {"n": "1"}], "mixes"), ([{"n": {1}}], "a set")])
def test_values_without_one_type_are_refused(rows, words):
    with pytest.raises(veriset.InputError, match=words):
        veriset.digest(rows)


def test_a_cursor_a_database_and_a_dataset_are_tables():
    table = pyarrow.table({"id": range(10_000), "region": ["eu", "us"] * 5000, "note": [None] * 9999 + ["last"]})
    pyarrow.dataset.write_dataset(table, "parts", format="parquet", partitioning=["region"], partitioning_flavor="hive")
    database = sqlite3.connect("shop.sqlite")
    database.execute("CREATE TABLE orders (id INTEGER, region TEXT, note TEXT)")
    database.executemany("INSERT INTO orders VALUES (:id, :region, :note)", table.to_pylist())
    database.commit()
    dataset = pyarrow.dataset.dataset("parts", partitioning="hive")
    for data in [database.execute("SELECT * FROM orders"), "shop.sqlite", dataset, dataset.scanner(), "parts"]:
        assert veriset.digest(data) == veriset.digest(table)
    assert veriset.diff("shop.sqlite", dataset, query="SELECT * FROM orders WHERE id > 0", key="id").added == 1
    with pytest.raises(veriset.InputError, match="no result"):
        veriset.digest(database.cursor())
    database.close()


def test_dicts_are_published_as_rows():
    trust = veriset.init("store", secret="author.key")
    veriset.publish("store", ROWS, key="id", value="note", secret="author.key")
    assert veriset.open("store", trust)["1"] == ROWS[0]["note"].encode()


def test_no_message_shows_a_password():
    with pytest.raises(veriset.InputError) as raised:
        veriset.digest("mysql://me:hunter2@127.0.0.1/shop")
    assert "hunter2" not in str(raised.value)


def test_a_large_float_equals_only_the_integer_that_it_holds():
    floats = pyarrow.table({"v": [2.0**60, 1.0]})
    assert veriset.diff(floats, pyarrow.table({"v": [2**60, 1]})).rows == ()
    assert len(veriset.diff(floats, pyarrow.table({"v": [1152921504606847000, 1]})).rows) == 2
