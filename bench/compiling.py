# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: compiling.py BUILD-DIR

In the guest: what the lender takes, with its jobs and parsers, while it covers a JVM that
is compiling.  It has made the tables for the JVM's files before, and has them in its directory.
"""
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from workloads import await_line, output_of, share_of_complete

GROUP = Path("/sys/fs/cgroup/lender")
SECONDS = 10


def used_seconds() -> float:
    return int((GROUP / "cpu.stat").read_text().split()[1]) / 1e6


def join_group() -> None:
    (GROUP / "cgroup.procs").write_text("0")


def record(pid: int, name: str) -> float:
    """Return the lender's share of the time."""
    began, used = time.monotonic(), used_seconds()
    output_of("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", "499", "-g", "--user-callchains",
              "-o", f"{name}.data", "-p", str(pid), "--", "sleep", str(SECONDS))
    return (used_seconds() - used) / (time.monotonic() - began)


def main(build: str) -> None:
    os.chdir("/dev/shm")
    shutil.copy(Path(__file__).with_name("Compile.java"), ".")
    if not GROUP.parent.joinpath("cgroup.procs").exists():
        output_of("mount", "-t", "cgroup2", "none", GROUP.parent)
    GROUP.parent.joinpath("cgroup.subtree_control").write_text("+memory")
    GROUP.mkdir()

    with subprocess.Popen(["java", "-XX:-UsePerfData", "-XX:+UseSerialGC", "-cp", f"{build}/out/bench", "Compile",
                           "Compile.java"], stdout=subprocess.PIPE) as jvm:
        await_line(jvm.stdout)
        lend = [f"{build}/out/sframectl", "lend", "-p", str(jvm.pid)]
        output_of(*lend, "true")
        with subprocess.Popen(lend, stderr=subprocess.PIPE, preexec_fn=join_group) as lender:
            await_line(lender.stderr)
            loads = {name: record(jvm.pid, name) for name in ("first", "second", "third", "warm")}
            lender.terminate()
        jvm.kill()

    print(f"memory {int((GROUP / 'memory.peak').read_text()) / 1e6}")
    for name in "first", "warm":
        os.replace(f"{name}.data", "perf.data")
        print(f"{name}-load {1000 * loads[name]}\n{name}-cut {1000 * (1 - share_of_complete(build))}")


main(*sys.argv[1:])
