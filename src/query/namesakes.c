#include "query/namesakes.h"

#include <errno.h>

/* What is tried in turn to tell namesakes apart. */
enum {
    BY_NAME,
    BY_SIGNATURE,
    BY_PATH, /* the file's name; each further step adds one of its directories */
    BY_LINE = BY_PATH + 16,
    STEPS,
};

struct namesake {
    struct pfl_function_id identity;
    size_t number; /* of the identity */
    size_t run;    /* which profile it is from */

    const char *key; /* for the step that is being tried */
    int key_length;

    bool shows_signature;
    int path_step;      /* the last that told it from another, or 0 */
    unsigned long line; /* to show, or 0 */
};

struct namesake_search {
    struct pfl_namesakes *namesakes;
    const struct perflet_profile *profiles[2];
    size_t runs;
    struct pfl_map first_frames; /* by the address of a name */
    struct pfl_pool shared_names;
    struct pfl_map is_shared; /* by the address of a name */
    PFL_VECTOR(struct namesake) list;
};

static bool note_name(struct namesake_search *search, const struct perflet_frame *frame, size_t run)
{
    (void)run;
    const struct perflet_frame *first =
        pfl_map_get_pointer(&search->first_frames, (uintptr_t)frame->function);
    if (!first)
        return pfl_map_set_pointer(&search->first_frames, (uintptr_t)frame->function, frame);
    return (first->signature == frame->signature && first->declaration == frame->declaration) ||
           pfl_pool_string(&search->shared_names, frame->function);
}

static bool note_namesake(struct namesake_search *search, const struct perflet_frame *frame,
                          size_t run)
{
    if (!pfl_map_get(&search->is_shared, (uintptr_t)frame->function))
        return true;
    struct namesake namesake = {pfl_function_id_of(frame), search->list.count, .run = run};
    int number =
        pfl_pool_add(&search->namesakes->identities, &namesake.identity, sizeof namesake.identity);
    return number >= 0 &&
           ((size_t)number < search->list.count || pfl_vector_push(&search->list, namesake));
}

static bool visit_frames(struct namesake_search *search,
                         bool (*visit)(struct namesake_search *, const struct perflet_frame *,
                                       size_t run))
{
    for (size_t run = 0; run < search->runs; run++)
        pfl_vector_each (location, &search->profiles[run]->locations)
            for (const struct perflet_frame *frame = location->frame; frame;
                 frame = frame->inlined_into)
                if (!visit(search, frame, run))
                    return false;
    return true;
}

/* Each binary has its own copy of a name. */
static bool mark_shared_names(struct namesake_search *search)
{
    for (size_t i = 0; i < search->first_frames.capacity; i++) {
        struct pfl_map_slot slot = search->first_frames.slots[i];
        const char *name = (const char *)(uintptr_t)slot.key;
        if (slot.value && pfl_pool_find(&search->shared_names, name, strlen(name)) >= 0 &&
            !pfl_map_set(&search->is_shared, slot.key, 1))
            return false;
    }
    return true;
}

static void set_key(struct namesake *namesake, int step)
{
    const struct pfl_function_id *identity = &namesake->identity;
    const char *place = identity->declaration ?: "";
    const char *start = strrchr(place, ':') ?: strchr(place, '\0');
    const char *end = start;
    if (step == BY_NAME || step == BY_SIGNATURE) {
        start = step == BY_NAME ? identity->name : identity->signature ?: "";
        end = strchr(start, '\0');
    } else if (step == BY_LINE) {
        start += *start == ':';
        end = strchr(start, '\0');
    } else {
        for (int slashes = 0; start > place && (start[-1] != '/' || slashes++ < step - BY_PATH);)
            start--;
    }
    namesake->key = start;
    namesake->key_length = (int)(end - start);
}

/* Shorter keys come first, which sorts line numbers by their value. */
static int compare_keys(const void *left, const void *right)
{
    const struct namesake *a = left;
    const struct namesake *b = right;
    return PFL_COMPARE(a->key_length, b->key_length)
               ?: memcmp(a->key, b->key, (size_t)a->key_length);
}

static bool are_neighbours(const struct namesake *a, const struct namesake *b)
{
    return a->run == b->run && a->identity.binary == b->identity.binary;
}

/* Keys that differ only between binaries, or between the runs, are not needed. */
static bool keys_are_needed(const struct namesake *group, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            if (are_neighbours(&group[i], &group[j]) && compare_keys(&group[i], &group[j]))
                return true;
    return false;
}

/*
 * Lines move in a rebuild, but their order stays. So a comparison numbers the functions in the
 * order of their lines. If the runs did not sample equally many, they cannot be paired and stay
 * one.
 */
static void number_by_line(struct namesake *group, size_t count)
{
    size_t in_first_run = 0;
    for (size_t i = 0; i < count; i++)
        in_first_run += group[i].run == 0;
    if (in_first_run && in_first_run < count && 2 * in_first_run != count)
        return;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            group[i].line += are_neighbours(&group[i], &group[j]);
}

/* The group's members are alike in all earlier steps. */
// NOLINTNEXTLINE(misc-no-recursion): at most STEPS deep
static void tell_apart(struct namesake *group, size_t count, int step, bool is_comparison)
{
    for (; step < STEPS; step++) {
        for (size_t i = 0; i < count; i++)
            set_key(&group[i], step);
        if (step == BY_NAME || keys_are_needed(group, count))
            break;
    }
    if (step == STEPS)
        return;
    qsort(group, count, sizeof *group, compare_keys);
    for (size_t i = 0; i < count; i++) {
        group[i].shows_signature |= step == BY_SIGNATURE;
        if (step >= BY_PATH && (step < BY_LINE || !group[i].path_step))
            group[i].path_step = step < BY_LINE ? step : BY_PATH;
        if (step == BY_LINE && !is_comparison)
            group[i].line = strtoul(group[i].key, NULL, 10);
    }
    if (step == BY_LINE && is_comparison)
        number_by_line(group, count);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !compare_keys(&group[first], &group[end]);)
            end++;
        tell_apart(group + first, end - first, step + 1, is_comparison);
    }
}

static const char *spell(struct pfl_arena *arena, struct namesake *namesake, bool is_comparison)
{
    const struct pfl_function_id *identity = &namesake->identity;
    const char *signature = namesake->shows_signature ? identity->signature ?: "" : "";
    if (!namesake->path_step || !identity->declaration)
        return pfl_arena_format(arena, "%s%s", identity->name, signature);
    set_key(namesake, namesake->path_step);
    const char *before_line = !namesake->line ? "" : is_comparison ? " #" : ":";
    return pfl_arena_format(arena, "%s%s [%.*s%s%.0lu]", identity->name, signature,
                            namesake->key_length, namesake->key, before_line, namesake->line);
}

static bool spell_all(struct namesake_search *search)
{
    struct pfl_namesakes *namesakes = search->namesakes;
    if (!search->list.items || !pfl_vector_reserve(&namesakes->texts, search->list.count))
        return false;
    tell_apart(search->list.items, search->list.count, BY_NAME, search->runs > 1);
    pfl_vector_each (namesake, &search->list) {
        const char *text = spell(&namesakes->arena, namesake, search->runs > 1);
        if (!text || !namesakes->texts.items)
            return false;
        namesakes->texts.items[namesake->number] = text;
    }
    namesakes->texts.count = search->list.count;
    return true;
}

int pfl_namesakes_find(struct pfl_namesakes *namesakes, const struct perflet_profile *profile,
                       const struct perflet_profile *other)
{
    struct namesake_search search = {namesakes, {profile, other}, .runs = other ? 2 : 1};
    bool fits = visit_frames(&search, note_name);
    if (fits && search.shared_names.entries.count)
        fits = mark_shared_names(&search) && visit_frames(&search, note_namesake) &&
               spell_all(&search);
    pfl_map_free(&search.first_frames);
    pfl_pool_free(&search.shared_names);
    pfl_map_free(&search.is_shared);
    pfl_vector_free(&search.list);
    return fits ? 0 : -ENOMEM;
}

const char *pfl_namesakes_text(const struct pfl_namesakes *namesakes,
                               const struct perflet_frame *frame)
{
    struct pfl_function_id identity = pfl_function_id_of(frame);
    int number = namesakes->texts.count
                     ? pfl_pool_find(&namesakes->identities, &identity, sizeof identity)
                     : -ENOENT;
    return number < 0 ? frame->function : namesakes->texts.items[number];
}

void pfl_namesakes_free(struct pfl_namesakes *namesakes)
{
    pfl_pool_free(&namesakes->identities);
    pfl_vector_free(&namesakes->texts);
    pfl_arena_free(&namesakes->arena);
}
