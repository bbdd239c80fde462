/*
 * Where each version of CPython keeps what we read, on 64-bit machines. The tests compare each row
 * with that version's headers, through tests/programs/python_layout.c.
 */
#ifndef PFL_LANGUAGE_CPYTHON_LAYOUT_H
#define PFL_LANGUAGE_CPYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* Offsets and sizes are in bytes. A field that a version lacks is 0. */
struct pfl_python_layout {
    uint16_t minor; /* of version 3 */
    uint16_t is_free_threaded;

    struct {
        uint16_t type;
        uint16_t length;     /* of a string, bytes or code; the name of a type follows it */
        uint16_t bytes;      /* the contents of a bytes object */
        uint16_t items;      /* of a tuple */
        uint16_t attributes; /* in a type: tp_dictoffset up to 3.10, and then ht_cached_keys */
    } object;
    struct {
        uint16_t state;
        uint16_t kind_bit; /* three bits of the state; then come `compact` and `ascii` */
        uint16_t ascii_data, compact_data;
    } string;
    struct {
        uint16_t size; /* from 3.11 on, the bytecode follows */
        uint16_t name, file, first_line, line_table, flags;
        uint16_t bytecode; /* up to 3.10: a bytes object */
        uint16_t locals, stack_size;
        uint16_t short_name, names, constants;
        uint16_t copies; /* of the bytecode, for each thread */
    } code;
    struct {
        uint16_t code, previous, locals;
        uint16_t instruction, owner;
        uint16_t is_entry; /* 3.11; later versions put a frame on the C stack instead */
    } frame;
    struct {
        uint16_t frame;      /* the innermost, or the _PyCFrame that has it */
        uint16_t has_cframe; /* 3.11 and 3.12 */
        uint16_t in_cframe;
    } thread;
    struct {
        uint16_t return_value, return_const, return_generator;
    } opcode;
};

/*
 * From 3.11 on, a call from Python to Python stays in one call of the evaluator. Its frame goes
 * right after its caller's on the thread's data stack, unless it is a generator's.
 */
static inline bool pfl_python_has_data_stack(const struct pfl_python_layout *layout)
{
    return layout->minor >= 11;
}

/* NULL for a version that is not in the table. */
const struct pfl_python_layout *pfl_python_layout_find(unsigned minor, bool is_free_threaded);

#endif
