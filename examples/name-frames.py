#!/usr/bin/python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: trace-cmd report -t | name-frames.py PERF-DATA

Name the addresses in ftrace's user stacks, also those of processes that have ended.  PERF-DATA says
which files each process had mapped at each time.  Both recordings must use the monotonic clock.
"""
import re
import struct
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

STACK = re.compile(r"^.*?-(\d+) +\[\d+\].*? (\d+\.\d+): user_stack\w*:.*=> \{(.*)\}$")
CHANGE = re.compile(r"^ *(\d+\.\d+): PERF_RECORD_(.*)$", re.MULTILINE)
MAPPED = re.compile(r"MMAP2 (\d+)/\d+: \[(\w+)\((\w+)\) @ (\w+) .*?\]: ..x. (.*)")
FORKED = re.compile(r"FORK\((\d+):(\d+)\):\((\d+):")


class Mapping(NamedTuple):
    start: int
    size: int
    offset: int
    path: str


class Place(NamedTuple):
    path: str
    offset: int


class Processes:
    """The mappings of each process, as time goes on."""

    def __init__(self, perf_data: str) -> None:
        events = subprocess.check_output(["perf", "script", "-i", perf_data, "--ns", "-F", "time", "--show-mmap-events",
                                          "--show-task-events"], text=True, errors="surrogateescape")
        self.changes = [(float(time), change) for time, change in reversed(CHANGE.findall(events))]
        self.mappings: dict[int, list[Mapping]] = defaultdict(list)
        self.process_of: dict[int, int] = {}

    def advance(self, time: float) -> None:
        while self.changes and self.changes[-1][0] <= time:
            change = self.changes.pop()[1]
            if mapped := MAPPED.match(change):
                start, size, offset = (int(number, 16) for number in mapped.group(2, 3, 4))
                self.mappings[int(mapped[1])].append(Mapping(start, size, offset, mapped[5]))
            elif forked := FORKED.match(change):
                process, thread, parent = map(int, forked.groups())
                self.process_of[thread] = process
                self.mappings[process] = list(self.mappings[parent])

    def place(self, thread: int, address: int) -> Place:
        for mapping in reversed(self.mappings[self.process_of.get(thread, thread)]):
            if 0 <= address - mapping.start < mapping.size:
                return Place(mapping.path, address - mapping.start + mapping.offset)
        return Place("[unknown]", address)


@cache
def segments_of(path: str) -> list[tuple[int, int, int]]:
    """The offset, address and size of each PT_LOAD.  There are none unless PATH is a 64-bit ELF file."""
    try:
        with open(path, "rb") as file:
            magic, start, count = struct.unpack("=5s27xQ16xH", file.read(58))
            file.seek(start if magic == b"\x7fELF\2" else 0)
            headers = struct.iter_unpack("=I4xQQ8xQ16x", file.read(56 * count if magic == b"\x7fELF\2" else 0))
            return [(offset, address, size) for kind, offset, address, size in headers if kind == 1]
    except (OSError, struct.error):
        return []


def names_in(path: str, offsets: set[int]) -> Iterator[tuple[Place, str]]:
    addresses = {offset: offset - start + address for offset in offsets
                 for start, address, size in segments_of(path) if 0 <= offset - start < size}
    if addresses:
        lines = subprocess.check_output(["eu-addr2line", "--symbols", "--demangle", "-e", path], text=True,
                                        errors="replace", input="".join(f"{at:#x}\n" for at in addresses.values()))
        for offset, symbol in zip(addresses, lines.splitlines()[::2]):
            if not symbol.startswith("("):
                yield Place(path, offset), re.sub(r"\+0x\w+$", "", symbol)


def read_trace(processes: Processes) -> Iterator[tuple[str, list[Place]]]:
    """Each line, and the frames that were in it.  A return address can lie just beyond its function."""
    for line in sys.stdin.read().splitlines():
        if stack := STACK.match(line):
            processes.advance(float(stack[2]))
            addresses = [int(word, 16) for word in re.findall(r"0x\w+", stack[3])]
            yield line[:stack.start(3) - 1], [processes.place(int(stack[1]), address - (depth > 0))
                                              for depth, address in enumerate(addresses)]
        else:
            yield line, []


def main(perf_data: str) -> None:
    trace = list(read_trace(Processes(perf_data)))
    wanted: dict[str, set[int]] = defaultdict(set)
    for _, frames in trace:
        for frame in frames:
            wanted[frame.path].add(frame.offset)
    names = dict(named for path, offsets in wanted.items() for named in names_in(path, offsets))
    for line, frames in trace:
        print(line, *(f"\t{names.get(frame, '??')} ({frame.path}+{frame.offset:#x})" for frame in frames), sep="\n")


if len(sys.argv) != 2:
    sys.exit(__doc__)
sys.stdin.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
main(sys.argv[1])
