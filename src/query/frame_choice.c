#include "query/frame_choice.h"

#include "language/table.h"

#include <errno.h>

/* Sets of languages, with a bit for each number. */
struct location_roles {
    uint16_t language; /* that it is a function of */
    uint16_t serves;   /* those that it is plumbing of; valid for `examined` */
    uint16_t examined;
};

struct choosing {
    const struct perflet_profile *profile;
    enum perflet_frame_choice choice;
    struct perflet_profile *shown;
    struct location_roles *roles;
    struct pfl_map nodes; /* the added ones, by parent and location */
    uint32_t path[PFL_DEEPEST_STACK];
};

static uint16_t language_of(const struct perflet_frame *frame)
{
    for (unsigned i = 1; (frame->flags & PERFLET_FRAME_LANGUAGE) && i < PFL_LANGUAGE_NUMBERS; i++)
        if (pfl_language_table[i].binary && !strcmp(frame->binary, pfl_language_table[i].binary))
            return (uint16_t)(1 << i);
    return 0;
}

/* What the C library runs before a program's or a thread's first function. */
static bool is_start_up(const struct perflet_frame *frame)
{
    static const char *const names[] = {"_start",
                                        "__libc_start_main",
                                        "__libc_start_main_impl",
                                        "__libc_start_call_main",
                                        "start_thread",
                                        "thread_start",
                                        "clone",
                                        "clone3"};
    for (size_t i = 0; i < PFL_COUNT(names); i++)
        if (!strcmp(frame->function, names[i]))
            return true;
    /* Most of them have a name only with the library's debug file. */
    return (frame->flags & PERFLET_FRAME_UNNAMED) && strstr(frame->binary, "/libc.so");
}

static bool is_plumbing(struct choosing *choosing, uint32_t location, uint16_t languages)
{
    struct location_roles *roles = &choosing->roles[location];
    const struct perflet_frame *frame =
        pfl_frame_outermost(choosing->profile->locations.items[location].frame);
    for (unsigned left = languages & ~roles->examined; left; left &= left - 1) {
        const struct pfl_language *language = pfl_language_table[__builtin_ctz(left)].language;
        bool is_own = !roles->language || (roles->language & left & -left);
        if (language && is_own && !(frame->flags & PERFLET_FRAME_KERNEL) &&
            language->is_plumbing(frame))
            roles->serves |= (uint16_t)(left & -left);
    }
    roles->examined |= languages;
    return roles->serves & languages;
}

/* Returns the node's number, or 0 without memory. */
static uint32_t node_under(struct choosing *choosing, uint32_t parent, uint32_t location)
{
    uint64_t key = (uint64_t)parent << 32 | location;
    uint64_t known = pfl_map_get(&choosing->nodes, key);
    __typeof__(choosing->shown->nodes) *nodes = &choosing->shown->nodes;
    if (known)
        return (uint32_t)known;
    return pfl_vector_push(nodes, (struct pfl_node){parent, location}) &&
                   pfl_map_set(&choosing->nodes, key, nodes->count)
               ? (uint32_t)nodes->count
               : 0;
}

/* A stack that would lose all its frames keeps them. */
static int hide_frames(struct choosing *choosing, struct pfl_stack_key *key, uint32_t *leaf)
{
    const struct pfl_location *locations = choosing->profile->locations.items;
    size_t depth = pfl_profile_unroll(choosing->profile, *leaf, choosing->path);
    uint16_t languages = 0;
    for (size_t i = 0; i < depth; i++)
        languages |= choosing->roles[--choosing->path[i]].language;

    uint32_t node = 0;
    uint32_t exact_depth = 0;
    for (size_t i = 0; languages && i < depth; i++) {
        uint32_t location = choosing->path[i];
        bool is_hidden = choosing->choice == PERFLET_FRAMES_NATIVE
                             ? choosing->roles[location].language
                             : is_plumbing(choosing, location, languages) ||
                                   (!node && !choosing->roles[location].language &&
                                    is_start_up(pfl_frame_outermost(locations[location].frame)));
        if (is_hidden)
            continue;
        if (!(node = node_under(choosing, node, location)))
            return -ENOMEM;
        exact_depth += depth - i <= key->exact_depth;
    }
    *leaf = node ?: *leaf;
    if (node && key->exact_depth != UINT32_MAX)
        key->exact_depth = exact_depth;
    return 0;
}

static int copy_and_hide(struct choosing *choosing)
{
    const struct perflet_profile *profile = choosing->profile;
    struct perflet_profile *shown = choosing->shown;
    *shown = *profile;
    memset(&shown->nodes, 0, sizeof shown->nodes);
    memset(&shown->keys, 0, sizeof shown->keys);
    memset(&shown->stacks, 0, sizeof shown->stacks);
    for (size_t i = 0; i < profile->locations.count; i++)
        choosing->roles[i].language = language_of(profile->locations.items[i].frame);
    pfl_vector_each (node, &profile->nodes)
        if (!pfl_vector_push(&shown->nodes, *node))
            return -ENOMEM;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct pfl_stack_key key = *pfl_profile_key(profile, i);
        uint32_t node = pfl_profile_node(profile, i);
        int number =
            hide_frames(choosing, &key, &node) ?: pfl_pool_add(&shown->keys, &key, sizeof key);
        if (number < 0 ||
            !pfl_vector_push(&shown->stacks, (struct pfl_stack){node, (uint32_t)number}))
            return -ENOMEM;
    }
    return 1;
}

int pfl_frame_choice_apply(const struct perflet_profile *profile, enum perflet_frame_choice choice,
                           struct perflet_profile *shown)
{
    size_t first = 0;
    while (first < profile->locations.count &&
           !(profile->locations.items[first].frame->flags & PERFLET_FRAME_LANGUAGE))
        first++;
    if (choice == PERFLET_FRAMES_ALL || first == profile->locations.count)
        return 0;

    struct choosing *choosing = calloc(1, sizeof *choosing);
    if (!choosing)
        return -ENOMEM;
    choosing->profile = profile;
    choosing->choice = choice;
    choosing->shown = shown;
    choosing->roles = calloc(profile->locations.count, sizeof *choosing->roles);
    int result = choosing->roles ? copy_and_hide(choosing) : -ENOMEM;
    pfl_map_free(&choosing->nodes);
    free(choosing->roles);
    free(choosing);
    return result;
}

void pfl_frame_choice_free(struct perflet_profile *shown)
{
    pfl_vector_free(&shown->nodes);
    pfl_pool_free(&shown->keys);
    pfl_vector_free(&shown->stacks);
}
