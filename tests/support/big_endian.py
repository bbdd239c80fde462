"""Rewrites a little-endian perf.data as a big-endian machine would have written it.

Usage: big_endian.py IN OUT [32]. With 32, the feature bits are in words of that size. It takes
uncompressed files and pipes without tracepoints, and drops the features that it does not know.
"""
import struct
import sys


class Converter:
    def __init__(self, data):
        self.data, self.at, self.out = data, 0, bytearray()

    def take(self, layout):
        values = struct.unpack_from("<" + layout, self.data, self.at)
        self.at += struct.calcsize("<" + layout)
        self.out += struct.pack(">" + layout, *values)
        return values[0] if len(values) == 1 else values

    def words(self, count):
        return [self.take("Q") for _ in range(count)]

    def copy(self, size):
        self.take(f"{size}s")

    def left(self):
        return len(self.data) - self.at

    def string(self):
        self.copy(self.take("I"))

    def bit_fields(self, widths):
        word, converted, used = self.take("Q"), 0, 0
        for width in widths:
            converted |= (word >> used & (1 << width) - 1) << 64 - used - width
            used += width
        self.out[-8:] = struct.pack(">Q", converted)
        return word

    def attr(self, size):
        end = self.at + size
        attr = dict(zip(("sample", "read"), self.take("IIQQQQ")[4:]))
        attr["has_id"] = self.bit_fields([1] * 15 + [2] + [1] * 47) >> 18 & 1
        names = "- - - - branch user - - intr - - - - - - - -".split()
        for name, layout in zip(names, "IIQQQQIIQIHHIIQQQ"):
            attr[name] = self.take(layout) if self.at < end else 0
        return attr

    def fields(self, sample_type, order):
        for bit, layout in order:
            if sample_type >> bit & 1:
                self.take(layout)

    def counts(self, form):
        members = self.take("Q") if form & 8 else 1
        self.words(bits(form & 3) + members * (1 + bits(form & 20)))

    def branches(self, kind):
        count = self.take("Q")
        self.words(kind >> 17 & 1)
        for _ in range(count):
            self.words(2)
            self.bit_fields([1, 1, 1, 1, 16, 4, 2, 4, 3, 31])

    def sample(self, attr):
        has = attr["sample"]
        self.fields(has, zip((16, 0, 1, 2, 3, 6, 9, 7, 8), "Q Q II Q Q Q Q II Q".split()))
        if has >> 4 & 1:
            self.counts(attr["read"])
        if has >> 5 & 1:
            self.words(self.take("Q"))
        if has >> 10 & 1:
            self.string()
        if has >> 11 & 1:
            self.branches(attr["branch"])
        if has >> 12 & 1 and self.take("Q"):
            self.words(bits(attr["user"]))
        if has >> 13 & 1:
            self.copy(self.take("Q"))
        self.words(self.left() // 8)

    def record(self, attrs, ids):
        kind, misc, _ = self.take("IHH")
        if kind == 64:
            attrs.append(self.attr(struct.unpack_from("<I", self.data, 12)[0]))
            ids.update(dict.fromkeys(self.words(self.left() // 8), attrs[-1]))
        elif kind == 80:
            return self.feature(self.take("Q"))
        elif kind == 67:
            self.take("i")
        elif kind > 64:
            return kind == 68
        elif kind == 9:
            self.sample(self.owner(attrs, ids, 8))
        else:
            attr = self.owner(attrs, ids, len(self.data) - 8)
            self.take(BODIES[kind].replace("F", "24s" if misc >> 14 & 1 else "IIQQ"))
            has = attr["sample"] & 0x102C6 if attr["has_id"] else 0
            self.copy(self.left() - 8 * bits(has))
            self.fields(has, zip((1, 2, 6, 9, 7, 16), "II Q Q Q II Q".split()))
        self.copy(self.left())
        return True

    def owner(self, attrs, ids, offset):
        """Events that differ in their fields all have an identifier."""
        return ids.get(struct.unpack_from("<Q", self.data, offset)[0], attrs[0])

    def feature(self, number):
        if number == 2:
            while self.left():
                self.copy(self.take("IHHi")[2] - 12)
        elif number in (3, 4, 5, 6, 8, 9):
            self.string()
        elif number == 7:
            self.take("II")
        elif number == 12:
            count, size = self.take("II")
            for _ in range(count):
                self.attr(size)
                ids = self.take("I")
                self.string()
                self.words(ids)
        elif number == 17:
            for _ in range(self.take("I")):
                self.string()
                self.take("II")
        else:
            return False
        self.copy(self.left())
        return True


BODIES = {1: "IIQQQ", 2: "QQ", 3: "II", 4: "IIIIQ", 5: "QQQ", 6: "QQQ", 7: "IIIIQ", 10: "IIQQQFII",
          13: "Q", 14: "0s", 15: "II", 17: "QIHH", 18: "HHI"}


def bits(word):
    return bin(word).count("1")


def records(data, attrs, ids):
    out, at = bytearray(), 0
    while at < len(data):
        size = struct.unpack_from("<H", data, at + 6)[0]
        one = Converter(data[at:at + size])
        if one.record(attrs, ids):
            out += one.out
        at += size
    return out


def file_form(data, word):
    magic, size, entry, attrs_at, attrs_size, data_at, data_size = struct.unpack_from("<7Q", data)
    out, attrs, ids = bytearray(data[:data_at]), [], {}
    for at in range(attrs_at, attrs_at + attrs_size, entry):
        one = Converter(data[at:at + entry])
        attrs.append(one.attr(entry - 16))
        ids_at, ids_size = one.take("QQ")
        out[at:at + entry] = one.out
        one = Converter(data[ids_at:ids_at + ids_size])
        ids.update(dict.fromkeys(one.words(ids_size // 8), attrs[-1]))
        out[ids_at:ids_at + ids_size] = one.out
    body = records(data[data_at:data_at + data_size], attrs, ids)

    kept = {}
    present = [n for n in range(64) if struct.unpack_from("<Q", data, 72)[0] >> n & 1]
    for index, number in enumerate(present):
        at, length = struct.unpack_from("<QQ", data, data_at + data_size + 16 * index)
        one = Converter(data[at:at + length])
        if one.feature(number):
            kept[number] = one.out
    out[:104] = struct.pack(f">9Q{word}", magic, size, entry, attrs_at, attrs_size, data_at,
                            len(body), 0, 0, sum(1 << n for n in kept)).ljust(104, b"\0")
    at = data_at + len(body) + 16 * len(kept)
    for section in kept.values():
        body += struct.pack(">QQ", at, len(section))
        at += len(section)
    return out + body + b"".join(kept.values())


def main(source, target, word_bits="64"):
    with open(source, "rb") as file:
        data = file.read()
    if struct.unpack_from("<Q", data, 8)[0] == 16:
        out = struct.pack(">QQ", *struct.unpack_from("<QQ", data)) + records(data[16:], [], {})
    else:
        out = file_form(data, "I" if word_bits == "32" else "Q")
    with open(target, "wb") as file:
        file.write(out)


main(*sys.argv[1:])
