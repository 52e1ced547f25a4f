"""BLAKE3's keyed hash and key derivation, with 32 bytes of output. Written to be read, so it is slow."""

import struct

IV = (0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19)
PERMUTATION = (2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8)
COLUMNS = ((0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15))
DIAGONALS = ((0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14))
CHUNK_START, CHUNK_END, PARENT, ROOT, KEYED, CONTEXT, MATERIAL = (1 << bit for bit in range(7))
BLOCK, CHUNK, WORD = 64, 1024, 0xFFFFFFFF


def rotate(word: int, bits: int) -> int:
    return (word >> bits | word << (32 - bits)) & WORD


def compress(chain: bytes, block: bytes, counter: int, flags: int) -> bytes:
    v = [*struct.unpack("<8I", chain), *IV[:4], counter & WORD, counter >> 32, len(block), flags]
    m = list(struct.unpack("<16I", block.ljust(BLOCK, b"\0")))
    for _ in range(7):
        for i, (a, b, c, d) in enumerate(COLUMNS + DIAGONALS):
            for word, first, second in ((m[2 * i], 16, 12), (m[2 * i + 1], 8, 7)):
                v[a] = (v[a] + v[b] + word) & WORD
                v[d] = rotate(v[d] ^ v[a], first)
                v[c] = (v[c] + v[d]) & WORD
                v[b] = rotate(v[b] ^ v[c], second)
        m = [m[i] for i in PERMUTATION]
    return struct.pack("<8I", *(v[i] ^ v[i + 8] for i in range(8)))


def subtree(key: bytes, data: bytes, mode: int, first_chunk: int = 0, root: int = ROOT) -> bytes:
    if len(data) > CHUNK:
        chunks = 1 << (((len(data) - 1) // CHUNK).bit_length() - 1)
        left = subtree(key, data[: chunks * CHUNK], mode, first_chunk, 0)
        right = subtree(key, data[chunks * CHUNK :], mode, first_chunk + chunks, 0)
        return compress(key, left + right, 0, mode | PARENT | root)
    chain = key
    for at in range(0, max(len(data), 1), BLOCK):
        start = CHUNK_START if at == 0 else 0
        end = CHUNK_END | root if at + BLOCK >= len(data) else 0
        chain = compress(chain, data[at : at + BLOCK], first_chunk, mode | start | end)
    return chain


def keyed_hash(key: bytes, message: bytes) -> bytes:
    return subtree(key, message, KEYED)


def derive_key(context: str, material: bytes) -> bytes:
    return subtree(subtree(struct.pack("<8I", *IV), context.encode(), CONTEXT), material, MATERIAL)
