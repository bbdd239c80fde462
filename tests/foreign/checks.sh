# shellcheck shell=sh
# For the scripts that run in a guest.
failures=0

check() {
    "$@" >log 2>&1 || { cat log && echo "FAILED: $*" && failures=$((failures + 1)); }
    sed -n "s|^\[  PASSED  \] \(.*\) test(s).|$1: \1 passed|p" log
    sed -n 's/^skipped [a-z0-9_]*: /skipped: /p' log | sort | uniq -c
}
