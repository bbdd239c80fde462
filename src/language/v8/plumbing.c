/*
 * Plumbing is what dispatches, calls and starts JavaScript. The standard library, the collector and
 * the compilers are not, since a program's author can do something about their time.
 */
#include "language/v8/plumbing.h"

#include "language/text.h"
#include "language/v8/frames.h"

#define BUILTIN_PREFIX "Builtins_"
#define INTERNAL "v8::internal::"

/* How the builtins of the standard library begin. All others are plumbing. */
static const char *const library_prefixes[] = {
    "Array",   "Atomics", "BigInt",  "DataView",     "Date",         "Error",        "FindOrdered",
    "GlobalD", "GlobalE", "Json",    "Map",          "Math",         "Number",       "Object",
    "Parse",   "Proxy",   "Reflect", "PromiseAll",   "PromiseProto", "PromiseConst", "RegExp",
    "SetCon",  "SetIter", "String",  "SetPrototype", "Symbol",       "TypedArray",   "Weak",
};

static const char *const plumbing_prefixes[] = {
    PFL_V8_BUILTIN,
    INTERNAL "(anonymous namespace)::Invoke",
    INTERNAL "(anonymous namespace)::HandleApiCall",
    INTERNAL "Builtin_HandleApi",
    INTERNAL "Builtins::InvokeApi",
    INTERNAL "Execution::",
    INTERNAL "FunctionCallbackArguments::",
    INTERNAL "MicrotaskQueue::",
    INTERNAL "Module::Evaluate",
    INTERNAL "Runtime_",
    INTERNAL "SourceTextModule::Evaluate",
    INTERNAL "SourceTextModule::Execute",
    INTERNAL "SourceTextModule::InnerModuleEvaluation",
    "v8::Function::Call",
    "v8::Function::NewInstance",
    "v8::Module::Evaluate",
    "v8::Object::CallAsFunction",
    "v8::Script::Run",
    "v8impl::(anonymous namespace)::FunctionCallbackWrapper::Invoke",
    "node::AsyncWrap::MakeCallback",
    "node::InternalCallbackScope::",
    "node::InternalMakeCallback",
    "node::LoadEnvironment",
    "node::MakeCallback",
    "node::NodeMainInstance::",
    "node::Realm::ExecuteBootstrapper",
    "node::SpinEventLoop",
    "node::Start",
    "node::builtins::BuiltinLoader::CompileAndCall",
    "node::worker::Worker::Run",
    "node::worker::Worker::StartThread",
    "uv_run",
    "uv__io_poll",
    "uv__run_",
};

bool pfl_v8_is_plumbing(const struct perflet_frame *frame)
{
    const char *name = frame->function;
    if (pfl_text_starts_with(name, BUILTIN_PREFIX))
        return !pfl_starts_with_any(name + strlen(BUILTIN_PREFIX), library_prefixes,
                                    PFL_COUNT(library_prefixes));
    return pfl_starts_with_any(name, plumbing_prefixes, PFL_COUNT(plumbing_prefixes));
}
