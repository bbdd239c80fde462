#include "export/view.h"

#include "base/buffer.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>

const char *pfl_view_escape(struct pfl_view *view, const char *text)
{
    struct pfl_buffer out = {0};
    while (*text) {
        size_t plain = perflet_text_plain_length(text);
        pfl_buffer_put(&out, text, plain);
        text += plain;
        if (*text) {
            char escape[5];
            snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text++);
            pfl_buffer_put(&out, escape, 4);
        }
    }
    char *copy = out.failed ? NULL : pfl_arena_copy(&view->arena, out.bytes, out.size);
    pfl_buffer_free(&out);

    /* In a folded line a semicolon separates frames, and there is no way to quote one. */
    if (copy && view->options.format == PERFLET_REPORT_FOLDED)
        for (char *at = copy; (at = strchr(at, ';'));)
            *at = ':';
    return copy;
}

static int add_label(struct pfl_view *view, const char *text, const char *binary)
{
    struct pfl_label label = {text ? pfl_view_escape(view, text) : NULL,
                              pfl_view_escape(view, binary), *binary != '\0'};
    return label.text && label.binary && pfl_vector_push(&view->labels, label) ? 0 : -ENOMEM;
}

static int label_text(struct pfl_view *view, const char *text)
{
    /* The zero byte at the end of this key keeps it apart from those of frames. */
    int index = pfl_pool_add(&view->label_keys, text, strlen(text) + 1);
    return (size_t)index == view->labels.count && add_label(view, text, "") < 0 ? -ENOMEM : index;
}

static int label_frame(struct pfl_view *view, const struct perflet_frame *frame)
{
    bool with_line = (view->options.flags & PERFLET_REPORT_LINES) && frame->file;
    uintptr_t key[] = {(uintptr_t)frame->function, with_line ? (uintptr_t)frame->file : 0,
                       with_line ? frame->line : 0, UINTPTR_MAX};
    int index = pfl_pool_add(&view->label_keys, key, sizeof key);
    if (index < 0)
        return index;

    if ((size_t)index == view->labels.count) {
        const char *text =
            with_line ? pfl_arena_format(&view->arena, "%s (%s:%" PRIu32 ")", frame->function,
                                         pfl_text_base_name(frame->file), frame->line)
                      : frame->function;
        if (add_label(view, text, pfl_text_base_name(frame->binary)) < 0)
            return -ENOMEM;
    }
    view->labels.items[index].always_inlined &= frame->inlined_into != NULL;
    return pfl_map_set(&view->frame_labels, (uintptr_t)frame, (uint64_t)index + 1) ? index
                                                                                   : -ENOMEM;
}

int pfl_view_next(struct pfl_view *view)
{
    const struct perflet_stack *stack;
    do
        stack = view->stack = perflet_profile_stack(view->profile, view->next_stack++);
    while (stack && !view->is_shown[stack->event]);
    if (!stack)
        return 0;

    if (!pfl_vector_reserve(&view->path, stack->frame_count + 2))
        return -ENOMEM;
    view->path.count = stack->frame_count;
    for (size_t i = 0; i < stack->frame_count; i++) {
        int index = (int)pfl_map_get(&view->frame_labels, (uintptr_t)stack->frames[i]) - 1;
        if (index < 0 && (index = label_frame(view, stack->frames[i])) < 0)
            return index;
        view->path.items[i] = (uint32_t)index;
    }
    return 1;
}

int pfl_view_add_roots(struct pfl_view *view)
{
    const char *roots[] = {"[truncated]", *view->stack->comm ? view->stack->comm : "[no name]"};
    for (size_t i = !view->stack->truncation; i < PFL_COUNT(roots); i++) {
        int index = label_text(view, roots[i]);
        if (index < 0)
            return index;
        view->path.items[view->path.count++] = (uint32_t)index;
    }
    return 0;
}

double pfl_view_percent(const struct pfl_view *view, uint64_t period)
{
    return period ? 100.0 * (double)period / (double)view->summary.period : 0;
}

void pfl_view_write_heading(struct pfl_view *view)
{
    const struct perflet_summary *summary = &view->summary;
    const struct perflet_event *event = summary->event;
    const char *name = pfl_view_escape(view, view->event_name);

    fprintf(view->stream, "Samples: %" PRIu64 " of %s", summary->samples, name ? name : "?");
    if (strcmp(event->unit, "ns") == 0)
        fprintf(view->stream, " (%.2f s)", (double)summary->period / 1e9);
    fprintf(view->stream, "%s, %" PRIu64 " lost\n",
            event->attr->exclude_kernel ? " in user space" : "", summary->lost);
    fprintf(view->stream, "Stacks:  %" PRIu64 " exact, %" PRIu64 " inferred, %" PRIu64 " truncated",
            summary->exact, summary->inferred, summary->truncated);

    /* Rounded down, so that 100% means all of them. */
    uint64_t whole = summary->samples - summary->truncated;
    uint64_t thousandths = summary->samples ? whole * 1000 / summary->samples : 0;
    if (summary->samples)
        fprintf(view->stream, " (%.1f%% reach their root)", (double)thousandths / 10);
    fputc('\n', view->stream);
}

void pfl_view_free(struct pfl_view *view)
{
    pfl_vector_free(&view->labels);
    pfl_pool_free(&view->label_keys);
    pfl_map_free(&view->frame_labels);
    pfl_arena_free(&view->arena);
    pfl_vector_free(&view->path);
}
