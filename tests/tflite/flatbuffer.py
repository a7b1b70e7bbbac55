"""Just enough of a FlatBuffer writer. A table is a dict from field numbers, and a list is a vector of tables."""

import struct

import numpy as np


class Writer:
    def __init__(self, identifier: bytes) -> None:
        self.data = bytearray(4) + identifier

    def pad(self, alignment: int, ahead: int = 0) -> None:
        self.data += bytes(-(len(self.data) + ahead) % alignment)

    def refer(self, at: int, value: object) -> None:
        target = self.table(value) if isinstance(value, dict) else self.vector(value)
        struct.pack_into("<I", self.data, at, target - at)

    def table(self, fields: dict) -> int:
        """Each field gets 8 bytes. A plain int is an int32, and None is absent."""
        fields = {number: value for number, value in fields.items() if value is not None}
        count = max(fields, default=-1) + 1
        slots = [8 + 8 * number if number in fields else 0 for number in range(count)]
        self.pad(2)
        vtable = len(self.data)
        self.data += struct.pack(f"<{2 + count}H", 4 + 2 * count, 8 + 8 * count, *slots)
        self.pad(8)
        at = len(self.data)
        self.data += struct.pack("<i", at - vtable) + bytes(4 + 8 * count)
        for number, value in fields.items():
            if isinstance(value, int | np.integer):
                struct.pack_into("<q", self.data, at + slots[number], value)
            else:
                self.refer(at + slots[number], value)
        return at

    def vector(self, items: list | str | bytes | np.ndarray) -> int:
        items = items.encode() if isinstance(items, str) else items
        self.pad(16 if isinstance(items, bytes) else 8, 4)
        at = len(self.data)
        self.data += struct.pack("<I", len(items))
        self.data += bytes(4 * len(items)) if isinstance(items, list) else bytes(items) + b"\0"
        for index, table in enumerate(items if isinstance(items, list) else []):
            self.refer(at + 4 + 4 * index, table)
        return at


def serialise(root: dict, identifier: bytes) -> bytes:
    writer = Writer(identifier)
    writer.refer(0, root)
    return bytes(writer.data)
