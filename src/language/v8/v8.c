#include "language/v8/v8.h"

#include "binary/exports.h"
#include "language/v8/frames.h"
#include "language/v8/plumbing.h"

#include <errno.h>

static bool recognise(const struct pfl_binary *binary)
{
    Elf64_Sym symbol;
    return pfl_image_find_export(binary->image, "v8dbg_off_fp_function", &symbol);
}

static int open_runtime(const struct pfl_binary *binary, struct pfl_notices *notices, void **shared)
{
    struct pfl_v8_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime)
        return -ENOMEM;
    if (!pfl_v8_layout_read(&runtime->layout, binary, notices)) {
        free(runtime);
        return -ENOTSUP;
    }
    *shared = runtime;
    return 0;
}

static void close_runtime(void *shared)
{
    struct pfl_v8_runtime *runtime = shared;
    pfl_map_free(&runtime->builtin_sites);
    free(runtime);
}

static int attach(struct pfl_language_process *process)
{
    /* Permission is checked before the address. */
    uint8_t byte;
    ssize_t result = pfl_thread_read(process->reader, (pid_t)process->tid, 0, 1, &byte);
    if (result == -EPERM || result == -ENOSYS) {
        pfl_notices_add(process->notices,
                        "the memory of a Node process may not be read, so its JavaScript functions "
                        "have no names; that needs the right to debug it");
        return -EPERM;
    }
    if (result == -ESRCH)
        return -EAGAIN;

    const struct pfl_v8_runtime *runtime = process->shared;
    struct pfl_v8_process *state = calloc(1, sizeof *state);
    if (!state)
        return -ENOMEM;
    state->cache.reader.heap = (struct pfl_v8_heap){.process = process, .layout = &runtime->layout};
    state->leaf_entry = PFL_CHAIN_LONGEST;
    process->state = state;
    return 0;
}

static void detach(struct pfl_language_process *process)
{
    struct pfl_v8_process *state = process->state;
    pfl_v8_code_cache_free(&state->cache);
    free(state);
}

const struct pfl_language pfl_v8_language = {
    .name = "JavaScript",
    .recognise = recognise,
    .open = open_runtime,
    .close = close_runtime,
    .attach = attach,
    .detach = detach,
    .begin = pfl_v8_frames_begin,
    .visit = pfl_v8_frames_visit,
    .finish = pfl_v8_frames_finish,
    .is_plumbing = pfl_v8_is_plumbing,
};
