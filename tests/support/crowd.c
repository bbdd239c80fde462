#include "crowd.h"

/* Offsets of code, beside those of invented.h. */
enum {
    LIBRARY = 0x700,
    LONG_NAME = 0x710,
    WORK = 0x720,
    ALLOCATE = 0x730,
    DEEP = 0x800,
    LISTING = 0x900,
    SMALL = 0x1000,
};

enum {
    DEEP_FRAMES = 10, /* of three functions each */
    SMALL_FUNCTIONS = 150,
    LISTING_LINES = 40,
    WORKERS = 130,
};

#define UNDER_DEEP                                                                            \
    DEEP + 9, DEEP + 8, DEEP + 7, DEEP + 6, DEEP + 5, DEEP + 4, DEEP + 3, DEEP + 2, DEEP + 1, \
        DEEP, MAIN, START

static void name_code(struct invention *invention, uint64_t offset, const char *function)
{
    invent_code(invention, offset, &(struct perflet_frame){.function = function}, 1);
}

static void invent_crowd_code(struct invention *invention)
{
    const char *arguments = "";
    for (int i = 0; i < 12; i++)
        arguments = format("%sstd::pair<int, long>, ", arguments);
    invent_app_code(invention, NULL, "unused");
    name_code(invention, LIBRARY, "liblzma.so.5.4.1+0x159c0");
    name_code(invention, LONG_NAME,
              format("shop::Cart<%sint>::recompute_totals_after_every_discount", arguments));
    name_code(invention, WORK, "work");
    name_code(invention, ALLOCATE, "allocate");
    for (unsigned i = 0; i < SMALL_FUNCTIONS; i++)
        name_code(invention, SMALL + i, format("f%u", i));
    for (unsigned i = 0; i < DEEP_FRAMES; i++) {
        const struct perflet_frame frames[] = {{.function = format("deep%u", 3 * i + 2)},
                                               {.function = format("deep%u", 3 * i + 1)},
                                               {.function = format("deep%u", 3 * i)}};
        invent_code(invention, DEEP + i, frames, COUNT(frames));
    }

    const char *source = "";
    for (uint32_t line = 1; line <= LISTING_LINES; line++) {
        struct perflet_frame frame = {.function = "listing", .file = "crowd.c", .line = line};
        invent_code(invention, LISTING + line, &frame, 1);
        source = format("%s%sline %u\n", source, line == LISTING_LINES ? arguments : "", line);
    }
    write_file("crowd.c", source, strlen(source));
}

static void invent_workers(struct invention *invention, uint32_t pid)
{
    for (uint32_t i = 0; i < WORKERS; i++) {
        invent_thread(invention, pid, pid + 1 + i, format("worker-%u", i));
        invent_samples(invention, 4, MILLISECOND, EXACT, STACK(WORK, MAIN, START));
    }
}

void invent_crowd(const char *path, bool is_again)
{
    uint32_t pid = is_again ? 2000 : 1000;
    struct invention *invention = invent(path, "cpu-clock");
    invent_crowd_code(invention);
    if (is_again)
        invent_workers(invention, pid);
    invent_thread(invention, pid, pid, "server");
    invent_samples(invention, 300, MILLISECOND, EXACT, STACK(LIBRARY, UNDER_DEEP));
    for (unsigned i = 0; i < SMALL_FUNCTIONS; i++)
        invent_samples(invention, 1, MILLISECOND / 10, EXACT,
                       STACK(ALLOCATE, SMALL + i, UNDER_DEEP));
    invent_samples(invention, 100, MILLISECOND, EXACT, STACK(LONG_NAME, MAIN, START));
    for (unsigned line = 1; line <= LISTING_LINES; line++)
        invent_samples(invention, line == LISTING_LINES ? 26 : 1, MILLISECOND, EXACT,
                       STACK(LISTING + line, MAIN, START));
    if (!is_again)
        invent_workers(invention, pid);
    invent_end(invention);
}
