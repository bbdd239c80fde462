#include "language/cpython/cpython.h"

#include "language/cpython/plumbing.h"
#include "language/cpython/stack.h"

static int open_binary(void *shared, const struct pfl_binary *file, struct perflet_error *error)
{
    struct pfl_python_binary *binary = shared;
    return pfl_python_build_open(&binary->build, file, error);
}

static void close_binary(void *shared)
{
    struct pfl_python_binary *binary = shared;
    pfl_python_places_free(&binary->places);
    pfl_python_activations_free(&binary->activations);
}

static int attach(struct pfl_language_process *process, struct perflet_error *error)
{
    const struct pfl_python_build *build = &((struct pfl_python_binary *)process->shared)->build;
    struct pfl_python_process *python = process->state;
    uint64_t type = process->bias + build->code_type;
    uint64_t name =
        pfl_language_read_word(process, type + build->layout->object.length + sizeof name);
    (void)error;
    if (!name || name < process->bias) /* the loader has yet to relocate it */
        return -EAGAIN;
    python->codes = (struct pfl_python_codes){{process, build->layout}, type, .type_name = name};
    return 0;
}

static void forget_codes(struct pfl_python_process *python)
{
    pfl_python_sightings_clear(&python->sightings);
    pfl_python_codes_clear(&python->codes);
}

static void detach(struct pfl_language_process *process)
{
    struct pfl_python_process *python = process->state;
    forget_codes(python);
    pfl_python_threads_free(&python->threads);
}

static void begin(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_python_binary *binary = process->shared;
    (void)walk;
    pfl_python_activations_clear(&binary->activations);
}

static enum pfl_step visit(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_python_binary *binary = process->shared;
    pfl_python_activations_visit(&binary->activations, &binary->build, process, walk);
    return PFL_STEP_NO_RULE;
}

static bool is_evaluator(const struct pfl_language_process *process, uint64_t pc)
{
    const struct pfl_python_binary *binary = process->shared;
    return pfl_python_is_evaluator(&binary->build, pc - process->bias);
}

static void finish(struct pfl_language_process *process, const struct perflet_record *record,
                   const struct pfl_chain *chain)
{
    struct pfl_python_binary *binary = process->shared;
    struct pfl_python_process *python = process->state;

    /* The chain may have lost outer frames since the walk, or have gained some without a visit. */
    size_t count = 0;
    size_t entry = 0;
    for (; entry < chain->count; entry++) {
        if (!is_evaluator(process, chain->entries[entry]))
            continue;
        if (count == binary->activations.count || binary->activations.items[count].entry != entry)
            break;
        count++;
    }
    binary->activations.count = count;
    pfl_splice_edit(process->splice, chain, entry, PFL_EDIT_CUT, PERFLET_TRUNCATION_RUNTIME);

    if (pfl_python_codes_are_full(&python->codes) ||
        pfl_python_sightings_are_full(&python->sightings))
        forget_codes(python);
    python->codes.now = record->time;
    if (count)
        pfl_python_splice_stack(process, record, chain,
                                entry == chain->count && !chain->status.truncation);
    binary->activations.count = 0;
}

const struct pfl_language pfl_cpython_language = {
    .name = "Python",
    .symbol = "PyEval_EvalFrameEx",
    .advice = "from 3.12 on, python -X perf names them",
    .shared_size = sizeof(struct pfl_python_binary),
    .state_size = sizeof(struct pfl_python_process),
    .open = open_binary,
    .close = close_binary,
    .attach = attach,
    .detach = detach,
    .begin = begin,
    .visit = visit,
    .finish = finish,
    .is_plumbing = pfl_python_is_plumbing,
};
