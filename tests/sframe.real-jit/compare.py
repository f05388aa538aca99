# SPDX-License-Identifier: GPL-3.0-or-later
# Work that is done in the standard library, where the JIT finds many loops.
import argparse
import difflib
import optparse

print(len(list(difflib.ndiff(open(argparse.__file__).readlines()[:400], open(optparse.__file__).readlines()[:400]))))
