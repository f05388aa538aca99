# SPDX-License-Identifier: GPL-3.0-or-later
# usage: chain.py SECONDS
# A hot loop under a few calls, one of which leads through C.
import os
import sys
import time


def hot(value):
    for i in range(20000):
        value = (value * 31 + i) & 0xffffff
        if value % 7 == 3:
            value += abs(i - 9)
    return value


def inner(value):
    try:
        return hot(value) + 100 // (value % 3)
    except ZeroDivisionError:
        return value + 1


def outer(value):
    return sum(map(inner, [value]))


end = time.monotonic() + int(sys.argv[1])
last = 10 * int(os.getenv('SCALE', 1))
value = rounds = 0
while rounds <= last or time.monotonic() < end:
    value = outer(value)
    if rounds == last:
        print(value, flush=True)
    rounds += 1
