# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: make-zip.py ARCHIVE FILE...   Store each file at a multiple of 64 KB, and print where."""
import struct
import sys
import zipfile

ALIGNMENT = 65536

with open(sys.argv[1], "wb") as file, zipfile.ZipFile(file, "w") as archive:
    for name in sys.argv[2:]:
        member = zipfile.ZipInfo(name)
        after_header = file.tell() + 30 + len(name) + 4
        padding = -after_header % ALIGNMENT
        member.extra = struct.pack("<HH", 0xFFFF, padding) + bytes(padding)
        with open(name, "rb") as contents:
            archive.writestr(member, contents.read())
        print(after_header + padding)
