# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: perf script --no-inline -s off-cpu.py

Print how many microseconds threads spent off the processor under each stack, in the form that flamegraph.pl
reads.  The recording must come from: perf record -g -e context-switches -c 1 --switch-events
"""
from collections import Counter
from typing import Any

waiting: dict[int, tuple[str, int]] = {}
nanoseconds: Counter[str] = Counter()


def process_event(event: dict[str, Any]) -> None:
    """A thread is about to give up the processor."""
    frames = [frame["sym"]["name"] if "sym" in frame else "[unknown]" for frame in event["callchain"]]
    stack = ";".join(name.replace(";", ":") for name in [event["comm"], *reversed(frames)])
    waiting[event["sample"]["tid"]] = stack, event["sample"]["time"]


def context_switch(time: int, _cpu: int, _pid: int, thread: int, _other_pid: int, _other_thread: int,
                   _machine: int, is_leaving: bool, *_rest: object) -> None:
    if not is_leaving and thread in waiting:
        stack, since = waiting.pop(thread)
        nanoseconds[stack] += time - since


def trace_end() -> None:
    for stack, total in nanoseconds.most_common():
        print(stack, total // 1000)
