#include "query/annotation.h"

#include "query/heading.h"

enum {
    SHARES_WIDTH = 17,
    WARM_PERCENT = 2,
    HOT_PERCENT = 10,
};

static struct pfl_spot *find_spot(struct pfl_annotation *annotation, struct pfl_pool *known,
                                  const struct perflet_frame *frame, bool by_offset)
{
    struct pfl_spot spot = {.place = by_offset ? frame->binary : frame->file,
                            .position = by_offset ? frame->offset : frame->line,
                            .frame = frame};
    spot.place = spot.place ? spot.place : "";

    /* Builds of one path hold other code, but a source file is the same for every binary. */
    uint64_t key[] = {by_offset ? (uintptr_t)spot.place
                                : pfl_hash_bytes(spot.place, strlen(spot.place)),
                      spot.position};
    int index = pfl_pool_add(known, key, sizeof key);
    if (index < 0 ||
        ((size_t)index == annotation->spots.count && !pfl_vector_push(&annotation->spots, spot)))
        return NULL;
    return annotation->spots.items ? &annotation->spots.items[index] : NULL;
}

static int add_path(struct pfl_annotation *annotation, struct pfl_pool *known, bool by_offset)
{
    const struct pfl_view *view = annotation->view;
    const struct pfl_path *path = &view->path;
    bool has_function = false;
    bool is_own = true;
    for (size_t i = path->length; i--;) {
        const struct perflet_frame *frame = view->sites.items[path->sites[i]].frame;
        if (strcmp(pfl_view_label(view, path->labels[i])->text, view->function) == 0) {
            struct pfl_spot *spot = find_spot(annotation, known, frame, by_offset);
            if (!spot)
                return -ENOMEM;
            spot->self += is_own && !has_function ? path->weight : 0;
            spot->total += spot->last_stack == path->stack + 1 ? 0 : path->weight;
            spot->last_stack = path->stack + 1;
            annotation->self += i + 1 == path->length ? path->weight : 0;
            has_function = true;
        }
        is_own &= by_offset && frame->inlined_into;
    }
    annotation->total += has_function ? path->weight : 0;
    return 0;
}

static int compare_spots(const void *left, const void *right)
{
    const struct pfl_spot *a = left;
    const struct pfl_spot *b = right;
    int order = strcmp(a->place, b->place);
    if (!order && a->place == a->frame->binary)
        order = PFL_COMPARE((uintptr_t)a->place, (uintptr_t)b->place);
    return order ? order : PFL_COMPARE(a->position, b->position);
}

int pfl_annotation_collect(struct pfl_annotation *annotation, struct pfl_view *view, bool by_offset)
{
    struct pfl_pool known = {0};
    int result;
    *annotation = (struct pfl_annotation){.view = view};
    while ((result = pfl_view_next(view)) > 0 &&
           (result = add_path(annotation, &known, by_offset)) == 0)
        ;
    pfl_pool_free(&known);
    pfl_vector_sort(&annotation->spots, compare_spots);
    return result;
}

const struct pfl_spot *pfl_annotation_place_end(const struct pfl_annotation *annotation,
                                                const struct pfl_spot *first)
{
    const struct pfl_spot *end = annotation->spots.items + annotation->spots.count;
    struct pfl_spot last = *first;
    last.position = UINT64_MAX;
    while (first < end && compare_spots(first, &last) <= 0)
        first++;
    return first;
}

void pfl_annotation_write_heading(const struct pfl_annotation *annotation)
{
    const struct pfl_view *view = annotation->view;
    pfl_heading_write(view);
    fputc('\n', view->stream);
    pfl_heading_end_row(view, 0, view->function);
    char text[128];
    snprintf(text, sizeof text, "%.2f%% self, %.2f%% total; the shares below are of that total",
             pfl_view_percent(view, annotation->self), pfl_view_percent(view, annotation->total));
    pfl_heading_write_wrapped(view, "Share:", text);
}

void pfl_annotation_write_row(const struct pfl_annotation *annotation, struct pfl_spot spot,
                              const char *margin, const char *text)
{
    const struct pfl_view *view = annotation->view;
    double whole = (double)PFL_MAX(annotation->total, 1);
    double shares[] = {100 * (double)spot.self / whole, 100 * (double)spot.total / whole};
    bool is_colored = (view->options.flags & PERFLET_REPORT_COLOR) && shares[1] >= WARM_PERCENT;
    if (is_colored)
        fputs(shares[1] >= HOT_PERCENT ? "\033[1;31m" : "\033[33m", view->stream);
    for (size_t i = 0; i < PFL_COUNT(shares); i++) {
        if (shares[i] > 0 && shares[1] >= view->options.least_percent)
            fprintf(view->stream, "%6.2f%% ", shares[i]);
        else
            fprintf(view->stream, "%8s", "");
    }
    fprintf(view->stream, " %s%s", margin, is_colored ? "\033[m" : "");
    pfl_heading_end_row(view, SHARES_WIDTH + strlen(margin), text);
}

void pfl_annotation_write_title(const struct pfl_annotation *annotation, const char *margin,
                                const char *text)
{
    fprintf(annotation->view->stream, "\n%7s %7s  %s", "Self", "Total", margin);
    pfl_heading_end_row(annotation->view, SHARES_WIDTH + strlen(margin), text);
}
