#include "query/labels.h"

#include "base/text.h"
#include "query/quote.h"

#include <errno.h>
#include <inttypes.h>

static int add(struct pfl_labels *labels, struct pfl_label label)
{
    bool is_bare = label.text == label.name;
    label.text = label.text ? pfl_quote_plain(&labels->arena, label.text) : NULL;
    label.binary = pfl_quote_plain(&labels->arena, label.binary);
    label.name = is_bare ? label.text : pfl_quote_plain(&labels->arena, label.name);
    return label.text && label.name && label.binary && pfl_vector_push(&labels->list, label)
               ? 0
               : -ENOMEM;
}

int pfl_labels_of_text(struct pfl_labels *labels, enum pfl_label_kind kind, const char *text)
{
    /* This key is shorter than a frame's, so they never collide. */
    char key[20] = {(char)kind};
    memcpy(key + 1, text, strnlen(text, sizeof key - 1));
    int index = pfl_pool_add(&labels->keys, key, sizeof key);
    if ((size_t)index == labels->list.count &&
        add(labels, (struct pfl_label){.text = text, .name = text, .binary = "", .kind = kind}) < 0)
        return -ENOMEM;
    return index;
}

static int add_frame(struct pfl_labels *labels, const struct perflet_frame *frame, bool with_line)
{
    struct pfl_label label = {
        .text = pfl_namesakes_text(labels->namesakes, frame),
        .name = frame->function,
        .binary = pfl_text_base_name(frame->binary),
        .frame = frame,
        .always_inlined = true,
    };
    if (frame->flags & (PERFLET_FRAME_KERNEL | PERFLET_FRAME_JIT))
        label.kind = frame->flags & PERFLET_FRAME_KERNEL ? PFL_LABEL_KERNEL : PFL_LABEL_JIT;
    if (frame->flags & PERFLET_FRAME_LANGUAGE)
        label.kind = PFL_LABEL_LANGUAGE;
    if (frame->flags & PERFLET_FRAME_FOLDED)
        label.text = pfl_arena_format(&labels->arena, "%s" PFL_FOLDED_SUFFIX, label.text);
    if (with_line && label.text)
        label.text = pfl_arena_format(&labels->arena, "%s (%s:%" PRIu32 ")", label.text,
                                      pfl_text_base_name(frame->file), frame->line);
    return add(labels, label);
}

int pfl_labels_of_frame(struct pfl_labels *labels, const struct perflet_frame *frame)
{
    bool with_line = labels->with_lines && frame->file;
    struct {
        struct pfl_function_id identity;
        uintptr_t is_folded, file, line;
    } key = {pfl_function_id_of(frame), frame->flags & PERFLET_FRAME_FOLDED,
             with_line ? (uintptr_t)frame->file : 0, with_line ? frame->line : 0};
    int index = pfl_pool_add(&labels->keys, &key, sizeof key);
    if (index < 0 ||
        ((size_t)index == labels->list.count && add_frame(labels, frame, with_line) < 0))
        return -ENOMEM;
    labels->list.items[index].always_inlined &= frame->inlined_into != NULL;
    return index;
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp((*(const struct pfl_label *const *)left)->text,
                  (*(const struct pfl_label *const *)right)->text);
}

uint32_t *pfl_labels_rank(const struct pfl_labels *labels)
{
    size_t count = labels->list.count;
    const struct pfl_label **sorted = calloc(count + 1, sizeof *sorted);
    uint32_t *ranks = sorted ? calloc(count + 1, sizeof *ranks) : NULL;
    if (ranks) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = &labels->list.items[i];
        qsort(sorted, count, sizeof *sorted, compare_labels);
        for (uint32_t i = 0, rank = 0; i < count; i++) {
            rank = compare_labels(&sorted[i], &sorted[rank]) ? i : rank;
            ranks[sorted[i] - labels->list.items] = rank;
        }
    }
    free(sorted);
    return ranks;
}

const char *pfl_label_kind_name(enum pfl_label_kind kind)
{
    static const char *const names[PFL_LABEL_KINDS] = {"user",     "kernel",    "jit",
                                                       "language", "thread",    "truncated",
                                                       "blocked",  "preempted", "small"};
    return names[kind];
}

const char *pfl_label_mark(enum pfl_label_kind kind)
{
    static const char *const marks[PFL_LABEL_KINDS] = {
        [PFL_LABEL_TRUNCATED] = "[truncated]",
        [PFL_LABEL_BLOCKED] = "[blocked]",
        [PFL_LABEL_PREEMPTED] = "[preempted]",
        [PFL_LABEL_SMALL] = "[small calls]",
    };
    return marks[kind];
}

void pfl_labels_free(struct pfl_labels *labels)
{
    pfl_vector_free(&labels->list);
    pfl_pool_free(&labels->keys);
    pfl_arena_free(&labels->arena);
}
