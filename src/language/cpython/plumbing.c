#include "language/cpython/plumbing.h"

#include "base/macros.h"
#include "language/text.h"

#include <string.h>

/* All of the interpreter is plumbing, but for costs that a Python programmer would look for. */
static const char *const shown[] = {
    "gc_collect_main",
    "_PyGC_Collect",
    "take_gil",
    "list_sort",
    "builtin_compile",
    "_sre_SRE_",
    "time_sleep",
    "marshal_load",
    "os_",
    "math_",
    "zlib_",
    "_pickle_",
    "_hashlib_",
    "sock_",
    "select_",
    "_io_",
    "_csv_",
    "lock_PyThread_",
    "_json_",
    "binascii_",
};

/* Where it is linked into another program, only these tell it from that program. */
static const char *const interpreter_functions[] = {
    "Py",
    "_Py",
    "_TAIL_CALL_",
    "pymain_",
    "pyrun_",
    "run_mod",
    "run_eval_code_obj",
    "cfunction_",
    "method_vectorcall",
    "slot_tp_",
    "type_call",
    "function_code_fastcall",
    "py::",
};

static const char *const interpreter_files[] = {"python3", "libpython3"};

bool pfl_python_is_plumbing(const struct perflet_frame *frame)
{
    const char *file = pfl_text_base_name(frame->binary);
    if (strcmp(file, "python") == 0 ||
        pfl_starts_with_any(file, interpreter_files, PFL_COUNT(interpreter_files)))
        return !pfl_starts_with_any(frame->function, shown, PFL_COUNT(shown));
    return !strstr(file, ".so") && pfl_starts_with_any(frame->function, interpreter_functions,
                                                       PFL_COUNT(interpreter_functions));
}
