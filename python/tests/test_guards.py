"""What keeps an author from accidents, and a reader from old answers."""

import shutil
import time
from pathlib import Path

import pytest

import veriset

ROWS = {f"key{i}": "v" for i in range(200)}


@pytest.fixture
def trust():
    return veriset.init("store", secret="k")


def publish(*data, store="store", **options):
    return veriset.publish(store, *data, secret="k", **options)


def test_an_unpublished_dictionary_answers_only_at_0_and_then_follows(trust):
    early = veriset.open("store", trust)
    for ask in (lambda: early.get("a"), lambda: "a" in early, lambda: len(early), lambda: list(early)):
        with pytest.raises(veriset.StaleError, match="at=0"):
            ask()
    assert early.at(0).get("a") is None
    publish({"a": "1"})
    assert early["a"] == b"1"


def test_an_open_dictionary_follows_its_source_or_is_stale(trust):
    publish({"a": "1"}, valid_for="2s")
    expiring, aging = veriset.open("store", trust), veriset.open("store", trust, max_age="2s", allow_stale=True)
    named, archive = expiring.at(1), veriset.open("store", trust, allow_stale=True)
    time.sleep(2.01)
    for handle in (expiring, aging, named):
        for ask in (handle.get, handle.get_many, handle.prove, handle.history, lambda key, d=handle: list(d.list(key))):
            with pytest.raises(veriset.StaleError):
                ask("a")
    assert archive["a"] == b"1"
    publish({"a": "2"}, valid_for="1h")
    assert (expiring["a"], aging["a"], named["a"], expiring.version) == (b"2", b"2", b"1", 2)


def test_a_proof_is_held_against_what_was_seen(trust):
    publish({"a": "1"})
    old = veriset.open("store", trust).prove("a")
    publish({"a": "2"})
    for proof in (old, veriset.open("store", trust, at=1).prove("a")):
        with pytest.raises(veriset.StaleError):
            veriset.verify(proof, "a", trust)
        assert veriset.verify(proof, "a", trust, at=1).value == b"1"
    assert veriset.verify(old, "a", trust, remember=False).value == b"1"


def test_secrets_are_neither_published_nor_repeated(trust, monkeypatch):
    text = Path("k").read_text().strip()
    for attempt in (
        lambda: publish("k"),
        lambda: publish({"a": text}),
        lambda: veriset.refresh("store", secret=text),
        lambda: veriset.init("other", secret=text),
        lambda: veriset.open("store", text),
        lambda: veriset.init("other", secret="k", name=text),
        lambda: veriset.init(text, secret="k"),
        lambda: publish(text),
    ):
        with pytest.raises(veriset.InputError) as caught:
            attempt()
        assert text[30:60] not in str(caught.value)
    monkeypatch.setenv("SIGNING_KEY", text)
    assert veriset.publish("store", {"a": "1"}, secret="env:SIGNING_KEY").version == 1


def test_accidents_name_their_keyword_and_can_be_reverted(trust):
    publish(ROWS)
    with pytest.raises(veriset.InputError, match="max_removed=200"):
        publish({"a": "1"})
    dry = publish({"a": "1"}, max_removed="100%", dry_run=True)
    assert (len(dry.changes), dry.changes[0]) == (201, veriset.Change(b"a", None, b"1"))
    assert publish({"a": "1"}, max_removed=200).version == dry.version == 2
    assert veriset.revert("store", 1, secret="k").entries == 200
    newest = veriset.open("store", trust)
    assert [answer.time for answer in newest.history("a")] == [head.time for head in newest.log()][2:]


def test_a_fork_is_prevented_matched_and_forgotten(trust):
    shutil.copytree("store", "checkout")
    publish({"a": "1"})
    with pytest.raises(veriset.StaleError):
        publish({"a": "2"}, store="checkout", state="runner", after="store")
    publish({"a": "2"}, store="checkout", state="runner")
    veriset.open("checkout", trust)
    with pytest.raises(veriset.ForkError):
        veriset.open("store", trust)
    assert veriset.forget(trust) and veriset.open("store", trust)["a"] == b"1"
