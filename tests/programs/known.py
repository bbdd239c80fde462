"""Python programs whose true profile is known. The arguments are a habit, and its CPU seconds."""
import binascii
import itertools
import os
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 64


def repeat(work, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(10):
            work()


def spin(rounds):
    total = 0
    for i in range(rounds):
        total ^= i
    return total


def calibrate(work, seconds):
    """How many rounds of work() take that long."""
    best = 1
    for _ in range(20):
        start = time.perf_counter()
        work(1000)
        best = min(best, time.perf_counter() - start)
    return max(10, int(1000 * seconds / best))


def shares(seconds):
    """Two callers with frames of one size share a helper 70 to 30, and take turns every 50 us."""
    unit = calibrate(spin, 10e-6)
    # Turns vary in length, or they would keep step with the samples.
    units = itertools.cycle([int(unit * (0.5 + i * i % 997 / 997)) for i in range(997)])

    def seventy():
        for _ in range(7):
            spin(unit)

    def thirty():
        for _ in range(3):
            spin(unit)

    def both():
        nonlocal unit
        unit = next(units)
        seventy()
        thirty()

    repeat(both, seconds)


def summing():
    zlib.adler32(DATA, 1)
    zlib.adler32(DATA, 1)


def checking():
    binascii.crc32(DATA, 1)
    binascii.crc32(DATA, 1)


def routines(seconds):
    """Two functions with the same bytecode each call a C routine of their own."""

    def both():
        summing()
        checking()

    repeat(both, seconds)


class Cart:
    def total(self):
        a = 0
        for i in range(3000):
            a += i * i * i * i * i * i * i * i % 7  # the hot line
        return a


def key(_):
    return Cart().total()


def callback(seconds):
    repeat(lambda: sorted([1, 2], key=key), seconds)


def produce():
    for _ in range(5):
        yield spin(1000)


def relay():
    yield from produce()


def consume():
    for _ in relay():
        pass


async def fetch(pause):
    spin(20000)
    await pause(0)


async def serve(seconds, pause):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        await fetch(pause)


def generators(seconds):
    import asyncio  # which takes long

    repeat(consume, seconds / 2)
    asyncio.run(serve(seconds / 2, asyncio.sleep))


def größe():
    spin(1000)


def 仕事():
    spin(1000)


def threads(seconds):
    pair = [
        threading.Thread(name="first worker", target=repeat, args=(größe, seconds / 2)),
        threading.Thread(name="second", target=repeat, args=(仕事, seconds / 2)),
    ]
    vars(pair[1])  # which moves its attributes into a dictionary
    for thread in pair:
        thread.start()
    for thread in pair:
        thread.join()


def in_child():
    spin(1000)


def forks(seconds):
    if os.fork() == 0:
        repeat(in_child, seconds)
        os._exit(0)
    os.wait()


def descend(depth):
    return descend(depth - 1) if depth else spin(20000)


def recursion(seconds):
    repeat(lambda: descend(60), seconds)


def recompiling(seconds):
    """Functions of one size follow each other in the same memory. Each has a C routine."""
    for i in range(20):
        name, routine = ("even", zlib.adler32) if i % 2 == 0 else ("oddd", binascii.crc32)
        names = {"routine": routine, "DATA": DATA}
        exec(f"def {name}_{i:02}():\n    routine(DATA)", names)
        repeat(names[f"{name}_{i:02}"], seconds / 20)
        names.clear()


def nap():
    time.sleep(0.02)


def waits(seconds):
    open("ready", "w").close()
    for _ in range(int(seconds / 0.02)):
        nap()


def forever(_):
    open("ready", "w").close()
    callback(60)


globals()[sys.argv[1]](float(sys.argv[2]))
