#!/bin/sh
# firefox_profiler.sh FILE COMMAND...: asks the Firefox Profiler's own code about a profile, and prints the JSON
# that it answers with on one line.
cli=$(dirname "$0")/../../viewer/node_modules/.bin/profiler-cli
export PROFILER_CLI_SESSION_DIR="$PWD/sessions" PROFILER_CLI_NO_SYMBOLICATE=1
trap '"$cli" stop --session test >&2' EXIT

# It waits only half a second for its daemon, which goes on starting on a busy machine.
tries=1
if ! "$cli" load "$1" --session test >load.log 2>&1; then
    cat load.log >&2
    grep -q 'did not become ready' load.log || exit 1
    tries=60
fi
shift
until "$cli" "$@" --session test --json >answer.json; do
    [ $((tries -= 1)) -gt 0 ] || exit 1
    sleep 0.5
done
tr -d '\n' <answer.json
