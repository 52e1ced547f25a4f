"""Groups and the secret handshake. Keys and credentials stay in their files and in native memory."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from . import _native
from ._errors import InputError, UnavailableError
from ._pickles import Result
from ._values import HoldsSecret, Path, Period, Text, names, natural, period

T = TypeVar("T")

# The longest timeout that a socket takes everywhere.
_LONGEST_WAIT = 24 * 86400


@dataclass(frozen=True, slots=True)
class GroupInfo(Result):
    """A group as its members know it. The name is its authority's choice, and only the id is unique."""

    name: str
    id: str


class Group(HoldsSecret):
    """A group's authority. `Group(folder)` opens what `Group.create` or `veriset group new` made."""

    def __init__(self, folder: Path) -> None:
        self._group = _native.Group(folder)

    @classmethod
    def create(cls, folder: Path, *, name: str | None = None, suite: int = 128) -> Group:
        """Make a group in a missing or empty folder, named after it by default. This takes seconds.

        `suite` is the security in bits: 112, 128 or 192, which takes minutes. Only groups of one suite can meet.
        """
        group = cls.__new__(cls)
        group._group = _native.Group.create(folder, name, str(suite))
        return group

    @property
    def info(self) -> GroupInfo:
        """Its name and id, as they appear in `Session.groups`."""
        return GroupInfo(*self._group.describe())

    @overload
    def invite(self, pseudonym: str, credential: Path) -> None: ...
    @overload
    def invite(self, pseudonym: None = None, credential: Path | None = None) -> str: ...
    def invite(self, pseudonym: str | None = None, credential: Path | None = None) -> str | None:
        """Write a member's credential to a new file that only its owner can read. Hand it over in private.

        Without a pseudonym, a random one is drawn and returned. The credential carries the current revocation list. A
        failure changes nothing.
        """
        if credential is None:
            raise TypeError("invite() needs credential=, the file to write")
        invited = self._group.invite(pseudonym, credential)
        return invited if pseudonym is None else None

    def revoke(self, pseudonyms: str | Iterable[str], revoked: Path, *, valid_for: Period = "30d") -> None:
        """Revoke pseudonyms for ever, and write the group's whole signed list to the file `revoked`.

        Entries that the file has already are kept. If it cannot be written, nobody is revoked.
        """
        self._group.revoke(names(pseudonyms), revoked, period(valid_for))

    def renew(self, revoked: Path, *, valid_for: Period = "30d") -> None:
        """Write the list again, with a new number and expiry."""
        self.revoke([], revoked, valid_for=valid_for)

    def __repr__(self) -> str:
        return f"<veriset.Group {self.info.name!r}>"


class Member(HoldsSecret):
    """The holder of one pseudonym's credential files, with the revocation lists of their groups.

    The newest list of each group is kept in `state`, by default `VERISET_STATE_DIR` or the user's state folder, and
    applies to every later meeting without being given again. An older one raises `StaleError`. The pseudonyms in
    `refuse` match in no group. The groups are padded to `slots`, which hides their number.

    >>> import socket, threading, veriset
    >>> chess = veriset.Group.create("chess", suite=112)
    >>> chess.invite("alice", "alice.credential")
    >>> chess.invite("bob", "bob.credential")
    >>> here, there = socket.socketpair()
    >>> def bob():
    ...     with veriset.Member("bob.credential").meet(there) as session:
    ...         session.send("e4")
    >>> threading.Thread(target=bob).start()
    >>> with veriset.Member("alice.credential").meet(here) as session:
    ...     print(session.peer, [group.name for group in session.groups], b"".join(session))
    bob ['chess'] b'e4'
    """

    def __init__(
        self,
        credentials: Path | Iterable[Path],
        *,
        revoked: Path | Iterable[Path] = (),
        refuse: str | Iterable[str] = (),
        slots: int = 16,
        state: Path | None = None,
    ) -> None:
        natural("slots", slots)
        self._member = _native.Member(_paths(credentials), _paths(revoked), names(refuse), slots, state)

    @property
    def pseudonym(self) -> str:
        """Its name in all its groups. Every peer sees it."""
        return self._member.pseudonym()

    @property
    def groups(self) -> list[GroupInfo]:
        """Its groups."""
        return [GroupInfo(*group) for group in self._member.groups()]

    def meet(self, connection: socket.socket, *, peer: str | None = None, timeout: Period = 15) -> Session | None:
        """Find the groups shared with whoever is at the other end of a connected socket, and reveal no others.

        None means that no group is shared, or that the messages were tampered with. With `peer`, only that pseudonym
        can match. `timeout` is for the whole handshake. The socket is taken over: it is closed with the session, or at
        once if there is none.
        """
        link, met = _Link(connection), None
        try:
            met = self._member.meet(link, peer, period(timeout))
        finally:
            if met is None:
                link.hang_up()
        return None if met is None else Session(met, link)

    def connect(
        self, address: str | tuple[str, int], *, peer: str | None = None, timeout: Period = 15
    ) -> Session | None:
        """Meet whoever listens on "HOST:PORT" or (host, port), such as `veriset meet --listen`."""
        if isinstance(address, str):
            host, _, port = address.rpartition(":")
            if not (host and port.isdecimal() and int(port) < 1 << 16):
                raise InputError(f"{address!r} is not an address", "an address is HOST:PORT, as in 127.0.0.1:7300")
            address = (host.strip("[]"), int(port))
        try:
            connection = socket.create_connection(address, period(timeout).total_seconds())
        except OSError as error:
            raise UnavailableError(f"cannot connect to {address[0]}:{address[1]}: {error}") from error
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.meet(connection, peer=peer, timeout=timeout)

    def listen(
        self, server: socket.socket, *, peer: str | None = None, timeout: Period | None = None
    ) -> Session | None:
        """Meet the callers of a listening socket until one matches. Others are turned away, and it stays open.

        `timeout` limits the whole wait. Without one it lasts until a peer has been turned away, and 15 seconds more.
        None then means that the last peer did not match; if none came, `UnavailableError` is raised.
        """

        def accept() -> _Link | None:
            with suppress(BlockingIOError, ConnectionError):
                return _Link(server.accept()[0])
            return None

        limit, before = None if timeout is None else period(timeout), server.gettimeout()
        server.setblocking(False)
        try:
            met = self._member.listen(accept, peer, limit)
        finally:
            server.settimeout(before)
        return None if met is None else Session(*met)

    def __repr__(self) -> str:
        return f"<veriset.Member {self.pseudonym!r}>"


class Session(HoldsSecret):
    """A confirmed peer and an encrypted stream of bytes to it, as `Member.meet` gives them.

    Iterating gives the peer's data until its end. One thread may send while another receives. Leaving a `with` block
    calls `close`, or on an exception cuts the connection, which the peer sees as an error and never as the end.
    """

    def __init__(self, _session: _native.Session, _link: _Link) -> None:
        self._session, self._link, self._used, self._closed = _session, _link, False, False

    @property
    def peer(self) -> str:
        """The peer's pseudonym. It means something only together with one of `groups`."""
        return self._session.peer()[0]

    @property
    def groups(self) -> list[GroupInfo]:
        """The shared groups. There is at least one."""
        return [GroupInfo(*group) for group in self._session.peer()[1]]

    @property
    def key_id(self) -> str:
        """A public name for this session's key: the same on both sides, and different in every handshake."""
        return self._session.peer()[2].hex()

    def send(self, data: Text) -> None:
        """Send all of `data`."""
        self._used = True
        self._link.run(self._session.send, data)

    def receive(self) -> bytes:
        """Wait for more data, in pieces that need not be those sent. `b""` is the end; a cut connection raises."""
        self._used = True
        return self._link.run(self._session.receive)

    def end(self) -> None:
        """Tell the peer that our data is complete, and go on receiving."""
        self._link.run(self._session.end)

    def close(self) -> None:
        """End our data, and wait until the peer has ended its own and acknowledged ours. Unread data is an error.

        If nothing was sent or received, the peer may simply have hung up, as `veriset meet` does without `--pipe`.
        """
        if not self._closed:
            self._closed = True
            try:
                self._link.run(self._session.close)
            except UnavailableError:
                if self._used:
                    raise
            finally:
                self._link.hang_up()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.receive, b"")

    def __enter__(self) -> Session:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._closed = True
            self._link.hang_up()

    def __repr__(self) -> str:
        return f"<veriset.Session with {self.peer!r}>"


class _Link:
    """A socket for the extension module, which turns every exception into a failed connection."""

    def __init__(self, connection: socket.socket) -> None:
        # With a timeout Python waits in `poll`, which a signal always ends. A plain `recv` is restarted instead under
        # the SIGINT handler that some libraries, such as Polars, install.
        if not connection.gettimeout():
            connection.settimeout(_LONGEST_WAIT)
        self._send, self._receive, self._socket = connection.sendall, connection.recv, connection
        self._interruptions: dict[int, BaseException] = {}

    def read(self, most: int) -> bytes:
        return self._noting_interruptions(self._receive, most)

    def write(self, data: bytes) -> None:
        self._noting_interruptions(self._send, data)

    def run(self, call: Callable[..., T], *arguments: Any) -> T:
        """Call the extension module, and raise again what a signal's handler raised within."""
        try:
            return call(*arguments)
        except UnavailableError as error:
            raise self._interruptions.pop(threading.get_ident(), error) from None

    def hang_up(self) -> None:
        # Shutting down also wakes a thread that waits on the socket.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _noting_interruptions(self, call: Callable[[Any], T], argument: Any) -> T:
        try:
            return call(argument)
        except BaseException as error:
            if not isinstance(error, OSError):
                self._interruptions[threading.get_ident()] = error
            raise


def _paths(given: Path | Iterable[Path]) -> list[Path]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)
