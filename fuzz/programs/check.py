"""Records random programs (see generate.py), and counts the stacks that cannot occur in them.

It fails if an exact stack is illegal, if more than 0.1% of the inferred ones are, or if too few
stacks are whole. It works in the current directory, and keeps the source of a program with an
illegal stack as SEED.cpp.
"""
import argparse
import os
import subprocess
import sys
from collections import Counter

sys.dont_write_bytecode = True
from generate import Program  # noqa: E402

MOST_ILLEGAL_INFERRED = 0.001
LEAST_WHOLE = 0.5  # a thread that has ended cannot be read, and some programs have many


def run(*words):
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f'{" ".join(words)} failed with {result.returncode}:\n{result.stderr}')
    return result.stdout


def read_stacks(perflet, *options):
    """The number of samples with each stack, without the thread's name."""
    stacks = Counter()
    for line in run(perflet, 'report', '--format=folded', '--no-inline', *options).splitlines():
        stack, count = line.rsplit(' ', 1)
        stacks[tuple(stack.split(';')[1:])] += int(count)
    return stacks


def count_whole(stacks):
    return sum(count for stack, count in stacks.items() if stack[0] != '[truncated]')


def check_seed(seed, options):
    program = Program(seed)
    with open(f'{seed}.cpp', 'w', encoding='ascii') as file:
        file.write(program.source)
    run(*program.compiler, f'{seed}.cpp', '-o', 'program')
    run(options.perflet, 'record', '-q', '-F', options.frequency, '-o', 'perf.data',
        './program', options.seconds)

    # With --exact, inferred frames are cut off. What remains of such a stack must be right too.
    stacks, exact = read_stacks(options.perflet), read_stacks(options.perflet, '--exact')
    illegal, illegal_exact = (
        Counter({stack: n for stack, n in some.items() if not program.is_legal(list(stack))})
        for some in (stacks, exact))
    for kind, some in (('exact', illegal_exact), ('any', illegal)):
        for stack, count in some.most_common(3):
            print(f'seed {seed}, {kind}: {count} {";".join(stack)}', flush=True)
    if not illegal:
        os.remove(f'{seed}.cpp')
    return Counter(samples=sum(stacks.values()), exact=count_whole(exact),
                   inferred=count_whole(stacks) - count_whole(exact),
                   illegal_exact=sum(illegal_exact.values()),
                   illegal_inferred=sum(illegal.values()) - sum(illegal_exact.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('perflet')
    parser.add_argument('first_seed', type=int)
    parser.add_argument('last_seed', type=int)
    parser.add_argument('--seconds', default='0.3', help='of CPU time for each program')
    parser.add_argument('--frequency', default='9973')
    options = parser.parse_args()

    total = Counter()
    for seed in range(options.first_seed, options.last_seed + 1):
        total += check_seed(seed, options)
    whole = (total['exact'] + total['inferred']) / total['samples']
    print(f'{total["illegal_exact"]} illegal in {total["exact"]} exact stacks, '
          f'{total["illegal_inferred"]} in {total["inferred"]} inferred; {whole:.2%} whole')
    return bool(total['illegal_exact'] or whole < LEAST_WHOLE or
                total['illegal_inferred'] > MOST_ILLEGAL_INFERRED * total['inferred'])


if __name__ == '__main__':
    sys.exit(main())
