/* A made-up Python process, for scripted tests and the fuzzer. Its heap is an array. */
#ifndef TESTS_SUPPORT_PYTHON_PROCESS_H
#define TESTS_SUPPORT_PYTHON_PROCESS_H

#include "base/clock.h"
#include "language/cpython/stack.h"

#include <errno.h>

enum {
    HEAP = 1 << 20, /* its address */
    HEAP_SIZE = 1 << 15,
    CODE_TYPE = HEAP,
    THREAD_STATE = HEAP + 0x100,
    C_STACK = HEAP + 0x400,
    DATA_STACK = HEAP + 0x1020,
    OBJECTS = HEAP + 0x2000,
    BYTECODE_SIZE = 16, /* the second half is on the next line, and ends with a return */
    STACK_SLOTS = 4,
};

struct python_process {
    uint8_t heap[HEAP_SIZE];
    uint64_t free;
    const struct pfl_python_layout *layout;
    struct pfl_thread_reader reader;
    struct pfl_frame_table table;
    struct pfl_splice splice;
    struct pfl_thread_names names;
    struct pfl_list_copier copier;
    struct pfl_python_binary binary;
    struct pfl_python_process python;
    struct pfl_language_process process;
    struct pfl_chain chain;
};

static inline ssize_t read_heap(void *context, pid_t tid, const struct pfl_read_range *ranges,
                                size_t count, void *into)
{
    const struct python_process *fake = context;
    size_t done = 0;
    (void)tid;
    for (size_t i = 0; i < count; done += ranges[i++].size) {
        uint64_t offset = PFL_MIN(ranges[i].address - HEAP, HEAP_SIZE);
        size_t size = PFL_MIN(ranges[i].size, HEAP_SIZE - (size_t)offset);
        memcpy((uint8_t *)into + done, fake->heap + offset, size);
        if (size < ranges[i].size)
            return done + size ? (ssize_t)(done + size) : -EFAULT;
    }
    return (ssize_t)done;
}

static inline void put_number(struct python_process *fake, uint64_t address, uint64_t value,
                              size_t size)
{
    memcpy(fake->heap + (address - HEAP), &value, size);
}

static inline uint64_t put_object(struct python_process *fake, size_t header, const char *contents,
                                  size_t length)
{
    uint64_t object = fake->free;
    fake->free += pfl_align(header + length + BYTECODE_SIZE, 16);
    put_number(fake, object, 1, 8); /* its reference count */
    put_number(fake, object + fake->layout->object.length, length, 8);
    memcpy(fake->heap + (object - HEAP) + header, contents, length);
    return object;
}

static inline uint64_t put_string(struct python_process *fake, const char *text)
{
    const uint64_t compact_ascii = 1 | 1 << 3 | 1 << 4;
    uint64_t object = put_object(fake, fake->layout->string.ascii_data, text, strlen(text));
    put_number(fake, object + fake->layout->string.state,
               compact_ascii << fake->layout->string.kind_bit, 4);
    return object;
}

/* A function that begins at line 10. Its bytecode follows at `layout->code.size`. */
static inline uint64_t put_code(struct python_process *fake, const char *name)
{
    const struct pfl_python_layout *layout = fake->layout;
    uint64_t code = put_object(fake, layout->code.size, "\0\0\0\0\0\0\0", BYTECODE_SIZE / 2);
    put_number(fake, code + layout->object.type, CODE_TYPE, 8);
    put_number(fake, code + layout->code.size + BYTECODE_SIZE - 2, layout->opcode.return_value, 1);
    put_number(fake, code + layout->code.name, put_string(fake, name), 8);
    put_number(fake, code + layout->code.file, put_string(fake, "a.py"), 8);
    put_number(fake, code + layout->code.first_line, 10, 4);
    put_number(fake, code + layout->code.line_table,
               put_object(fake, layout->object.bytes, "\xd3\0\0\xdb\0\0", 6), 8);
    if (layout->code.bytecode)
        put_number(fake, code + layout->code.bytecode,
                   put_object(fake, layout->object.bytes, "0123456789abcdef", BYTECODE_SIZE), 8);
    else
        put_number(fake, code + layout->code.stack_size, STACK_SLOTS, 4);
    return code;
}

static inline uint64_t frame_at(const struct python_process *fake, size_t depth)
{
    return DATA_STACK + depth * (fake->layout->frame.locals + STACK_SLOTS * sizeof(uint64_t));
}

/* Makes a frame the thread's innermost one. */
static inline void put_frame(struct python_process *fake, size_t depth, uint64_t code,
                             uint64_t offset)
{
    const struct pfl_python_layout *layout = fake->layout;
    const uint64_t entry = C_STACK + 0x40;
    uint64_t frame = frame_at(fake, depth);
    uint64_t root = layout->minor >= 12 ? entry : 0;
    put_number(fake, frame + layout->frame.instruction, code + layout->code.size + offset, 8);
    put_number(fake, frame + layout->frame.is_entry, depth == 0, layout->frame.is_entry != 0);
    put_number(fake, frame + layout->frame.code, code, 8);
    put_number(fake, frame + layout->frame.previous, depth ? frame_at(fake, depth - 1) : root, 8);
    put_number(fake, entry + layout->frame.owner, 3, 1);
    put_number(fake, C_STACK + layout->thread.in_cframe, frame, 8);
    put_number(fake, THREAD_STATE + layout->thread.frame,
               layout->thread.has_cframe ? C_STACK : frame, 8);
}

/* NULL without memory. */
static inline struct python_process *create_python(const struct pfl_python_layout *layout)
{
    struct python_process *fake = calloc(1, sizeof *fake);
    if (!fake)
        return NULL;
    fake->free = OBJECTS;
    fake->binary.build.layout = fake->layout = layout;
    fake->reader = (struct pfl_thread_reader){read_heap, fake};
    fake->table = (struct pfl_frame_table){.language = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    fake->process = (struct pfl_language_process){.state = &fake->python,
                                                  .shared = &fake->binary,
                                                  .tid = 1,
                                                  .reader = &fake->reader,
                                                  .frames = &fake->table,
                                                  .splice = &fake->splice,
                                                  .thread_names = &fake->names,
                                                  .copier = &fake->copier};
    fake->python.codes = (struct pfl_python_codes){{&fake->process, layout}, .type = CODE_TYPE};
    put_number(fake, THREAD_STATE + 16, HEAP, 8); /* its interpreter */
    return fake;
}

static inline void destroy_python(struct python_process *fake)
{
    pfl_python_sightings_clear(&fake->python.sightings);
    pfl_python_codes_clear(&fake->python.codes);
    pfl_python_threads_free(&fake->python.threads);
    pfl_python_places_free(&fake->binary.places);
    pfl_python_activations_free(&fake->binary.activations);
    pfl_vector_free(&fake->splice.edits);
    pfl_vector_free(&fake->names);
    pfl_frame_table_free(&fake->table);
    free(fake);
}

/* Takes a sample of a C function that the evaluator has called, with these in its registers. */
static inline const struct pfl_chain *sample_python(struct python_process *fake, uint64_t site,
                                                    uint64_t frame, uint64_t instruction)
{
    struct pfl_python_activation activation = {
        .entry = 2,
        .site = site,
        .sp = C_STACK,
        .cfa = C_STACK + 0x100,
        .count = PFL_REGISTERS,
        .words = {[3] = frame, [12] = THREAD_STATE, [15] = instruction}};
    struct pfl_chain *chain = &fake->chain;
    memcpy(chain->entries, (uint64_t[]){(uint64_t)PERF_CONTEXT_USER, 0x1000, 0x2000}, 24);
    chain->count = 3;
    chain->status = (struct pfl_status){0};
    fake->python.codes.now += PFL_MILLISECOND;
    fake->binary.activations.count = 0;
    if (pfl_vector_push(&fake->binary.activations, activation))
        pfl_python_splice_stack(&fake->process, &(struct perflet_record){0}, chain, true);
    pfl_splice_apply(&fake->splice, chain);
    return chain;
}

#endif
