#!/bin/sh
# Runs as root in a guest with one of the kernels that are supported.
# Usage: kernels.sh BUILD_DIRECTORY SOURCE_DIRECTORY
set -u
# shellcheck source=tests/foreign/checks.sh
. ./checks.sh

# The tests look for their files where they were built.
mkdir -p "$1/tests" "$2/examples" "$2/workloads"
mv perflet examples "$1"
mv programs "$1/tests"
mv self-profile.c "$2/examples"
touch "$2/workloads/none"

echo "Linux $(uname -r):"
check ./foreign-kernels 'paranoid*'
sysctl -qw kernel.perf_event_paranoid=2 kernel.perf_cpu_time_max_percent=0
check ./foreign-kernels '*' 'paranoid*'
head -c 1 /dev/urandom >/dev/null # the first read spends a second on gathering entropy
check ./test-examples
exit $failures
