# SPDX-License-Identifier: GPL-3.0-or-later
"""What a sample takes, by the tracepoints around its timer's function."""
import re
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from workloads import output_of

TRACEPOINTS = ["timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit",
               "workqueue:workqueue_execute_start", "workqueue:workqueue_execute_end"]
RECORD = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "--synth=no", "-m", "4096"]

# The rule cache and the copies of tables go after at most ten idle seconds.
COOLING_TIME = 12


def timed_calls() -> Iterator[tuple[str, int]]:
    """The function and duration of each timer and piece of work in outer.data."""
    began: dict[str, tuple[str, int]] = {}
    lines = output_of("perf", "script", "-i", "outer.data", "--ns", "-F", "trace:time,trace")
    for seconds, nanoseconds, address, rest in re.findall(r"(\d+)\.(\d+): +(?:hrtimer=|work struct )(\w+)(.*)", lines):
        now = int(seconds + nanoseconds)
        if address in began:
            function, start = began.pop(address)
            yield function, now - start
        elif function_name := re.search(r"function[= ](\w+)", rest):
            began[address] = function_name[1], now


def user_depths() -> list[int]:
    """How many user addresses each sample of perf.data has.  Its call chain is all that a sample holds last."""
    sample, user_mark = 9, struct.pack("=q", -512)
    data = Path("perf.data").read_bytes()
    at, size = struct.unpack_from("=QQ", data, 40)
    depths, end = [], at + size
    while at < end:
        kind, _, length = struct.unpack_from("=IHH", data, at)
        if kind == sample:
            depths.append(len(data[at:at + length].partition(user_mark)[2]) // 8)
        at += length
    return depths


def sample_cost(command: list[str], *options: str, cooling_time: int = COOLING_TIME) -> tuple[float, float]:
    """What a sample takes in its interrupt, and its share of what workers do because of it."""
    time.sleep(cooling_time)
    output_of(*RECORD, "-a", "-o", "outer.data", *(f"--event={name}" for name in TRACEPOINTS), "sh", "-ec",
              f'"$@"; sleep {cooling_time}', "sh", *RECORD, "-o", "perf.data", "-e", "cpu-clock", "-c", "1000000",
              *options, *command)
    calls = list(timed_calls())
    samples = [duration for function, duration in calls if function == "perf_swevent_hrtimer"]
    work = sum(duration for function, duration in calls if function.startswith("sframe_"))
    return sum(samples) / len(samples), work / len(samples)
