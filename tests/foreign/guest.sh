#!/bin/sh
# Runs as root in a guest that is thrown away afterwards, so it may change any setting there.
# Usage: guest.sh ARCH BUILD_DIRECTORY SOURCE_DIRECTORY
set -u
failures=0

check() {
    "$@" >log 2>&1 || { cat log && echo "FAILED: $*" && failures=$((failures + 1)); }
    sed -n "s|^\[  PASSED  \] \(.*\) test(s).|$1: \1 passed|p" log
    sed -n 's/^skipped [a-z0-9_]*: /skipped: /p' log | sort | uniq -c
}

# The tests look for their files where they were built.
mkdir -p "$2/examples" "$2/tests/programs" "$3/workloads"
cp exact programs/known-table "$2/tests/programs"
cp perflet "$2"
touch "$3/workloads/none"

case $1 in amd64) check ./foreign-old_kernel ;; esac
sysctl -qw kernel.perf_event_paranoid=2 kernel.perf_cpu_time_max_percent=0

for test in codec control counters deferred refusals structures; do
    check "./test-$test"
done
check ./test-sampler '*' '*a_million_times*'
case $1 in arm64) check ./foreign-pmu ;; esac

cat >known.sh <<'END'
for program in "$1"/known-*; do
    for way in inlined aligned callback signalled noreturn threads; do
        "$program" $way 0.02
    done
done
END
cat >frames.sh <<'END'
for program in "$1"/frames-*; do
    "$program" "$2"
done
END

# `device` has the programs without symbols or debug sections, as a device would.
often="-q -e cpu-clock:u -c 100003 -m 64M"
rarely="-q -e cpu-clock -c 400009"
# shellcheck disable=SC2086
{
    check ./perflet record $rarely -o out/known-here.data sh known.sh ./programs
    check ./perflet record $often -o out/frames-here.data sh frames.sh ./programs 0.15
    check ./perflet-small record $rarely --keep-stacks -o out/known-kept.data sh known.sh ./device
    check ./perflet-small record $often --keep-stacks -o out/frames-kept.data sh frames.sh ./device 0.15
    check ./perflet-small record $rarely -o out/small.data \
        sh -c 'for way in inlined huge calls clocks; do device/known-table $way 0.05; done'
}
exit 0
