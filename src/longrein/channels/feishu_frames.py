"""The one protobuf message that Feishu's socket speaks. Its fields go by their numbers."""

from collections.abc import Iterator

from msgspec import Struct

_SERVICE, _METHOD, _HEADERS, _PAYLOAD = 3, 4, 5, 8
Field = tuple[int, int | bytes]


class Frame(Struct, frozen=True):
    fields: list[Field]

    @classmethod
    def read(cls, data: bytes) -> "Frame":
        return cls(list(_fields_in(data)))

    @classmethod
    def ping(cls, service: int) -> "Frame":
        header = bytes(cls([(1, b"type"), (2, b"ping")]))
        return cls([(1, 0), (2, 0), (_SERVICE, service), (_METHOD, 0), (_HEADERS, header)])

    @property
    def headers(self) -> dict[str, str]:
        pairs = (Frame.read(each) for each in self._bytes(_HEADERS))
        return {b"".join(pair._bytes(1)).decode(): b"".join(pair._bytes(2)).decode() for pair in pairs}

    @property
    def payload(self) -> bytes:
        return b"".join(self._bytes(_PAYLOAD))

    def with_payload(self, payload: bytes) -> "Frame":
        return Frame([*(each for each in self.fields if each[0] != _PAYLOAD), (_PAYLOAD, payload)])

    def __bytes__(self) -> bytes:
        return b"".join(
            _varint(number << 3) + _varint(value)
            if isinstance(value, int)
            else _varint(number << 3 | 2) + _varint(len(value)) + value
            for number, value in self.fields
        )

    def _bytes(self, wanted: int) -> list[bytes]:
        return [value for number, value in self.fields if number == wanted and isinstance(value, bytes)]


def _fields_in(data: bytes) -> Iterator[Field]:
    at = 0
    while at < len(data):
        tag, at = _varint_at(data, at)
        value, at = _varint_at(data, at)
        if tag & 7 == 2:
            at += value
            yield tag >> 3, data[at - value : at]
        else:
            yield tag >> 3, value


def _varint_at(data: bytes, start: int) -> tuple[int, int]:
    end = start + 1
    while data[end - 1] & 0x80:
        end += 1
    return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(data[start:end])), end


def _varint(value: int) -> bytes:
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7) if value > 0x7F else bytes([value])
