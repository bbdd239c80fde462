#include "language/cpython/stack.h"

#include "base/clock.h"
#include "language/cpython/thread_name.h"

#define NAMING_PAUSE (100 * PFL_MILLISECOND)
#define PAUSE_PER_FRAME                                                       \
    (PFL_MILLISECOND / 100) /* between reads, so that deep stacks cost little \
                             */

enum {
    MOST_READS = 3, /* for a sample whose callers no read has shown yet */
};

/* The activations are taken from the outermost inwards, since each tells about the next. */
struct descent {
    struct pfl_language_process *process;
    struct pfl_python_binary *binary;
    struct pfl_python_process *python;
    struct pfl_python_thread *thread;
    const struct pfl_chain *chain;
    unsigned reads;
    struct pfl_python_leaf leaf;
    uint64_t outer_pointer;
};

static void name_thread(const struct descent *descent, const struct pfl_python_frame *root)
{
    const struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_thread *thread = descent->thread;
    char name[PFL_PYTHON_LONGEST_TEXT];
    if (codes->now < thread->next_naming)
        return;
    thread->next_naming = codes->now + NAMING_PAUSE;
    if (!pfl_python_read_thread_name(&codes->heap, root, name))
        return;
    uint64_t hash = pfl_hash_bytes(name, strlen(name));
    if (hash != thread->name_hash)
        pfl_language_name_thread(descent->process, name);
    thread->name_hash = hash;
}

/* False if the sample has had all its reads. */
static bool read_thread(struct descent *descent)
{
    struct pfl_python_binary *binary = descent->binary;
    struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_thread *thread = descent->thread;
    const struct pfl_python_frames *frames = &binary->reading.frames;
    const struct pfl_python_activation *outermost =
        &binary->activations.items[binary->activations.count - 1];
    while (descent->reads < MOST_READS) {
        descent->reads++;
        if (!pfl_python_thread_read(thread, codes, outermost, &binary->reading))
            continue;
        thread->next_read = codes->now + frames->count * PAUSE_PER_FRAME;
        descent->leaf.thread_state = thread->state;
        name_thread(descent, &frames->items[frames->count - 1]);
        if (pfl_python_has_data_stack(codes->heap.layout))
            pfl_python_sightings_add(&descent->python->sightings, codes, thread->state, frames);
        return true;
    }
    return false;
}

static void edit(const struct descent *descent, const struct pfl_python_activation *activation,
                 enum pfl_edit_kind kind, uint64_t value)
{
    if (value)
        pfl_splice_edit(descent->process->splice, descent->chain, activation->entry, kind, value);
}

/*
 * An evaluator that is starting or ending has no Python frame. Its registers are then its caller's,
 * or lead to the frame on the C stack that marks its entry.
 */
static bool is_idle(const struct descent *descent, const struct pfl_python_activation *activation,
                    const struct pfl_python_finding *finding)
{
    return (finding->frame >= activation->sp && finding->frame < activation->cfa &&
            (!finding->position.code || finding->position.code->is_shim)) ||
           (!activation->site && finding->pointer && finding->pointer == descent->outer_pointer);
}

static bool find_callers(struct descent *descent, const struct pfl_python_finding *finding)
{
    const struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_callers *callers = &descent->binary->callers;
    struct pfl_python_leaf *leaf = &descent->leaf;
    leaf->code = finding->position.code;
    leaf->is_in_generator = pfl_python_codes_is_in_generator(codes, finding->position);
    leaf->address = finding->frame;
    leaf->is_returning = finding->is_returning;
    if (leaf->is_in_generator && codes->heap.layout->frame.is_entry) {
        callers->count = 0; /* 3.11 resumes generators only from C */
        callers->end = leaf->outer_end;
        return true;
    }
    while (!pfl_python_sightings_callers(&descent->python->sightings, leaf, callers))
        if (!read_thread(descent))
            return false;
    return true;
}

static void splice_callers(struct descent *descent, const struct pfl_python_activation *activation,
                           const struct pfl_python_finding *finding)
{
    const struct pfl_python_callers *callers = &descent->binary->callers;
    bool is_found = find_callers(descent, finding);
    descent->leaf.outer_end = is_found ? callers->end : 0;
    if (!is_found) {
        edit(descent, activation, PFL_EDIT_CUT, PERFLET_TRUNCATION_RUNTIME);
        return;
    }
    edit(descent, activation, PFL_EDIT_INFER, PFL_INFERENCE_LATER_READ);
    for (size_t i = 0; i < callers->count; i++)
        edit(descent, activation, PFL_EDIT_ADD, callers->frames[i]);
}

static void splice_activation(struct descent *descent,
                              const struct pfl_python_activation *activation)
{
    struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_finding finding = pfl_python_places_find(
        &descent->binary->places, codes, &descent->python->sightings, activation);
    if (is_idle(descent, activation, &finding))
        return;
    if (!finding.position.code && finding.frame)
        finding = (struct pfl_python_finding){pfl_python_frame_position(codes, finding.frame),
                                              .frame = finding.frame};

    if (!finding.position.code) {
        edit(descent, activation, PFL_EDIT_CUT, PERFLET_TRUNCATION_RUNTIME);
        descent->leaf.outer_end = 0;
    } else {
        if (!finding.is_exact)
            edit(descent, activation, PFL_EDIT_INFER, PFL_INFERENCE_LATER_READ);
        edit(descent, activation, PFL_EDIT_ADD, pfl_python_codes_frame(codes, finding.position));
        if (pfl_python_has_data_stack(codes->heap.layout))
            splice_callers(descent, activation, &finding);
    }
    descent->leaf.knows_outer = finding.position.code;
    descent->leaf.outer = finding.position.code;
    descent->outer_pointer = finding.pointer;
}

void pfl_python_splice_stack(struct pfl_language_process *process, const struct pfl_chain *chain,
                             bool has_root)
{
    struct pfl_python_binary *binary = process->shared;
    struct pfl_python_process *python = process->state;
    struct pfl_python_thread *thread = pfl_python_threads_get(&python->threads, process->tid);
    struct descent descent = {process, binary, python, thread, chain, .leaf.knows_outer = has_root};
    if (!thread) {
        process->splice->has_failed = true;
        return;
    }
    descent.leaf.thread_state = thread->state;
    process->needs_prompt_reads = pfl_python_has_data_stack(binary->build.layout);
    if (python->codes.now >= thread->next_read)
        read_thread(&descent);
    for (size_t i = binary->activations.count; i--;)
        splice_activation(&descent, &binary->activations.items[i]);
}
