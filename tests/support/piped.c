#include "piped.h"

struct piped piped_begin(union perflet_attr attr)
{
    struct piped piped = {0};
    attr.known.type = PERF_TYPE_SOFTWARE;
    attr.known.size = 128;
    attr.known.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.known.sample_id_all = 1;
    expect_ok(perflet_codec_open(&attr.known, &piped.codec, &error));
    pfl_buffer_u64(&piped.bytes, 0x32454c4946524550);
    pfl_buffer_u64(&piped.bytes, 16);
    piped_add_raw(&piped.bytes, 64, &attr, attr.known.size);
    piped.header_size = piped.bytes.size;
    return piped;
}

void piped_add(struct piped *piped, const struct perflet_record *record)
{
    uint64_t bytes[512];
    int size = perflet_codec_encode(piped->codec, record, bytes, sizeof bytes, &error);
    expect_ok(size);
    pfl_buffer_put(&piped->bytes, bytes, (size_t)size);
}

void piped_add_sample(struct piped *piped, uint64_t time, uint64_t ip)
{
    struct perflet_record record = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, .pid = 7, .tid = 7};
    record.time = time;
    record.sample.ip = ip;
    piped_add(piped, &record);
}

void piped_add_raw(struct pfl_buffer *bytes, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {.type = type, .size = (uint16_t)(sizeof header + size)};
    pfl_buffer_put(bytes, &header, sizeof header);
    pfl_buffer_put(bytes, body, size);
}

void piped_finish(struct piped *piped, const char *path)
{
    write_file(path, piped->bytes.bytes, piped->bytes.size);
    pfl_buffer_free(&piped->bytes);
    perflet_codec_close(piped->codec);
}
