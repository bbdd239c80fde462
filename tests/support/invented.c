#include "invented.h"

#include "names/stored.h"
#include "perfdata/writer.h"

#include <fcntl.h>

#define FIRST_TIME UINT64_C(1000000000000)

enum {
    BASE = 0x400000,
    MS = 1000000,
};

struct invention {
    int fd;
    struct perf_event_attr attrs[2];
    struct perflet_event events[2];
    struct perflet_codec *codec;
    struct pfl_writer writer;
    struct pfl_binaries binaries;
    struct pfl_name_cache names;
    uint32_t pid, tid;
    uint64_t time;
};

struct invention *invent(const char *path, const char *event)
{
    static const uint64_t ids[] = {1, 2};
    struct invention *self = calloc(1, sizeof *self);
    expect(self, "no memory");
    bool has_waits = strcmp(event, PERFLET_OFF_CPU_EVENT) == 0;
    for (size_t i = 0; i < 2; i++) {
        self->attrs[i] = (struct perf_event_attr){
            .type = PERF_TYPE_SOFTWARE,
            .size = PERF_ATTR_SIZE_VER0,
            .config = i                              ? PERF_COUNT_SW_CONTEXT_SWITCHES
                      : strcmp(event, "page-faults") ? PERF_COUNT_SW_CPU_CLOCK
                                                     : PERF_COUNT_SW_PAGE_FAULTS,
            .sample_id_all = 1,
            .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                           PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
        };
        self->events[i] = (struct perflet_event){.name = has_waits && !i ? "cpu-clock" : event,
                                                 .attr = &self->attrs[i],
                                                 .ids = &ids[i],
                                                 .id_count = 1,
                                                 .leader = i};
    }
    unlink(path);
    self->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    self->time = FIRST_TIME;
    expect_ok(perflet_codec_open(self->attrs, &self->codec, &error));
    assert_int_equal(pfl_writer_begin(&self->writer, self->fd, self->events, 1 + has_waits), 0);
    return self;
}

void invent_end(struct invention *self)
{
    struct pfl_buffer trailer = {0};
    pfl_stored_names_save(&self->names, true, &trailer);
    pfl_trailer_put_footer(&trailer);
    assert_int_equal(pfl_writer_finish(&self->writer, NULL), 0);
    assert_int_equal(pfl_writer_append(&self->writer, &trailer), 0);

    pfl_buffer_free(&trailer);
    pfl_name_cache_free(&self->names);
    pfl_binaries_free(&self->binaries);
    pfl_writer_free(&self->writer);
    perflet_codec_close(self->codec);
    close(self->fd);
    free(self);
}

void invent_code(struct invention *self, uint64_t offset, const struct perflet_frame *frames,
                 size_t count)
{
    struct pfl_name_table *names =
        pfl_name_cache_entry(&self->names, pfl_binaries_get(&self->binaries, "/gone/app", NULL))
            ->resolver->table;
    struct perflet_frame kept[4];
    for (size_t i = 0; i < count; i++) {
        kept[i] = frames[i];
        const char **texts[] = {&kept[i].function, &kept[i].file, &kept[i].signature,
                                &kept[i].declaration};
        for (size_t j = 0; j < COUNT(texts); j++)
            *texts[j] = *texts[j] ? pfl_pool_string(&names->strings, *texts[j]) : NULL;
    }
    assert_non_null(pfl_name_table_add(names, offset, kept, count));
}

static void add(struct invention *self, struct perflet_record record)
{
    uint64_t bytes[128];
    record.pid = self->pid;
    record.tid = self->tid;
    record.time = self->time;
    record.id = record.id ? record.id : 1;
    expect_ok(perflet_codec_encode(self->codec, &record, bytes, sizeof bytes, &error));
    assert_int_equal(pfl_writer_add(&self->writer, (void *)bytes), 0);
}

void invent_thread(struct invention *self, uint32_t pid, uint32_t tid, const char *comm)
{
    self->pid = pid;
    self->tid = tid;
    add(self, (struct perflet_record){.type = PERF_RECORD_COMM, .comm = {pid, tid, comm}});
    add(self, (struct perflet_record){.type = PERF_RECORD_MMAP2,
                                      .misc = PERF_RECORD_MISC_USER,
                                      .mmap = {pid, tid, BASE, 1 << 20, .filename = "/gone/app"}});
}

void invent_samples(struct invention *self, long count, uint64_t period, struct pfl_status status,
                    const uint64_t *stack)
{
    uint64_t chain[16] = {(uint64_t)PERF_CONTEXT_USER};
    uint64_t words[] = {pfl_status_pack(status), pfl_status_pack_wait(status)};
    struct perflet_record record = {.type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER};
    size_t depth = 0;
    for (; stack[depth]; depth++)
        chain[depth + 1] = BASE + stack[depth] + (depth > 0);
    record.id = status.wait ? 2 : 1;
    record.sample.period = period;
    record.sample.callchain = (struct perflet_callchain){depth + 1, chain};
    record.sample.rest = (struct perflet_bytes){words, words[1] ? sizeof words : sizeof *words};
    while (count--) {
        self->time += period;
        add(self, record);
    }
}

void invent_loss(struct invention *self, uint64_t count)
{
    add(self, (struct perflet_record){.type = PERF_RECORD_LOST, .lost = {1, count}});
}

void invent_drops(struct invention *self, uint64_t count)
{
    add(self, (struct perflet_record){.type = PERF_RECORD_LOST_SAMPLES, .lost = {.lost = count}});
}

void invent_throttle(struct invention *self)
{
    add(self, (struct perflet_record){.type = PERF_RECORD_THROTTLE});
}

#define CODE(name, in, at)                             \
    {                                                  \
        .function = (name), .file = (in), .line = (at) \
    }

void invent_app_code(struct invention *self, const char *file, const char *odd_name)
{
    const struct perflet_frame frames[] = {
        CODE("_start", file, 1), CODE("main", file, 2),   CODE("parse", file, 3),
        CODE("hash", file, 40),  CODE("parse", file, 31), CODE("walk", file, 5),
        CODE(odd_name, file, 6),
    };
    invent_code(self, START, &frames[0], 1);
    invent_code(self, MAIN, &frames[1], 1);
    invent_code(self, PARSE, &frames[2], 1);
    invent_code(self, HASH, &frames[3], 2);
    invent_code(self, WALK, &frames[5], 1);
    invent_code(self, ODD, &frames[6], 1);
}

void invent_story(void)
{
    FILE *source = fopen("app.c", "we");
    expect(source, "cannot write app.c");
    for (int line = 1; line <= 50; line++)
        fprintf(source, "\tline %d\r\n", line);
    fclose(source);
    write_file(ODD_FILE, ODD_NAME, strlen(ODD_NAME));

    struct invention *self = invent("perf.data", PERFLET_OFF_CPU_EVENT);
    struct perflet_frame odd = CODE(ODD_NAME, ODD_FILE, 1);
    odd.flags = PERFLET_FRAME_JIT;
    invent_app_code(self, "app.c", "unused");
    invent_code(self, ODD + 1, &odd, 1);

    invent_thread(self, 7, 7, "app");
    invent_samples(self, 400, MS, EXACT, STACK(HASH, MAIN, START));
    invent_samples(self, 200, MS, EXACT, STACK(PARSE, MAIN, START));
    invent_samples(self, 200, MS, EXACT, STACK(WALK, WALK, MAIN, START));
    invent_thread(self, 7, 8, "worker");
    invent_samples(self, 100, MS,
                   (struct pfl_status){.inference = PFL_INFERENCE_LIVE_STACK, .exact_count = 3},
                   STACK(WALK, PARSE, MAIN, START));
    invent_thread(self, 9, 9, ODD_COMM);
    invent_samples(self, 100, MS, (struct pfl_status){.truncation = PERFLET_TRUNCATION_NO_BINARY},
                   STACK(ODD + 1));
    invent_loss(self, 5);
    invent_thread(self, 7, 8, "worker");
    invent_samples(self, 1, 500 * MS, (struct pfl_status){.wait = PERFLET_WAIT_BLOCKED},
                   STACK(WALK, MAIN, START));
    invent_end(self);
}
