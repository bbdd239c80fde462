/* What a recording's features say about the machine and the recorder, as text. */
#include "perfdata/header.h"

#include "base/buffer.h"

#include <errno.h>
#include <inttypes.h>

enum {
    FEATURE_CPUDESC = 8,
    FEATURE_CPUID = 9,
    FEATURE_TOTAL_MEM = 10,
};

enum fact_form {
    ONE_STRING,
    FIRST_NUMBER,
    SECOND_NUMBER,
    KILOBYTES,
    STRINGS,
};

static const struct {
    const char *name;
    unsigned feature;
    enum fact_form form;
} kinds[] = {
    {"hostname", PFL_FEATURE_HOSTNAME, ONE_STRING},
    {"os release", PFL_FEATURE_OSRELEASE, ONE_STRING},
    {"perf version", PFL_FEATURE_VERSION, ONE_STRING},
    {"arch", PFL_FEATURE_ARCH, ONE_STRING},
    {"nrcpus online", PFL_FEATURE_NRCPUS, SECOND_NUMBER},
    {"nrcpus avail", PFL_FEATURE_NRCPUS, FIRST_NUMBER},
    {"cpudesc", FEATURE_CPUDESC, ONE_STRING},
    {"cpuid", FEATURE_CPUID, ONE_STRING},
    {"total memory", FEATURE_TOTAL_MEM, KILOBYTES},
    {"cmdline", PFL_FEATURE_CMDLINE, STRINGS},
};

static const char *join_strings(struct perflet_reader *reader, struct pfl_cursor *in,
                                uint32_t count)
{
    struct pfl_buffer words = {0};
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        struct pfl_cursor field =
            pfl_cursor_split(in, pfl_cursor_ordered_u32(in, reader->is_swapped));
        const char *word = pfl_cursor_string(&field);
        pfl_buffer_put(&words, " ", i > 0);
        pfl_buffer_put(&words, word, strlen(word));
    }
    pfl_buffer_put(&words, NULL, 1);
    const char *text =
        words.failed ? NULL : pfl_arena_copy(&reader->arena, words.bytes, words.size);
    pfl_buffer_free(&words);
    return text;
}

/* NULL when memory runs out. */
static const char *read_value(struct perflet_reader *reader, struct pfl_cursor *in,
                              enum fact_form form)
{
    if (form == ONE_STRING)
        return join_strings(reader, in, 1);
    if (form == KILOBYTES)
        return pfl_arena_format(&reader->arena, "%" PRIu64 " kB",
                                pfl_cursor_ordered_u64(in, reader->is_swapped));
    uint32_t number = pfl_cursor_ordered_u32(in, reader->is_swapped);
    if (form == STRINGS)
        return join_strings(reader, in, number);
    if (form == SECOND_NUMBER)
        number = pfl_cursor_ordered_u32(in, reader->is_swapped);
    return pfl_arena_format(&reader->arena, "%" PRIu32, number);
}

int pfl_facts_read(struct perflet_reader *reader)
{
    for (size_t i = 0; i < PFL_COUNT(kinds); i++) {
        struct pfl_cursor in = reader->features[kinds[i].feature];
        struct perflet_fact fact = {kinds[i].name, read_value(reader, &in, kinds[i].form)};
        if (!fact.value || (*fact.value && !in.failed && !pfl_vector_push(&reader->facts, fact)))
            return -ENOMEM;
    }
    return 0;
}

const struct perflet_fact *perflet_reader_fact(const struct perflet_reader *reader, size_t index)
{
    return index < reader->facts.count ? &reader->facts.items[index] : NULL;
}
