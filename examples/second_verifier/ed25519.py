"""Strict Ed25519 verification. It handles public data only, and does not run in constant time."""

import hashlib

P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P

Point = tuple[int, int, int, int]  # Extended coordinates: x = X/Z, y = Y/Z and xy = T/Z.
IDENTITY: Point = (0, 1, 1, 0)


def add(p: Point, q: Point) -> Point:
    a, b = (p[1] - p[0]) * (q[1] - q[0]) % P, (p[1] + p[0]) * (q[1] + q[0]) % P
    c, d = 2 * D * p[3] * q[3] % P, 2 * p[2] * q[2] % P
    e, f, g, h = b - a, d - c, d + c, b + a
    return e * f % P, g * h % P, f * g % P, e * h % P


def multiply(scalar: int, point: Point) -> Point:
    result = IDENTITY
    for bit in bin(scalar)[2:]:
        result = add(result, result)
        if bit == "1":
            result = add(result, point)
    return result


def encode(point: Point) -> bytes:
    inverse = pow(point[2], -1, P)
    x, y = point[0] * inverse % P, point[1] * inverse % P
    return (y | (x & 1) << 255).to_bytes(32, "little")


def decode(data: bytes) -> Point:
    """Raises ValueError for what is no point, and for a point of small order."""
    sign, y = divmod(int.from_bytes(data, "little"), 1 << 255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * pow(2, (P - 1) // 4, P) % P
    if y >= P or x * x % P != square:
        raise ValueError("not a point")
    if x & 1 != sign:
        x = -x % P
    point = (x, y, 1, x * y % P)
    if encode(multiply(8, point)) == encode(IDENTITY):
        raise ValueError("a point of small order")
    return point


BASE = decode((4 * pow(5, -1, P) % P).to_bytes(32, "little"))


def is_key(data: bytes) -> bool:
    try:
        decode(data)
    except ValueError:
        return False
    return len(data) == 32


def verify(key: bytes, message: bytes, signature: bytes) -> bool:
    r, s = signature[:32], int.from_bytes(signature[32:], "little")
    if not (is_key(key) and is_key(r)):
        return False
    x, y, z, t = decode(key)
    k = int.from_bytes(hashlib.sha512(r + key + message).digest(), "little") % ORDER
    return s < ORDER and encode(add(multiply(s, BASE), multiply(k, (-x, y, z, -t)))) == r
