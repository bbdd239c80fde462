#include "language/hotspot/plumbing.h"

#include "base/macros.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

/* Stubs, and the methods that Java's own stack traces leave out. */
static const char *const generated[] = {
    "call_stub",
    "static call stub",
    "StubRoutines (1)",
    "StubRoutines (initial*",
    "Interpreter",
    "* adapters",
    "vtable chunks",
    "InlineCacheBuffer",
    "native signature handlers",
    "*$$Lambda.*",
    "java.lang.invoke.LambdaForm$*",
    "java.lang.invoke.*$Holder.*",
    "java.lang.invoke.MethodHandle.linkTo*",
    "java.lang.invoke.MethodHandle.invokeBasic",
};

/* What starts threads and calls methods. The JVM's real work, such as loading classes, is shown. */
static const char *const in_libjvm[] = {
    "JavaCalls::*",
    "JavaCallWrapper::*",
    "jni_invoke_*",
    "jni_Call*",
    "Reflection::invoke*",
    "invoke",
    "JVM_InvokeMethod",
    "JVM_NewInstanceFromConstructor",
    "thread_native_entry",
    "thread_entry",
    "Thread::call_run",
    "JavaThread::run",
    "JavaThread::thread_main_inner",
    "os::os_exception_wrapper",
};

static bool matches(const char *name, const char *const *patterns, size_t count)
{
    for (; count--; patterns++)
        if ((**patterns == *name || **patterns == '*') && fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

bool pfl_hotspot_is_plumbing(const struct perflet_frame *frame)
{
    const char *binary = pfl_text_base_name(frame->binary);
    if (strcmp(binary, "[java]") == 0)
        return matches(frame->function, generated, PFL_COUNT(generated));
    if (strcmp(binary, "libjvm.so") == 0)
        return (frame->flags & PERFLET_FRAME_UNNAMED) ||
               matches(frame->function, in_libjvm, PFL_COUNT(in_libjvm));
    return strcmp(binary, "libjli.so") == 0;
}
