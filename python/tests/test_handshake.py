import json
import os
import pickle
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import veriset
from veriset import Group, Member


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    """Alice is in both groups, Bob in chess and Carol in choir."""
    folder = tmp_path_factory.mktemp("club")
    for name, members in [("chess", ["alice", "bob"]), ("choir", ["alice", "carol"])]:
        group = Group.create(folder / name, suite=112)
        for member in members:
            group.invite(member, folder / f"{member}.{name}")
    return folder


def member(club, name, **options):
    return Member(club.glob(f"{name}.*"), **options)


def meet(first, second):
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(lambda side, end: side.meet(end, timeout=60), [first, second], socket.socketpair()))


def test_only_shared_groups_are_found(club):
    alice, bob = meet(member(club, "alice"), member(club, "bob"))
    assert (alice.peer, bob.peer, alice.key_id) == ("bob", "alice", bob.key_id)
    assert alice.groups == bob.groups == [Group(club / "chess").info] == member(club, "bob").groups
    assert meet(member(club, "bob"), member(club, "carol")) == [None, None]
    for holder in [alice, member(club, "bob"), Group(club / "chess")]:
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(holder)


def test_a_file_that_cannot_be_written_changes_nothing(club, folder):
    shutil.copytree(club / "chess", "chess")

    def held():
        return {path: path.is_file() and path.read_bytes() for path in (folder / "chess").rglob("*")}

    chess, before = Group("chess"), held()
    with pytest.raises(veriset.InputError, match="missing"):
        chess.invite("erin", "missing/erin.chess")
    with pytest.raises(veriset.InputError, match="missing"):
        chess.revoke("bob", "missing/chess.revoked")
    assert held() == before


def test_both_directions_move_at_once(club):
    sessions, data = meet(member(club, "alice"), member(club, "bob")), [os.urandom(2 << 20), os.urandom(3 << 20)]
    with ThreadPoolExecutor(4) as threads:
        received = [threads.submit(b"".join, session) for session in sessions]
        list(threads.map(lambda session, own: (session.send(own), session.end()), sessions, data))
        assert [future.result() for future in received] == data[::-1]
        list(threads.map(veriset.Session.close, sessions))


def test_a_cut_is_never_taken_for_the_end(club):
    alice, bob = meet(member(club, "alice"), member(club, "bob"))
    with pytest.raises(ZeroDivisionError), alice:
        alice.send("half")
        raise ZeroDivisionError
    assert bob.receive() == b"half"
    with pytest.raises(veriset.UnavailableError):
        bob.receive()
    with pytest.raises(veriset.UnavailableError):
        bob.close()


def test_ctrl_c_stops_a_receive_and_loses_nothing(club):
    alice, bob = meet(member(club, "alice"), member(club, "bob"))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        alice.receive()
    bob.send("late")
    assert alice.receive() == b"late"


def test_revocation_and_its_rollback(cli, club):
    chess = Group(shutil.copytree(club / "chess", "chess"))
    chess.invite("mallory", "mallory.chess")
    chess.renew("old.list")
    assert all(meet(member(club, "alice", revoked="old.list"), Member("mallory.chess")))
    cli("group", "revoke", "chess", "mallory", "-o", "new.list")
    assert meet(member(club, "alice", revoked="new.list"), Member("mallory.chess")) == [None, None]
    with pytest.raises(veriset.StaleError):
        member(club, "alice", revoked="old.list")
    with pytest.warns(veriset.InputWarning, match="never invited"):
        chess.revoke("malory", "new.list")


def test_a_list_reaches_later_members_open_members_and_newcomers(club):
    chess, opened_before = Group(shutil.copytree(club / "chess", "chess")), member(club, "alice")
    chess.invite("mallory", "mallory.chess")
    assert all(meet(opened_before, Member("mallory.chess")))
    chess.revoke("mallory", "list")
    member(club, "alice", revoked="list")
    for alice in [member(club, "alice"), opened_before]:
        assert meet(alice, Member("mallory.chess", state="elsewhere")) == [None, None]
    newcomer = chess.invite(credential="new.chess")
    assert meet(Member("new.chess", state="new"), Member("mallory.chess", state="elsewhere")) == [None, None]
    assert meet(opened_before, Member("new.chess"))[0].peer == newcomer


def test_a_member_refuses_whom_it_likes(club):
    assert meet(member(club, "alice", refuse="bob"), member(club, "bob")) == [None, None]
    assert all(meet(member(club, "alice", refuse=["bob"]), member(club, "carol")))


def test_a_listener_waits_for_its_peer(club):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as threads:
        address = server.getsockname()
        waiting = threads.submit(member(club, "alice").listen, server, peer="bob", timeout=120)
        with socket.create_connection(address), socket.create_connection(address) as stray:
            stray.sendall(b"GET / HTTP/1.1\r\n\r\n")
            assert member(club, "carol").connect(address, timeout=60) is None
            assert member(club, "bob").connect(address, peer="carol", timeout=60) is None
            bob, alice = member(club, "bob").connect(address, peer="alice", timeout=60), waiting.result()
        alice.send("for bob")
        assert (alice.peer, bob.receive(), server.gettimeout()) == ("bob", b"for bob", None)
        with pytest.raises(veriset.UnavailableError, match="timed out"):
            member(club, "alice").listen(server, timeout=0.1)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
            Member(club / "bob.chess").listen(server)


def test_the_text_of_a_credential_is_not_repeated(club, folder):
    text, chess = (club / "bob.chess").read_text(), Group(club / "chess")
    for call in [
        Member,
        Group,
        Group.create,
        chess.renew,
        lambda name: chess.invite("bob", name),
        lambda name: member(club, "bob", revoked=name),
    ]:
        with pytest.raises(veriset.InputError, match="in place of a name") as raised:
            call(text)
        assert text[-40:-10] not in repr(raised.value)
    assert not list(folder.iterdir())


def test_python_meets_the_command_in_either_role(cli, club):
    cli("group", "invite", club / "choir", "dave", "-o", "dave.choir")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        caller = cli.start("meet", club / "carol.choir", "--connect", address, "--json", "--timeout", "60s")
        with Member("dave.choir").meet(server.accept()[0], timeout=60) as session:
            assert session.peer == "carol"
    printed = json.loads(caller.communicate()[0])
    assert (printed["peer"], printed["groups"], printed["key_id"]) == ("dave", ["choir"], session.key_id)

    listener = cli.start(
        "meet", "dave.choir", "--listen", "127.0.0.1:0", "--pipe", "--peer", "alice", "--timeout", "60s"
    )
    listener.stdin.write("hello")
    listener.stdin.close()
    with member(club, "alice").connect(listener.stderr.readline().split()[-1], timeout=60) as session:
        session.send("and to you")
        assert b"".join(session) == b"hello"
    assert (listener.stdout.read(), listener.wait()) == ("and to you", 0)


def test_bad_peers_and_bad_usage(club):
    alice, (here, there) = member(club, "alice"), socket.socketpair()
    with there, pytest.raises(veriset.UnavailableError, match="timed out"):
        alice.meet(here, timeout=0.2)
    assert here.fileno() == -1
    here, there = socket.socketpair()
    with there, pytest.raises(veriset.VerificationError):
        there.sendall(b"GET / HTTP/1.1\r\n\r\n")
        alice.meet(here)
    with socket.socket() as deaf, pytest.raises(veriset.UnavailableError, match="cannot connect"):
        deaf.bind(("127.0.0.1", 0))
        alice.connect(deaf.getsockname())
    with pytest.raises(veriset.InputError, match="HOST:PORT"):
        alice.connect("7300")
    with pytest.raises(veriset.InputError, match="slots"):
        member(club, "alice", slots=1)
    with pytest.raises(veriset.InputError, match="already exists"):
        Group(club / "chess").invite("bob", club / "bob.chess")
