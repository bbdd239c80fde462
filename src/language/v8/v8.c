#include "language/v8/v8.h"

#include "language/v8/frames.h"
#include "language/v8/plumbing.h"

static int open_runtime(void *shared, const struct pfl_binary *binary, struct perflet_error *error)
{
    struct pfl_v8_runtime *runtime = shared;
    return pfl_v8_layout_read(&runtime->layout, binary, error);
}

static void close_runtime(void *shared)
{
    struct pfl_v8_runtime *runtime = shared;
    pfl_map_free(&runtime->builtin_sites);
}

static int attach(struct pfl_language_process *process, struct perflet_error *error)
{
    const struct pfl_v8_runtime *runtime = process->shared;
    struct pfl_v8_process *state = process->state;
    (void)error;
    state->cache.reader.heap = (struct pfl_v8_heap){.process = process, .layout = &runtime->layout};
    return 0;
}

static void detach(struct pfl_language_process *process)
{
    struct pfl_v8_process *state = process->state;
    pfl_v8_code_cache_free(&state->cache);
}

const struct pfl_language pfl_v8_language = {
    .name = "JavaScript",
    .symbol = "v8dbg_off_fp_function",
    .advice = "node --perf-basic-prof names the compiled ones",
    .shared_size = sizeof(struct pfl_v8_runtime),
    .state_size = sizeof(struct pfl_v8_process),
    .open = open_runtime,
    .close = close_runtime,
    .attach = attach,
    .detach = detach,
    .begin = pfl_v8_frames_begin,
    .visit = pfl_v8_frames_visit,
    .needs_visit = pfl_v8_frames_need_visit,
    .is_plumbing = pfl_v8_is_plumbing,
};
