#!/bin/sh
# Records in the guest of scripts/test-arm64-languages, for tests/heavy/arm64_languages.c.
# Usage: languages.sh LANGUAGE...
set -eu
sysctl -qw kernel.perf_cpu_time_max_percent=0

# On one slow CPU the recorder falls further behind than a ring of the default size allows.
record() {
    name=$1
    shift
    ./perflet record -q -e cpu-clock:u -c 500003 -m 64M -o "out/$name.data" "$@"
}

record_java() {
    name=$1
    shift
    record "java-$name" /usr/lib/jvm/java-17-openjdk-arm64/bin/java -Xmx32m -XX:-UsePerfData \
        -XX:CompileCommand=quiet "$@"
}

for language; do
    case $language in
    python)
        record python /usr/bin/python3.11 -S hot.py
        ;;
    java)
        apart='-XX:CompileCommand=dontinline,com.shop.*::*'
        record_java shares -Xbatch com.shop.Cart 1.5 shares 0.3 routines deoptimised
        record_java odd "$apart" '-XX:CompileCommand=exclude,com.shop.*::odd*' \
            -XX:-TieredCompilation com.shop.Cart 1.2 calls
        record_java even "$apart" '-XX:CompileCommand=exclude,com.shop.*::even*' \
            -XX:TieredStopAtLevel=3 com.shop.Cart 1.2 calls
        ;;
    esac
done
