#!/bin/sh
# Runs as root in a guest that is thrown away afterwards, so it may change any setting there.
# Usage: guest.sh ARCH BUILD_DIRECTORY SOURCE_DIRECTORY
set -u
# shellcheck source=tests/foreign/checks.sh
. ./checks.sh

# The tests look for their files where they were built.
mkdir -p "$2/examples" "$2/tests/programs" "$3/workloads"
cp exact programs/known-table "$2/tests/programs"
cp perflet "$2"
touch "$3/workloads/none"

sysctl -qw kernel.perf_event_paranoid=2 kernel.perf_cpu_time_max_percent=0

for test in codec control deferred structures; do
    check "./test-$test"
done
# For x86, QEMU 7.2 loses watchpoints once threads switch.
case $1 in amd64) ;; *) check ./test-counters ;; esac
# Two cases would take minutes here.
check ./test-refusals '*' '*too_big*'
check ./test-sampler '*' '*a_million_times*'
case $1 in arm64) check ./foreign-pmu ;; esac

# A guest on the real clock does much less in a second.
case $1 in
mips*) period=1000003 seconds=1.5 briefly=0.1 ;;
*) period=100003 seconds=0.15 briefly=0.02 ;;
esac
cat >known.sh <<END
for program in \$1; do
    for way in \${2:-inlined aligned callback signalled noreturn threads}; do
        \$program \$way \${3:-$briefly}
    done
done
END
echo "for program in \$1; do \$program $seconds; done" >frames.sh

# On one slow CPU the recorder falls further behind than a ring of the default size allows.
often="-q -e cpu-clock:u -c $period -m 32M"
rarely="-q -e cpu-clock -c $((period < 400009 ? 400009 : period)) -m 128M"
# `device` has the programs without symbols or debug sections, as a device would.
# shellcheck disable=SC2086
{
    check ./perflet record $rarely -o out/known-here.data sh known.sh 'programs/known-*'
    check ./perflet record $often -o out/frames-here.data sh frames.sh 'programs/frames-*'
    check ./perflet-small record $rarely --keep-stacks -o out/known-kept.data \
        sh known.sh 'device/known-*'
    check ./perflet-small record $often --keep-stacks -o out/frames-kept.data \
        sh frames.sh 'device/frames-*'
    # A stack at the very top of a 32-bit address space gives samples of odd sizes.
    sysctl -qw kernel.randomize_va_space=0
    check ./perflet-small record $often -o out/frames-top.data sh frames.sh device/frames-table
    sysctl -qw kernel.randomize_va_space=2
    check ./perflet-small record $rarely -o out/small.data \
        sh known.sh device/known-table 'inlined huge calls clocks' 0.1
}

# Rings that this machine has no room for must shrink before the kernel kills something.
check sh -c './perflet-small record -m 1G -o big.data true 2>&1 | grep "more free memory"'
exit $failures
