/* A comparison function by function, as JSON. */
#include "format/formats.h"
#include "format/json.h"
#include "query/heading.h"

static void write_weight(struct pfl_json *json, const char *key, double weight)
{
    fprintf(pfl_json_item(json, key), "%.0f", weight);
}

static void write_change(struct pfl_json *json, const struct pfl_change *change)
{
    pfl_json_open(pfl_json_line(json), NULL, '{');
    pfl_json_text(json, "name", change->function->name);
    pfl_json_text(json, "binary", change->function->binary);
    write_weight(json, "old", change->cost->weight[0]);
    write_weight(json, "new", change->cost->weight[1]);
    write_weight(json, "change", change->verdict->change);
    write_weight(json, "noise", change->verdict->noise);
    pfl_json_truth(json, "real", change->verdict->sure != 0);
    pfl_json_close(json, "}");
}

int pfl_write_diff_json(struct pfl_diff *diff)
{
    struct pfl_json *json = &(struct pfl_json){.stream = diff->views->stream};
    pfl_json_open(json, NULL, '{');
    pfl_json_number(json, "version", 1);
    pfl_json_decimal(json, "growth", diff->growth);
    pfl_json_decimal(json, "slowness", diff->noise.shares_only ? 1 : diff->noise.slowness);
    for (int run = 0; run < 2; run++) {
        pfl_json_open(pfl_json_line(json), run ? "new" : "old", '{');
        pfl_json_text(json, "file", pfl_heading_title(&diff->views[run]));
        pfl_json_text(json, "path", pfl_profile_path(diff->views[run].profile));
        pfl_json_summary(json, &diff->views[run]);
        pfl_json_close(json, "}");
    }
    pfl_json_open(pfl_json_line(json), "functions", '[');
    pfl_vector_each (change, &diff->changes)
        write_change(json, change);
    pfl_json_close(json, "]}\n");
    return 0;
}
