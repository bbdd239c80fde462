#include "language/hotspot/hotspot.h"

#include "binary/exports.h"
#include "language/hotspot/code_cache.h"
#include "language/hotspot/frames.h"
#include "language/hotspot/plumbing.h"
#include "language/hotspot/routines.h"

#include <errno.h>

#define INSTEAD                                                                                \
    "so its stacks have no Java methods. On Java 17 and later, -XX:+PreserveFramePointer and " \
    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit name the compiled ones"

enum {
    OLDEST_VERSION = 11,
    NEWEST_VERSION = 25,
};

/* Addresses in the image. The last two are 0 if it is stripped. */
struct libjvm {
    struct pfl_hotspot_tables tables;
    uint64_t routine_list, debug_non_safepoints;
};

struct java_process {
    struct pfl_hotspot vm;
    const struct pfl_thread_reader *given_reader;
    struct pfl_thread_reader reader;
    bool has_explained_inlining;
    const struct pfl_stack_edge *edge; /* of the current walk */
    PFL_VECTOR(uint64_t) visited;      /* its chain, as far as it came */
};

static bool recognise(const struct pfl_binary *binary)
{
    Elf64_Sym symbol;
    return binary->image && pfl_image_find_export(binary->image, "gHotSpotVMStructs", &symbol);
}

static uint64_t address_of(const struct pfl_image *image, const char *name)
{
    Elf64_Sym symbol;
    return pfl_image_find_symbol(image, name, &symbol) ? symbol.st_value : 0;
}

static int open_libjvm(const struct pfl_binary *binary, struct pfl_notices *notices, void **shared)
{
    const struct pfl_image *image = binary->image;
    struct libjvm libjvm = {
        .routine_list = address_of(image, PFL_HOTSPOT_ROUTINE_LIST),
        .debug_non_safepoints = address_of(image, "DebugNonSafepoints"),
    };
    if ((image->arch != &pfl_arch_x86_64 && image->arch != &pfl_arch_arm64) ||
        !pfl_hotspot_tables_find(image, &libjvm.tables)) {
        pfl_notices_add(notices, "%s is no HotSpot JVM for x86-64 or ARM64, " INSTEAD,
                        binary->path);
        return -ENOTSUP;
    }
    *shared = malloc(sizeof libjvm);
    return *shared && memcpy(*shared, &libjvm, sizeof libjvm) ? 0 : -ENOMEM;
}

/* Returns -EAGAIN for a thread that has ended, and while the JVM does not know its own version. */
static int read_layout(struct pfl_language_process *process, struct pfl_hotspot *vm)
{
    const struct libjvm *libjvm = process->shared;
    const char *path = process->binary->path;
    const char *missing = NULL;
    int result = pfl_hotspot_layout_read(process, &libjvm->tables, &vm->layout, &missing);
    if (result == -EPERM || result == -ENOSYS) {
        pfl_notices_add(process->notices, "reading the memory of a JVM is not permitted (it needs "
                                          "ptrace rights), " INSTEAD);
        return result;
    }
    vm->version = (unsigned)pfl_hotspot_read_field(process, 0, vm->layout.statics.version);
    if (result != -ENOTSUP && (result < 0 || !vm->version))
        return -EAGAIN;

    if (vm->version && (vm->version < OLDEST_VERSION || vm->version > NEWEST_VERSION))
        pfl_notices_add(process->notices, "%s is of Java %u, and perflet reads %d to %d, " INSTEAD,
                        path, vm->version, OLDEST_VERSION, NEWEST_VERSION);
    else if (result < 0)
        pfl_notices_add(process->notices,
                        "%s is not of Java %d to %d (it does not describe %s), " INSTEAD, path,
                        OLDEST_VERSION, NEWEST_VERSION, missing);
    else
        return 0;
    return -ENOTSUP;
}

/* The tables are filled in when the library is loaded, long before there is generated code. */
static int attach(struct pfl_language_process *process)
{
    const struct libjvm *libjvm = process->shared;
    struct pfl_hotspot vm = {
        .process = process,
        .arch = process->binary->image->arch,
        .routine_list = libjvm->routine_list ? process->bias + libjvm->routine_list : 0,
    };
    int result = process->space->generated ? read_layout(process, &vm) : -EAGAIN;
    if (result < 0)
        return result;
    struct java_process *java = malloc(sizeof *java);
    if (!java)
        return -EAGAIN;
    *java = (struct java_process){.vm = vm};
    process->state = java;
    return 0;
}

static void detach(struct pfl_language_process *process)
{
    struct java_process *java = process->state;
    pfl_hotspot_free(&java->vm);
    pfl_vector_free(&java->visited);
    free(java);
}

/* A short thread has often ended by now. The launcher's first one lasts as long as the JVM. */
static ssize_t read_through_any_thread(void *context, pid_t tid,
                                       const struct pfl_read_range *ranges, size_t count,
                                       void *into)
{
    const struct java_process *java = context;
    const struct pfl_thread_reader *given = java->given_reader;
    ssize_t size = given->read(given->context, tid, ranges, count, into);
    return size == -ESRCH
               ? given->read(given->context, (pid_t)java->vm.process->pid, ranges, count, into)
               : size;
}

static void begin(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct java_process *java = process->state;
    if (process->reader != &java->reader)
        java->given_reader = process->reader;
    java->reader = (struct pfl_thread_reader){read_through_any_thread, java};
    process->reader = &java->reader;
    if (!java->vm.call_stub_return)
        pfl_hotspot_code_cache_find(&java->vm);
    if (java->vm.cached_bytes > PFL_HOTSPOT_CACHE_SIZE)
        pfl_hotspot_empty_caches(&java->vm);
    java->vm.time = walk->record->time;
    java->edge = &walk->unwinder->live.edge;
    java->visited.count = 0;
}

static enum pfl_step visit(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct java_process *java = process->state;
    while (java->visited.count < walk->chain->count)
        if (!pfl_vector_push(&java->visited, walk->chain->entries[java->visited.count]))
            break;
    return pfl_hotspot_visit(&java->vm, walk);
}

/* Callers from an earlier sample are only addresses, and the interpreter's name no method. */
static void cut_earlier_callers(struct pfl_language_process *process, const struct pfl_chain *chain)
{
    const struct java_process *java = process->state;
    if (!java->edge || !java->edge->entry ||
        (chain->count <= java->visited.count &&
         memcmp(chain->entries, java->visited.items, chain->count * sizeof *chain->entries) == 0))
        return;
    size_t entry = java->edge->entry;
    while (entry < chain->count && !pfl_hotspot_heap_at(&java->vm, chain->entries[entry]))
        entry++;
    pfl_splice_cut_callers(process->splice, chain, entry, PERFLET_TRUNCATION_STACK_CHANGED);
}

static void explain_inlining(struct pfl_language_process *process)
{
    uint64_t flag = ((const struct libjvm *)process->shared)->debug_non_safepoints;
    uint8_t is_set = 0;
    if (!flag || (pfl_language_read(process, process->bias + flag, 1, &is_set) && !is_set))
        pfl_notices_add(process->notices,
                        "within a compiled Java method, lines and inlined methods are approximate "
                        "unless the JVM runs with -XX:+UnlockDiagnosticVMOptions "
                        "-XX:+DebugNonSafepoints");
}

static void finish(struct pfl_language_process *process, const struct perflet_record *record,
                   const struct pfl_chain *chain)
{
    struct java_process *java = process->state;
    (void)record;
    cut_earlier_callers(process, chain);
    java->edge = NULL;
    if (java->vm.has_approximate_frames && !java->has_explained_inlining)
        explain_inlining(process);
    java->has_explained_inlining = java->vm.has_approximate_frames;
}

const struct pfl_language pfl_hotspot_language = {
    .name = "Java",
    .recognise = recognise,
    .open = open_libjvm,
    .close = free,
    .attach = attach,
    .detach = detach,
    .begin = begin,
    .visit = visit,
    .finish = finish,
    .is_plumbing = pfl_hotspot_is_plumbing,
};
