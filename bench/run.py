#!/usr/bin/python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: run.py BUILD-DIR [--distro=SUITE] [PART...]

Run the benchmarks, and print each figure beside its baseline and its target.  A wrong
stack or a missing table is an error; a missed target is only marked.
"""
import contextlib
import hashlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workloads import prepare

BENCH = Path(__file__).resolve().parent
BUILD = Path(sys.argv[1])
OUT = BUILD / "out"
PROGRAMS = OUT / "bench"
DISTRO = sys.argv.pop(2).partition("=")[2] if sys.argv[2:] and sys.argv[2].startswith("--distro=") else ""

Figures = dict[str, float]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)


def parse_figures(lines: str) -> Figures:
    return {name: float(value) for name, value in map(str.split, lines.splitlines())}


def figures_of(*command: str | Path) -> Figures:
    return parse_figures(output_of(*command))


def in_guest(kernel: str, script: str) -> Figures:
    return figures_of(BENCH.parent / "scripts/guest/run-guest", BUILD, f"--kernel={kernel}", "--icount",
                      *(["--stock-glibc"] if DISTRO else []), "--", "sh", "-ec", f"cd /dev/shm; {script}")


def in_both_guests(stock_script: str, our_script: str) -> tuple[Figures, Figures]:
    """Counts do not depend on what else runs.  Only x86-64's stock kernel can defer a walk."""
    with ThreadPoolExecutor() as pool:
        if DISTRO or configured("arch") == "x86_64":
            stock = pool.submit(in_guest, DISTRO or "stock", stock_script)
        else:
            stock = pool.submit(in_guest, "default", f"echo 0 > /proc/sys/kernel/stacktrace_setup; {stock_script}")
        ours = pool.submit(in_guest, DISTRO or "default", our_script)
        return stock.result(), ours.result()


def configured(variable: str) -> str:
    return output_of("sh", "-c", f'. "$0" && echo "${variable}"', BUILD / "paths.sh").strip()


def system_libdir() -> str:
    return configured("system_libdir")


def real_programs() -> list[Path]:
    return [Path("/usr/bin/python3").resolve(), Path(output_of("g++", "-print-prog-name=cc1plus").strip())]


def heading(title: str, baseline: str, ours: str = "ours") -> None:
    print(f"\n{title:50} {baseline:>11} {ours:>11} {'result':>10}  target", flush=True)


def row(what: str, baseline: float, ours: float, form: str, target: float | None = None) -> None:
    """FORM is how to compare: as a ratio (x), in percent (%), or by difference (+)."""
    result, pattern = {
        "x": (ours / (baseline or 1), "{:.3g}x"),
        "%": (100 * (ours / (baseline or 1) - 1), "{:+.1f}%"),
        "+": (ours - baseline, "{:+,.0f}"),
    }[form]
    verdict = "" if target is None else pattern.format(target) + ("" if result <= target else "  MISSED")
    digits = 1 if 0 < baseline < 200 and form != "+" else 0
    print(f"{what:50} {baseline:11,.{digits}f} {ours:11,.{digits}f} {pattern.format(result):>10}  {verdict}"
          .rstrip(), flush=True)


def draw_chart(stock: Figures, ours: Figures) -> None:
    data = "".join(f'"{label}" {stock[f"pointers-{kind}-frame"]} {ours[f"table-{kind}-frame"]}\n'
                   for label, kind in [("at the time of the event", "at-once"), ("deferred", "deferred")])
    subprocess.run(["gnuplot", "-e", "output = 'bench.svg'", BENCH / "chart.gnuplot"], input=data,
                   text=True, check=True)


def walks() -> None:
    start = f"cp {PROGRAMS}/walks {PROGRAMS}/libchain-* .; ./walks pointers ./libchain-pointers.so pointers"
    stock, ours = in_both_guests(start, f"""{start}; ./walks table ./libchain-table.so table
        ./walks 1000 ./libchain-1000.so cold; ./walks 100000 ./libchain-100000.so cold
        ./walks uncopied ./libchain-100000.so uncopied
        {OUT}/sframectl lend -- ./walks lent ./libchain-bare.so table 2> /dev/null
        {OUT}/sframectl cache libchain-bare.so > /dev/null
        ./walks stored ./libchain-bare.so cold /var/cache/sframe/1/*-*""")
    is_x86 = configured("arch") == "x86_64"
    heading("Walks, in guest instructions", "stock")
    for label, kind, target in [("deferred", "deferred", 1.0), ("event-time", "at-once", 1.15 if is_x86 else 1.3)]:
        frame, sample = stock[f"pointers-{kind}-frame"], stock[f"pointers-{kind}-sample"]
        row(f"{label}, a frame", frame, ours[f"table-{kind}-frame"], "x", 1.0)
        row(f"{label}, a frame whose table is lent", frame, ours[f"lent-{kind}-frame"], "x", 1.0)
        row(f"{label}, a frame that has no table", frame, ours[f"pointers-{kind}-frame"], "x", 1.1)
        row(f"{label}, a whole sample under 10 functions", sample, ours[f"table-{kind}-sample"], "x", target)
    heading("A frame that misses the cache", "")
    for name, what in [("1000", "the assembler's table of 1,000 functions"), ("100000", "of 100,000"),
                       ("stored", "a stored table of 100,000")]:
        row(what, 0, ours[f"{name}-at-once-frame"], "+", 500)
    row("the assembler's of 100,000, not copied", 0, ours["uncopied-at-once-frame"], "+")
    draw_chart(stock, ours)


def native() -> None:
    libraries = OUT / f"glibc/root{system_libdir()}"
    figures = figures_of(libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
                         PROGRAMS / "native", PROGRAMS / "libchain-table.so")
    heading("The walker on the host, in nanoseconds", "libunwind")
    row("a frame", figures["libunwind"], figures["sframe"], "x", 0.5)
    for name in "python3", "cc1plus":
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            lines = subprocess.run(["env", f"LD_PRELOAD={PROGRAMS}/libreplay.so", *prepare(name, str(BUILD))],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True).stderr
        figures = parse_figures(lines)
        for state in "cold", "warm":
            row(f"a stack of {name}, {figures['cold-depth']:.0f} frames, {state}", figures[f"{state}-libunwind"],
                figures[f"{state}-sframe"], "x", 0.5)


def chains() -> None:
    workloads = ["python3", "cc1plus", "node", "build"]
    script = f"python3 {BENCH}/chains.py {BUILD}"
    lend = f"{OUT}/sframectl lend -p $$ --" if DISTRO else ""
    stock, ours = in_both_guests(f"{script} shallow deep", f"{lend} {script} {' '.join(workloads)}")
    frame = (stock["deep-chain"] - stock["shallow-chain"]) / (stock["deep-depth"] - stock["shallow-depth"])
    heading("What a call chain adds to a sample", "stock")
    for name in workloads:
        depth, samples = ours[f"{name}-depth"], ours[f"{name}-samples"]
        pointers = stock["shallow-chain"] + frame * (depth - stock["shallow-depth"])
        row(f"{name}, {samples:,.0f} samples of {depth:.0f} frames", pointers, ours[f"{name}-chain"], "x",
            1.5 if DISTRO else 1.25)
        row("  with what workers do for the tables and the cache", pointers,
            ours[f"{name}-chain"] + ours[f"{name}-work"], "x")


def samples() -> None:
    script = f"python3 {BENCH}/samples.py {BUILD}"
    dwarf, ours = in_both_guests(f"{script} dwarf", f"{script} fp fp,defer")
    for name in "python3", "cc1plus":
        heading(f"A sample of {name}", "DWARF")
        for mode in "fp", "fp,defer":
            for figure, what, target in [("cost", "instructions to record and print", 1 / 3),
                                         ("recording", "to record alone", None), ("bytes", "bytes", 1 / 25)]:
                row(f"{mode}: {what}", dwarf[f"{name}-dwarf-{figure}"], ours[f"{name}-{mode}-{figure}"],
                    "x", target)
        print(f"{ours[f'{name}-hits']:.1f}% of the rules were cached, "
              f"in stacks of {ours[f'{name}-depth']:.0f} frames on average")


def put_on_tmpfs(patched: bool) -> str:
    """Commands that copy the programs that exec, and one glibc or the other.  ld.so looks in /var."""
    root = OUT / ("glibc/root" if patched else "glibc-unpatched/obj/installed")
    loader = (system_libdir() if patched else "/lib64") + "/ld-linux-x86-64.so.2"
    return f"""cp {PROGRAMS}/untraced {PROGRAMS}/started-* {PROGRAMS}/libtiny* {root}{system_libdir()}/libc.so.6 .
        cp {root}{loader} ld.so; mount -t tmpfs tmpfs /var; mkdir /var/cache"""


def untraced() -> None:
    def script(patched: bool) -> str:
        """fork varies with the layout of memory, so for that both kernels get our glibc, in one place."""
        return f"""{put_on_tmpfs(patched)}; setarch -R ./untraced exec; setarch -R ./untraced dlopen
            {put_on_tmpfs(True)}; setarch -R ./untraced ranges"""

    cache_size = "$(awk '/sframe_tend_cache/ { bytes += $2 } END { print bytes + 0 }' /proc/vmallocinfo)"
    stock, ours = in_both_guests(script(False), f"""{script(True)}
        {OUT}/tests/syscall/accounting | sed -n 's/ bytes a range//;T;s/^/range /p'
        echo idle {cache_size}; perf record -q -N -g -e cpu-clock -o perf.data ls -lR /sys/kernel > /dev/null
        echo traced {cache_size}""")

    heading("While nobody traces, in guest instructions", "stock")
    for count in 2, 30, 300:
        row(f"exec to main, {count} libraries, median", stock[f"exec-{count}"], ours[f"exec-{count}"], "%", 2)
    row("dlopen and dlclose", stock["dlopen"], ours["dlopen"], "+", 5000)
    for count in 10, 10000:
        for figure, what, form, target in [("fork", "fork, exit and wait", "%", 1),
                                           ("child-dlopen", "the child's first dlopen", "+", 50000),
                                           ("munmap", "munmap of other memory", "+", 250)]:
            row(f"{what}, {count:,} ranges", stock[f"{figure}-{count}"], ours[f"{figure}-{count}"], form, target)
    heading("Ranges present", "100", "65,000")
    row("unregister and register", ours["register-100"], ours["register-65000"], "x", 2)
    heading("Kernel memory, in bytes", "stock")
    row("a range", 0, ours["range"], "+", 160)
    row("a processor's cache, before anyone traces", 0, ours["idle"], "+", 0)
    row("a processor's cache, while in use", 0, ours["traced"], "+")


def make_store(root: Path) -> None:
    """Tiny libraries without tables, each with a build id of its own, and 10,000 stored tables."""
    library = (PROGRAMS / "libbare.so").read_bytes()
    build_id = bytes.fromhex(output_of("readelf", "-n", PROGRAMS / "libbare.so").split("Build ID: ")[1].split()[0])
    (root / "opt").mkdir()
    for number in range(10000):
        other_id = hashlib.sha1(str(number).encode()).digest()
        (root / f"opt/libtiny{number}.so").write_bytes(library.replace(build_id, other_id))
    output_of(OUT / "sframectl", "cache", f"--root={root}")
    output_of("tar", "-cf", PROGRAMS / "store.tar", "-C", root / "var/cache", "sframe")
    output_of("tar", "-cf", PROGRAMS / "bare.tar", "-C", root / "opt", *(f"libtiny{n}.so" for n in range(1, 300)))


def store() -> None:
    measure = "{ setarch -R ./untraced exec; setarch -R ./started-30 30 fork; }"

    def script(patched: bool) -> str:
        return f"""{put_on_tmpfs(patched)}; tar -xf {PROGRAMS}/store.tar -C /var/cache
            {measure} | sed s/^/own-/; tar -xf {PROGRAMS}/bare.tar; {measure}"""

    with tempfile.TemporaryDirectory(dir="/dev/shm") as root:
        make_store(Path(root))
    stock, ours = in_both_guests(script(False), script(True))
    heading("exec to main with 10,000 stored tables, median", "stock")
    for count in 2, 30, 300:
        row(f"{count} libraries, all but libc's table stored", stock[f"exec-{count}"], ours[f"exec-{count}"], "%", 2)
    for count in 2, 30, 300:
        row(f"{count} libraries with tables of their own", stock[f"own-exec-{count}"], ours[f"own-exec-{count}"], "%")
    heading("fork, exit and wait, with 30 libraries", "stock")
    row("all but libc's table stored", stock["fork-30"], ours["fork-30"], "%", 1)
    row("tables of their own", stock["own-fork-30"], ours["own-fork-30"], "%")


def sizes() -> None:
    heading("Tables, in kilobytes", ".eh_frame", "table")
    for file in Path(system_libdir(), "libc.so.6"), *real_programs():
        with tempfile.TemporaryDirectory() as directory:
            output_of(OUT / "sframectl", "add", "-o", f"{directory}/copy", file)
            size = dict(re.findall(r"^(\S+) +(\d+)", output_of("size", "-A", f"{directory}/copy"), re.M))
            shutil.copy(file, f"{directory}/copy")
            output_of(OUT / "sframectl", "cache", "--no-libraries", f"--root={directory}", "/copy")
            stored = next(Path(directory).glob("var/cache/sframe/1/*-*")).stat().st_size
        frames = (int(size[".eh_frame"]) + int(size[".eh_frame_hdr"])) / 1000
        row(f"{file.name}, stored; .eh_frame_hdr counted in", frames, stored / 1000, "x", 0.4)
        row(f"{file.name}, from sframectl add", frames, int(size[".sframe"]) / 1000, "x")


def pointers() -> None:
    def microseconds(command: list[str]) -> float:
        began = time.perf_counter()
        output_of(*command)
        return 1e6 * (time.perf_counter() - began)

    def instructions(command: list[str]) -> float:
        log = output_of("valgrind", "--log-fd=1", "--tool=cachegrind", "--cachegrind-out-file=/dev/null", *command)
        return float(re.findall(r"I +refs: +([\d,]+)", log)[0].replace(",", ""))

    heading("Frame pointers on the host", "without", "with")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        for name, arguments in [("dtc", ["-q", "-o", f"{directory}/out", f"{PROGRAMS}/board.dts"]),
                                ("sframectl", ["add", "-o", f"{directory}/out", str(real_programs()[1])])]:
            without, with_them = ([f"{PROGRAMS}/{name}-{flag}-frame-pointer", *arguments]
                                  for flag in ("omit", "no-omit"))
            times = [(microseconds(without), microseconds(with_them)) for _ in range(41)]
            row(f"{name}, instructions", instructions(without), instructions(with_them), "%")
            row(f"{name}, microseconds", statistics.median(pair[0] for pair in times),
                statistics.median(pair[1] for pair in times), "%")


def lender() -> None:
    """The first file only brings in what the lender reads over 9p."""
    libraries = Path(system_libdir())
    files = {"warm": libraries / "libbz2.so.1", "libexpat": libraries / "libexpat.so.1",
             "musl": Path("/usr/lib/x86_64-linux-musl/libc.so"), "libcrypto": libraries / "libcrypto.so.3",
             "libLLVM": max(libraries.glob("libLLVM.so.*"))}
    copy = "; ".join(f"cp {path} {name}" for name, path in files.items())
    figures = in_guest("default", f"""{copy}; cp {PROGRAMS}/latency {OUT}/sframectl .; mkfifo lines
        ./sframectl lend -v -p $$ 2> lines & ./latency {" ".join(files)} < lines; kill $!""")
    heading("From mapping a new file, in guest microseconds", "whole table", "first table")
    for name in list(files)[1:]:
        row(name, figures[f"{name}-whole"], figures[f"{name}-first"], "x")


def generated() -> None:
    script = f"python3 {BENCH}/chains.py {BUILD} node"
    figures = in_guest("default", f"""python3 {BENCH}/compiling.py {BUILD}
        UNDER_LENDER=1 {OUT}/sframectl lend -p $$ -- {script} | sed s/^/lent-/; {script}""")
    heading("The lender, beside a JVM that runs javac", "")
    row("thousandths of a processor, at first", 0, figures["first-load"], "+")
    row("once it is warm", 0, figures["warm-load"], "+", 20)
    row("peak memory with its jobs, in MB", 0, figures["memory"], "+", 100)
    row("of 1,000 stacks, those cut at first", 0, figures["first-cut"], "+")
    row("once it is warm", 0, figures["warm-cut"], "+", 10)
    heading("What a call chain adds to a sample", "no lender")
    row(f"node, {figures['lent-node-depth']:.0f} frames", figures["node-chain"], figures["lent-node-chain"], "x")


def names() -> None:
    script = f"python3 {BENCH}/names.py {BUILD}"
    with ThreadPoolExecutor() as pool:
        ours, peers = pool.map(lambda parts: in_guest("default", f"{script} {parts}"), ["frames python", "java"])
    figures = ours | peers
    heading("An interpreted frame, in guest instructions", "no names")
    for name in "CPython", "PHP", "HotSpot":
        row(name, figures[f"{name}-plain"], figures[f"{name}-named"], "+", 100)
    for peer in "py-spy", "async-profiler":
        heading("The ten hottest functions, in thousandths", peer[:11])
        functions = [key.removeprefix(f"{peer}:") for key in figures if key.startswith(f"{peer}:")]
        for function in functions:
            row(function[-50:], figures[f"{peer}:{function}"], figures[f"ours:{function}"], "+")
        if not functions:
            print(f"skipped: {peer} is missing")
    if "py-spy-slowdown" in figures:
        heading("Time that sampling adds, in thousandths", "py-spy -n")
        row("100 samples a second", figures["py-spy-slowdown"], figures["our-slowdown"], "x", 0.5)


def peers() -> None:
    figures = in_guest(DISTRO, f"python3 {BENCH}/peers.py {BUILD}")
    for workload in "python", "perl":
        for peer in "perf-DWARF", "bpftrace", "samply", *(["py-spy"] if workload == "python" else []):
            heading(f"A profile of {workload}", peer)
            if f"{workload}:{peer}:complete" not in figures:
                print(f"skipped: {peer} is missing")
                continue
            for figure, what, target in [("complete", "of 1,000 stacks, those that reach the start", None),
                                         ("interrupt", "instructions for a sample, in the interrupt", None),
                                         ("instructions", "with those of the tool's processes", 0.5),
                                         ("bytes", "bytes of output for a sample", None),
                                         ("memory", "the largest process, in MB", None),
                                         ("first", "milliseconds beyond the duration, the first time", 0.5),
                                         ("again", "the next time", 0.5)]:
                row(what, figures[f"{workload}:{peer}:{figure}"], figures[f"{workload}:ours:{figure}"], "x", target)


def record() -> None:
    figures = figures_of("python3", BENCH / "million.py", BUILD)
    for size in "small", "large":
        heading(f"A profile of {figures[f'{size}-samples']:,.0f} samples on the host", "perf script")
        for suffix in "svg", "pb.gz":
            row(f".{suffix}: milliseconds beyond the duration", figures[f"{size}-perf-delay"],
                figures[f"{size}-{suffix}-delay"], "x", 0.5)
            row("the largest process, in MB", figures[f"{size}-perf-memory"], figures[f"{size}-{suffix}-memory"], "x")


def sframectl() -> None:
    print("\n" + output_of(BENCH / "sframectl", BUILD), end="")


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part
    for part in (walks, chains, native, samples, untraced, store, sizes, pointers, lender, generated, names,
                 peers, record, sframectl)
    if (part in (chains, peers) if DISTRO else part is walks or (part is not peers and configured("arch") == "x86_64"))
}


def main(wanted: list[str]) -> None:
    for name in wanted:
        if name not in PARTS:
            sys.exit(f"There is no benchmark '{name}'.  The benchmarks are: {' '.join(PARTS)}")
    for name in wanted or PARTS:
        try:
            PARTS[name]()
        except subprocess.CalledProcessError as error:
            sys.exit(f"The benchmark '{name}' failed: {error.cmd[0]} exited with status {error.returncode}")


main(sys.argv[2:])
