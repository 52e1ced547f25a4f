"""The notation of docs/formats/dictionary.md, decoded strictly, and the ways in which a proof is refused."""

MAX_KEY = 4096
MAX_VALUE = 1 << 24


class Refused(Exception):
    """No answer may be given. `exit_code` is the command line's."""

    exit_code: int


class BadInput(Refused):
    exit_code = 2


class Invalid(Refused):
    exit_code = 3


class Stale(Refused):
    exit_code = 4


class Unsupported(Refused):
    exit_code = 5


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Invalid(otherwise)


def with_length(data: bytes) -> bytes:
    """Encodes `bytes`."""
    prefix, rest = bytearray(), len(data)
    while rest >= 0x80:
        prefix.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*prefix, rest]) + data


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def take(self, count: int) -> bytes:
        require(count <= len(self.data) - self.at, "the data ends early")
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self) -> int:
        value = 0
        for shift in range(0, 64, 7):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                require(byte != 0 or shift == 0, "a number is not in its shortest form")
                require(value < 1 << 64, "a number is too large")
                return value
        raise Invalid("a number is too long")

    def sized(self, limit: int) -> bytes:
        """Decodes `bytes`."""
        length = self.number()
        require(length <= limit, "a field is too long")
        return self.take(length)

    def text(self) -> str:
        try:
            return self.sized(255).decode()
        except UnicodeDecodeError:
            raise Invalid("a text is not UTF-8") from None

    def flag(self) -> bool:
        byte = self.take(1)[0]
        require(byte < 2, "a flag is neither 0 nor 1")
        return byte == 1

    def format(self, letters: bytes, newest: int = 1) -> int:
        found = self.take(4)
        require(found[:3] == letters and 1 <= found[3] <= newest, f"this is no known format of {letters.decode()}")
        return found[3]

    def finish(self) -> None:
        require(self.at == len(self.data), "bytes are left over")
