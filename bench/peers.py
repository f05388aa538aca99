# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: peers.py BUILD-DIR

In the guest: have sframectl record and each peer that is installed profile the same running programs.
"""
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from timing import RECORD, TRACEPOINTS, timed_calls
from workloads import PERL_PROGRAM, PYTHON_PROGRAM, await_line, output_of

BUILD = Path(sys.argv[1])
CONDA = BUILD / "out/conda-3.13/bin"
SECONDS = 2


class Tool(NamedTuple):
    """COMMAND is shell text, with $pid, $rate and $seconds.  TALLY gives all samples, and the complete ones."""
    program: str
    command: str
    output: str
    tally: Callable[[int], tuple[int, int]]
    rates: tuple[int, int] = (500, 8000)
    paranoia: str = "2"


def count_ours(_pid: int) -> tuple[int, int]:
    samples, share = re.findall(r"(\d+) samples; ([\d.]+)% of the stacks", Path("said").read_text())[0]
    return int(samples), round(int(samples) * float(share) / 100)


def count_perf(_pid: int) -> tuple[int, int]:
    stacks = Path("stacks").read_text().strip().split("\n\n")
    return len(stacks), sum(" _start" in stack for stack in stacks)


def count_bpftrace(_pid: int) -> tuple[int, int]:
    """It has no name for a _start without a size."""
    stacks = re.findall(r"@\[(.*?)\]: (\d+)", Path("stacks").read_text(), re.S)
    return (sum(int(count) for _, count in stacks),
            sum(int(count) for stack, count in stacks if re.search(r" __libc_start_main\S*\s+\S+\s*$", stack)))


def count_samply(pid: int) -> tuple[int, int]:
    """Its addresses count from the file's first segment."""
    headers = output_of("readelf", "-lW", f"/proc/{pid}/exe")
    entry, first = (int(re.findall(pattern, headers)[0], 16) for pattern in (r"Entry point (\w+)", r"LOAD +\w+ (\w+)"))
    thread = max(json.load(gzip.open("profile.json.gz"))["threads"], key=lambda thread: thread["samples"]["length"])
    roots: list[int] = []
    for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
        roots.append(thread["frameTable"]["address"][frame] if prefix is None else roots[prefix])
    stacks = [stack for stack in thread["samples"]["stack"] if stack is not None]
    return len(stacks), sum(0 <= roots[stack] + first - entry < 64 for stack in stacks)


def count_py_spy(_pid: int) -> tuple[int, int]:
    """It leaves out the frames below the interpreter's first."""
    picture = Path("spied.svg").read_text()
    boxes = re.findall(r"<title>(all|&lt;module&gt;)[^<]*?\(([\d,]+) samples", picture)
    return (sum(int(count.replace(",", "")) for name, count in boxes if name == "all"),
            sum(int(count.replace(",", "")) for name, count in boxes if name != "all"))


TOOLS = {
    "ours": Tool(f"{BUILD}/out/sframectl", '"$0" record -p $pid -d $seconds -F $rate -o cpu.svg', "cpu.svg", count_ours),
    "perf-DWARF": Tool("perf", """"$0" record -q -N --no-bpf-event -e cpu-clock -F $rate --call-graph dwarf -p $pid \
        -o perf.data sleep $seconds; "$0" script --no-inline -i perf.data > stacks""", "perf.data", count_perf),
    "bpftrace": Tool("bpftrace", """"$0" -p $pid -e "profile:hz:$rate /pid == $pid/ { @[dw_ustack] = count(); }
        interval:s:$seconds { exit(); }" > stacks""", "stacks", count_bpftrace, (500, 2000)),
    "samply": Tool("samply", """"$0" record -p $pid -r $rate --save-only --unstable-presymbolicate -o profile.json.gz &
        until [ -e "/proc/$!/task" ] && grep -qs Recording said; do sleep 0.05; done; sleep $seconds; kill -INT $!; wait""",
                   "profile.json.gz", count_samply, paranoia="1"),
    "py-spy": Tool(f"{CONDA}/py-spy", '"$0" record --native -p $pid -r $rate -d $seconds -o spied.svg', "spied.svg",
                   count_py_spy, (100, 200)),
}


class Run(NamedTuple):
    samples: int
    complete: int
    interrupts: float
    instructions: float
    seconds: float
    kilobytes: int
    size: int


def run(tool: Tool, pid: int, rate: int) -> Run:
    """The instructions are those of the tool's processes, and of the interrupts in which samples are taken."""
    with subprocess.Popen([*RECORD, "-a", "-o", "outer.data", *(f"--event={name}" for name in TRACEPOINTS), "sh", "-c",
                           "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer, \
         open("said", "w", encoding="utf-8") as said:
        await_line(outer.stdout)
        began = time.monotonic()
        child = os.posix_spawnp("bash", ["bash", "-mec", tool.command, tool.program],
                                os.environ | {"pid": str(pid), "rate": str(rate), "seconds": str(SECONDS)},
                                file_actions=[(os.POSIX_SPAWN_DUP2, said.fileno(), fd) for fd in (1, 2)],
                                setsigdef=[signal.SIGINT])
        _, status, usage = os.wait4(child, 0)
        seconds = time.monotonic() - began - SECONDS
        outer.communicate(b"\n")
    if status:
        sys.exit(f"{tool.program} has failed: {Path('said').read_text()}")
    interrupts = sum(duration for function, duration in timed_calls() if function == "perf_swevent_hrtimer")
    return Run(*tool.tally(pid), interrupts, 1e9 * (usage.ru_utime + usage.ru_stime) + interrupts, seconds,
               usage.ru_maxrss, Path(tool.output).stat().st_size)


def measure(workload: str, name: str, pid: int) -> None:
    """The difference between two rates leaves out the tool's start, which varies by as much as thousands of samples cost."""
    tool = TOOLS[name]
    Path("/proc/sys/kernel/perf_event_paranoid").write_text(tool.paranoia, encoding="utf-8")
    shutil.rmtree("/var/cache/sframe", ignore_errors=True)
    first, few, many = (run(tool, pid, rate) for rate in (tool.rates[0], *tool.rates))
    figures = {
        "complete": 1000 * many.complete / many.samples,
        "interrupt": many.interrupts / many.samples,
        "instructions": (many.instructions - few.instructions) / (many.samples - few.samples),
        "bytes": many.size / many.samples, "memory": many.kilobytes / 1024,
        "first": 1000 * first.seconds, "again": 1000 * few.seconds,
    }
    for figure, value in figures.items():
        print(f"{workload}:{name}:{figure} {value}", flush=True)


def main() -> None:
    """py-spy does not know Debian's python3.  The guest has one processor, which the program leaves to the tool."""
    os.chdir("/dev/shm")
    python = CONDA / "python3.13" if CONDA.exists() else "python3"
    for workload, command in ("python", [str(python), "-c", PYTHON_PROGRAM]), ("perl", ["perl", "-e", PERL_PROGRAM]):
        with subprocess.Popen(["nice", "-19", *command], stdout=subprocess.DEVNULL) as program:
            try:
                time.sleep(1)
                for name, tool in TOOLS.items():
                    if shutil.which(tool.program) and (name != "py-spy" or workload == "python"):
                        measure(workload, name, program.pid)
            finally:
                program.terminate()


main()
