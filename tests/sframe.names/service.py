# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: service.py KIND.  Run one known chain of calls for ever, and print the pid of the process that does."""
import ctypes
import itertools
import os
import sys
import threading

make = ctypes.PyDLL("./extension.so").extension_function
make.restype = ctypes.py_object
relay, unlocked = make(0), make(1)


def hot():
    for _ in itertools.repeat(None, 300000): pass  # line of hot


def numbers():
    while True:
        yield hot()  # line of numbers


class Handler:
    def __init__(self):
        next(numbers())  # line of __init__

    @staticmethod
    def serve():
        Handler()  # line of serve


def mixed():
    relay(Handler.serve)  # line of mixed


def released():
    unlocked(None)  # line of released


def deep(depth=900):
    return deep(depth - 1) if depth else [hot() for _ in range(20)]  # line of deep


def renewed(serial=itertools.count()):
    """Each function is freed before the next is made, which then has its address."""
    nr = next(serial)
    scope = {"hot": hot, "relay": relay, "unlocked": unlocked}
    body = ("hot()", "unlocked(None)")[nr % 2]
    exec(compile(f"def made_{nr % 2}_{nr:06}():\n    {body}\n    {body}", "made", "exec"), scope)
    scope.pop(f"made_{nr % 2}_{nr:06}")()


def brief():
    """Each thread has ended before the lender hears of it."""
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()


def in_thread():
    for _ in itertools.repeat(None, 3000): pass


def odd():
    exec(compile("hot()", "a\nb;\x1b[2J\u00e9\u4e2d\U0001f600", "exec"))


def repeat(work):
    print(os.getpid(), flush=True)
    while True:
        work()  # line of repeat


kind = sys.argv[1]
if kind == "thread":
    threading.Thread(target=repeat, args=(mixed,)).start()
elif kind == "forked":
    print(os.getpid(), flush=True)
    while not os.path.exists("fork"):
        mixed()
    if os.fork():
        os.wait()
    else:
        repeat(mixed)
else:
    repeat(globals()[kind])  # line of module
