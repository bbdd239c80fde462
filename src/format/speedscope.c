/* speedscope's file format: a sampled profile for each thread, over shared frames. */
#include "format/formats.h"
#include "format/json_writer.h"
#include "query/heading.h"
#include "query/tracks.h"

/* Successive samples of one stack are written as one. */
static bool repeats(const struct pfl_track *track, const struct pfl_moment *moment)
{
    return moment > track->moments.items && moment[-1].stack == moment->stack;
}

static int write_samples(struct pfl_json *json, struct pfl_view *view,
                         const struct pfl_track *track)
{
    pfl_json_open(json, "samples", '[');
    pfl_vector_each (moment, &track->moments) {
        if (repeats(track, moment))
            continue;
        if (pfl_view_visit(view, moment->stack) < 0)
            return -ENOMEM;
        pfl_json_open(pfl_json_line(json), NULL, '[');
        for (size_t i = 0; i < view->path.length; i++)
            pfl_json_number(json, NULL, view->path.labels[i]);
        pfl_json_close(json, "]");
    }
    pfl_json_close(json, "]");
    return 0;
}

static void write_weights(struct pfl_json *json, const struct pfl_view *view,
                          const struct pfl_track *track)
{
    uint64_t weight = 0;
    pfl_json_open(json, "weights", '[');
    pfl_vector_each (moment, &track->moments) {
        if (moment > track->moments.items && !repeats(track, moment)) {
            pfl_json_number(json, NULL, weight);
            weight = 0;
        }
        weight += pfl_moment_weight(view, moment);
    }
    pfl_json_number(json, NULL, weight);
    pfl_json_close(json, "]");
}

static int write_profile(struct pfl_json *json, struct pfl_view *view,
                         const struct pfl_track *track)
{
    char name[64];
    snprintf(name, sizeof name, "%s (%" PRIu32 "/%" PRIu32 ")", track->comm, track->pid,
             track->tid);
    pfl_json_open(pfl_json_line(json), NULL, '{');
    pfl_json_text(json, "type", "sampled");
    pfl_json_text(json, "name", name);
    pfl_json_text(json, "unit",
                  view->measure->is_time    ? "nanoseconds"
                  : view->measure->is_bytes ? "bytes"
                                            : "none");
    pfl_json_number(json, "startValue", 0);
    pfl_json_number(json, "endValue", track->weight);
    int result = write_samples(json, view, track);
    write_weights(json, view, track);
    pfl_json_close(json, "}");
    return result;
}

static void write_frames(struct pfl_json *json, const struct pfl_view *view)
{
    pfl_json_open(json, "frames", '[');
    pfl_vector_each (label, &view->labels.list) {
        pfl_json_open(pfl_json_line(json), NULL, '{');
        pfl_json_text(json, "name", label->text);
        if (label->frame)
            pfl_json_text(json, "file", label->frame->file ?: label->frame->binary);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

int pfl_write_speedscope(struct pfl_view *view)
{
    struct pfl_json *json = &(struct pfl_json){.stream = view->stream};
    pfl_tracks tracks = {0};
    int result = pfl_tracks_collect(view, &tracks);
    pfl_json_open(json, NULL, '{');
    pfl_json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    fprintf(pfl_json_item(json, "exporter"), "\"perflet@%s\"", perflet_version());
    pfl_json_number(json, "activeProfileIndex", 0);
    pfl_json_text(json, "name", pfl_heading_title(view));
    pfl_json_open(json, "profiles", '[');
    for (size_t i = 0; result == 0 && i < tracks.count; i++)
        result = write_profile(json, view, &tracks.items[i]);
    pfl_json_close(json, "]");
    pfl_json_open(pfl_json_line(json), "shared", '{');
    write_frames(json, view);
    pfl_json_close(json, "}}\n");
    pfl_tracks_free(&tracks);
    return result;
}
