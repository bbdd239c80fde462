#include "language/cpython/stack.h"

#include "base/clock.h"
#include "language/cpython/thread_name.h"

#define NAMING_PAUSE (100 * PFL_MILLISECOND)
#define PAUSE_PER_FRAME (PFL_MILLISECOND / 100) /* between reads, so deep stacks cost little */

enum {
    MOST_FAILURES = 3,
    MOST_READS = 16, /* for a sample whose callers no read has shown yet */
};

/* The activations are taken from the outermost inwards, since each tells about the next. */
struct descent {
    struct pfl_language_process *process;
    struct pfl_python_binary *binary;
    struct pfl_python_process *python;
    struct pfl_python_thread *thread;
    const struct pfl_chain *chain;
    unsigned reads;
    bool has_frames;     /* the last of them succeeded */
    uint64_t last_place; /* where the last read found the thread */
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

static void note_frames(const struct descent *descent, const struct pfl_python_frames *frames)
{
    struct pfl_python_process *python = descent->python;
    name_thread(descent, &frames->items[frames->count - 1]);
    if (pfl_python_has_data_stack(python->codes.heap.layout))
        pfl_python_sightings_add(&python->sightings, &python->codes, descent->thread->state,
                                 frames);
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
    for (unsigned failures = 0; failures < MOST_FAILURES && descent->reads < MOST_READS;
         failures++) {
        descent->reads++;
        descent->has_frames = pfl_python_thread_read(thread, codes, outermost, &binary->reading);
        if (!descent->has_frames)
            continue;
        uint64_t place = frames->items[0].address + frames->items[0].position.offset;
        if (place == descent->last_place) /* it is not running, so more reads would show no more */
            descent->reads += MOST_READS / 2;
        descent->last_place = place;
        thread->next_read = codes->now + frames->count * PAUSE_PER_FRAME;
        descent->leaf.thread_state = thread->state;

        note_frames(descent, frames);
        return true;
    }
    descent->reads = MOST_READS;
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
    const struct pfl_python_code *code = finding->position.code;
    if (finding->frame >= activation->sp && finding->frame < activation->cfa)
        return !code || code->is_shim;
    return code
               ? !activation->site && finding->pointer && finding->pointer == descent->outer_pointer
               : activation->is_starting;
}

static bool is_plausible(const struct descent *descent, const struct pfl_python_finding *finding)
{
    const struct pfl_python_code *code = finding->position.code;
    return code &&
           (code->is_generator || pfl_python_sightings_have(&descent->python->sightings, code,
                                                            finding->frame, finding->is_returning));
}

static bool find_callers(struct descent *descent, const struct pfl_python_finding *finding)
{
    const struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_callers *callers = &descent->binary->callers;
    struct pfl_python_leaf *leaf = &descent->leaf;
    leaf->code = finding->position.code;
    leaf->is_in_generator =
        leaf->code && pfl_python_codes_is_in_generator(codes, finding->position);
    leaf->address = finding->frame;
    leaf->is_returning = finding->is_returning;
    if (leaf->is_in_generator && codes->heap.layout->frame.is_entry) {
        callers->count = 0; /* 3.11 resumes generators only from C */
        callers->end = leaf->outer_end;
        return true;
    }
    while (!pfl_python_sightings_callers(&descent->python->sightings, codes, leaf, callers))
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

/* Where the thread's frame at that address is now, if it still has one. */
static struct pfl_python_position later_position(struct descent *descent, uint64_t address)
{
    const struct pfl_python_frames *frames = &descent->binary->reading.frames;
    if (!descent->reads)
        read_thread(descent);
    for (size_t i = 0; descent->has_frames && i < frames->count; i++)
        if (frames->items[i].address == address)
            return frames->items[i].position;
    return (struct pfl_python_position){0};
}

static void splice_activation(struct descent *descent,
                              const struct pfl_python_activation *activation)
{
    struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_finding finding = pfl_python_places_find(
        &descent->binary->places, codes, &descent->python->sightings, activation);
    if (is_idle(descent, activation, &finding))
        return;

    /* While a function returns, the evaluator has no pointer into it, or only stale ones. */
    bool may_be_returning = activation == descent->binary->activations.items && finding.frame;
    if (may_be_returning && !finding.is_exact && !finding.is_likely &&
        !is_plausible(descent, &finding))
        finding.position.code = NULL;
    if (!finding.position.code && finding.frame && activation->site)
        finding = (struct pfl_python_finding){later_position(descent, finding.frame),
                                              .frame = finding.frame};

    const struct pfl_python_code *code = finding.position.code;
    if (!code && !may_be_returning)
        edit(descent, activation, PFL_EDIT_CUT, PERFLET_TRUNCATION_RUNTIME);
    if (!finding.is_exact)
        edit(descent, activation, PFL_EDIT_INFER, PFL_INFERENCE_LATER_READ);
    if (code && !finding.is_returning)
        edit(descent, activation, PFL_EDIT_ADD, pfl_python_codes_frame(codes, finding.position));
    if (pfl_python_has_data_stack(codes->heap.layout))
        splice_callers(descent, activation, &finding);
    descent->leaf.knows_outer = code;
    descent->leaf.outer = code;
    descent->outer_pointer = finding.pointer;
}

/* The activation that runs the first of some frames, if all the others can have theirs too. */
static const struct pfl_python_activation *align(const struct descent *descent,
                                                 const struct pfl_python_frames *frames)
{
    size_t entries = 0;
    for (size_t i = 0; i < frames->count; i++)
        entries += frames->items[i].is_entry;
    size_t left = descent->binary->activations.count;
    pfl_vector_each (activation, &descent->binary->activations) {
        if (frames->c_address >= activation->sp && frames->c_address < activation->cfa)
            return entries == left || (entries > left && !descent->leaf.knows_outer) ? activation
                                                                                     : NULL;
        left--;
    }
    return NULL;
}

/* Takes the frames that were copied at the instant of the sample, if there are any. */
static bool splice_copy(struct descent *descent, const struct perflet_record *record)
{
    struct pfl_python_binary *binary = descent->binary;
    struct pfl_python_codes *codes = &descent->python->codes;
    struct pfl_python_frames *frames = &binary->reading.frames;
    const struct pfl_list_copy *copy = pfl_list_copier_find(descent->process->copier, record);
    const struct pfl_python_activation *activation =
        copy && pfl_python_frames_take(frames, codes, copy) ? align(descent, frames) : NULL;
    if (!activation)
        return false;
    note_frames(descent, frames);
    const struct pfl_python_activation *end = binary->activations.items + binary->activations.count;
    for (const struct pfl_python_frame *frame = frames->items; activation < end; frame++) {
        if (codes->now < frame->position.code->doubtful_until)
            edit(descent, activation, PFL_EDIT_INFER, PFL_INFERENCE_LATER_READ);
        edit(descent, activation, PFL_EDIT_ADD, pfl_python_codes_frame(codes, frame->position));
        activation += frame->is_entry;
    }
    return true;
}

static void splice_inferred(struct descent *descent)
{
    if (descent->python->codes.now >= descent->thread->next_read)
        read_thread(descent);
    descent->leaf.thread_state = descent->thread->state;
    for (size_t i = descent->binary->activations.count; i--;)
        splice_activation(descent, &descent->binary->activations.items[i]);
}

void pfl_python_splice_stack(struct pfl_language_process *process,
                             const struct perflet_record *record, const struct pfl_chain *chain,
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
    size_t known = python->codes.bytes;
    bool is_copied = splice_copy(&descent, record);
    if (!is_copied)
        splice_inferred(&descent);

    /* Where new code keeps coming, as during imports, it may also soon be freed. */
    process->needs_prompt_reads = python->codes.bytes != known ||
                                  (!is_copied && pfl_python_has_data_stack(binary->build.layout));
}
