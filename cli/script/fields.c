/* Which fields `perflet script` prints. */
#include "script/script.h"

#include "common/cli.h"

#include <strings.h>

enum {
    USUAL = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT,
    CODE = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
    MEMORY = FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT | FIELD_PHYS_ADDR |
             FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE,
};

static const struct {
    const char *name;
    uint32_t field;
    uint64_t needs; /* any of these bits of sample_type, if it is not 0 */
} fields[] = {
    {"comm", FIELD_COMM, 0},
    {"pid", FIELD_PID, PERF_SAMPLE_TID},
    {"tid", FIELD_TID, PERF_SAMPLE_TID},
    {"cpu", FIELD_CPU, PERF_SAMPLE_CPU},
    {"misc", FIELD_MISC, 0},
    {"time", FIELD_TIME, PERF_SAMPLE_TIME},
    {"period", FIELD_PERIOD, 0},
    {"event", FIELD_EVENT, 0},
    {"trace", FIELD_TRACE, 0},
    {"addr", FIELD_ADDR, PERF_SAMPLE_ADDR},
    {"data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC},
    {"weight", FIELD_WEIGHT, PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT},
    {"ins_lat", FIELD_INS_LAT, SAMPLE_WEIGHT_STRUCT},
    {"ip", FIELD_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN},
    {"sym", FIELD_SYM, 0},
    {"symoff", FIELD_SYMOFF, 0},
    {"dso", FIELD_DSO, 0},
    {"srcline", FIELD_SRCLINE, 0},
    {"iregs", FIELD_IREGS, PERF_SAMPLE_REGS_INTR},
    {"uregs", FIELD_UREGS, PERF_SAMPLE_REGS_USER},
    {"brstack", FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK},
    {"brstacksym", FIELD_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK},
    {"brstackoff", FIELD_BRSTACKOFF, PERF_SAMPLE_BRANCH_STACK},
    {"phys_addr", FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR},
    {"data_page_size", FIELD_DATA_PAGE_SIZE, 1 << 22},
    {"code_page_size", FIELD_CODE_PAGE_SIZE, 1 << 23},
};

static uint32_t field_named(const char *name)
{
    for (size_t i = 0; i < COUNT(fields); i++)
        if (strcasecmp(fields[i].name, name) == 0)
            return fields[i].field;
    cli_usage("-F has no field '%s'; 'perflet script --help' lists them", name);
}

void fields_choose(struct field_choice *choice, char *text)
{
    /* In the order of the kernel's types. */
    static const char *const types[] = {"hw", "sw", "trace", "cache", "raw", "break", NULL};

    size_t first = 0;
    size_t last = COUNT(choice->by_type) - 1;
    if (strchr(text, ':'))
        first = last = (size_t)cli_choice("the type in -F", strsep(&text, ":"), types);

    bool is_whole_list = !strchr("+-", *cli_trim(text)) || !*cli_trim(text);
    for (size_t type = first; is_whole_list && type <= last; type++)
        choice->by_type[type] = (__typeof__(choice->by_type[0])){.replaces_default = true};
    for (char *word; (word = strsep(&text, ","));) {
        word = cli_trim(word);
        bool removes = *word == '-';
        uint32_t field = *word ? field_named(cli_trim(word + (removes || *word == '+'))) : 0;
        for (size_t type = first; type <= last; type++) {
            uint32_t *added = &choice->by_type[type].added;
            uint32_t *removed = &choice->by_type[type].removed;
            *added = removes ? *added & ~field : *added | field;
            *removed = removes ? *removed | field : *removed & ~field;
        }
    }
}

static size_t type_of(const struct field_choice *choice, const struct perf_event_attr *attr)
{
    return attr->type < COUNT(choice->by_type) ? attr->type : COUNT(choice->by_type) - 1;
}

uint32_t fields_of_event(const struct field_choice *choice, const struct perf_event_attr *attr,
                         bool shows_stacks)
{
    uint32_t chosen = USUAL | FIELD_PERIOD | CODE | (attr->type == PERF_TYPE_RAW ? MEMORY : 0);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        chosen = USUAL | FIELD_TRACE | (shows_stacks ? CODE : 0);
    size_t type = type_of(choice, attr);
    chosen = choice->by_type[type].replaces_default ? 0 : chosen;
    chosen = (chosen | choice->by_type[type].added) & ~choice->by_type[type].removed;

    for (size_t i = 0; i < COUNT(fields); i++)
        if (fields[i].needs && !(attr->sample_type & fields[i].needs))
            chosen &= ~fields[i].field;
    return chosen;
}

const char *fields_missing(const struct field_choice *choice, const struct perflet_reader *reader)
{
    uint32_t asked = 0;
    uint32_t given = 0;
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_reader_event(reader, i)); i++) {
        const struct perf_event_attr *attr = event->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue;
        asked |= choice->by_type[type_of(choice, attr)].added;
        given |= fields_of_event(choice, attr, true);
    }
    for (size_t i = 0; i < COUNT(fields); i++)
        if (asked & ~given & fields[i].field)
            return fields[i].name;
    return NULL;
}
