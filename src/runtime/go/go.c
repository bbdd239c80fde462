#include "runtime/go/go.h"

#include <errno.h>

enum {
    DEEPEST_INLINING = 256,
};

struct go_names {
    struct pfl_go_table table;
    struct pfl_pool *strings;
};

static int open_table(const struct pfl_subject *subject, void **state)
{
    struct go_names names = {.strings = subject->strings};
    if (subject->image)
        pfl_go_table_open(&names.table, subject->image);
    if (!names.table.count)
        return 0;
    *state = malloc(sizeof names);
    if (*state)
        memcpy(*state, &names, sizeof names);
    return *state ? 0 : -ENOMEM;
}

static int find(void *state, uint64_t offset, pfl_frame_list *frames)
{
    const struct go_names *names = state;
    struct pfl_go_function function;
    uint64_t address;
    if (!pfl_image_address(names->table.image, offset, &address) ||
        !pfl_go_table_find(&names->table, address, &function))
        return 0;

    struct pfl_go_place place = {.is_inlined = true, .caller = address};
    while (place.is_inlined && frames->count < DEEPEST_INLINING) {
        place = pfl_go_table_place(&names->table, &function, place.caller);
        struct perflet_frame frame = {
            .function = pfl_pool_string(names->strings, place.function),
            .file = place.file ? pfl_pool_string(names->strings, place.file) : NULL,
            .line = place.line,
            .function_offset = address - function.start,
        };
        if (!frame.function || !pfl_vector_push(frames, frame))
            return -ENOMEM;
    }
    return 0;
}

static const struct pfl_provider provider = {.open = open_table, .find = find, .close = free};

const struct pfl_runtime pfl_go_runtime = {.provider = &provider};
