#include "query/groups.h"

#include "base/label_set.h"
#include "base/text.h"

#define NO_COMMAND_LINE " [not recorded]"

/* The cells of a stack or of a frame, by column. Those of the other kind are NULL. */
struct cell_set {
    const char *cells[PFL_SORT_KEYS];
};

struct grouping {
    struct pfl_view *view;
    struct pfl_groups *groups;
    struct pfl_buffer cell;
    struct pfl_map process_names; /* by pid */
    struct pfl_pool sets;
    PFL_VECTOR(uint32_t) set_of_site;
    uint32_t *set_of_key;   /* its number + 1, or 0 until a stack has the key */
    struct pfl_map by_sets; /* of a stack and of a frame, to the group + 1 */
};

/* A cell shows a text and a suffix. Cells that look alike still differ by their `origin`. */
static const char *make_cell(struct grouping *grouping, const char *text, const char *suffix,
                             const char *origin)
{
    struct pfl_buffer *cell = &grouping->cell;
    cell->size = 0;
    pfl_buffer_put(cell, text, strlen(text));
    pfl_buffer_string(cell, suffix);
    pfl_buffer_string(cell, origin);
    int index =
        cell->failed ? -ENOMEM : pfl_pool_add(&grouping->groups->cells, cell->bytes, cell->size);
    return index < 0 ? NULL : grouping->groups->cells.entries.items[index].bytes;
}

static const char *name_of(const char *comm)
{
    return comm && *comm ? comm : "[no name]";
}

/* A process has the last name of its first thread, or else that of any other. */
static bool name_processes(struct grouping *grouping)
{
    const struct perflet_profile *profile = grouping->view->profile;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        if ((key->tid == key->pid || !pfl_map_get(&grouping->process_names, key->pid)) &&
            !pfl_map_set_pointer(&grouping->process_names, key->pid, key->comm))
            return false;
    }
    return true;
}

static const char *stack_cell(struct grouping *grouping, enum pfl_sort_key key, const char *name)
{
    const struct pfl_stack_key *stack = grouping->view->path.key;
    const char *command_line = pfl_profile_command_line(grouping->view->profile, stack);
    char number[16];
    switch (key) {
    case PFL_KEY_PID:
        snprintf(number, sizeof number, "%" PRIu32 ":", stack->pid);
        return make_cell(grouping, number,
                         name_of(pfl_map_get_pointer(&grouping->process_names, stack->pid)), "");
    case PFL_KEY_TID:
        snprintf(number, sizeof number, "%" PRIu32 ":", stack->tid);
        return make_cell(grouping, number, name_of(stack->comm), "");
    case PFL_KEY_CPU:
        snprintf(number, sizeof number, "%" PRIu32, stack->cpu);
        return make_cell(grouping, stack->cpu == UINT32_MAX ? "[unknown]" : number, "", "");
    case PFL_KEY_LABEL:
        name = pfl_label_set_get(pfl_profile_labels(grouping->view->profile, stack), name);
        return make_cell(grouping, name, *name ? "" : "[none]", name);
    case PFL_KEY_CMDLINE:
        return command_line ? make_cell(grouping, command_line, "", "")
                            : make_cell(grouping, name_of(stack->comm), NO_COMMAND_LINE, "");
    default:
        return make_cell(grouping, name_of(stack->comm), "", "");
    }
}

/* `site` is NULL for a stack that has no frames. */
static const char *frame_cell(struct grouping *grouping, enum pfl_sort_key key,
                              const struct pfl_view_site *site)
{
    if (!site || !site->frame)
        return make_cell(grouping, "[unknown]", "", "");
    const struct perflet_frame *frame = site->frame;
    const struct pfl_label *label = pfl_view_label(grouping->view, site->label);
    if (key == PFL_KEY_SYM)
        return make_cell(grouping, label->text, "", frame->binary);
    if (key == PFL_KEY_DSO)
        return make_cell(grouping, label->binary, "", frame->binary);
    if (!frame->file)
        return make_cell(grouping, key == PFL_KEY_SRCLINE ? label->text : label->binary,
                         " [no debug information]", frame->binary);
    char line[16] = "";
    if (key == PFL_KEY_SRCLINE)
        snprintf(line, sizeof line, ":%" PRIu32, frame->line);
    return make_cell(grouping, pfl_text_base_name(frame->file), line, frame->file);
}

/* Returns the number of the cells of the current stack, or else of those of a frame. */
static int number_set(struct grouping *grouping, bool of_stack, const struct pfl_view_site *site)
{
    const struct pfl_sort_keys *keys = &grouping->view->keys;
    struct cell_set set = {0};
    for (size_t i = 0; i < keys->count; i++) {
        enum pfl_sort_key key = keys->list[i];
        if (of_stack == (key < PFL_KEY_DSO) &&
            !(set.cells[i] = of_stack ? stack_cell(grouping, key, keys->names[i])
                                      : frame_cell(grouping, key, site)))
            return -ENOMEM;
    }
    return pfl_pool_add(&grouping->sets, &set, sizeof set);
}

static int add_to_group(struct grouping *grouping, uint32_t stack_set, uint32_t frame_set,
                        bool is_leaf)
{
    struct pfl_groups *groups = grouping->groups;
    uint64_t both = (uint64_t)stack_set << 32 | frame_set;
    uint64_t number = pfl_map_get(&grouping->by_sets, both);
    if (!number) {
        const struct pfl_sort_keys *keys = &grouping->view->keys;
        const struct cell_set *stack = grouping->sets.entries.items[stack_set].bytes;
        const struct cell_set *frame = grouping->sets.entries.items[frame_set].bytes;
        struct pfl_group group = {0};
        for (size_t i = 0; i < keys->count; i++) {
            group.cells[i] = stack->cells[i] ?: frame->cells[i];
            group.function = keys->list[i] == PFL_KEY_SYM ? group.cells[i] : group.function;
        }
        if (pfl_vector_push(&groups->list, group) &&
            pfl_map_set(&grouping->by_sets, both, groups->list.count))
            number = groups->list.count;
    }
    if (!number || !groups->list.items)
        return -ENOMEM;
    pfl_sums_add(&groups->list.items[number - 1].sums, &grouping->view->path, is_leaf);
    return 0;
}

static int add_path(struct grouping *grouping)
{
    const struct pfl_view *view = grouping->view;
    const struct pfl_path *path = &view->path;
    for (size_t i = grouping->set_of_site.count; i < view->sites.count; i++) {
        int set = number_set(grouping, false, &view->sites.items[i]);
        if (set < 0 || !pfl_vector_push(&grouping->set_of_site, (uint32_t)set))
            return -ENOMEM;
    }
    uint32_t *known = &grouping->set_of_key[view->profile->stacks.items[path->stack].key];
    int stack_set = *known ? (int)*known - 1 : number_set(grouping, true, NULL);
    if (stack_set < 0)
        return stack_set;
    *known = (uint32_t)stack_set + 1;

    bool has_leaf = false;
    for (size_t i = path->length; view->keys.has_code && grouping->set_of_site.items && i--;) {
        if (!view->sites.items[path->sites[i]].frame)
            continue;
        if (add_to_group(grouping, (uint32_t)stack_set, grouping->set_of_site.items[path->sites[i]],
                         !has_leaf) < 0)
            return -ENOMEM;
        has_leaf = true;
    }
    if (has_leaf)
        return 0;
    int no_frame = number_set(grouping, false, NULL);
    return no_frame < 0 ? no_frame
                        : add_to_group(grouping, (uint32_t)stack_set, (uint32_t)no_frame, true);
}

int pfl_groups_add_up(struct pfl_view *view, struct pfl_groups *groups)
{
    struct grouping grouping = {.view = view, .groups = groups};
    grouping.set_of_key = calloc(view->profile->keys.entries.count + 1, sizeof(uint32_t));
    int result = grouping.set_of_key && name_processes(&grouping) ? 0 : -ENOMEM;
    while (result == 0 && (result = pfl_view_next_for_sums(view)) > 0)
        result = add_path(&grouping);
    pfl_buffer_free(&grouping.cell);
    pfl_map_free(&grouping.process_names);
    pfl_pool_free(&grouping.sets);
    pfl_vector_free(&grouping.set_of_site);
    free(grouping.set_of_key);
    pfl_map_free(&grouping.by_sets);
    return result;
}

static int compare_cells(const void *left, const void *right)
{
    const struct pfl_group *a = left;
    const struct pfl_group *b = right;
    int order = 0;
    for (size_t i = 0; !order && i < PFL_SORT_KEYS && a->cells[i]; i++)
        order = strverscmp(a->cells[i], b->cells[i]);
    return order;
}

struct pfl_left_out pfl_groups_choose(const struct pfl_view *view, struct pfl_groups *groups)
{
    return pfl_sums_choose(view, groups->list.items, &groups->list.count,
                           sizeof *groups->list.items, compare_cells);
}

void pfl_groups_free(struct pfl_groups *groups)
{
    pfl_vector_free(&groups->list);
    pfl_pool_free(&groups->cells);
}

const char *pfl_command_line_brief(struct pfl_arena *arena, const char *command_line)
{
    size_t size = strlen(command_line);
    char *rest = pfl_arena_copy(arena, command_line, size);
    char *brief = pfl_arena_allocate(arena, size + sizeof "  ...");
    if (!rest || !brief)
        return NULL;
    char *end = brief;
    const char *previous = "";
    for (const char *word; (word = strsep(&rest, " ")); previous = word) {
        const char *name = pfl_text_base_name(word);
        /* A word after an option may be its value. One with an ending is more likely a file. */
        bool is_operand = *word != '-' && (*previous != '-' || strchr(name, '.'));
        if (end == brief || (is_operand && !strstr(brief, name)))
            end = stpcpy(stpcpy(end, name), " ");
    }
    stpcpy(end, "...");
    return brief;
}
