/* Where one build of V8 keeps things. Offsets count from an object's start, where its map is. */
#ifndef PFL_LANGUAGE_V8_LAYOUT_H
#define PFL_LANGUAGE_V8_LAYOUT_H

#include "base/error.h"
#include "unwind/code_site.h"

/* The same in all versions that are read. */
enum {
    PFL_V8_WORD = 8,
    PFL_V8_MAP_TYPE = 12,
    PFL_V8_ARRAY_LENGTH = 8, /* of any array: of words, of bytes or of bytecodes */
    PFL_V8_ARRAY_ITEMS = 16,
    PFL_V8_SHARED_DATA = 8,
    PFL_V8_SCRIPT_SOURCE = 8,
    PFL_V8_SCRIPT_NAME = 16,
    PFL_V8_SCRIPT_LINE_OFFSET = 24,
    PFL_V8_SCRIPT_ID = 64,
    PFL_V8_SCRIPT_SOURCE_URL = 112,
    PFL_V8_STREAM_CODE = 8,
    PFL_V8_CODE_STREAM = 32,
    PFL_V8_CODE_START = 40,
};

/* What differs between versions. V8's v8dbg_* symbols give only part of it. */
struct pfl_v8_version {
    int32_t major, minor;
    uint8_t feedback_slot; /* below the frame pointer; in Node 20 only baseline frames have it */
    uint8_t closure_shared;
    uint8_t shared_scope, shared_script;
    uint8_t scope_flags;     /* 32 bits */
    uint8_t scope_start;     /* the function's position; 0 if that follows its names */
    uint8_t scope_variables; /* the first part of variable length */
    uint8_t function_scope;  /* the type of scope that a function has */
    uint8_t bytecode_positions, bytecode_start;
    uint8_t code_data;      /* deoptimisation data; for baseline code the bytecode */
    uint8_t code_positions; /* source positions; for baseline code the length of each bytecode's */
    uint8_t code_flags, code_size;
    uint8_t baseline_kind; /* optimised kinds follow it */
    uint8_t stream_header;
    uint8_t data_literals, data_shared, data_inlinings, data_exits; /* indexes, not offsets */
    const char *translation_operands; /* for Maglev: a digit for each opcode; or NULL */
};

enum pfl_v8_type {
    PFL_V8_OTHER,
    PFL_V8_STRING,
    PFL_V8_BYTECODE,
    PFL_V8_BYTES,
    PFL_V8_TRUSTED_BYTES,
    PFL_V8_CODE,
    PFL_V8_DEBUG_INFO,
    PFL_V8_INTERPRETER_DATA,
    PFL_V8_ODDBALL, /* such as undefined */
    PFL_V8_SCOPE,
    PFL_V8_SCRIPT,
    PFL_V8_SHARED, /* a SharedFunctionInfo: what all closures of a function have in common */
    PFL_V8_SHARED_WRAPPER,
    PFL_V8_TYPES,
};

struct pfl_v8_layout {
    struct pfl_v8_version version;
    uint16_t instance_types[PFL_V8_TYPES]; /* they depend on build options; 0 for one it lacks */
    struct pfl_file_span builtins;
    bool has_builtin_names;
    uint8_t bytecode_sizes[3][256]; /* with single, double and quadruple operands; or zeros */
};

/* NULL past the last version that is read. */
const struct pfl_v8_version *pfl_v8_version_at(size_t index);

/* Fills in a layout of all zeros. Fails with -ENOTSUP. */
int pfl_v8_layout_read(struct pfl_v8_layout *layout, const struct pfl_binary *binary,
                       struct perflet_error *error);

#endif
