#include "language/hotspot/hotspot.h"

#include "binary/exports.h"
#include "language/hotspot/code_cache.h"
#include "language/hotspot/frames.h"
#include "language/hotspot/plumbing.h"
#include "language/hotspot/routines.h"

enum {
    OLDEST_VERSION = 11,
    NEWEST_VERSION = 25,
};

/* Addresses in the image. The last two are 0 if it is stripped. */
struct libjvm {
    struct pfl_hotspot_tables tables;
    uint64_t routine_list, debug_non_safepoints;
};

static uint64_t address_of(const struct pfl_image *image, const char *name)
{
    Elf64_Sym symbol;
    return pfl_image_find_symbol(image, name, &symbol) ? symbol.st_value : 0;
}

static int open_libjvm(void *shared, const struct pfl_binary *binary, struct perflet_error *error)
{
    struct libjvm *libjvm = shared;
    const struct pfl_image *image = binary->image;
    if ((image->arch != &pfl_arch_x86_64 && image->arch != &pfl_arch_arm64) ||
        !pfl_hotspot_tables_find(image, &libjvm->tables))
        return pfl_fail(error, ENOTSUP, "%s is no HotSpot JVM for x86-64 or ARM64", binary->path);
    libjvm->routine_list = address_of(image, PFL_HOTSPOT_ROUTINE_LIST);
    libjvm->debug_non_safepoints = address_of(image, "DebugNonSafepoints");
    return 0;
}

/* The tables are filled in when the library is loaded, long before there is generated code. */
static int attach(struct pfl_language_process *process, struct perflet_error *error)
{
    const struct libjvm *libjvm = process->shared;
    struct pfl_hotspot *vm = process->state;
    const char *path = process->binary->path;
    const char *missing = NULL;
    if (!process->space->generated)
        return -EAGAIN;
    int result = pfl_hotspot_layout_read(process, &libjvm->tables, &vm->layout, &missing);
    vm->version = (unsigned)pfl_hotspot_read_field(process, 0, vm->layout.statics.version);
    if (result != -ENOTSUP && (result < 0 || !vm->version))
        return -EAGAIN;
    if (vm->version && (vm->version < OLDEST_VERSION || vm->version > NEWEST_VERSION))
        return pfl_fail(error, ENOTSUP, "%s is of Java %u, and perflet reads %d to %d", path,
                        vm->version, OLDEST_VERSION, NEWEST_VERSION);
    if (result < 0)
        return pfl_fail(error, ENOTSUP, "%s is not of Java %d to %d (it does not describe %s)",
                        path, OLDEST_VERSION, NEWEST_VERSION, missing);
    vm->process = process;
    vm->arch = process->binary->image->arch;
    vm->routine_list = libjvm->routine_list ? process->bias + libjvm->routine_list : 0;
    return 0;
}

static void detach(struct pfl_language_process *process)
{
    pfl_hotspot_free(process->state);
}

static void begin(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_hotspot *vm = process->state;
    if (!vm->call_stub_return)
        pfl_hotspot_code_cache_find(vm);
    if (vm->cached_bytes > PFL_HOTSPOT_CACHE_SIZE)
        pfl_hotspot_empty_caches(vm);
    vm->time = walk->record->time;
}

static enum pfl_step visit(struct pfl_language_process *process, struct pfl_walker *walk)
{
    return pfl_hotspot_visit(process->state, walk);
}

static bool needs_visit(const struct pfl_language_process *process, uint64_t pc)
{
    return pfl_hotspot_heap_at(process->state, pc) != NULL;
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
    struct pfl_hotspot *vm = process->state;
    (void)record;
    (void)chain;
    if (vm->has_approximate_frames && !vm->has_explained_those)
        explain_inlining(process);
    vm->has_explained_those = vm->has_approximate_frames;
}

const struct pfl_language pfl_hotspot_language = {
    .name = "Java",
    .symbol = "gHotSpotVMStructs",
    .advice = "on Java 17 and later, -XX:+PreserveFramePointer and -XX:+UnlockDiagnosticVMOptions "
              "-XX:+DumpPerfMapAtExit name the compiled ones",
    .shared_size = sizeof(struct libjvm),
    .state_size = sizeof(struct pfl_hotspot),
    .open = open_libjvm,
    .attach = attach,
    .detach = detach,
    .begin = begin,
    .visit = visit,
    .needs_visit = needs_visit,
    .finish = finish,
    .is_plumbing = pfl_hotspot_is_plumbing,
};
