# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep python3 busy, in C extension modules too, for argv[1] seconds."""
import bz2
import ctypes
import decimal
import json
import re
import sys
import time

end = time.process_time() + float(sys.argv[1])
libc = ctypes.CDLL(None)
compare = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.POINTER(ctypes.c_int)] * 2)(lambda a, b: a[0] - b[0])

while time.process_time() < end:
    text = json.dumps([{"id": i, "root": str(decimal.Decimal(i).sqrt())} for i in range(2000)])
    records = sorted(json.loads(text), key=lambda record: record["root"])
    numbers = [len(word) for word in re.findall(r"\w+", text)]
    libc.qsort((ctypes.c_int * 200)(*numbers[:200]), 200, 4, compare)
    bz2.compress(text.encode())
