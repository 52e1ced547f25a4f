"""The body of a `paged` lookup: a pruned tree whose shape follows from the keys that were asked for."""

from blake3 import derive_key, keyed_hash
from encoding import MAX_KEY, MAX_VALUE, Reader, require
from heads import Head

VALUE, LEAF, NODE, SHORT_NODE, LONG_NODE = (
    derive_key(f"veriset 2026-12 paged {purpose} v1", b"")
    for purpose in ("value", "leaf", "framed node", "short node", "long node")
)


def framed_hash(separator: bytes, left: bytes, right: bytes) -> bytes:
    framed = len(separator).to_bytes(2, "little") + separator
    return keyed_hash(NODE, framed + bytes(-len(framed) % 64) + left + right)


def salted_hash(separator: bytes, left: bytes, right: bytes) -> bytes:
    if len(separator) > 15:
        return keyed_hash(LONG_NODE, left + right + separator)
    return keyed_hash(bytes([len(separator)]) + separator.ljust(15, b"\0") + SHORT_NODE[16:], left + right)


NODE_HASHES = {b"\2": framed_hash, b"": salted_hash}
"""By the parameters in the head."""


def read_lookup(reader: Reader, head: Head, keys: list[bytes]) -> dict[bytes, bytes]:
    """Returns the values of those keys that are present; the others are proved absent."""
    present = {}

    def subtree(wanted: list[bytes], low: bytes, high: bytes | None, depth: int) -> bytes:
        if not wanted:
            return reader.take(32)
        require(depth <= 255, "the tree is too deep")
        separator = reader.sized(MAX_KEY)
        if not separator:
            return leaf(wanted, low, high)
        require(low < separator and (high is None or separator < high), "a separator is outside its interval")
        left = subtree([key for key in wanted if key < separator], low, separator, depth + 1)
        right = subtree([key for key in wanted if key >= separator], separator, high, depth + 1)
        return NODE_HASHES[head.parameters](separator, left, right)

    def leaf(wanted: list[bytes], low: bytes, high: bytes | None) -> bytes:
        start = reader.at
        key, since, length = reader.sized(MAX_KEY), reader.number(), reader.number() - 1
        require(low <= key and (high is None or key < high), "a leaf is outside its interval")
        require(1 <= since <= head.version, "a leaf's version is out of range")
        require(length <= MAX_VALUE, "a value is too long")
        is_tombstone = length < 0
        held = b"" if is_tombstone else reader.take(min(length, 32))
        digest = keyed_hash(LEAF, reader.data[start : reader.at])
        if key in wanted and not is_tombstone:
            present[key] = held if length <= 32 else reader.take(length)
            require(length <= 32 or keyed_hash(VALUE, present[key]) == held, "a value does not match its hash")
        return digest

    require(len(head.root) == 32, "the head's root is not a hash")
    if keys and head.root != bytes(32):
        require(subtree(keys, b"", None, 0) == head.root, "the tree does not match the head's root")
    return present
