"""Reaches spin() through sorted(), which is C."""
import os
import time


def spin(rounds):
    total = 0
    for i in range(rounds):
        total ^= i
    return total


def middle(_):
    end = time.process_time() + 0.5
    while time.process_time() < end:
        spin(10000)
    return 0


def main():
    print(os.getpid())
    sorted([1], key=middle)


main()
