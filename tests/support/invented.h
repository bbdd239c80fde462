/* Made-up recordings of a binary /gone/app, whose every number is known. */
#ifndef TESTS_SUPPORT_INVENTED_H
#define TESTS_SUPPORT_INVENTED_H

#include "test.h"

#include "perfdata/status.h"

struct invention;

/* The event is cpu-clock or page-faults. "off-cpu" stands for cpu-clock with that beside it. */
struct invention *invent(const char *path, const char *event);
void invent_end(struct invention *invention);

/* Names an offset below 1 MiB. Several frames are inlined calls, innermost first. */
void invent_code(struct invention *invention, uint64_t offset, const struct perflet_frame *frames,
                 size_t count);

/* Whose samples follow. */
void invent_thread(struct invention *invention, uint32_t pid, uint32_t tid, const char *comm);

/* Each comes `period` nanoseconds after the last. With a wait in the status it is off the CPU. */
void invent_samples(struct invention *invention, long count, uint64_t period,
                    struct pfl_status status, const uint64_t *stack);
void invent_loss(struct invention *invention, uint64_t count);
void invent_drops(struct invention *invention, uint64_t count);
void invent_throttle(struct invention *invention);

#define EXACT ((struct pfl_status){0})
/* Offsets, from the leaf to the root. */
#define STACK(...) ((const uint64_t[]){__VA_ARGS__, 0})

/* A function's line is the first digit of its offset. */
enum {
    START = 0x100,
    MAIN = 0x200,
    PARSE = 0x300,
    HASH = 0x400, /* line 40, inlined into line 31 of parse */
    WALK = 0x500,
    ODD = 0x600,
};

void invent_app_code(struct invention *invention, const char *file, const char *odd_name);

/*
 * perf.data, with a sample each millisecond, and its source file:
 *
 *     to 0.4 s  app 7/7        _start main parse hash
 *     to 0.6 s                 _start main parse
 *     to 0.8 s                 _start main walk walk
 *     to 0.9 s  worker 7/8     _start main parse walk; the first two inferred
 *     to 1.0 s  ODD_COMM 9/9   ODD_NAME, truncated, JIT code; then 5 records are lost
 *     to 1.5 s  worker 7/8     _start main walk: one wait, blocked
 */
void invent_story(void);

#define ODD_NAME "</script><i>&;'\"\n\033[2J\xff]]>"
#define ODD_SHOWN "</script><i>&;'\"\\x0a\\x1b[2J\\xff]]>"
#define ODD_COMM "<b>;\"\r\033c\xc3"
#define ODD_COMM_SHOWN "<b>;\"\\x0d\\x1bc\\xc3"
#define ODD_FILE "<u>&\033\xfe.c"

#endif
