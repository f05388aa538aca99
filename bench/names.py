# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: names.py BUILD-DIR PART...

In the guest.  "frames" counts what an interpreted frame adds to a sample.  "python" and "java" profile a
real program with sframectl lend --names and with a peer, at the same time, if that is installed.
"""
import bisect
import contextlib
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from timing import sample_cost, user_depths
from workloads import PYTHON_PROGRAM, await_line, folded_stacks, output_of

BUILD = Path(sys.argv[1])
RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-g", "--user-callchains", "-o",
          "perf.data"]
JAVA = ["-XX:-UsePerfData", "-XX:+UseSerialGC", "-cp", f"{BUILD}/out/bench"]
SHALLOW, DEEP = 10, 90

# Each calls itself as often as its argument says, and then spins.
RECURSIONS = {
    "CPython": ["python3", "-c", """import sys
def descend(depth):
    if depth: descend(depth - 1)
    print(flush=True)
    while True: pass
descend(int(sys.argv[1]))"""],
    "PHP": ["php", "-r", 'function descend($n) { if ($n) descend($n - 1); echo "\n"; for (;;); } descend($argv[1]);'],
    "HotSpot": ["java", "-Xint", *JAVA, "Descend"],
}


@contextlib.contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            await_line(process.stdout)
            yield process
        finally:
            process.terminate()
            process.communicate()


def lender(pid: int, *options: str) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
    return running(BUILD / "out/sframectl", "lend", *options, "-p", str(pid))


def frames() -> None:
    for name, command in RECURSIONS.items():
        costs = {}
        for depth in SHALLOW, DEEP:
            with running(*command, str(depth)) as program:
                for kind, options in ("plain", []), ("named", ["--names"]):
                    with lender(program.pid, *options):
                        output_of(*RECORD, "-F", "999", "-p", str(program.pid), "sleep", "0.3")
                        costs[kind, depth], _ = sample_cost(["sleep", "0.5"], "-g", "--user-callchains", "-p",
                                                            str(program.pid), cooling_time=0)
                if min(user_depths()) < depth:
                    sys.exit(f"{name}: some stacks lack their names")
        for kind in "plain", "named":
            print(f"{name}-{kind} {(costs[kind, DEEP] - costs[kind, SHALLOW]) / (DEEP - SHALLOW)}")


def shares(stacks: Iterable[str], function: str) -> dict[str, float]:
    """In thousandths, by the innermost frame that FUNCTION matches.  The lines are those of folded stacks."""
    counts: Counter[str] = Counter()
    for line in stacks:
        stack, _, count = line.rpartition(" ")
        if found := re.findall(function, stack):
            counts[found[-1].replace("/", ".")] += int(count)
    return {name: 1000 * count / counts.total() for name, count in counts.most_common()}


def compare(peer: str, theirs: dict[str, float], ours: dict[str, float]) -> None:
    for function in list(theirs)[:10]:
        print(f"{peer}:{function} {theirs[function]}\nours:{function} {ours.get(function, 0)}")


def rounds_per_second(program: subprocess.Popen[bytes], *tracer: str | Path) -> float:
    """Between two of the program's lines, once the tracer has had a second to start."""
    assert program.stdout
    with subprocess.Popen(tracer, stdout=subprocess.DEVNULL):
        times = [time.monotonic()]
        while times[-1] < times[0] + 4:
            await_line(program.stdout)
            times.append(time.monotonic())
    del times[:bisect.bisect(times, times[0] + 1) - 1]
    return (len(times) - 1) / (times[-1] - times[0])


def python() -> None:
    """py-spy has a function's name without its class."""
    conda = BUILD / "out/conda-3.13/bin"
    if not (conda / "py-spy").exists():
        return
    with running(conda / "python3.13", "-c", PYTHON_PROGRAM) as program:
        target = ["-p", str(program.pid)]
        spy: list[str | Path] = [conda / "py-spy", "record", *target, "-f", "raw", "-o", "spied"]
        alone = rounds_per_second(program, "true")
        print(f"py-spy-slowdown {1000 * (alone / rounds_per_second(program, *spy, '--native', '-d', '5') - 1)}")
        with lender(program.pid, "--names"):
            traced = rounds_per_second(program, *RECORD, "-F", "100", *target, "sleep", "5")
            print(f"our-slowdown {1000 * (alone / traced - 1)}")
            with subprocess.Popen([*spy, "-r", "80", "-d", "20"], stdout=subprocess.DEVNULL):
                output_of(*RECORD, "-F", "499", *target, "sleep", "20")
    function = r"([\w<>]+) \([^;]*:\d+\)"
    compare("py-spy", shares(Path("spied").read_text().splitlines(), function),
            shares((stack for stack, _ in folded_stacks()), function))


def java() -> None:
    """async-profiler 3.0 needs HotSpot 21.  Only samples in Java's own code count."""
    homes, agents = Path("/usr/lib/jvm").glob("java-21-*"), Path("/usr/lib").glob("*/jni/libasyncProfiler.so")
    home, agent = next(homes, None), next(agents, None)
    if not home or not agent:
        return
    with running(home / "bin/java", f"-agentpath:{agent}", *JAVA, "Reformat") as program:
        control: list[str | Path] = [home / "bin/jcmd", str(program.pid), "JVMTI.agent_load", agent]
        with lender(program.pid, "--names"):
            output_of(*RECORD, "-F", "499", "-p", str(program.pid), "sleep", "1")
            output_of(*control, '"start,event=itimer,interval=2ms"')
            output_of(*RECORD, "-F", "499", "-p", str(program.pid), "sleep", "8")
            output_of(*control, '"stop,collapsed,file=/dev/shm/collapsed"')
    function = r"(?:^|;)((?:com|java|jdk|sun)[./][\w./$<>]+)$"
    compare("async-profiler", shares(Path("collapsed").read_text().splitlines(), function),
            shares((stack for stack, _ in folded_stacks()), function))


os.chdir("/dev/shm")
for part in sys.argv[2:]:
    {"frames": frames, "python": python, "java": java}[part]()
