# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: extend.py TABLE

Overwrite a little-endian paged table with one of the form that earlier releases stored: version 3,
with the auxiliary header "dlsf", a list of saved registers, and an entry of type 31.
"""
import struct
import sys

with open(sys.argv[1], "r+b") as file:
    paged = file.read()
    saves = struct.pack("<IHBH", 4, 0, 255, 0)
    index = paged[36:44] + struct.pack("<II", 1, 0)
    rows = bytes([1, 0, 0, 31, 0, 0, 4 << 1, 8, 0, 7 << 3 | 3, 16])
    counts = struct.pack("<5I", 1, 1, len(rows), len(saves), len(saves) + len(index))
    file.seek(0)
    file.write(paged[:2] + b"\3\1" + paged[4:7] + b"\4" + counts + b"dlsf" + saves + index + rows)
    file.truncate()
