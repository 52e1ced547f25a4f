"""The elliptic curve multiset hash, straight from its definition. Prints vectors.json.

Usage: python3 reference.py > vectors.json
"""

import hashlib
import json
from dataclasses import dataclass

Point = tuple[int, int] | None


@dataclass
class Field:
    """GF(2)[z]/modulus. Bit i of an element is the coefficient of z^i."""

    modulus: int

    def __post_init__(self) -> None:
        self.degree = self.modulus.bit_length() - 1
        self.mask = (1 << self.degree) - 1

    def mul(self, a: int, b: int) -> int:
        product = 0
        for bit in bin(b)[2:]:
            product = product << 1 ^ (a if bit == "1" else 0)
            product ^= self.modulus if product > self.mask else 0
        return product

    def div(self, a: int, b: int) -> int:
        u, v, g, h = b, self.modulus, 1, 0
        while u != 1:
            if u.bit_length() < v.bit_length():
                u, v, g, h = v, u, h, g
            shift = u.bit_length() - v.bit_length()
            u, g = u ^ v << shift, g ^ h << shift
        return self.mul(a, g)

    def solve(self, h: int) -> int | None:
        """The root of r^2 + r = h that is the half-trace, if there is a root."""
        r = h
        for _ in range(self.degree // 2):
            r = self.mul(r, r)
            r = self.mul(r, r) ^ h
        return r if self.mul(r, r) ^ r == h else None


class Extension:
    """GF(2^127)[u]/(u^2 + u + 1). The coefficient of u starts at bit 128."""

    base = Field(1 << 127 | 1 << 63 | 1)
    degree = 254
    mask = base.mask << 128 | base.mask

    def mul(self, a: int, b: int) -> int:
        (a1, a0), (b1, b0), mul = divmod(a, 1 << 128), divmod(b, 1 << 128), self.base.mul
        return (mul(a0, b1) ^ mul(a1, b0) ^ mul(a1, b1)) << 128 | mul(a0, b0) ^ mul(a1, b1)

    def div(self, a: int, b: int) -> int:
        conjugate = b ^ b >> 128
        return self.mul(self.mul(a, conjugate), self.base.div(1, self.mul(b, conjugate)))

    def solve(self, h: int) -> int | None:
        """The root of r^2 + r = h whose low bit is 0, if there is a root."""
        h1, h0 = divmod(h, 1 << 128)
        if (root := self.base.solve(h1)) is not None:
            for r1 in (root, root ^ 1):
                if (r0 := self.base.solve(h0 ^ self.base.mul(r1, r1))) is not None:
                    return r1 << 128 | r0 & ~1
        return None


@dataclass
class Curve:
    """y^2 + xy = x^3 + ax^2 + b. None is the identity."""

    name: str
    field: Field | Extension
    a: int
    b: int

    def __post_init__(self) -> None:
        self.size = (self.field.degree + 7) // 8

    def add(self, p: Point, q: Point) -> Point:
        if p is None or q is None:
            return p or q
        (x1, y1), (x2, y2), f = p, q, self.field
        if x1 == x2 and y1 ^ y2 == x1:
            return None
        s = x1 ^ f.div(y1, x1) if p == q else f.div(y1 ^ y2, x1 ^ x2)
        x3 = f.mul(s, s) ^ s ^ x1 ^ x2 ^ self.a
        return x3, f.mul(s, x1 ^ x3) ^ x3 ^ y1

    def times(self, p: Point, count: int) -> Point:
        if p is not None and count < 0:
            p = p[0], p[0] ^ p[1]
        total = None
        for bit in bin(abs(count))[2:]:
            total = self.add(self.add(total, total), p if bit == "1" else None)
        return total

    def root(self, x: int) -> int | None:
        """y / x for one of the two points with this x, if there are any."""
        return self.field.solve(self.field.div(self.b, self.field.mul(x, x)) ^ x ^ self.a)

    def encode(self, data: bytes) -> Point:
        f = self.field
        w = int.from_bytes(data[: self.size], "little") & f.mask
        c = f.mul(w, w) ^ w ^ self.a
        if c == 0:
            return 0, 1  # Only on curves with b = 1.
        for t in (0b10, 0b11, 0b110):
            x = f.div(f.mul(t, c), 0b111)
            if (root := self.root(x)) is not None:
                return x, f.mul(x, root ^ w & 1)
        raise AssertionError("one of the three candidates is always on the curve")

    def hash(self, element: bytes, key: bytes) -> bytes:
        if self.size <= 32:
            return hashlib.blake2s(element, key=key).digest()
        digest = hashlib.blake2b(element, key=key).digest()
        if self.size <= 64:
            return digest
        long, body = (1, digest) if len(element) > 126 else (0, element)
        return b"".join(hashlib.blake2b(bytes([long, i]) + body, key=key).digest() for i in (0, 1))

    def compress(self, p: Point) -> str:
        x, flag = (0, 0) if p is None else (0, 1) if p[0] == 0 else (p[0], (p[0] ^ self.field.div(p[1], p[0])) & 1)
        return (x | flag << 8 * self.size - 1).to_bytes(self.size, "little").hex()

    def digest(self, items: list[tuple[bytes, int]], key: bytes) -> str:
        total = None
        for element, count in items:
            total = self.add(total, self.times(self.encode(self.hash(element, key)), count))
        return self.compress(total)


def field(*exponents: int) -> Field:
    return Field(sum(1 << exponent for exponent in exponents))


A193 = 0x17858FEB7A98975169E171F77B4087DE098AC8A911DF7B01
B193 = 0xFDFB49BFE6C3A89FACADAA7A1E5BBC7CC1C2E5D831478814
CURVES = [
    Curve("GLS254", Extension(), 1 << 128, 0x59C8202CB9E6E0AE2E6D944FA54DE7E5),
    Curve("sect163k1", field(163, 7, 6, 3, 0), 1, 1),
    Curve("sect193r1", field(193, 15, 0), A193, B193),
    Curve("sect233k1", field(233, 74, 0), 0, 1),
    Curve("sect239k1", field(239, 158, 0), 0, 1),
    Curve("sect283k1", field(283, 12, 7, 5, 0), 0, 1),
    Curve("sect409k1", field(409, 87, 0), 0, 1),
    Curve("sect571k1", field(571, 10, 5, 2, 0), 0, 1),
]
KEY = b"the key of veriset's own vectors"
LETTERS = [(bytes([letter]), 1) for letter in b"the quick brown fox jumps"]
MULTISETS = [
    ("one word", b"", [(b"veriset", 1)]),
    ("letters, some repeated", b"", LETTERS),
    ("signed counts", b"", [(b"apple", 5), (b"pear", -3), (b"plum", 0), (b"apple", -1)]),
    ("extreme counts", b"", [(b"most", 2**63 - 1), (b"least", -(2**63))]),
    ("around the block sizes", b"", [(b"v" * length, 1) for length in (0, 64, 65, 126, 127)]),
    ("keyed", KEY, [(b"", 1), (b"v" * 127, -2), *LETTERS[:8]]),
]


def vectors(curve: Curve) -> dict[str, object]:
    inputs = [bytes([0] * curve.size), bytes([1] + [0] * (curve.size - 1)), bytes([255] * curve.size)]
    off_curve = next(x for x in range(1000 << 128, 1100 << 128, (1 << 128) + 1) if curve.root(x) is None)
    spare_bit = 127 if curve.name == "GLS254" else curve.field.degree
    invalid = [("off the curve", off_curve)] + [("a spare bit", 1 << spare_bit)] * (spare_bit < 8 * curve.size - 1)
    return {
        "curve": curve.name,
        "vectors": [
            {
                "name": name,
                "key": key.hex(),
                "items": [[element.hex(), count] for element, count in items],
                "digest": curve.digest(items, key),
            }
            for name, key, items in MULTISETS
        ],
        "sw": [{"w": w.hex(), "point": curve.compress(curve.encode(w))} for w in inputs],
        "invalid_digests": [{"why": why, "digest": x.to_bytes(curve.size, "little").hex()} for why, x in invalid],
    }


if __name__ == "__main__":
    about = (
        "Printed by reference.py. Bytes are hexadecimal. An item is an element and its multiplicity; an empty key is "
        "none. sw is the encoding alone, from the bytes of w to a compressed point."
    )
    text = json.dumps({"about": about, "curves": [vectors(curve) for curve in CURVES]})
    for opening in ('{"curve"', '{"name"', '{"w"', '{"why"'):
        text = text.replace(" " + opening, opening).replace(opening, "\n" + opening)
    print(text)
