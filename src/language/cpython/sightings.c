#include "language/cpython/sightings.h"

enum {
    MOST_KEYS = 1 << 18,
    REMEMBERED = 12,
    MOST_STRUNG_CALLS = 12,
    MOST_TRIES = 2000,
};

/* A frame with all its callers. Equal ones are shared, so they form a tree. */
struct pfl_python_sighting {
    const struct pfl_python_code *code;
    const struct pfl_python_sighting *caller;
    uint64_t call; /* the caller's function and line */
    uint64_t base; /* the end of the data stack without it, or 0 */
    const struct pfl_python_code *outer;
    bool is_entry, is_in_generator;
};

/* Sightings that have something in common, the latest first. */
struct recent {
    const struct pfl_python_sighting *items[REMEMBERED];
};

enum key_kind {
    SAME,      /* of the sighting itself */
    CALLS,     /* a struct recent, of one function with different callers */
    ENDING_AT, /* likewise, of different functions whose frames end at one address */

    /* These lead to the latest such sighting. */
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
    pfl_vector_free(&sightings->latest);
}

bool pfl_python_sightings_are_full(const struct pfl_python_sightings *sightings)
{
    return sightings->map.count > MOST_KEYS;
}

static uint64_t size_of(const struct pfl_python_sighting *sighting)
{
    return sighting->is_in_generator ? 0 : sighting->code->frame_size;
}

/* NULL without memory. */
static const struct pfl_python_sighting *intern(struct pfl_python_sightings *sightings,
                                                const struct pfl_python_sighting *wanted)
{
    uint64_t traits = pfl_hash(wanted->call + wanted->is_entry) + wanted->base;
    uint64_t key = key_of(SAME, wanted->code, traits + wanted->is_in_generator, wanted->caller);
    const struct pfl_python_sighting *found = pfl_map_get_pointer(&sightings->map, key);
    if (found)
        return found;
    found = pfl_arena_copy(&sightings->arena, wanted, sizeof *wanted);
    return found && pfl_map_set_pointer(&sightings->map, key, found) ? found : NULL;
}

static const struct pfl_python_code *called_by(const struct pfl_python_sighting *sighting)
{
    return sighting->is_entry ? NULL : sighting->caller->code;
}

static const struct pfl_python_code *code_of(const struct pfl_python_sighting *sighting)
{
    return sighting->code;
}

/* Puts a sighting at the front of a list, in place of the one that has the same trait. */
static void remember(struct pfl_python_sightings *sightings, uint64_t key,
                     const struct pfl_python_sighting *sighting,
                     const struct pfl_python_code *(*trait)(const struct pfl_python_sighting *))
{
    struct recent *recent = pfl_map_get_pointer(&sightings->map, key);
    if (!recent) {
        recent = pfl_arena_allocate(&sightings->arena, sizeof *recent);
        if (!recent || !pfl_map_set_pointer(&sightings->map, key, recent))
            return;
    }
    for (size_t i = 0; i < REMEMBERED && sighting; i++) {
        const struct pfl_python_sighting *moved = recent->items[i];
        recent->items[i] = sighting;
        sighting = moved && trait(moved) == trait(recent->items[0]) ? NULL : moved;
    }
}

static void note(struct pfl_python_sightings *sightings, const struct pfl_python_sighting *sighting,
                 enum key_kind kind, uint64_t number)
{
    struct pfl_map *map = &sightings->map;
    pfl_map_set_pointer(map, key_of(kind, sighting->code, number, sighting->outer), sighting);
    pfl_map_set_pointer(map, key_of(kind, sighting->code, number, &any_outer), sighting);
}

/* Leaves in `latest` the outer frames that have not moved since. They need no new notes. */
static void keep_unmoved(struct pfl_python_sightings *sightings, uint64_t thread_state,
                         const struct pfl_python_frames *frames)
{
    size_t most = thread_state == sightings->thread_state
                      ? PFL_MIN(sightings->latest.count, frames->count)
                      : 0;
    size_t count = 0;
    for (; count < most; count++) {
        const struct pfl_python_sighted *old = &sightings->latest.items[count];
        const struct pfl_python_frame *frame = &frames->items[frames->count - 1 - count];
        if (old->address != frame->address || old->offset != frame->position.offset ||
            old->sighting->code != frame->position.code ||
            old->sighting->is_entry != frame->is_entry)
            break;
    }
    sightings->latest.count = count;
    sightings->thread_state = thread_state;
}

void pfl_python_sightings_add(struct pfl_python_sightings *sightings,
                              struct pfl_python_codes *codes, uint64_t thread_state,
                              const struct pfl_python_frames *frames)
{
    keep_unmoved(sightings, thread_state, frames);
    size_t kept = sightings->latest.count;
    const struct pfl_python_sighting *caller =
        kept ? sightings->latest.items[kept - 1].sighting : NULL;
    for (size_t i = frames->count - kept; i--;) {
        const struct pfl_python_frame *frame = &frames->items[i];
        struct pfl_python_sighting wanted = {frame->position.code, caller,
                                             .is_entry = frame->is_entry,
                                             .is_in_generator = frame->is_in_generator};
        if (caller) {
            wanted.call = pfl_python_codes_frame(codes, frame[1].position);
            wanted.base = caller->base ? caller->base + size_of(caller) : 0;
            wanted.outer = frame->is_entry ? caller->code : caller->outer;
        }
        wanted.base = frame->is_in_generator ? wanted.base : frame->address;
        const struct pfl_python_sighting *sighting = intern(sightings, &wanted);
        if (!sighting || !pfl_vector_push(&sightings->latest,
                                          (struct pfl_python_sighted){sighting, frame->address,
                                                                      frame->position.offset}))
            return;

        remember(sightings, key_of(CALLS, sighting->code, sighting->is_in_generator, NULL),
                 sighting, called_by);
        remember(sightings,
                 key_of(ENDING_AT, NULL, sighting->base + size_of(sighting), sighting->outer),
                 sighting, code_of);
        note(sightings, sighting, AT_ADDRESS, frame->address);
        pfl_map_set_pointer(&sightings->map,
                            key_of(AT_ADDRESS, NULL, frame->address, sighting->outer), sighting);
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
    size_t most_strung;
    unsigned tries;
};

static bool take_callers_of(struct pfl_python_callers *callers,
                            const struct pfl_python_sighting *sighting)
{
    for (; !sighting->is_entry; sighting = sighting->caller) {
        if (callers->count == PFL_COUNT(callers->frames))
            return false;
        callers->frames[callers->count++] = sighting->call;
    }
    return true;
}

static const void *look_up(const struct search *search, enum key_kind kind,
                           const struct pfl_python_code *code, uint64_t number)
{
    const struct pfl_python_leaf *leaf = search->leaf;
    return pfl_map_get_pointer(
        search->map, key_of(kind, code, number, leaf->knows_outer ? leaf->outer : &any_outer));
}

/* Appends the callers of the latest such sighting, if there is one. */
static bool take_sighting(struct search *search, enum key_kind kind,
                          const struct pfl_python_code *code, uint64_t number)
{
    const struct pfl_python_sighting *sighting = look_up(search, kind, code, number);
    return sighting && take_callers_of(search->callers, sighting);
}

static const struct recent *calls_of(const struct search *search,
                                     const struct pfl_python_code *code, bool is_in_generator)
{
    static const struct recent none;
    const struct recent *calls =
        pfl_map_get_pointer(search->map, key_of(CALLS, code, is_in_generator, NULL));
    return calls ? calls : &none;
}

static bool may_be_entry(const struct pfl_python_leaf *leaf, const struct pfl_python_sighting *call,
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
    const struct recent *calls = calls_of(search, code, is_in_generator);
    for (size_t i = 0; i < REMEMBERED && calls->items[i] && count < search->most_strung; i++) {
        const struct pfl_python_sighting *call = calls->items[i];
        callers->count = count;
        if (call->is_entry && may_be_entry(search->leaf, call, base))
            return true;
        if (call->is_entry || base < search->leaf->outer_end + size_of(call->caller) ||
            search->tries++ >= MOST_TRIES)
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
    const struct recent *calls = calls_of(search, leaf->code, leaf->is_in_generator);
    for (size_t i = 0; i < REMEMBERED && calls->items[i]; i++) {
        const struct pfl_python_sighting *call = calls->items[i];
        search->callers->frames[0] = call->call;
        search->callers->count = 1;
        if (!call->is_entry && !call->caller->is_in_generator &&
            take_callers(search, call->caller->code, false, leaf->address))
            return true;
    }
    search->callers->count = 0;
    return false;
}

static bool take_callers_of_leaf(struct search *search)
{
    const struct pfl_python_leaf *leaf = search->leaf;
    if (!leaf->code)
        return take_sighting(search, AT_ADDRESS, NULL, leaf->address) ||
               (leaf->address && leaf->address == leaf->outer_end);
    if (leaf->is_returning && take_callers_of_returning(search))
        return true;
    if (leaf->is_in_generator)
        return take_sighting(search, AT_ADDRESS, leaf->code, leaf->address) ||
               take_sighting(search, IN_THREAD_STATE, leaf->code, leaf->thread_state);
    if (!leaf->address || leaf->is_returning)
        return false;
    search->callers->end = leaf->address + leaf->code->frame_size;
    return take_callers(search, leaf->code, false, leaf->address);
}

static bool take_if_referring(const struct search *search, const struct pfl_python_codes *codes,
                              const struct pfl_python_sighting *caller)
{
    if (!caller || !pfl_python_codes_refers_to(codes, caller->code, search->leaf->code))
        return false;
    search->callers->frames[0] = pfl_python_codes_lineless_frame(codes, caller->code);
    search->callers->count = 1;
    return take_callers_of(search->callers, caller);
}

/* For a function so short that no read has met it under this caller. */
static bool take_referring_caller(const struct search *search, const struct pfl_python_codes *codes)
{
    const struct pfl_python_leaf *leaf = search->leaf;
    if (!leaf->code || leaf->is_in_generator)
        return false;
    if (leaf->is_returning)
        return take_if_referring(search, codes, look_up(search, AT_ADDRESS, NULL, leaf->address));
    const struct recent *below = look_up(search, ENDING_AT, NULL, leaf->address);
    for (size_t i = 0; below && i < REMEMBERED; i++)
        if (take_if_referring(search, codes, below->items[i]))
            return true;
    return false;
}

bool pfl_python_sightings_callers(const struct pfl_python_sightings *sightings,
                                  const struct pfl_python_codes *codes,
                                  const struct pfl_python_leaf *leaf,
                                  struct pfl_python_callers *callers)
{
    /* The fewer calls are strung together, the less likely is it that they fit by chance. */
    struct search search = {.map = &sightings->map, .leaf = leaf, .callers = callers};
    while (search.most_strung++ < MOST_STRUNG_CALLS && search.tries < MOST_TRIES) {
        callers->count = 0;
        callers->end = 0;
        if (take_callers_of_leaf(&search))
            return true;
    }
    return take_referring_caller(&search, codes);
}
