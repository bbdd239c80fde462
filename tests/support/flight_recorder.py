"""Compares two profiles of one run of javac.

Usage: flight_recorder.py FOLDED JFR_TEXT

Prints the numbers of samples, then the greatest differences in points: among the totals of the 40
methods that have most by Flight Recorder, and among the own times of its 20. A table follows.
"""
import collections
import re
import sys

ROOT = "com.sun.tools.javac.Main.main"
HIDDEN = re.compile(r"\$\$Lambda|^java\.lang\.invoke\.|Accessor")


def is_method(frame):
    return re.match(r"(com|java|jdk|sun)\.", frame) and not HIDDEN.search(frame)


def from_folded(path):
    """Flight Recorder samples a thread only while it runs Java code."""
    for line in open(path):
        stack, count = line.rsplit(" ", 1)
        frames = [frame.partition("(")[0] for frame in stack.split(";")]  # overloads count as one
        if is_method(frames[-1]):
            yield frames, int(count)


def from_recorder(path):
    for event in open(path).read().split("stackTrace = [")[1:]:
        yield re.findall(r"^ +([^ (]+)\(", event.split("\n  ]")[0], re.M)[::-1], 1


def shares(stacks):
    total, own, samples = collections.Counter(), collections.Counter(), 0
    for frames, count in stacks:
        methods = [frame for frame in frames if is_method(frame)]
        if ROOT in methods:
            samples += count
            own[methods[-1]] += count
            total.update(dict.fromkeys(methods, count))
    for counter in total, own:
        for method in counter:
            counter[method] *= 100 / samples
    return samples, total, own


ours, theirs = shares(from_folded(sys.argv[1])), shares(from_recorder(sys.argv[2]))
tables = [[(ours[kind][method], share, method) for method, share in theirs[kind].most_common(count)]
          for kind, count in ((1, 40), (2, 20))]
print(ours[0], theirs[0], *("%.1f" % max(abs(a - b) for a, b, _ in table) for table in tables))
for table in tables:
    print("\nperflet    JFR")
    for row in table:
        print("%6.1f%% %5.1f%%  %s" % row)
