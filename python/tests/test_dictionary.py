import pickle
import random
import shutil
import stat
import time
from datetime import timedelta
from pathlib import Path

import pytest

import veriset


@pytest.fixture
def trust():
    return veriset.init(Path("store"), secret=Path("author.key"))


def publish(*data, **options):
    return veriset.publish("store", *data, secret="author.key", **options)


@pytest.mark.filterwarnings("ignore:.*was not there to remove")
def test_versions_follow_a_dict(trust):
    draw, models = random.Random(3), [{}]
    for version in range(1, 6):
        changed = {draw.randbytes(1): draw.randbytes(draw.randrange(3)) for _ in range(60)}
        removed = {draw.randbytes(1) for _ in range(20)}
        models.append({key: value for key, value in {**models[-1], **changed}.items() if key not in removed})
        published = publish(changed, merge=True, delete=removed)
        assert (published.version, published.entries) == (version, len(models[-1]))
    keys, newest = [bytes([byte]) for byte in range(256)], veriset.open("store", trust)
    for version, model in enumerate(models):
        opened = veriset.open("store", trust, at=version)
        assert list(opened.list()) == sorted(model.items()) and list(opened) == sorted(model)
        assert opened.get_many(keys) == [opened.get(key) for key in keys] == [model.get(key) for key in keys]
        assert [key for key, _ in opened.list(start=b"A", stop="a")] == sorted(k for k in model if b"A" <= k < b"a")
        expected = [(key, model.get(key), models[-1].get(key)) for key in keys if model.get(key) != models[-1].get(key)]
        assert [(change.key, change.old, change.new) for change in newest.changes(version)] == expected
    for key in keys:
        expected = [(n, models[n].get(key)) for n in range(1, 6) if models[n].get(key) != models[n - 1].get(key)]
        assert [(answer.version, answer.value) for answer in newest.history(key)] == expected


def test_many_pairs_and_pages(trust):
    pairs = [(b"%06d" % number, b"%d" % number) for number in range(70_001)]
    assert publish(iter(pairs)).added == len(pairs)
    assert list(veriset.open("store", trust).list()) == pairs


def test_absent_and_empty_are_told_apart(trust):
    publish({"empty": ""})
    opened = veriset.open("store", trust)
    assert (opened.get("empty", 1), opened.get("gone", 1), "empty" in opened, "gone" in opened) == (b"", 1, True, False)
    with pytest.raises(KeyError):
        opened["gone"]
    keys = ["empty", "gone"]
    assert [bool(answer) for answer in veriset.verify(opened.prove(keys), keys, trust)] == [True, False]


def test_stores_keys_and_proofs_cross_both_ways(cli, folder):
    (folder / "trust.txt").write_text(cli("init", "store", "--secret", "author.key") + "\r\n", encoding="utf-16")
    (folder / "ports.csv").write_text("name,port\nssh,22\n")
    publish("ports.csv", key="name", value="port", trust="trust.txt")
    assert cli("get", "store", "ssh", "--trust", "trust.txt", "--proof", "command.proof") == "22"
    assert veriset.verify("command.proof", "ssh", folder / "trust.txt") == veriset.Answer(b"ssh", b"22", 1)

    (folder / "more.csv").write_text("name,port\nhttps,443\n")
    cli("publish", "store", "more.csv", "--merge", "--secret", "author.key")
    opened = veriset.open("store", "trust.txt")
    (folder / "python.proof").write_bytes(opened.prove("https"))
    assert cli("verify", "python.proof", "https", "--trust", "trust.txt") == "443"
    printed = cli.json("log", "store", "--trust", "trust.txt")
    assert [head.content_digest.hex() for head in opened.log()] == [head["content_digest"] for head in printed]


def test_a_server_is_read_over_http(cli, trust):
    publish({"ssh": "22"})
    server = cli.start("serve", "store", "--listen", "127.0.0.1:0")
    address = server.stdout.readline().split()[-1]
    opened = veriset.open(address, trust)
    assert (opened["ssh"], opened.get("gopher"), list(opened.list("s"))) == (b"22", None, [(b"ssh", b"22")])


def test_forgeries_are_verification_errors(trust):
    publish({"ssh": "22"})
    proof, other = veriset.open("store", trust).prove("ssh"), veriset.init("other", secret="other.key")
    for arguments in [(proof[:-1], "ssh", trust), (proof, "https", trust), (proof, "ssh", other)]:
        with pytest.raises(veriset.VerificationError) as caught:
            veriset.verify(*arguments)
    with pytest.raises(veriset.VerificationError):
        veriset.verify(proof, "ssh", trust, at=0)
    with pytest.raises(veriset.VerificationError):
        veriset.open("store", other)
    with pytest.raises(veriset.VerificationError):
        publish({"a": "b"}, trust=other)
    thawed = pickle.loads(pickle.dumps(caught.value))
    assert (type(thawed), str(thawed), thawed.exit_code) == (veriset.VerificationError, str(caught.value), 3)


def test_exceptions_have_the_commands_exit_codes(cli, trust):
    shutil.copytree("store", "behind")
    publish({"ssh": "22"})
    veriset.open("store", trust)
    for kind, source, line, at in [
        (veriset.InputError, "store", "no-such-trust", 1),
        (veriset.VerificationError, "store", veriset.init("other", secret="other.key"), 1),
        (veriset.StaleError, "behind", trust, 0),
        (veriset.UnavailableError, "store", trust, 9),
    ]:
        with pytest.raises(kind):
            veriset.open(source, line, at=at)
        cli("get", source, "ssh", "--trust", line, "--at", at, code=kind.exit_code)
    assert veriset.open("behind", trust, remember=False).version == 0
    assert veriset.open("behind", trust, state="elsewhere").version == 0


def test_freshness(trust):
    published = publish({"ssh": "22"}, valid_for=timedelta(hours=1))
    opened = veriset.open("store", trust, max_age="1h")
    assert published.expiry == opened.head.expiry == opened.head.time + timedelta(hours=1)
    time.sleep(0.05)
    with pytest.raises(veriset.StaleError):
        veriset.open("store", trust, max_age=0.01)
    with pytest.raises(veriset.StaleError):
        veriset.verify(opened.prove("ssh"), "ssh", trust, max_age=0.01)
    veriset.refresh("store", secret="author.key", valid_for="1h30m")
    assert (head := veriset.open("store", trust).head).expiry == head.time + timedelta(minutes=90)
    assert veriset.refresh("store", secret="author.key", valid_for="never").expiry is None
    for period in [0, -1, "0s", "7", "soon", float("nan"), 1e30]:
        with pytest.raises(veriset.InputError):
            publish({"a": "b"}, valid_for=period)


def test_a_refused_publish_changes_nothing(trust):
    def failing():
        yield from ((str(number), "") for number in range(50_000))
        raise ZeroDivisionError

    publish({"ssh": "22"})
    for kind, cause, data, options in [
        (ZeroDivisionError, None, [failing()], {}),
        (TypeError, "pair", [["ab"]], {}),
        (TypeError, "int", [{"a": 1}], {}),
        (veriset.InputError, "allow_empty=True", [{}], {}),
        (veriset.InputError, "nothing to publish", [], {}),
        (veriset.InputError, "columns", [{"a": "b"}], {"key": "id"}),
        (veriset.InputError, "duplicates", [[("a", "1"), ("a", "2")]], {}),
    ]:
        with pytest.raises(kind, match=cause):
            publish(*data, **options)
    assert veriset.open("store", trust).version == 1
    publish([("a", "1"), ("a", "2")], duplicates="last")
    assert list(veriset.open("store", trust).list()) == [(b"a", b"2")]
    assert publish({}, allow_empty=True).removed == 1


def test_no_file_stands_in_for_a_trust_line_and_none_is_quoted(cli, trust, folder):
    damaged = "ports+00000000+AAAA"
    (folder / damaged).write_text(trust)
    for given in [damaged, (folder / "author.key").read_text().strip()]:
        with pytest.raises(veriset.InputError, match="trust line") as caught:
            veriset.open("store", given)
        assert given not in str(caught.value)
        cli("log", "store", "--trust", given, code=2)


def test_key_files_are_private_and_stay_out_of_the_store(trust, folder):
    assert stat.S_IMODE((folder / "author.key").stat().st_mode) == 0o600
    with pytest.raises(veriset.InputError, match="inside the store"):
        veriset.rotate("store", secret="author.key", new_secret="store/new.key")
    with pytest.raises(veriset.InputError):
        veriset.init("other", secret="unused.key", scheme="no-such-scheme")
    assert not (folder / "unused.key").exists() and not (folder / "store/new.key").exists()
