/* Writes the struct pfl_python_layout that a Python's own headers give. */
#if __has_include(<Python.h>) /* the linter has none */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <opcode.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "../../src/language/cpython/layout.h"

#include <stddef.h>

static uint16_t kind_bit(void)
{
    const PyASCIIObject string = {.state = {.kind = 1}};
    uint32_t state;
    memcpy(&state, &string.state, sizeof state);
    return (uint16_t)__builtin_ctz(state);
}

int main(void)
{
    const struct pfl_python_layout layout = {
        .minor = PY_MINOR_VERSION,
#ifdef Py_GIL_DISABLED
        .is_free_threaded = true,
#endif
        .object = {offsetof(PyObject, ob_type), offsetof(PyVarObject, ob_size),
                   offsetof(PyBytesObject, ob_sval), offsetof(PyTupleObject, ob_item),
                   PY_MINOR_VERSION <= 10 ? offsetof(PyTypeObject, tp_dictoffset)
                                          : offsetof(PyHeapTypeObject, ht_cached_keys)},
        .string = {offsetof(PyASCIIObject, state), kind_bit(), sizeof(PyASCIIObject),
                   sizeof(PyCompactUnicodeObject)},
        .code.file = offsetof(PyCodeObject, co_filename),
        .code.first_line = offsetof(PyCodeObject, co_firstlineno),
        .code.flags = offsetof(PyCodeObject, co_flags),
#if PY_MINOR_VERSION == 9
        .code.line_table = offsetof(PyCodeObject, co_lnotab),
#else
        .code.line_table = offsetof(PyCodeObject, co_linetable),
#endif

#if PY_MINOR_VERSION <= 10
        .code.size = sizeof(PyCodeObject),
        .code.name = offsetof(PyCodeObject, co_name),
        .code.bytecode = offsetof(PyCodeObject, co_code),
        .frame = {offsetof(PyFrameObject, f_code), offsetof(PyFrameObject, f_back),
                  offsetof(PyFrameObject, f_localsplus)},
        .thread.frame = offsetof(PyThreadState, frame),
#else
        .code.size = offsetof(PyCodeObject, co_code_adaptive),
        .code.name = offsetof(PyCodeObject, co_qualname),
        .code.locals = offsetof(PyCodeObject, co_nlocalsplus),
        .code.stack_size = offsetof(PyCodeObject, co_stacksize),
        .code.short_name = offsetof(PyCodeObject, co_name),
        .code.names = offsetof(PyCodeObject, co_names),
        .code.constants = offsetof(PyCodeObject, co_consts),
        .frame.previous = offsetof(_PyInterpreterFrame, previous),
        .frame.locals = offsetof(_PyInterpreterFrame, localsplus),
        .frame.owner = offsetof(_PyInterpreterFrame, owner),
        .opcode.return_value = RETURN_VALUE,
        .opcode.return_generator = RETURN_GENERATOR,
#endif

#if PY_MINOR_VERSION == 11
        .frame.is_entry = offsetof(_PyInterpreterFrame, is_entry),
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
        .frame.code = offsetof(_PyInterpreterFrame, f_code),
        .frame.instruction = offsetof(_PyInterpreterFrame, prev_instr),
        .thread = {offsetof(PyThreadState, cframe), true, offsetof(_PyCFrame, current_frame)},
#elif PY_MINOR_VERSION >= 13
        .frame.code = offsetof(_PyInterpreterFrame, f_executable),
        .frame.instruction = offsetof(_PyInterpreterFrame, instr_ptr),
        .thread.frame = offsetof(PyThreadState, current_frame),
#endif
#ifdef RETURN_CONST
        .opcode.return_const = RETURN_CONST,
#endif
#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
        .code.copies = offsetof(PyCodeObject, co_tlbc),
#endif
    };
    return fwrite(&layout, sizeof layout, 1, stdout) != 1;
}
#endif
