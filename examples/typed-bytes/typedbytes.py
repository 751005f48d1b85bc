"""Reads and writes the typed bytes that this job uses: bytes, long and string."""
import struct
import sys

BYTES, LONG, STRING = 0, 4, 7


def _take(count):
    data = sys.stdin.buffer.read(count)
    if len(data) < count:
        sys.exit("typed bytes: the input is cut short")
    return data


def _item(code):
    if code == LONG:
        return struct.unpack(">q", _take(8))[0]
    if code not in (BYTES, STRING):
        sys.exit(f"typed bytes: unexpected type code {code}")
    data = _take(struct.unpack(">i", _take(4))[0])
    return data.decode() if code == STRING else data


def read_pairs():
    while code := sys.stdin.buffer.read(1):
        yield _item(code[0]), _item(_take(1)[0])


def write_pair(key, value):
    for item in key, value:
        code, data = (STRING, item.encode()) if isinstance(item, str) else (BYTES, item)
        sys.stdout.buffer.write(struct.pack(">Bi", code, len(data)) + data)
