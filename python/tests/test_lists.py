import hashlib
import pickle
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

import veriset

EXPIRED_LIST = Path(__file__).parents[2] / "crates/veriset-cli/tests/lists/revocation"
AUTHORITY = r"""
openssl req -x509 -newkey ed25519 -nodes -keyout ca.key -subj /CN=CA -out ca.pem
for serial in 0x76 0x77; do
  openssl req -x509 -key ca.key -subj /CN=$serial -CA ca.pem -CAkey ca.key -set_serial $serial -out $serial.pem
done
printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=default\ndefault_crl_days=7\n' > ca.cnf
list() { openssl ca -config ca.cnf -cert ca.pem -keyfile ca.key -gencrl "$@"; }
touch index && list -out before.crl -crl_lastupdate 20240301000000Z
printf 'R\t491231000000Z\t240302000000Z,keyCompromise\t77\tunknown\t/CN=0x77\n' > index && list -out after.crl
"""


def published(data, **options):
    trust = veriset.init("store", secret="author.key")
    veriset.publish("store", data, secret="author.key", **options)
    return veriset.open("store", trust)


def test_a_check_is_true_only_if_every_file_matches(folder):
    for name in ["good", "changed", "stranger"]:
        (folder / name).write_text(name)
    good = hashlib.sha256(b"good").hexdigest()
    (folder / "sums").write_text(f"{good}  good\n{good}  changed\n")
    sums = published("sums", format="checksums")

    assert veriset.check(sums, folder / "good") and veriset.check(sums, ["good", "./good"])
    checked = veriset.check(sums, iter(["good", "changed", "stranger"]))
    assert not checked and not veriset.check(sums, ["good", "stranger"])
    assert [(each.status, bool(each)) for each in checked] == [("ok", True), ("mismatch", False), ("not_listed", False)]
    assert checked[1] == veriset.CheckedFile(
        "changed", "mismatch", b"changed", good, hashlib.sha256(b"changed").hexdigest()
    )
    assert (checked.version, pickle.loads(pickle.dumps(checked))) == (1, checked)
    for refused in [[], ["good", "missing"]]:
        with pytest.raises(veriset.InputError):
            veriset.check(sums, refused)


def test_a_revocation_is_found_and_cannot_be_undone(folder):
    subprocess.run(["bash", "-euc", AUTHORITY], check=True, capture_output=True)
    lists = published("after.crl", issuer="ca.pem")
    lost, kept = veriset.revoked(lists, "0x77.pem"), veriset.revoked(lists, (folder / "0x76.pem").read_bytes())
    assert lost and (lost.serial, lost.reason) == ("77", "keyCompromise")
    assert lost.date == datetime(2024, 3, 2, tzinfo=timezone.utc)
    assert not kept and (kept.date, (kept.until - kept.as_of).days, kept.version) == (None, 7, 1)
    assert "0x77" in lists and "00:76" not in lists

    with pytest.raises(veriset.UnavailableError, match="not covered"):
        veriset.revoked(lists, EXPIRED_LIST / "revoked.pem")
    with pytest.raises(veriset.InputError, match="CERTIFICATE"):
        veriset.revoked(lists, "after.crl")
    with pytest.raises(veriset.InputError, match="older"):
        veriset.publish("store", "before.crl", issuer="ca.pem", secret="author.key")
    with pytest.raises(veriset.InputError, match="reshape=True"):
        veriset.publish("store", {"a": "b"}, secret="author.key")


def test_an_overdue_list_gives_no_answer():
    lists = published(EXPIRED_LIST / "list.crl", issuer=EXPIRED_LIST / "ca.pem")
    with pytest.raises(veriset.StaleError, match="2024-03-09"):
        veriset.revoked(lists, EXPIRED_LIST / "expiring.pem")
    with pytest.raises(veriset.StaleError):
        lists.get("03")


def test_pickled_results_are_loaded():
    """lists.pickle was made once, and is never made again."""
    checked, revocation = pickle.loads(Path(__file__).with_name("lists.pickle").read_bytes())
    assert checked == veriset.Checked((veriset.CheckedFile("a", "mismatch", b"a", "00", "01"),), 1)
    assert revocation and (revocation.serial, revocation.date.year, revocation.until) == ("77", 2024, None)
