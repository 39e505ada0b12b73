"""The rows in the bytes of an SQLite file, read page by page without SQLite.

SQLite reaches a row through the header, the schema and a tree of pages, so damage to any of those
hides rows that are whole. This trusts none of them, and in return yields some rows that are
nonsense. The layout is that of a table's leaf pages and overflow pages in SQLite 3's file format.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

PAGE_SIZE = 4096  # of every journal

_TABLE_LEAF = 13
_LEAF_HEADER = 8
# Of a row's bytes, in its own page. The rest go to a chain of pages that each begin with a link.
_MOST_LOCAL = PAGE_SIZE - 35
_LEAST_LOCAL = (PAGE_SIZE - 12) * 32 // 255 - 23
_LINK = 4
# The bytes of a value, by its type: null, six sizes of integer, a double, and the numbers 0 and 1.
_WIDTHS = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)

Value = int | float | str | None


def rows_in(data: bytes) -> Iterator[tuple[int, list[Value]]]:
    """Each row's id and values. An INTEGER PRIMARY KEY is stored as the id, and is None here.

    Rows that a page does not count come last: they are stale, unless the count is what was damaged.
    """
    # The first page holds only the schema.
    cells = [_cells(data, start) for start in range(PAGE_SIZE, len(data), PAGE_SIZE)]
    for places in [counted for counted, _ in cells] + [uncounted for _, uncounted in cells]:
        for place in places:
            with suppress(ValueError, IndexError, struct.error):
                size, place = _varint(data, place)
                row_id, place = _varint(data, place)
                yield row_id, _values(_payload(data, place, size))


def _cells(data: bytes, start: int) -> tuple[list[int], list[int]]:
    """Where the page's rows begin: those that it counts, and any that its list goes on to."""
    page = data[start : start + PAGE_SIZE].ljust(PAGE_SIZE, b"\0")
    count = int.from_bytes(page[3:5]) if page[0] == _TABLE_LEAF else 0
    offsets = struct.unpack_from(f">{(PAGE_SIZE - _LEAF_HEADER) // 2}H", page, _LEAF_HEADER)

    def is_inside(offset: int) -> bool:
        return _LEAF_HEADER < offset < PAGE_SIZE

    counted, uncounted = filter(is_inside, offsets[:count]), takewhile(is_inside, offsets[count:])
    return [start + offset for offset in counted], [start + offset for offset in uncounted]


def _payload(data: bytes, place: int, size: int) -> bytes:
    if size <= _MOST_LOCAL:
        return data[place : place + size]
    if size > len(data):
        raise ValueError("a row is larger than the file")
    local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_SIZE - _LINK)
    local = local if local <= _MOST_LOCAL else _LEAST_LOCAL
    pieces, link = [data[place : place + local]], place + local
    for _ in range(local, size, PAGE_SIZE - _LINK):
        link = (struct.unpack_from(">I", data, link)[0] - 1) * PAGE_SIZE
        pieces.append(data[link + _LINK : link + PAGE_SIZE])
    return b"".join(pieces)[:size]


def _values(payload: bytes) -> list[Value]:
    """A payload is the length of its header, a type for each value, and then the values."""
    header, place = _varint(payload, 0)
    values, start = [], header
    while place < header:
        kind, place = _varint(payload, place)
        width = _WIDTHS[kind] if kind < 12 else (kind - 12) // 2
        values.append(_value(kind, payload[start : start + width]))
        start += width
    return values


def _value(kind: int, raw: bytes) -> Value:
    if kind == 0:
        return None
    if kind < 7:
        return int.from_bytes(raw, signed=True)
    if kind == 7:
        return float(struct.unpack(">d", raw)[0])
    if kind < 10:
        return kind - 8
    if kind % 2:
        return raw.decode()
    raise ValueError("a journal has no blobs")


def _varint(data: bytes, place: int) -> tuple[int, int]:
    """Seven bits from each byte, up to one whose top bit is clear; and the place after that."""
    value = 0
    for end in range(place, place + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("a journal has no number so large")
