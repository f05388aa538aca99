# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: inflate.py PROGRAM MEGABYTES   Make a program's segment of code that long, with a hole."""
import struct
import sys

size = int(sys.argv[2]) << 20
with open(sys.argv[1], "r+b") as file:
    header = file.read(64)
    (table,) = struct.unpack_from("=Q", header, 32)
    (count,) = struct.unpack_from("=H", header, 56)
    for at in range(table, table + 56 * count, 56):
        file.seek(at)
        kind, flags, offset = struct.unpack("=IIQ", file.read(16))
        if kind == 1 and flags & 1:
            file.seek(at + 32)
            file.write(struct.pack("=QQ", size, size))
            file.truncate(offset + size)

    # Without sections, all of the segment is text.
    file.seek(40)
    file.write(bytes(8))
    file.seek(60)
    file.write(bytes(4))
