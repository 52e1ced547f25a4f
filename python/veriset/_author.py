"""Publishing a dictionary. The author's key stays in its file and in native memory, and never enters Python."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._data import ArrowTable, ReadOptions, is_file_or_table, iterate, native_options, source
from ._errors import InputError
from ._pickles import Result
from ._values import Path, Period, Text, names, period, texts

if TYPE_CHECKING:
    from typing_extensions import Unpack

SCHEMES: tuple[str, ...] = tuple(_native.SCHEMES)
"""The names that `init` takes as `scheme`."""


@dataclass(frozen=True, slots=True)
class Published(Result):
    """What a publish did."""

    version: int
    entries: int
    added: int
    changed: int
    removed: int
    new: bool
    """False if nothing changed, so that no version was made."""
    expiry: datetime | None


def init(store: Path, *, secret: Path, name: str = "veriset", scheme: str = "paged", state: Path | None = None) -> str:
    """Make version 0 of a dictionary, which is empty, and the key file `secret` if there is none.

    `store` is a folder or "s3://BUCKET/PREFIX". The result is the trust line, which is all that a client needs.
    `state` is where the author remembers its last head, by default `VERISET_STATE_DIR` or the user's state folder.

    >>> import veriset
    >>> veriset.init("store", secret="author.key", name="example.org/ports").startswith("example.org/ports")
    True
    """
    return _native.init((store, secret, state, None), name, scheme)


def publish(
    store: Path,
    *data: Path | ArrowTable | Mapping[Any, Text] | Iterable[tuple[Text, Text]],
    secret: Path,
    key: str | Sequence[str] = (),
    value: str | None = None,
    merge: bool = False,
    delete: Text | Iterable[Text] | None = None,
    duplicates: Literal["error", "first", "last", "all"] = "error",
    allow_empty: bool = False,
    valid_for: Period | None = None,
    trust: Path | None = None,
    state: Path | None = None,
    **options: Unpack[ReadOptions],
) -> Published:
    """Make the next version from files, tables, mappings or iterables of (key, value). No change, no new version.

    The data is the whole version, or with `merge` what to add and change. `delete` gives keys to remove; without data
    everything else is kept. A row's key is its `key` columns joined by tabs, and its value is the `value` column or
    else the whole row as a JSON object. `valid_for` defaults to the last period, and "never" ends the expiry. With
    `trust`, any other dictionary is refused, which a key that signs several needs. A failure changes nothing.

    >>> import pyarrow, veriset
    >>> trust = veriset.init("store", secret="author.key")
    >>> ports = pyarrow.table({"name": ["ssh", "gopher"], "port": [22, 70]})
    >>> veriset.publish("store", ports, key="name", value="port", secret="author.key")
    Published(version=1, entries=2, added=2, changed=0, removed=0, new=True, expiry=None)
    >>> veriset.publish("store", {"https": "443"}, merge=True, delete=["gopher"], secret="author.key")
    Published(version=2, entries=2, added=1, changed=0, removed=1, new=True, expiry=None)
    """
    if not data and delete is None:
        raise InputError("nothing to publish", "give a file, a table or a mapping, or delete=")
    if (key or value is not None) and not any(map(is_file_or_table, data)):
        raise InputError("key= and value= name columns, but no file or table was given")
    sources = [
        source(part, last=number == len(data)) if is_file_or_table(part) else _flattened(part)
        for number, part in enumerate(data, 1)
    ]
    plan = {
        "key": names(key),
        "value": value,
        "merge": merge or not data,
        "duplicates": duplicates,
        "allow_empty": allow_empty,
        "valid_for": _validity(valid_for),
    }
    signer, doomed = (store, secret, state, trust), texts(() if delete is None else delete)
    return Published(*_native.publish(signer, sources, doomed, native_options(options, sources), plan))


def refresh(
    store: Path, *, secret: Path, valid_for: Period | None = None, trust: Path | None = None, state: Path | None = None
) -> Published:
    """Make a version with the same contents and a new time and expiry.

    >>> import veriset
    >>> trust = veriset.init("store", secret="author.key")
    >>> veriset.refresh("store", secret="author.key", valid_for="7d").expiry is None
    False
    """
    return Published(*_native.refresh((store, secret, state, trust), _validity(valid_for)))


def rotate(store: Path, *, secret: Path, new_secret: Path, trust: Path | None = None, state: Path | None = None) -> str:
    """Hand the dictionary over to the key in `new_secret`, which is made if there is none.

    Old trust lines go on working. Give new clients the one that is returned, which the old key cannot deceive.

    >>> import veriset
    >>> trust = veriset.init("store", secret="old.key")
    >>> veriset.open("store", veriset.rotate("store", secret="old.key", new_secret="new.key")).version
    1
    """
    return _native.rotate((store, secret, state, trust), new_secret)


def _validity(valid_for: Period | None) -> timedelta | None:
    return None if valid_for is None else timedelta(0) if valid_for == "never" else period(valid_for)


def _flattened(entries: Any) -> Iterator[Text]:
    if isinstance(entries, Mapping):
        return chain.from_iterable(entries.items())
    return chain.from_iterable(map(_pair, iterate(entries)))


def _pair(entry: Any) -> Any:
    if not isinstance(entry, tuple | list) or len(entry) != 2:
        raise TypeError(f"expected a pair of a key and a value, not {entry!r:.80}")
    return entry
