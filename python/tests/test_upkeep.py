"""The open writer, pruning, compacting, copying and auditing."""

import pickle
import threading
from datetime import timedelta
from pathlib import Path

import pytest

import veriset


@pytest.fixture
def trust():
    return veriset.init("store", secret="author.key")


def count_to(last):
    with veriset.Writer("store", secret="author.key") as writer:
        for count in range(1, last + 1):
            assert writer.publish({"count": str(count)}, merge=True).version == count


def test_a_writer_makes_the_versions_that_publish_would(trust):
    other = veriset.init("other", secret="author.key")
    Path("rows.csv").write_text("k,v\na,1\nb,2\n")
    steps = [
        ([Path("rows.csv")], {"key": "k", "value": "v"}),
        ([{"c": "3"}], {"merge": True}),
        ([], {"delete": "a"}),
        ([{"c": "3"}], {"merge": True}),
    ]
    with veriset.Writer("store", secret="author.key", memory=1000) as writer:
        for data, options in steps:
            ours = writer.publish(*data, **options)
            assert repr(ours) == repr(veriset.publish("other", *data, secret="author.key", **options))
    assert veriset.audit("store", trust).content_digest == veriset.audit("other", other).content_digest
    with pytest.raises(veriset.InputError, match="closed"):
        writer.publish({"a": "1"})


def test_a_writer_goes_on_after_a_refusal_another_publisher_and_a_prune(trust):
    with veriset.Writer("store", secret="author.key") as writer:
        writer.publish({str(i): "1" for i in range(200)})
        with pytest.raises(veriset.InputError, match="would remove"):
            writer.publish({"1": "2"})
        veriset.publish("store", {"2": "2"}, merge=True, secret="author.key")
        writer.publish(delete="3")
        veriset.prune("store", keep=1, grace=0, secret="author.key")
        writer.publish({"4": "2"}, merge=True)
    table = veriset.open("store", trust)
    assert (table.get_many(["1", "2", "3", "4"]), table.version) == ([b"1", b"2", None, b"2"], 5)
    assert veriset.audit("store", trust).entries == 199


def test_threads_share_a_writer(trust):
    with veriset.Writer("store", secret="author.key") as writer:
        work = [lambda n=n: [writer.publish({f"{n}-{i}": ""}, merge=True) for i in range(10)] for n in range(3)]
        threads = [threading.Thread(target=target) for target in work]
        for action in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                action(thread)
    assert (veriset.audit("store", trust).version, len(veriset.open("store", trust))) == (30, 30)


def test_a_wrong_store_fails_when_the_writer_opens(trust):
    with pytest.raises(veriset.InputError, match="no dictionary"):
        veriset.Writer("nowhere", secret="author.key")


def test_a_pruned_version_raises_its_own_error(trust):
    count_to(6)
    assert veriset.prune("store", before=4, dry_run=True, secret="author.key") == veriset.Pruned(4, 7, 4, None)
    with pytest.warns(veriset.InputWarning, match="still in the store"):
        assert veriset.prune("store", before=4, secret="author.key").stats.garbage_bytes > 0
    table = veriset.open("store", trust)
    assert (table.horizon, table.head.horizon, table.at(4)["count"]) == (4, 4, b"4")
    assert [answer.version for answer in table.history("count")] == [4, 5, 6]
    for question in lambda: table.at(3).get("count"), lambda: table.history("other"), lambda: list(table.changes(3)):
        with pytest.raises(veriset.PrunedError):
            question()
    stats = veriset.compact("store", trust, grace=timedelta(0))
    assert stats == veriset.stats("store") == pickle.loads(pickle.dumps(stats))
    assert (stats.oldest, stats.garbage_bytes) == (4, 0)


@pytest.mark.parametrize(
    "options", [{}, {"keep": 0}, {"keep": 1, "before": 1}, {"keep": 1.5}, {"keep": True}, {"keep": "3"}]
)
def test_a_prune_that_is_unclear_changes_nothing(trust, options):
    count_to(3)
    with pytest.raises(veriset.InputError):
        veriset.prune("store", secret="author.key", **options)
    assert veriset.stats("store").version == 3


def test_a_shallow_copy_is_not_called_pruned(trust):
    count_to(5)
    assert veriset.mirror("store", "copy", trust, keep=2).oldest == 4
    with pytest.raises(veriset.UnavailableError, match="has not pruned") as raised:
        veriset.open("copy", trust, at=3).get("count")
    assert not isinstance(raised.value, veriset.PrunedError)
    assert veriset.audit("copy", trust, since=4).version == 5
