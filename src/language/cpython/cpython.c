#include "language/cpython/cpython.h"

#include "binary/exports.h"
#include "language/cpython/plumbing.h"
#include "language/cpython/stack.h"

#include <errno.h>

enum {
    PROLOGUE = 512, /* bytes of the evaluator, at most */
};

static bool recognise(const struct pfl_binary *binary)
{
    Elf64_Sym symbol;
    return pfl_image_find_export(binary->image, "PyEval_EvalFrameEx", &symbol);
}

static void close_binary(void *shared)
{
    struct pfl_python_binary *binary = shared;
    pfl_python_places_free(&binary->places);
    pfl_vector_free(&binary->activations);
    free(binary);
}

static int open_binary(const struct pfl_binary *file, struct pfl_notices *notices, void **shared)
{
    struct pfl_python_binary *binary = calloc(1, sizeof *binary);
    if (!binary)
        return -ENOMEM;
    if (!pfl_python_build_open(&binary->build, file, notices)) {
        free(binary);
        return -ENOTSUP;
    }
    *shared = binary;
    return 0;
}

static int attach(struct pfl_language_process *process)
{
    const struct pfl_python_build *build = &((struct pfl_python_binary *)process->shared)->build;
    uint64_t type = process->bias + build->code_type;
    uint64_t name;
    ssize_t size =
        pfl_thread_read(process->reader, (pid_t)process->tid,
                        type + build->layout->object.length + sizeof name, sizeof name, &name);
    if (size == -EPERM || size == -ENOSYS) {
        pfl_notices_add(process->notices,
                        "Python functions are not shown, because reading the process's memory is "
                        "not permitted (it needs ptrace rights)");
        return (int)size;
    }
    if (size != sizeof name || name < process->bias) /* the loader has yet to relocate it */
        return -EAGAIN;
    struct pfl_python_process *python = calloc(1, sizeof *python);
    if (!python)
        return -ENOMEM;
    python->codes = (struct pfl_python_codes){{process, build->layout}, type, .type_name = name};
    process->state = python;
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
    free(python);
}

static void begin(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_python_binary *binary = process->shared;
    binary->activations.count = 0;
    walk->keeps_registers = true;
}

/* Copies the slots of the evaluator's frame, but for those that belong to its caller. */
static void copy_slots(struct pfl_python_activation *activation,
                       const struct pfl_python_build *build, const struct pfl_memory *memory)
{
    uint64_t *slots = activation->words + PFL_REGISTERS;
    size_t count = (size_t)PFL_MIN((activation->cfa - activation->sp) / sizeof *slots,
                                   PFL_PYTHON_PLACES - PFL_REGISTERS);
    for (size_t i = 0; i < count; i++)
        if (!pfl_memory_peek(memory, activation->sp + i * sizeof *slots, &slots[i]))
            slots[i] = 0;
    for (size_t i = 0; i < PFL_REGISTERS; i++) {
        uint64_t index = (activation->cfa - build->saves[i] - activation->sp) / sizeof *slots;
        if (index < count)
            slots[index] = 0;
    }
    activation->count = PFL_REGISTERS + count;
}

static void add_activation(struct pfl_python_binary *binary, const struct pfl_walker *walk,
                           uint64_t address)
{
    const struct pfl_frame *frame = &walk->frame;
    if (!pfl_vector_reserve(&binary->activations, binary->activations.count + 1) ||
        !binary->activations.items)
        return;
    struct pfl_python_activation *activation =
        &binary->activations.items[binary->activations.count++];
    activation->entry = walk->chain->count - 1;
    activation->site = frame->interrupted ? 0 : address;
    activation->is_starting =
        frame->interrupted && address - binary->build.parts[0].start < PROLOGUE;
    activation->sp = frame->registers.values[frame->arch->sp];
    activation->cfa = 0;
    activation->count = PFL_REGISTERS;
    for (unsigned i = 0; i < PFL_REGISTERS; i++)
        if (!(frame->interrupted || binary->build.saves[i]) ||
            !pfl_registers_get(&frame->registers, i, &activation->words[i]))
            activation->words[i] = 0;
}

/* An evaluator's slots are copied at its caller, when the step has fetched any beyond the copy. */
static enum pfl_step visit(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_python_binary *binary = process->shared;
    const struct pfl_frame *frame = &walk->frame;
    size_t count = binary->activations.count;
    struct pfl_python_activation *last = count ? &binary->activations.items[count - 1] : NULL;
    if (last && !last->cfa) {
        last->cfa = frame->registers.values[frame->arch->sp];
        copy_slots(last, &binary->build, frame->memory);
        if (frame->site.binary->kind == PFL_BINARY_MEMORY) /* a trampoline of python -X perf */
            pfl_splice_edit(process->splice, walk->chain, walk->chain->count - 1, PFL_EDIT_REMOVE,
                            0);
    }
    uint64_t address = frame->registers.values[frame->arch->pc] - process->bias;
    if (pfl_python_is_evaluator(&binary->build, address - !frame->interrupted))
        add_activation(binary, walk, address);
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
    .recognise = recognise,
    .open = open_binary,
    .close = close_binary,
    .attach = attach,
    .detach = detach,
    .begin = begin,
    .visit = visit,
    .finish = finish,
    .is_plumbing = pfl_python_is_plumbing,
};
