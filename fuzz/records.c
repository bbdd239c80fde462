/* An event's attributes and then one record, which must survive being encoded and decoded. */
#include "fuzz.h"

#include "codec/swap.h"

#include <perflet/fields.h>

enum {
    ATTR_SIZE = 144,
};

static void touch_registers(const struct perflet_registers *registers)
{
    if (registers->abi)
        touch(registers->values, 8 * (uint64_t)__builtin_popcountll(registers->mask));
}

static void touch_sample(const struct perflet_sample *sample)
{
    const struct perflet_bytes parts[] = {sample->raw, sample->stack_user, sample->aux,
                                          sample->rest};
    for (size_t i = 0; i < PFL_COUNT(parts); i++)
        touch(parts[i].data, parts[i].size);
    touch(sample->callchain.ips, 8 * sample->callchain.nr);
    touch_registers(&sample->regs_user);
    touch_registers(&sample->regs_intr);
    for (size_t i = 0; i < sample->branch_stack.nr; i++)
        perflet_branch_unpack(&sample->branch_stack, i);
    for (size_t i = 0; i < sample->read.nr; i++)
        touch(&sample->read.value[i * sample->read.stride], 8);
}

static void decode(struct perflet_codec *codec, const void *bytes, size_t size)
{
    static uint64_t first[8192], second[8192];
    struct perflet_record *record;
    if (perflet_codec_decode(codec, bytes, size, &record, NULL) < 0)
        return;
    if (record->type == PERF_RECORD_SAMPLE)
        touch_sample(&record->sample);
    int length = perflet_codec_encode(codec, record, first, sizeof first, NULL);
    /* The format itself does not say whether an empty branch stack has an index. */
    bool is_ambiguous = record->type == PERF_RECORD_SAMPLE && !record->sample.branch_stack.nr &&
                        (codec->attr.known.branch_sample_type & PFL_BRANCH_HW_INDEX);
    if (length < 0 || is_ambiguous)
        return;
    require(perflet_codec_decode(codec, first, (size_t)length, &record, NULL) == 0);
    require(perflet_codec_encode(codec, record, second, sizeof second, NULL) == length);
    require(memcmp(first, second, (size_t)length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    union perflet_attr attr = {.bytes = {0}};
    struct perflet_codec *codec;
    if (size < ATTR_SIZE + sizeof(struct perf_event_header) || size > UINT16_MAX)
        return 0;
    memcpy(&attr, bytes, ATTR_SIZE);
    attr.known.size = ATTR_SIZE;
    if (perflet_codec_open(&attr.known, &codec, NULL) < 0)
        return 0;

    size -= ATTR_SIZE;
    struct perf_event_header *record = malloc(size);
    require(record);
    decode(codec, memcpy(record, bytes + ATTR_SIZE, size), size);
    record->size = (uint16_t)size;
    decode(codec, record, size);
    pfl_record_swap(codec, record);
    decode(codec, record, size);
    free(record);
    perflet_codec_close(codec);
    return 0;
}
