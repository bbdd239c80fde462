#include "language/cpython/sightings.h"

enum {
    MOST_KEYS = 1 << 18,
    REMEMBERED_CALLS = 12, /* of one function */
    MOST_STRUNG_CALLS = 16,
    MOST_TRIES = 400,
};

/* A frame with all its callers. Equal ones are shared, so they form a tree. */
struct sighting {
    const struct pfl_python_code *code;
    const struct sighting *caller;
    uint64_t call; /* the caller's function and line */
    uint64_t base; /* the end of the data stack without it, or 0 */
    const struct pfl_python_code *outer;
    bool is_entry, is_in_generator;
};

/* Sightings of one function with different calls, the latest first. */
struct calls {
    const struct sighting *items[REMEMBERED_CALLS];
};

enum key_kind {
    SAME,            /* of the sighting itself */
    CALLS,           /* leads to a struct calls; the others lead to the latest such sighting */
    AT_ADDRESS,      /* of its frame */
    ON_BASE,         /* for a generator, whose frame is elsewhere */
    ABOVE_ADDRESS,   /* of its caller's frame */
    IN_THREAD_STATE, /* for a generator */
};

/* In keys, it stands for any outer function. */
static const struct pfl_python_code any_outer;

static uint64_t key_of(enum key_kind kind, const struct pfl_python_code *code, uint64_t number,
                       const void *other)
{
    return pfl_hash(pfl_hash(pfl_hash((uintptr_t)code + kind) + number) + (uintptr_t)other);
}

void pfl_python_sightings_clear(struct pfl_python_sightings *sightings)
{
    pfl_arena_free(&sightings->arena);
    pfl_map_free(&sightings->map);
}

bool pfl_python_sightings_are_full(const struct pfl_python_sightings *sightings)
{
    return sightings->map.count > MOST_KEYS;
}

static uint64_t size_of(const struct sighting *sighting)
{
    return sighting->is_in_generator ? 0 : sighting->code->frame_size;
}

/* NULL without memory. */
static const struct sighting *intern(struct pfl_python_sightings *sightings,
                                     const struct sighting *wanted)
{
    uint64_t traits = pfl_hash(wanted->call + wanted->is_entry) + wanted->base;
    uint64_t key = key_of(SAME, wanted->code, traits + wanted->is_in_generator, wanted->caller);
    const struct sighting *found = pfl_map_get_pointer(&sightings->map, key);
    if (found)
        return found;
    found = pfl_arena_copy(&sightings->arena, wanted, sizeof *wanted);
    return found && pfl_map_set_pointer(&sightings->map, key, found) ? found : NULL;
}

static void note_call(struct pfl_python_sightings *sightings, const struct sighting *sighting)
{
    uint64_t key = key_of(CALLS, sighting->code, sighting->is_in_generator, NULL);
    struct calls *calls = pfl_map_get_pointer(&sightings->map, key);
    if (!calls) {
        calls = pfl_arena_allocate(&sightings->arena, sizeof *calls);
        if (!calls || !pfl_map_set_pointer(&sightings->map, key, calls))
            return;
    }
    for (size_t i = 0; i < REMEMBERED_CALLS && sighting; i++) {
        const struct sighting *moved = calls->items[i];
        calls->items[i] = sighting;
        bool is_same = moved && moved->call == calls->items[0]->call &&
                       moved->is_entry == calls->items[0]->is_entry;
        sighting = is_same ? NULL : moved;
    }
}

static void note(struct pfl_python_sightings *sightings, const struct sighting *sighting,
                 enum key_kind kind, uint64_t number)
{
    struct pfl_map *map = &sightings->map;
    pfl_map_set_pointer(map, key_of(kind, sighting->code, number, sighting->outer), sighting);
    pfl_map_set_pointer(map, key_of(kind, sighting->code, number, &any_outer), sighting);
}

void pfl_python_sightings_add(struct pfl_python_sightings *sightings,
                              struct pfl_python_codes *codes, uint64_t thread_state,
                              const struct pfl_python_frames *frames)
{
    const struct sighting *caller = NULL;
    for (size_t i = frames->count; i--;) {
        const struct pfl_python_frame *frame = &frames->items[i];
        struct sighting wanted = {frame->position.code, caller, .is_entry = frame->is_entry,
                                  .is_in_generator = frame->is_in_generator};
        if (caller) {
            wanted.call = pfl_python_codes_frame(codes, frame[1].position);
            wanted.base = caller->base ? caller->base + size_of(caller) : 0;
            wanted.outer = frame->is_entry ? caller->code : caller->outer;
        }
        wanted.base = frame->is_in_generator ? wanted.base : frame->address;
        const struct sighting *sighting = intern(sightings, &wanted);
        if (!sighting)
            return;

        note_call(sightings, sighting);
        note(sightings, sighting, AT_ADDRESS, frame->address);
        if (!frame->is_entry)
            note(sightings, sighting, ABOVE_ADDRESS, frame[1].address);
        if (frame->is_in_generator) {
            note(sightings, sighting, ON_BASE, sighting->base);
            note(sightings, sighting, IN_THREAD_STATE, thread_state);
        }
        caller = sighting;
    }
}

bool pfl_python_sightings_have(const struct pfl_python_sightings *sightings,
                               const struct pfl_python_code *code, uint64_t address,
                               bool is_callers)
{
    return pfl_map_get(&sightings->map,
                       key_of(is_callers ? ABOVE_ADDRESS : AT_ADDRESS, code, address, &any_outer));
}

struct search {
    const struct pfl_map *map;
    const struct pfl_python_leaf *leaf;
    struct pfl_python_callers *callers;
    unsigned tries;
};

/* Appends the callers of the latest such sighting, if there is one. */
static bool take_sighting(struct search *search, enum key_kind kind,
                          const struct pfl_python_code *code, uint64_t number)
{
    const struct pfl_python_leaf *leaf = search->leaf;
    struct pfl_python_callers *callers = search->callers;
    const struct sighting *sighting = pfl_map_get_pointer(
        search->map, key_of(kind, code, number, leaf->knows_outer ? leaf->outer : &any_outer));
    for (const struct sighting *each = sighting; each && !each->is_entry; each = each->caller) {
        if (callers->count == PFL_COUNT(callers->frames))
            return false;
        callers->frames[callers->count++] = each->call;
    }
    return sighting;
}

static const struct calls *calls_of(const struct search *search, const struct pfl_python_code *code,
                                    bool is_in_generator)
{
    static const struct calls none;
    const struct calls *calls =
        pfl_map_get_pointer(search->map, key_of(CALLS, code, is_in_generator, NULL));
    return calls ? calls : &none;
}

static bool may_be_entry(const struct pfl_python_leaf *leaf, const struct sighting *call,
                         uint64_t base)
{
    return leaf->outer_end ? base == leaf->outer_end : leaf->outer && call->outer == leaf->outer;
}

/* Appends callers for a frame that the data stack had `base` under. */
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_STRUNG_CALLS deep
static bool take_callers(struct search *search, const struct pfl_python_code *code,
                         bool is_in_generator, uint64_t base)
{
    struct pfl_python_callers *callers = search->callers;
    size_t count = callers->count;
    if (take_sighting(search, is_in_generator ? ON_BASE : AT_ADDRESS, code, base))
        return true;
    const struct calls *calls = calls_of(search, code, is_in_generator);
    for (size_t i = 0; i < REMEMBERED_CALLS && calls->items[i] && count < MOST_STRUNG_CALLS; i++) {
        const struct sighting *call = calls->items[i];
        callers->count = count;
        if (call->is_entry && may_be_entry(search->leaf, call, base))
            return true;
        if (call->is_entry || search->tries++ >= MOST_TRIES)
            continue;
        callers->frames[callers->count++] = call->call;
        if (take_callers(search, call->caller->code, call->caller->is_in_generator,
                         base - size_of(call->caller)))
            return true;
    }
    callers->count = count;
    return !is_in_generator && base == search->leaf->outer_end;
}

static bool take_callers_of_returning(struct search *search)
{
    const struct pfl_python_leaf *leaf = search->leaf;
    if (take_sighting(search, ABOVE_ADDRESS, leaf->code, leaf->address))
        return true;
    const struct calls *calls = calls_of(search, leaf->code, leaf->is_in_generator);
    for (size_t i = 0; i < REMEMBERED_CALLS && calls->items[i]; i++) {
        const struct sighting *call = calls->items[i];
        search->callers->frames[0] = call->call;
        search->callers->count = 1;
        if (!call->is_entry && !call->caller->is_in_generator &&
            take_callers(search, call->caller->code, false, leaf->address))
            return true;
    }
    search->callers->count = 0;
    return false;
}

bool pfl_python_sightings_callers(const struct pfl_python_sightings *sightings,
                                  const struct pfl_python_leaf *leaf,
                                  struct pfl_python_callers *callers)
{
    struct search search = {&sightings->map, leaf, callers, 0};
    callers->count = callers->end = 0;
    if (leaf->is_returning && take_callers_of_returning(&search))
        return true;
    if (leaf->is_in_generator)
        return take_sighting(&search, AT_ADDRESS, leaf->code, leaf->address) ||
               take_sighting(&search, IN_THREAD_STATE, leaf->code, leaf->thread_state);
    if (!leaf->address || leaf->is_returning)
        return false;
    callers->end = leaf->address + leaf->code->frame_size;
    return take_callers(&search, leaf->code, false, leaf->address);
}
