/* The parts of `perflet script`, whose text is that of `perf script`. */
#ifndef CLI_SCRIPT_SCRIPT_H
#define CLI_SCRIPT_SCRIPT_H

#include "common/text_buffer.h"
#include "script/selection.h"
#include "script/tracepoints.h"

#include <perflet/samples.h>

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_MISC = 1 << 4,
    FIELD_TIME = 1 << 5,
    FIELD_PERIOD = 1 << 6,
    FIELD_EVENT = 1 << 7,
    FIELD_TRACE = 1 << 8,
    FIELD_ADDR = 1 << 9,
    FIELD_DATA_SRC = 1 << 10,
    FIELD_WEIGHT = 1 << 11,
    FIELD_INS_LAT = 1 << 12,
    FIELD_IP = 1 << 13,
    FIELD_SYM = 1 << 14,
    FIELD_SYMOFF = 1 << 15,
    FIELD_DSO = 1 << 16,
    FIELD_SRCLINE = 1 << 17,
    FIELD_IREGS = 1 << 18,
    FIELD_UREGS = 1 << 19,
    FIELD_BRSTACK = 1 << 20,
    FIELD_BRSTACKSYM = 1 << 21,
    FIELD_BRSTACKOFF = 1 << 22,
    FIELD_PHYS_ADDR = 1 << 23,
    FIELD_DATA_PAGE_SIZE = 1 << 24,
    FIELD_CODE_PAGE_SIZE = 1 << 25,
};

#define SAMPLE_WEIGHT_STRUCT (1 << 24) /* which older headers lack */

/* What -F asks for, by the type of event; the last stands for all other types. */
struct field_choice {
    struct {
        bool replaces_default;
        uint32_t added, removed;
    } by_type[PERF_TYPE_BREAKPOINT + 2];
};

/* Follows one -F option, or exits. */
void fields_choose(struct field_choice *choice, char *text);

/* The fields to print for an event. */
uint32_t fields_of_event(const struct field_choice *choice, const struct perf_event_attr *attr,
                         bool shows_stacks);

/* The name of a field that was asked for though no event has it, or NULL. */
const char *fields_missing(const struct field_choice *choice, const struct perflet_reader *reader);

struct script_event {
    const struct perflet_event *event;
    uint32_t fields;
    bool has_stack;
    struct text_buffer label;
};

/* Where the lines of a place are in `place_text`. They serve one choice of fields. */
struct place_lines {
    uint32_t fields;
    size_t start, length, count;
};

/* The kinds of records that are no samples. */
enum side_record {
    SIDE_TASKS = 1 << 0,
    SIDE_MAPPINGS = 1 << 1,
    SIDE_SWITCHES = 1 << 2,
    SIDE_LOSSES = 1 << 3,
};

enum time_origin {
    SINCE_BOOT,
    SINCE_FIRST_SAMPLE,
    SINCE_PREVIOUS_SAMPLE,
};

struct script {
    const struct perflet_reader *reader;
    struct perflet_samples *samples;
    struct script_event *events;
    struct selection selection;
    bool in_nanoseconds, hides_inlined, has_whole_paths;
    uint32_t side_records; /* those to print */
    enum time_origin origin;
    uint64_t origin_time; /* UINT64_MAX before the first sample, unless times are absolute */
    size_t most_frames;

    struct text_buffer out;
    struct tracepoints tracepoints;
    struct text_buffer place_text;
    struct place_lines *places; /* by their index */
    size_t place_capacity;
    size_t source_width; /* of the widest data source so far */
};

/* Adds a sample to `out`. */
void script_print(struct script *script, const struct perflet_named_sample *sample);

/* Adds another record, if it is of a kind to print. */
void script_print_side_record(struct script *script, const struct perflet_named_sample *named);

/* How both begin: with the thread, the CPU and the time. */
void script_print_origin(struct script *script, const struct perflet_named_sample *sample);

/* A sample's other parts: the stack, or else the sampled address; a data address; branches; a data
 * source. */
void script_print_stack(struct script *script, const struct perflet_named_sample *sample);
void script_print_address(struct script *script, uint64_t address, uint32_t fields);
void script_print_branches(struct script *script, const struct perflet_branch_stack *branches,
                           uint32_t fields);
void script_print_source(struct text_buffer *out, uint64_t data_src);

#endif
