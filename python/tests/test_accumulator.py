import pickle
import shutil
from pathlib import Path

import pyarrow
import pytest

import veriset
from veriset import Accumulator

RSA_SECRET = Path(__file__).parents[2] / "crates/veriset-accumulator/tests/data/published-rsa.secret"


@pytest.mark.parametrize("scheme", ["rsa", "rsa-2048", "bilinear", "bilinear-kzg"])
def test_witnesses_prove_update_and_go_out_of_date(scheme):
    secret = {"rsa": RSA_SECRET, "bilinear": "set.key"}.get(scheme)
    staff = Accumulator(["ada", b"grace", "edsger"], scheme=scheme, secret=secret)
    before, ada, grace, alan = staff.public, staff.prove("ada"), staff.prove("grace"), staff.prove("alan")
    assert (before.scheme, before.verify("ada", ada), before.verify("alan", alan)) == (scheme, True, False)
    assert before.verify(["grace", "ada"], staff.prove(["ada", "grace"]))
    assert all(before.verify(member, witness) for member, witness in staff.prove_all().items())
    for element, witness in [("alan", ada), ("ada", alan), ("ada", ada[:-1])]:
        with pytest.raises(veriset.VerificationError):
            before.verify(element, witness)

    changes = staff.remove(["grace"])
    after = pickle.loads(pickle.dumps(staff.public))
    assert after == staff.public != before and after.verify("ada", veriset.update_witness(ada, changes))
    assert (sorted(staff), len(staff), "ada" in staff, "grace" in staff) == ([b"ada", b"edsger"], 2, True, False)
    with pytest.raises(veriset.VerificationError):
        after.verify("grace", grace)
    with pytest.raises(veriset.VerificationError):
        veriset.update_witness(grace, changes)


@pytest.mark.parametrize("scheme", ["bloom", "nyberg"])
def test_a_keyed_filter_needs_its_secret_and_no_witness(scheme):
    public = Accumulator(["ada"], scheme=scheme, secret="set.key", capacity=10, error_bits=64).public
    assert [public.verify(asked, secret="set.key") for asked in ("ada", "alan", ["ada", "alan"])] == [
        True,
        False,
        False,
    ]
    with pytest.raises(veriset.InputError, match="secret="):
        public.verify("ada")


def test_folders_secrets_and_witnesses_cross_both_ways(cli, folder):
    ours = Accumulator(["ada", "grace"], scheme="bilinear", secret="set.key")
    ours.save("set")
    (folder / "ada.witness").write_bytes(ours.prove("ada"))
    (folder / "more").write_text("alan\n")
    cli("acc", "add", "set", "more", "--secret", "set.key")
    ours.add(["edsger"])
    assert len(ours) == 4 and ours.public == veriset.Public("set/public")
    assert ours.public.verify("ada", veriset.update_witness("ada.witness", "set/changes"))
    cli("acc", "update", "ada.witness", "--changes", "set/changes", "-o", "ada.witness")
    cli("acc", "verify", "set/public", "ada", "--witness", "ada.witness")
    cli("acc", "prove", "set", "--all", "-o", "all.jsonl")
    assert ours.public.verify(["alan", "edsger"], "all.jsonl")
    with pytest.raises(veriset.VerificationError):
        ours.public.verify("barbara", "all.jsonl")


def test_elements_are_spelled_as_the_set_was_read(cli, folder):
    (folder / "names").write_text("caf\u00e9\n")
    cli("acc", "new", "set", "names", "--scheme", "bilinear", "--normalize", "nfc")
    names = Accumulator.open("set")
    assert "cafe\u0301" in names and names.public.verify("cafe\u0301", names.prove("cafe\u0301"))

    rows = Accumulator(pyarrow.table({"id": [1, 2], "name": ["ada", "grace"]}), scheme="bilinear")
    assert rows.public.verify('{"id":1,"name":"ada"}', rows.prove('{"name": "ada", "id": 1}'))
    assert list(Accumulator(pyarrow.table({"name": ["ada"]}), scheme="bloom")) == [b"ada"]


def test_a_set_read_in_hexadecimal_takes_text_as_digits_and_bytes_as_they_are(folder):
    (folder / "serials.hex").write_text("00ff\n")
    serials = Accumulator("serials.hex", scheme="bilinear")
    serials.add([b"ab", "cd"])
    assert sorted(serials) == [b"\x00\xff", b"ab", b"\xcd"]
    assert [asked in serials for asked in ("00FF", b"\x00\xff", b"00ff", "ab")] == [True, True, False, False]
    assert serials.public.verify(b"ab", serials.prove("6162"))


def test_refusals_change_nothing(folder):
    staff = Accumulator(["ada"], scheme="bilinear", capacity=2)
    staff.save("set")
    for refused in [
        lambda: staff.add(["ada"]),
        lambda: staff.add(["b", "c"]),
        lambda: staff.remove(["alan"]),
        lambda: staff.prove(["ada", "alan"]),
        lambda: staff.public.verify("ada"),
        lambda: staff.public.verify([], staff.prove("ada")),
        lambda: staff.save("set"),
        lambda: Accumulator(["a", "a"], scheme="bilinear", secret="unused.key"),
        lambda: Accumulator(["a"], scheme="merkle"),
    ]:
        with pytest.raises(veriset.InputError):
            refused()
    assert list(staff) == list(Accumulator.open("set")) == [b"ada"] and not (folder / "unused.key").exists()
    shutil.rmtree("set")
    for gone in [lambda: staff.add(["b"]), lambda: len(staff)]:
        with pytest.raises(veriset.InputError, match="not an accumulator's folder"):
            gone()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(staff)


def test_a_handle_sees_the_folder_as_it_is():
    first = Accumulator(["ada", "grace", "alan", "edsger", "linus"], scheme="bilinear", secret="set.key")
    first.save("set")
    second = Accumulator.open("set")
    for removed, sees_it in [
        ("ada", lambda: "ada" not in first),
        ("grace", lambda: len(first) == 3),
        ("alan", lambda: sorted(first) == [b"edsger", b"linus"]),
        ("edsger", lambda: not veriset.Public("set/public").verify("edsger", first.prove("edsger"))),
        ("linus", lambda: first.public == veriset.Public("set/public") and first.prove_all() == {}),
    ]:
        second.remove([removed])
        assert sees_it(), removed


def test_a_secret_is_neither_stored_nor_shown(folder, monkeypatch):
    (folder / "set").mkdir()
    inside = Accumulator(["ada"], scheme="bloom", secret="set/key")
    text = (folder / "set/key").read_text().strip()
    for refused in [
        lambda: inside.save("set"),
        lambda: inside.add([text]),
        lambda: Accumulator([text], scheme="bloom"),
        lambda: Accumulator(["ada"], scheme="bloom", secret=text),
        lambda: inside.public.verify("ada", secret=text),
    ]:
        with pytest.raises(veriset.InputError, match="secret") as raised:
            refused()
        assert text[-32:] not in str(raised.value)
    assert [path.name for path in folder.rglob("*")] == ["set", "key"]
    monkeypatch.setenv("KEY", text)
    assert inside.public.verify("ada", secret="env:KEY")


def test_a_huge_file_of_another_kind_is_refused_by_its_start():
    with pytest.raises(veriset.InputError, match="not an accumulator's public value"):
        veriset.Public("/dev/zero")
    with pytest.raises(veriset.InputError, match="not an accumulator's changes"):
        veriset.update_witness(b"", "/dev/zero")
