#include "language/cpython/live_frames.h"

enum {
    OWNED_BY_THREAD = 0,
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_C = 3, /* and 4 */
    PAGE = 4096,
    CHUNK_HEADER = 24, /* a data stack goes on in a new chunk when one is full */
    MOST_MISFITS = 16,
};

static struct pfl_python_position position_in(struct pfl_python_codes *codes, const uint8_t *header)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    struct pfl_python_code *code = pfl_python_codes_get(
        codes, pfl_python_u64(header, layout->frame.code) & ~(uint64_t)PFL_PYTHON_TAG_BITS);
    if (code && !pfl_python_has_data_stack(layout))
        return pfl_python_codes_locate(codes, code, code->bytecode);
    return pfl_python_codes_locate(codes, code, pfl_python_u64(header, layout->frame.instruction));
}

struct pfl_python_position pfl_python_frame_position(struct pfl_python_codes *codes,
                                                     uint64_t address)
{
    uint8_t header[PFL_PYTHON_FRAME_HEADER];
    if (!pfl_python_may_point(address) ||
        !pfl_language_read(codes->heap.process, address, sizeof header, header))
        return (struct pfl_python_position){0};
    return position_in(codes, header);
}

static bool may_call(const struct pfl_python_frame *caller, const struct pfl_python_frame *callee)
{
    return callee->is_entry || callee->is_in_generator || caller->is_in_generator ||
           callee->address == caller->address + caller->position.code->frame_size ||
           callee->address % PAGE == CHUNK_HEADER;
}

/* Adds the next frame outwards. False if it is no frame. */
static bool add_frame(struct pfl_python_frames *frames, struct pfl_python_codes *codes,
                      uint64_t address, const uint8_t *header)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    uint8_t owner = layout->frame.owner ? header[layout->frame.owner] : OWNED_BY_THREAD;
    struct pfl_python_frame *callee = frames->count ? &frames->items[frames->count - 1] : NULL;
    if (!layout->frame.is_entry && (owner == OWNED_BY_C || owner == OWNED_BY_C + 1)) {
        if (callee)
            callee->is_entry = true;
        if (callee && !frames->c_address)
            frames->c_address = address;
        return true;
    }

    struct pfl_python_frame frame = {
        .address = address,
        .position = position_in(codes, header),
        .is_in_generator = owner == OWNED_BY_GENERATOR,
        .is_entry = layout->frame.is_entry ? header[layout->frame.is_entry]
                                           : !pfl_python_has_data_stack(layout),
    };
    if (!frame.position.code || owner > OWNED_BY_GENERATOR)
        return false;
    frames->items[frames->count++] = frame;
    return true;
}

/* Drops what the thread had left by the time that the last frame was read. False if that is all. */
static bool drop_stale(struct pfl_python_frames *frames, const struct pfl_python_codes *codes)
{
    struct pfl_python_frame *items = frames->items;
    if (frames->count > 1 && !may_call(&items[frames->count - 1], &items[frames->count - 2])) {
        items[0] = items[frames->count - 1];
        frames->count = 1;
    }
    return frames->count != 1 || !pfl_python_codes_has_returned(codes, items[0].position);
}

static uint64_t read_pointer(struct pfl_snapshot *snapshot, uint64_t address)
{
    uint64_t word;
    bool is_read = pfl_snapshot_read(snapshot, address, sizeof word, &word);
    return is_read && pfl_python_may_point(word) ? word : 0;
}

bool pfl_python_frames_read(struct pfl_python_frames *frames, struct pfl_python_codes *codes,
                            struct pfl_snapshot *snapshot, uint64_t thread_state)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    uint64_t address = read_pointer(snapshot, thread_state + layout->thread.frame);
    frames->count = 0;
    frames->c_address = layout->frame.is_entry ? address : 0;
    if (address && layout->thread.has_cframe)
        address = read_pointer(snapshot, address + layout->thread.in_cframe);

    for (size_t steps = 0, misfits = 0; address; steps++) {
        uint8_t header[PFL_PYTHON_FRAME_HEADER];
        if (steps == PFL_PYTHON_MOST_FRAMES || misfits == MOST_MISFITS ||
            !pfl_python_may_point(address) ||
            !pfl_snapshot_read(snapshot, address, sizeof header, header))
            return false;
        if (!add_frame(frames, codes, address, header) || !drop_stale(frames, codes)) {
            frames->count = 0;
            misfits++;
        }
        address = pfl_python_u64(header, layout->frame.previous);
    }
    return frames->count && frames->items[frames->count - 1].is_entry;
}

void pfl_python_frames_watch(const struct pfl_python_heap *heap, uint64_t thread_state)
{
    const struct pfl_python_layout *layout = heap->layout;
    if (pfl_python_has_data_stack(layout))
        pfl_list_copier_watch(
            heap->process->copier, heap->process->tid,
            &(struct pfl_list_place){thread_state + layout->thread.frame, layout->thread.has_cframe,
                                     layout->thread.in_cframe, layout->frame.previous});
}

bool pfl_python_frames_take(struct pfl_python_frames *frames, struct pfl_python_codes *codes,
                            const struct pfl_list_copy *copy)
{
    frames->count = 0;
    frames->c_address = codes->heap.layout->frame.is_entry ? copy->holder : 0;
    for (size_t i = 0; i < copy->count; i++)
        if (!add_frame(frames, codes, copy->nodes[i].address, copy->nodes[i].bytes))
            return false;
    return frames->count && frames->items[frames->count - 1].is_entry;
}
