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
    with pytest.raises(veriset.InputError):
        staff.add(["b"])
    assert len(staff) == 1
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(staff)
