/* From perf's recordings to folded stacks, and the same at ten times the size. */
#include "bench.h"

#include "perfdata/format.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    TIMES = 10,
    FIRST_USER_TYPE = 64,
};

/* For perf's default layout, in which the time is a sample's third field and any other's last. */
static void write_later(FILE *file, const struct perf_event_header *record, uint64_t delay)
{
    static uint64_t words[1 << 13];
    memcpy(words, record, record->size);
    uint64_t *time = &words[record->type == PERF_RECORD_SAMPLE ? 3 : record->size / 8 - 1];
    if (record->type < FIRST_USER_TYPE)
        *time += delay;
    fwrite(words, record->size, 1, file);
}

static void repeat_recording(const char *from, const char *to)
{
    struct stat status;
    int fd = open(from, O_RDONLY | O_CLOEXEC);
    FILE *file = fopen(to, "we");
    char *bytes =
        fd < 0 || fstat(fd, &status) < 0
            ? MAP_FAILED
            : mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED || !file)
        err(1, "cannot repeat %s", from);

    struct pfl_file_header *header = (void *)bytes;
    char *data = bytes + header->data.offset;
    char *end = data + header->data.size;
    struct pfl_file_section *feature = (void *)end;
    for (unsigned bit = 0; bit < 256; bit++)
        if (header->features[bit / 64] >> bit % 64 & 1)
            feature++->offset += (TIMES - 1) * header->data.size;
    header->data.size *= TIMES;

    fwrite(bytes, (size_t)(data - bytes), 1, file);
    for (uint64_t i = 0; i < TIMES; i++)
        for (char *at = data; at < end; at += ((struct perf_event_header *)at)->size)
            write_later(file, (void *)at, i << 52);
    fwrite(end, (size_t)(bytes + status.st_size - end), 1, file);
    if (fflush(file) != 0 || fsync(fileno(file)) < 0 || fclose(file) != 0)
        err(1, "%s", to);
    munmap(bytes, (size_t)status.st_size);
    close(fd);
}

static double count_ours(const char *options, const char *function)
{
    return number_from(
        format("./perflet report --format folded %s | awk '/%s/ {n += $NF} END {print n}'", options,
               function));
}

/* `function` is one that many stacks have, far from their leaf. */
static void compare(const char *title, const char *options, const char *function, bool with_samply)
{
    struct stat status;
    stat("perf.data", &status);
    sync();
    struct runner runners[] = {
        {.name = "perflet", .line = format("./perflet report --format folded %s", options)},
        {.name = "perf script", .line = format("perf script %s", options)},
        {.name = with_samply && has_peer(SAMPLY) ? "samply import, no names" : NULL,
         .line = SAMPLY " import --save-only -o samply.json perf.data"},
    };
    race(format("%s, %.0f MB", title, (double)status.st_size / 1e6), runners, COUNT(runners));

    double samples = count_ours(options, ";");
    agree("samples, and perf's", samples, number_from("perf script -G -F tid | wc -l"), 0);
    if (runners[2].name)
        agree(
            "samples, and samply's", samples,
            number_from("/usr/bin/python3 -c \"import json; print(sum(sum(t['samples']['weight']) "
                        "for t in json.load(open('samply.json'))['threads']))\""),
            samples / 100);
    agree(format("stacks with %s, and perf's", function), count_ours(options, function),
          number_from(format("perf script %s -F tid,ip,sym | awk -v RS= '/%s/ {n++} END {print n}'",
                             options, function)),
          samples / 100);

    repeat_recording("perf.data", "long.data");
    runners[1] = (struct runner){.name = "ten times the samples",
                                 .line = format("%s -i long.data", runners[0].line)};
    runners[0].seconds.count = runners[0].megabytes.count = 0;
    race("  and repeated", runners, 2);
    agree("samples, and ten times the first", count_ours(format("%s -i long.data", options), ";"),
          TIMES * samples, 0);
    unlink("long.data");
    unlink("perf.data");
}

void bench_reading(void)
{
    if (!has_peer("perf"))
        return;
    succeeded(run_joined(NULL, WORDS(PERF_RECORD, "-F", "999", "--call-graph", "dwarf,65528", "--"),
                         CLANG_WORKLOAD));
    compare("clang with dwarf,65528, no inlined calls", "--no-inline", "clang::ParseAST", true);

    if (has_peer("node")) {
        const char *pid = succeeded(run(PERF_RECORD, "-F", "20000", "-g", "--", "sh", "-c",
                                        "echo -n $$; exec node --perf-basic-prof busy.js 15"))
                              .out;
        compare("node with frame pointers", "", "node::Start", true);
        unlink(format("/tmp/perf-%s.map", pid));
    }

    succeeded(run_joined(NULL, WORDS(PERF_RECORD, "--call-graph", "dwarf", "-F", "999", "--"),
                         PYTHON_WORKLOAD));
    compare("python with dwarf, and inlined calls", "", "pymain_run_file", false);
}
