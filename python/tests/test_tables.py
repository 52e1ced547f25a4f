import json
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import veriset
from veriset import digest

TABLE = pyarrow.table(
    {
        "id": [1, 2, 3],
        "name": ["café", None, ""],
        "ratio": [0.1, None, 1e300],
        "price": [Decimal("1.50"), Decimal("-2.25"), None],
        "sold": [True, False, True],
        "day": [date(2024, 2, 29), None, date(1969, 1, 1)],
        "seen": [datetime(2024, 1, 1, 12, tzinfo=timezone.utc), None, None],
    }
)
LIBRARIES = {
    "pyarrow": lambda table: table,
    "reader": lambda table: pyarrow.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(1))),
    "pandas": lambda table: table.to_pandas(),
    "polars": polars.from_arrow,
    "duckdb": lambda table: duckdb.from_arrow(table),
}
each_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


@each_library
def test_every_library_gives_the_digest_of_the_parquet_file(cli, convert):
    pyarrow.parquet.write_table(TABLE, "table.parquet")
    assert str(digest(convert(TABLE.take([2, 0, 1])))) == cli("digest", "table.parquet")
    assert digest(convert(TABLE.slice(1))) + digest(TABLE.slice(0, 1)) == digest("table.parquet")


@each_library
def test_diff_gives_typed_rows(convert):
    (row,) = veriset.diff(convert(TABLE), convert(TABLE.slice(1)))
    assert (row.side, row.count, row.line) == ("a", 1, 1)
    assert row.row == {**TABLE.to_pylist()[0], "day": "2024-02-29", "seen": "2024-01-01T12:00:00Z"}


@each_library
def test_every_library_publishes(cli, convert):
    trust = veriset.init("store", secret="author.key")
    assert veriset.publish("store", convert(TABLE), key="id", secret="author.key").added == 3
    assert json.loads(cli("get", "store", 1, "--trust", trust))["name"] == "café"
    pyarrow.parquet.write_table(TABLE, "table.parquet")
    assert cli.json("publish", "store", "table.parquet", "--key", "id", "--secret", "author.key")[0]["new"] is False


@each_library
def test_nested_columns_are_read(convert):
    rows = [{"id": 1, "tags": ["a", None], "event": {"n": 2, "at": "noon"}}, {"id": 2, "tags": [], "event": None}]
    assert digest(convert(pyarrow.Table.from_pylist(rows))) == digest(rows)


def test_an_unsupported_type_names_its_column():
    either = pyarrow.UnionArray.from_sparse(pyarrow.array([0], "int8"), [pyarrow.array([1]), pyarrow.array(["a"])])
    table = pyarrow.table({"id": [1], "either": either})
    with pytest.raises(veriset.InputError, match=r'column "either" has the unsupported type.*exclude='):
        digest(table)
    assert digest(table, exclude="either").count == 1


def test_a_table_matches_a_csv_of_the_same_types(cli, folder):
    (folder / "t.csv").write_text("Name,ID\ntea,007\njam,2\n")
    table = polars.DataFrame({"id": [2, 7], "name": ["jam", "tea"]})
    assert str(digest(table)) == cli("digest", "t.csv", "--type", "id=integer")
    assert "has lost leading zeros" in veriset.diff(table, "t.csv").notes[-1]
    assert not veriset.diff(table, "t.csv", types={"id": "text"}).equal
    assert veriset.diff(table, "t.csv", types={"id": "integer"}).equal


def test_a_pandas_index_counts_unless_it_only_numbers_the_rows():
    frame = pandas.DataFrame({"id": range(50), "name": [f"n{number}" for number in range(50)]})
    expected = digest(frame)
    assert digest(frame.sample(frac=1, random_state=1)) == expected
    assert digest(frame.set_index("id")) == digest(frame.set_index("id", drop=False)) == expected
    assert digest(frame.astype({"name": "category"})) == expected


@pytest.mark.parametrize(
    "labels",
    [
        pandas.Index(["ann", "bob"]),
        pandas.to_datetime(["2024-03-01", "2024-03-02"]),
        pandas.to_datetime(["2024-03-01", "2024-03-02"], utc=True),
        pandas.CategoricalIndex(["ann", "bob"]),
        pandas.Index([0.5, 1.5]),
        pandas.MultiIndex.from_tuples([(2024, 1), (2024, 2)]),
    ],
    ids=["names", "dates", "instants", "categories", "floats", "levels"],
)
def test_an_unnamed_index_of_labels_is_a_column(labels):
    frame, swapped = (pandas.DataFrame({"n": [1, 2]}, index=index) for index in (labels, labels[::-1]))
    frame.to_parquet("frame.parquet")
    with pytest.warns(veriset.InputWarning, match="pandas' unnamed index"):
        assert digest(frame) != digest(swapped)
        assert digest(frame) == digest(frame.iloc[::-1]) == digest("frame.parquet")
        assert digest(frame.iloc[:0]) + digest(frame) == digest(frame)
    assert digest(frame, columns=["n"]) == digest(swapped, columns=["n"])
    assert list(frame.columns) == ["n"]


@pytest.mark.parametrize("indexes", [([101, 205], [205, 101]), (range(1, 3), range(7, 9))])
def test_frames_that_differ_only_in_unnamed_ids_get_no_verdict(indexes):
    a, b = (pandas.DataFrame({"n": [1, 2]}, index=index) for index in indexes)
    with pytest.raises(veriset.InputError, match="unnamed indexes"):
        veriset.diff(a, b)
    assert not veriset.diff(a.rename_axis("id"), b.rename_axis("id")).equal
    assert veriset.diff(a, b.reset_index(drop=True)).equal
    assert veriset.diff(a, b, columns=["n"]).equal
    assert veriset.diff(a, a.iloc[::-1]).equal


def test_an_index_is_not_hidden_by_another_column_of_its_name():
    a, b = (pandas.DataFrame({"id": [1, 2]}, index=pandas.Index(ids, name="id")) for ids in ([5, 6], [6, 5]))
    with pytest.warns(veriset.InputWarning, match="index"):
        assert digest(a) != digest(b)


def test_an_index_that_is_only_in_the_metadata_is_a_column():
    frame = pandas.DataFrame({"name": ["a", "b", "c"]}, index=pandas.RangeIndex(7, 10, name="id"))
    frame.to_parquet("frame.parquet")
    table = pyarrow.Table.from_pandas(frame)
    assert table.column_names == ["name"]
    assert digest("frame.parquet") == digest(table) == digest(table.to_reader(1)) == digest(frame.reset_index())
    assert digest(table.slice(1)) == digest(pyarrow.table({"name": ["b", "c"]}))


def write_with_duckdb(table, folder):
    duckdb.from_arrow(table).write_parquet(folder, partition_by=["region"])


@pytest.mark.parametrize(
    "write",
    [
        lambda table, folder: pyarrow.parquet.write_to_dataset(table, folder, partition_cols=["region"]),
        lambda table, folder: polars.from_arrow(table).write_parquet(folder, partition_by="region"),
        write_with_duckdb,
    ],
    ids=["pyarrow", "polars", "duckdb"],
)
def test_a_partitioned_folder_has_the_digest_of_its_table(write):
    table = pyarrow.table({"id": [1, 2, 3, 4, 5], "region": ["eu", "a b/c=d", "Zürich 5%+", None, "eu"]})
    write(table, "parts")
    assert digest("parts") == digest(table)


def test_a_null_row_is_not_a_row_of_zeros():
    rows = pyarrow.chunked_array([pyarrow.array([{"n": 1}, None])])
    with pytest.raises(veriset.InputError, match="a whole row is null"):
        digest(rows)
    assert digest(rows.slice(0, 1)) == digest(pyarrow.table({"n": [1]}))


@pytest.mark.parametrize(
    ("text", "hint", "options", "count"),
    [
        ("1,a\n2,b\n", "header=False", {"header": False}, 2),
        ("1,a\n2,b\n", "header=True", {"header": True}, 1),
        ("id,v\n1,a\nid,v\n", 'repeated_headers="keep"', {"repeated_headers": "keep"}, 2),
        ("id\na\0\n", "exact=True", {"exact": True}, 1),
    ],
)
def test_a_file_that_would_be_misread_is_refused_with_a_keyword(folder, text, hint, options, count):
    (folder / "t.csv").write_text(text)
    with pytest.raises(veriset.InputError, match=hint):
        digest("t.csv")
    assert digest("t.csv", **options).count == count


def test_a_row_with_an_empty_key_is_published_only_on_request():
    veriset.init("store", secret="author.key")
    table = pyarrow.table({"id": ["", "1"], "weight": ["kg", "5"]})
    with pytest.raises(veriset.InputError, match='row 1.*empty_keys="keep"'):
        veriset.publish("store", table, key="id", secret="author.key")
    assert veriset.publish("store", table, key="id", secret="author.key", empty_keys="keep").added == 2


def test_a_pandas_column_of_mixed_objects_is_named():
    with pytest.raises(veriset.InputError, match='column "odd"'):
        digest(pandas.DataFrame({"id": [1, 2], "odd": ["a", object()]}))


def test_two_results_of_one_duckdb_connection_are_both_read_whole():
    connection = duckdb.connect()
    a, b = (connection.sql(f"select range as id from range({start}, 1100000)") for start in (0, 1))
    assert [(row.side, row.row) for row in veriset.diff(a, b)] == [("a", {"id": 0})]


def test_a_stream_that_fails_gives_no_digest():
    def batches():
        yield from TABLE.to_batches()
        raise OSError("the database went away")

    with pytest.raises(veriset.Error, match="the database went away"):
        digest(pyarrow.RecordBatchReader.from_batches(TABLE.schema, batches()))


def test_what_is_not_a_table_is_refused():
    with pytest.raises(veriset.InputError, match="single column"):
        digest(TABLE["name"])
    with pytest.raises(TypeError, match="collect"):
        digest(polars.from_arrow(TABLE).lazy())

    class Capsule:
        def __init__(self, capsule):
            self.capsule = capsule

        def __arrow_c_stream__(self, requested_schema=None):
            return self.capsule

    with pytest.raises(ValueError):
        digest(Capsule(TABLE.schema.__arrow_c_schema__()))
    once = Capsule(TABLE.__arrow_c_stream__())
    assert digest(once).count == 3
    with pytest.raises(veriset.InputError, match="released"):
        digest(once)


def test_a_widespread_difference_is_explained():
    a, b = (pyarrow.table({"id": range(50), "price": [f"{n}.5{zero}" for n in range(50)]}) for zero in ("", "0"))
    assert 'types={"price": "decimal"}' in veriset.diff(a, b, limit=0).notes[-1]


def test_one_part_updates_a_digest_only_once_the_root_is_known(folder):
    for region in ["eu", "us"]:
        (folder / f"table/region={region}").mkdir(parents=True)
        (folder / f"table/region={region}/part.csv").write_text("id\n1\n")
    running = veriset.digest("table/region=eu", root="table")
    with pytest.raises(veriset.InputError, match="root="):
        running.update("table/region=us")
    running.update("table/region=us", root="table")
    assert running == veriset.digest("table")
