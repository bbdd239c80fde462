/* The parts of the JSON report that only waits have. */
#include "format/json.h"

#include "query/waits/longest.h"
#include "query/waits/names.h"
#include "query/waits/ranking.h"

static int write_ranking(struct pfl_json *json, struct pfl_view *view)
{
    struct pfl_wait_ranking ranking = {0};
    int result = pfl_waits_rank(view, &ranking);
    pfl_json_open(pfl_json_line(json), "waits", '[');
    pfl_vector_each (row, &ranking.rows) {
        const struct pfl_wait_place *place = &row->place;
        if (row->indent)
            continue;
        pfl_json_open(pfl_json_line(json), NULL, '{');
        pfl_json_text(json, "function",
                      place->length ? pfl_view_label(view, *place->labels)->text : NULL);
        pfl_json_text(json, "kind", pfl_wait_kind_name(place->kind));
        pfl_json_truth(json, "idle", place->is_idle);
        pfl_json_number(json, "weight", row->time);
        pfl_json_number(json, "count", row->count);
        if (!view->profile->selection) /* a store has only sums */
            pfl_json_number(json, "longest", row->longest);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
    pfl_vector_free(&ranking.rows);
    return result;
}

static void write_place(struct pfl_json *json, const struct pfl_wait_places *places, size_t stack)
{
    const struct pfl_stack_key *key = pfl_profile_key(places->view->given, stack);
    const struct pfl_wait_place *place = &places->by_stack[stack];
    pfl_json_number(json, "pid", key->pid);
    pfl_json_number(json, "tid", key->tid);
    pfl_json_text(json, "comm", key->comm);
    if (key->wait)
        pfl_json_text(json, "kind", pfl_wait_kind_name(place->kind));
    pfl_json_truth(json, "estimated", key->inference == PFL_INFERENCE_SIMILAR_WAIT);
    pfl_json_open(json, "functions", '[');
    for (size_t i = 0; i < place->length; i++)
        pfl_json_text(json, NULL, pfl_view_label(places->view, place->labels[i])->text);
    pfl_json_close(json, "]");
}

static void write_stretches(struct pfl_json *json, const char *name,
                            const struct pfl_wait_places *places, const pfl_stretches *list)
{
    pfl_json_open(pfl_json_line(json), name, '[');
    pfl_vector_each (each, list) {
        pfl_json_open(pfl_json_line(json), NULL, '{');
        pfl_json_number(json, "from", each->end - PFL_MIN(each->length, each->end));
        pfl_json_number(json, "length", each->length);
        write_place(json, places, each->stack);
        if (each->partner) {
            pfl_json_open(json, pfl_is_waker(places->view->measure->event) ? "waiter" : "waker",
                          '{');
            write_place(json, places, each->partner - 1);
            pfl_json_close(json, "}");
        }
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

int pfl_json_waits(struct pfl_json *json, struct pfl_view *view)
{
    int result = view->measure->is_joint ? 0 : write_ranking(json, view);
    if (result < 0 || !view->options.longest)
        return result;
    struct pfl_longest longest = {0};
    result = pfl_longest_find(&longest, view);
    if (result == 0) {
        write_stretches(json, "longest_waits", &longest.places, &longest.waits);
        write_stretches(json, "longest_runs", &longest.places, &longest.runs);
    }
    pfl_longest_free(&longest);
    return result;
}
