#include "synthetic.h"

#include "binary/image.h"
#include "perfdata/writer.h"

#include <fcntl.h>
#include <sys/mman.h>

static struct {
    struct perf_event_attr attr;
    struct perflet_event event;
    struct perflet_codec *codec;
    struct pfl_writer writer;
    uint64_t time;
} file;

void synthetic_begin(struct perf_event_attr attr)
{
    static const uint64_t id = 1;
    file.attr = attr;
    file.attr.size = PERF_ATTR_SIZE_VER5;
    file.attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    file.attr.sample_id_all = 1;
    file.attr.sample_period = 1;
    file.event =
        (struct perflet_event){.name = "cycles", .attr = &file.attr, .ids = &id, .id_count = 1};
    file.time = UINT64_C(1000000000000);
    unlink("perf.data");
    int fd = open("perf.data", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    expect_ok(perflet_codec_open(&file.attr, &file.codec, &error));
    assert_int_equal(pfl_writer_begin(&file.writer, fd, &file.event, 1), 0);
}

void synthetic_add(struct perflet_record record)
{
    static uint64_t bytes[1 << 13];
    record.time = file.time += 1000000;
    expect_ok(perflet_codec_encode(file.codec, &record, bytes, sizeof bytes, &error));
    assert_int_equal(pfl_writer_add(&file.writer, (void *)bytes), 0);
}

void synthetic_exec(uint32_t pid, const char *program)
{
    char path[PATH_MAX];
    struct pfl_image *image = NULL;
    expect(realpath(program, path) && pfl_image_open(path, &image) == 0, "no %s", program);
    synthetic_add((struct perflet_record){.type = PERF_RECORD_COMM,
                                          .misc = PERF_RECORD_MISC_COMM_EXEC,
                                          .pid = pid,
                                          .tid = pid,
                                          .comm = {pid, pid, program}});
    pfl_vector_each (segment, &image->segments) {
        struct perflet_record record = {
            .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER, .pid = pid, .tid = pid};
        record.mmap = (struct perflet_mmap){pid,
                                            pid,
                                            segment->address,
                                            segment->size,
                                            segment->offset,
                                            .prot = PROT_READ | PROT_EXEC,
                                            .flags = MAP_PRIVATE,
                                            .filename = path};
        if (segment->executable)
            synthetic_add(record);
    }
    pfl_image_close(image);
}

void synthetic_end(void)
{
    assert_int_equal(pfl_writer_finish(&file.writer, NULL), 0);
    close(file.writer.fd);
    pfl_writer_free(&file.writer);
    perflet_codec_close(file.codec);
}

uint64_t address_of(const char *program, const char *symbol)
{
    return strtoull(output_of("sh", "-c", "nm $0 | grep \" $1$\"", program, symbol), NULL, 16);
}

char *squeezed(const char *text)
{
    char *copy = format("%s", text);
    char *to = copy;
    for (; *text; text++)
        if (*text != ' ' || (to > copy && !strchr(" \n", to[-1])))
            *to++ = *text;
    *to = '\0';
    return copy;
}
