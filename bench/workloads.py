# SPDX-License-Identifier: GPL-3.0-or-later
"""The real programs that the benchmarks profile, and what they ask of a profile."""
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import IO

STACKS = Path(__file__).parent.parent / "common/stacks"
SOURCE = "#include <map>\nint f(int i) { std::map<int, int> m = { { i, 1 } }; return m[2]; }\n"
PARSER = """const acorn = require("/usr/share/nodejs/acorn");
const text = require("fs").readFileSync(require.resolve("/usr/share/nodejs/acorn"), "utf8");
for (let i = 0; i < 8; i++) JSON.stringify(acorn.parse(text, { ecmaVersion: "latest" }));"""

# These two run for ever.
PYTHON_PROGRAM = """import ast, difflib, fnmatch, inspect, io, tokenize
text = inspect.getsource(fnmatch)
while True:
    again = ast.unparse(ast.parse(text))
    list(tokenize.generate_tokens(io.StringIO(again).readline))
    list(difflib.unified_diff(text.splitlines(), again.splitlines()))
    print(flush=True)"""
PERL_PROGRAM = r"""use Pod::Text; use Text::Wrap;
while (1) { my $parser = Pod::Text->new; $parser->output_string(\my $text); $parser->parse_file($INC{"Text/Wrap.pm"}) }"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, errors="replace")


def await_line(pipe: IO[bytes] | None) -> None:
    if not pipe or not pipe.readline():
        sys.exit("a program has ended before it was ready")


def prepare(name: str, build: str) -> list[str]:
    """Put what the workload needs into the current directory, and return its command."""
    os.environ["PYTHONHASHSEED"] = "0"
    if name == "python3":
        return ["python3", "-m", "ast", sysconfig.get_path("stdlib") + "/_pydecimal.py"]
    if name == "cc1plus":
        subprocess.run(["g++", "-E", "-xc++", "-", "-o", "work.ii"], input=SOURCE, text=True, check=True)
        cc1plus = output_of("g++", "-print-prog-name=cc1plus").strip()
        return [cc1plus, "-quiet", "-O2", "-fpreprocessed", "work.ii", "-o", "-"]
    if name == "node":
        return ["node", "--hash-seed=1", "-e", PARSER]
    shutil.copytree(f"{build}/out/linux/src/scripts/dtc/libfdt", "libfdt", dirs_exist_ok=True)
    objects = sorted(source.with_suffix(".o").name for source in Path("libfdt").glob("*.c"))
    return ["make", "-sB", "-C", "libfdt", "CFLAGS=-O1 -I.", *objects]


def folded_stacks(*checker: str) -> list[tuple[str, int]]:
    """Each stack of perf.data, and how often it occurs."""
    lines = output_of(STACKS / "fold-stacks", "perf.data", *checker).splitlines()
    return [(line, int(line.split()[-1])) for line in lines]


def share_of_complete(build: str) -> float:
    complete = re.compile((STACKS / "complete-stack.regex").read_text().strip())
    stacks = folded_stacks(f"{build}/out/guest/check-calls")
    return sum(count for stack, count in stacks if complete.search(stack)) / sum(count for _, count in stacks)


def require_complete_stacks(build: str, what: str) -> None:
    if share_of_complete(build) < 0.99:
        sys.exit(f"{what}: under 99% of the stacks are complete")


def give_tables(build: str) -> None:
    """To the files that perf.data's command has run."""
    subprocess.run([STACKS / "give-tables", build, "perf.data"], check=True, stderr=subprocess.DEVNULL)
