"""Writes a random C++ program in which each function has one legal caller.

Usage: generate.py SEED    prints the program, with its compiler command in the first line
"""
import random
import sys
from dataclasses import dataclass, field

FRAME_SIZES = [0] * 8 + [24, 200, 200, 1000, 3000, 9000, 40000, 70000, 130000]
# How a function is reached from its parent. The last three go through the C library.
LINKS = ['direct'] * 8 + ['pointer'] * 3 + ['argument', 'virtual', 'qsort', 'signal', 'thread']
DEEPEST = 7

PREAMBLE = r'''
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#ifdef __clang__
#define FRAME extern "C" __attribute__((noinline, disable_tail_calls))
#else
#define FRAME extern "C" __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINE static inline __attribute__((always_inline))
#define USE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")
#define WORK(rounds) for (long i = 0; i < (rounds); i++) __asm__ volatile("" : "+r"(i))

typedef void (*Function)();
struct Object { const Function *table; };
struct Cleanup { __attribute__((always_inline)) ~Cleanup() { WORK(300); } };
static volatile int one = 1;

INLINE void handle(int number, void (*handler)(int))
{
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK | SA_NODEFER * (number != SIGALRM);
    sigaction(number, &action, 0);
}
'''


@dataclass
class Function:
    name: str
    parent: str
    link: str
    children: list = field(default_factory=list)
    # 'throw' or 'longjmp': it leaves by that, to its ancestor `target`, instead of returning.
    exit: str = ''
    target: str = ''


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.compiler = self.choose_compiler()
        self.pace = self.random.choice([300, 3000, 30000, 300000])
        self.functions = {'main': Function('main', '', 'root')}
        for _ in range(self.random.randint(2, 4)):
            self.grow(self.functions['main'], [], 1, False)
        self.timer = self.random.random() < 0.25 and self.add('', 'timer')
        if self.timer:
            self.grow(self.timer, [], DEEPEST - 1, True)
        self.source = self.write()

    def choose_compiler(self):
        pick = self.random
        words = [pick.choice(['g++', 'clang++']), pick.choice(['-O0', '-O1', '-O2', '-O3']),
                 pick.choice(['-fomit-frame-pointer'] * 2 + ['-fno-omit-frame-pointer'])]
        words += [flag for flag in ['-flto', '-fstack-clash-protection', '-fcf-protection',
                                    '-fstack-protector-strong', '-fno-plt', '-static']
                  if pick.random() < 0.25]
        if words[0] == 'clang++' and '-flto' in words:
            words.append('-fuse-ld=lld')
        return words + ['-pthread', '-w']

    def add(self, parent, link):
        function = Function(f'f{len(self.functions)}', parent, link)
        self.functions[function.name] = function
        return function

    def grow(self, parent, catchers, depth, in_timer):
        """Adds a subtree. `catchers` are the ancestors that an exception can reach."""
        pick = self.random
        function = self.add(parent.name, pick.choice(LINKS[:-3] if in_timer else LINKS))
        parent.children.append(function)
        if function.link in LINKS[-3:]:
            catchers = []
        for _ in range(pick.choice([0, 1, 1, 2, 2, 3]) if depth < DEEPEST else 0):
            if len(self.functions) < 60 or in_timer:
                self.grow(function, catchers + [function.name], depth + 1, in_timer)
        if catchers and not in_timer and pick.random() < 0.15:
            function.exit = pick.choice(['throw', 'throw', 'longjmp'])
            function.target = pick.choice(catchers)

    def call(self, callee):
        name = callee.name
        return {
            'direct': f'{name}();',
            'pointer': f'{name}_pointer();',
            'argument': f'{{ Function f = {name}; __asm__ volatile("" : "+r"(f)); f(); }}',
            'virtual': f'{name}_object->table[1]();',
            'qsort': f'{{ int pair[2] = {{}}; qsort(pair, 2, sizeof *pair, {name}); }}',
            'signal': f'handle(SIGRTMIN + {self.depth(callee)}, {name}); '
                      f'raise(SIGRTMIN + {self.depth(callee)});',
            'thread': f'{{ pthread_t t; pthread_create(&t, 0, {name}, 0); pthread_join(t, 0); }}',
        }[callee.link]

    def depth(self, function):
        return 1 + self.depth(self.functions[function.parent]) if function.parent else 0

    @staticmethod
    def signature(function):
        form = {'qsort': 'int {}(const void *, const void *)', 'signal': 'void {}(int)',
                'timer': 'void {}(int)', 'thread': 'void *{}(void *)'}
        return 'FRAME ' + form.get(function.link, 'void {}()').format(function.name)

    def declare(self, function):
        name = function.name
        lines = [self.signature(function) + ';', f'static jmp_buf {name}_jump;',
                 f'struct {name}_error {{}};']
        if function.link == 'pointer':
            lines.append(f'static Function volatile {name}_pointer = {name};')
        if function.link == 'virtual':
            lines += [f'static const Function {name}_table[] = {{0, {name}}};',
                      f'static Object {name}_instance = {{{name}_table}};',
                      f'static Object *volatile {name}_object = &{name}_instance;']
        return lines

    def frame(self):
        pick = self.random
        size = pick.choice(FRAME_SIZES)
        lines = [f'char buffer[{size}]; USE(buffer);'] if size else []
        if size and pick.random() < 0.5:
            lines.append('memset(buffer, one, sizeof buffer); USE(buffer);')
        if pick.random() < 0.15:
            lines.append(f'USE(alloca({pick.choice([16, 500, 20000, 90000])} * one));')
        if pick.random() < 0.15:
            lines.append(f'alignas({pick.choice([32, 64, 256])}) char aligned[64]; USE(aligned);')
        return lines

    def define(self, function):
        name = function.name
        pace = 300 if self.root(function).link == 'timer' else self.pace

        def work():
            return f'WORK({int(pace * self.random.expovariate(1))});'

        exits = {other.exit for other in self.functions.values() if other.target == name}
        lines = self.frame() + [work()]
        for child in function.children:
            call = self.call(child)
            if self.random.random() < 0.2:
                call = f'{{ Cleanup cleanup; {call} }}'
            if 'throw' in exits:
                call = f'try {{ {call} }} catch ({name}_error) {{}}'
            if 'longjmp' in exits:
                call = f'if (!_setjmp({name}_jump)) {{ {call} }}'
            lines += [call, work()]
        if function.exit == 'throw':
            lines.append(f'if (one) throw {function.target}_error();')
        if function.exit == 'longjmp':
            lines.append(f'if (one) _longjmp({function.target}_jump, 1);')
        if function.link in ('qsort', 'thread'):
            lines.append('return 0;')
        return [self.signature(function), '{'] + ['    ' + line for line in lines] + ['}']

    def root(self, function):
        return self.root(self.functions[function.parent]) if function.parent else function

    def define_main(self):
        lines = ['double seconds = atof(argv[1]);']
        if self.random.random() < 0.5:
            lines += ['stack_t stack = {malloc(8 << 20), 0, 8 << 20};', 'sigaltstack(&stack, 0);']
        if self.timer:
            lines += [f'handle(SIGALRM, {self.timer.name});',
                      'itimerval timer = {{0, 1300}, {0, 1300}};',
                      'setitimer(ITIMER_REAL, &timer, 0);']
        calls = ' '.join(self.call(child) for child in self.functions['main'].children)
        lines += ['while (clock() < seconds * CLOCKS_PER_SEC)',
                  f'    for (int turn = 0; turn < {1 + 3000 // self.pace}; turn++) {{ {calls} }}']
        return ['int main(int, char **argv)', '{'] + ['    ' + line for line in lines] + ['}']

    def write(self):
        others = list(self.functions.values())[1:]
        lines = ['// ' + ' '.join(self.compiler), PREAMBLE]
        for function in others:
            lines += self.declare(function)
        for function in others:
            lines += self.define(function)
        return '\n'.join(lines + self.define_main()) + '\n'

    def is_legal(self, frames):
        """Whether a stack, given from the root to the leaf, can occur in the program."""
        caller = '?' if frames[0] == '[truncated]' else ''  # the last of our functions
        for before, name in zip([''] + frames, frames):
            function = self.functions.get(name)
            if name == '__cxa_throw' and before in self.functions:
                if self.functions[before].exit != 'throw':
                    return False
            if not function:
                continue
            if function.link in ('root', 'thread'):
                is_right = caller in ('', '?')
            elif function.link in ('qsort', 'signal', 'timer'):
                is_right = before not in self.functions and (
                    function.link == 'timer' or caller in (function.parent, '?'))
            else:
                is_right = before in (function.parent, '[truncated]')
            if not is_right:
                return False
            caller = name
        return True


if __name__ == '__main__':
    print(Program(int(sys.argv[1])).source, end='')
