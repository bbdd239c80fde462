"""Writes each kind of record in some perf.data files, after its event's attributes.

Usage: records.py DIRECTORY FILE...
"""
import struct
import sys
from pathlib import Path

ATTR_SIZE = 144


def split(recording: Path, directory: Path) -> None:
    data = recording.read_bytes()
    entry_size, attrs, _, at, size = struct.unpack_from("=5Q", data, 16)
    attr = data[attrs : attrs + entry_size - 16].ljust(ATTR_SIZE, b"\0")[:ATTR_SIZE]
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("=IHH", data, at)
        (directory / f"{recording.name}-{kind}").write_bytes(attr + data[at : at + length])
        at += length


for name in sys.argv[2:]:
    split(Path(name), Path(sys.argv[1]))
