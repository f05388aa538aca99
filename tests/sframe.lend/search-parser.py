# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: search-parser.py WORD   Stop the first parser that appears, and count WORD in its writable memory."""
import os
import signal
import sys

NOBODY = 65534


def is_nobodys(pid):
    with open(f"/proc/{pid}/status") as status:
        return f"Uid:\t{NOBODY}\t" in status.read()


def catch_parser():
    while True:
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                if is_nobodys(name):
                    os.kill(int(name), signal.SIGSTOP)
                    return int(name), count_in(name)
            except (OSError, ValueError):
                pass


def count_in(pid):
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        spans = [[int(bound, 16) for bound in line.split()[0].split("-")] for line in maps if line.split()[1][1] == "w"]
        contents = b"".join(os.pread(memory.fileno(), end - start, start) for start, end in spans)
    if b"sframectl" not in contents:
        raise ValueError("it has ended")
    return contents.count(sys.argv[1].encode())


pid, count = catch_parser()
print(count, "times", flush=True)
os.kill(pid, signal.SIGCONT)
