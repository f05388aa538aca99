# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: million.py BUILD-DIR

On the host: time sframectl record on a small profile and on a large one, beside perf record and perf script.
The host's kernel has no tables, so the program keeps frame pointers.
"""
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from workloads import output_of

OUT = Path(sys.argv[1]) / "out"

# Seconds, and samples in each.
SIZES = {"small": (1, 1000), "large": (25, 50000)}


def timed(seconds: int, *command: str | Path) -> tuple[float, float, str]:
    """The milliseconds beyond SECONDS, the peak memory in MB, and what it has said."""
    began = time.monotonic()
    said = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                          check=True).stderr
    return 1000 * (time.monotonic() - began - seconds), int(said.split()[-1]) / 1024, said


def measure(size: str, pid: int) -> None:
    seconds, rate = SIZES[size]
    for suffix in "svg", "pb.gz":
        delay, memory, said = timed(seconds, OUT / "sframectl", "record", f"-p{pid}", f"-d{seconds}", f"-F{rate}", f"-oout.{suffix}")
        print(f"{size}-{suffix}-delay {delay}\n{size}-{suffix}-memory {memory}")
        print(f"{size}-samples {re.findall(r': (\d+) samples;', said)[0]}")
    delay, memory, _ = timed(seconds, "sh", "-ec", f"""perf record -q -N --no-bpf-event -e cpu-clock -F {rate} -g -p {pid} \
        -o perf.data sleep {seconds}; perf script --no-inline -i perf.data""")
    print(f"{size}-perf-delay {delay}\n{size}-perf-memory {memory}")


def main() -> None:
    cc1plus = output_of("g++", "-print-prog-name=cc1plus").strip()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        os.chdir(directory)
        loop = 'while "$0" add -o copy "$1"; do :; done'
        with subprocess.Popen(["sh", "-c", loop, OUT / "bench/sframectl-no-omit-frame-pointer", cc1plus],
                              stdout=subprocess.DEVNULL, process_group=0) as program:
            try:
                for size in SIZES:
                    measure(size, program.pid)
            finally:
                os.killpg(program.pid, signal.SIGTERM)


main()
