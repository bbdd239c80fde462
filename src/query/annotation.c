#include "query/annotation.h"

static struct pfl_spot *find_spot(struct pfl_annotation *annotation, struct pfl_pool *known,
                                  const struct perflet_frame *frame, bool by_offset)
{
    struct pfl_spot spot = {.place = by_offset ? frame->binary : frame->file,
                            .position = by_offset ? frame->offset : frame->line,
                            .frame = frame};
    spot.place = spot.place ? spot.place : "";

    /* Two binaries can have one path, so they are told apart by pointer. Source files are not. */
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
    while ((result = pfl_view_next_for_sums(view)) > 0 &&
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
