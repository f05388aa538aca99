# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: chains.py BUILD-DIR WORKLOAD...

In the guest: the instructions that a user call chain adds to a sample, from a cold start at
1,000 samples a second.  The workloads "shallow" and "deep" are the chain with frame pointers.
With the module, run this under a lender.  With UNDER_LENDER set, it stores no tables.
"""
import os
import sys
from pathlib import Path

from timing import sample_cost, user_depths
from workloads import give_tables, output_of, prepare


def report(build: str, name: str) -> None:
    scope = ["-a"] if name == "build" else []
    if name in ("shallow", "deep"):
        command = [f"{build}/out/bench/spin", f"{build}/out/bench/libchain-pointers.so", name]
    else:
        command = prepare(name, build)
        # This also brings every file into memory.
        output_of("perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-c", "10000000", *command)
        if Path("/proc/self/sframe").exists() and "UNDER_LENDER" not in os.environ:
            give_tables(build)
        output_of(*command)

    without, _ = sample_cost(command, *scope)
    with_chain, work = sample_cost(command, *scope, "-g", "--user-callchains")
    depths = user_depths()
    print(f"{name}-chain {with_chain - without}\n{name}-work {work}")
    print(f"{name}-depth {sum(depths) / len(depths)}\n{name}-samples {len(depths)}")


def main(build: str, *names: str) -> None:
    os.chdir("/dev/shm")
    for name in names:
        report(build, name)


main(*sys.argv[1:])
