# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: samples.py BUILD-DIR MODE...

In the guest: what a sample of python3 and of cc1plus costs with perf's --call-graph MODE.
"""
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from workloads import give_tables, output_of, prepare, require_complete_stacks

RECORD = ["perf", "record", "-q", "-N", "-m", "4096", "-o", "perf.data"]
EVERY_MILLISECOND = ["-e", "cpu-clock/period=1000000/"]


def instructions(*command: str | Path) -> float:
    """Processor time, which unlike the clock does not jump while the guest waits."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e9 * (after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime)


def samples_and_bytes() -> tuple[int, int]:
    stats = output_of("perf", "report", "--stats", "-i", "perf.data").split("\n\n")[0]
    counts = dict(re.findall(r"(\w+) events: +(\d+)", stats))
    if "LOST" in counts:
        sys.exit("perf lost samples")
    with open("perf.data", "rb") as data:
        data.seek(48)  # The size of the data section, which holds the records.
        return int(counts["SAMPLE"]), int.from_bytes(data.read(8), sys.byteorder)


def profile(build: str, command: list[str], mode: str, period: int) -> list[float]:
    """The samples; instructions to record them, and also to print them; bytes."""
    recording = instructions(*RECORD, "-e", "cpu-clock", "-c", str(period), "--call-graph", mode, *command)
    printing = instructions("perf", "script", "--no-inline", "-i", "perf.data")
    if mode != "dwarf":
        require_complete_stacks(build, f"{command[0]} with {mode}")
    samples, size = samples_and_bytes()
    return [samples, recording, recording + printing, size]


def report_mode(build: str, name: str, command: list[str], mode: str) -> None:
    """The difference between two rates leaves out the program's own work, and perf's start."""
    few, many = profile(build, command, mode, 2000000), profile(build, command, mode, 250000)
    samples, *costs = (more - less for more, less in zip(many, few))
    for figure, cost in zip(["recording", "cost", "bytes"], costs):
        print(f"{name}-{mode}-{figure} {cost / samples}")


def report_cache(name: str, command: list[str]) -> None:
    output_of(*RECORD, *EVERY_MILLISECOND, "-g", "-e", "sframe:sframe_walk/call-graph=no/", *command)
    walks = re.findall(r"frames=(\d+) guesses=\d+ cached=(\d+)",
                       output_of("perf", "script", "-G", "-i", "perf.data"))
    frames = sum(int(frames) for frames, _ in walks)
    print(f"{name}-hits {100 * sum(int(cached) for _, cached in walks) / frames}")
    print(f"{name}-depth {frames / len(walks)}")


def main(build: str, *modes: str) -> None:
    os.chdir("/dev/shm")
    for name in "python3", "cc1plus":
        command = prepare(name, build)
        # This also brings every file into memory.
        output_of(*RECORD, *EVERY_MILLISECOND, *command)
        if "dwarf" not in modes:
            give_tables(build)
            report_cache(name, command)
        for mode in modes:
            report_mode(build, name, command, mode)


main(*sys.argv[1:])
