/* All of libperflet: counting and sampling with perf_event_open. */
#ifndef PERFLET_PERFLET_H
#define PERFLET_PERFLET_H

#include <perflet/attr.h>
#include <perflet/base.h>
#include <perflet/command.h>
#include <perflet/control.h>
#include <perflet/counters.h>
#include <perflet/event.h>
#include <perflet/fields.h>
#include <perflet/record.h>
#include <perflet/sampler.h>
#include <perflet/span.h>

#endif
