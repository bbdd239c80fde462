#!/bin/sh
# Makes up the sysfs of three machines, and a tracefs, in the current directory.
# "left" and "right" are really the software PMU, so that they open.
set -e
put() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }
put plain/cpu/type 4; put plain/cpu/format/event config:0-7,32-35
put plain/cpu/format/umask config:8-15; put plain/cpu/format/edge config:18
put plain/cpu/format/ldlat config1:0-15; put plain/cpu/format/wide config4:4-7
put plain/cpu/events/mem-loads event=0xcd,umask=0x1,ldlat=3
put plain/cpu/events/needy 'event=1,umask=?'
put plain/power/type 11; put plain/power/cpumask 0; put plain/power/format/event config:0-7
put plain/power/events/energy-pkg event=0x02; put plain/power/events/energy-pkg.unit Joules
put plain/power/events/energy-pkg.scale 2.5e-10
for i in 0 1; do put plain/uncore_imc_$i/type 2$i; put plain/uncore_imc_$i/cpumask 0; done
put plain/kprobe/type 8; put plain/kprobe/format/retprobe config:0
put hybrid/cpu_core/type 4; put hybrid/cpu_core/cpus 0-7
put hybrid/cpu_atom/type 10; put hybrid/cpu_atom/cpus 8-15
for core in core atom; do put hybrid/cpu_$core/format/event config:0-7; done
put live/left/cpus 0; put live/right/cpus 1-4095
for side in left right; do put live/$side/type 1; put live/$side/events/faulting config=2; done
n=40; for name in sched/sched_switch sched/sched_wakeup irq/Handler; do n=$((n + 1))
  put tracing/events/$name/format "$(printf 'name: x\nID: %d\nformat:' $n)"; done
put tracing/events/sched/enable 0
