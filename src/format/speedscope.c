/* speedscope's file format: a sampled profile for each thread, over shared frames. */
#include "format/formats.h"
#include "format/json.h"
#include "query/heading.h"
#include "query/tracks.h"

/* Successive samples of one stack are written as one. */
static bool repeats(const struct pfl_track *track, const struct pfl_moment *moment)
{
    return moment > track->moments.items && moment[-1].stack == moment->stack;
}

static int write_samples(struct pfl_view *view, const struct pfl_track *track)
{
    pfl_vector_each (moment, &track->moments) {
        if (repeats(track, moment))
            continue;
        if (pfl_view_visit(view, moment->stack) < 0)
            return -ENOMEM;
        fputs(moment > track->moments.items ? ",\n[" : "[", view->stream);
        for (size_t i = 0; i < view->path.length; i++)
            fprintf(view->stream, "%s%" PRIu32, pfl_json_comma(i), view->path.labels[i]);
        fputc(']', view->stream);
    }
    return 0;
}

static void write_weights(const struct pfl_view *view, const struct pfl_track *track)
{
    uint64_t weight = 0;
    pfl_vector_each (moment, &track->moments) {
        if (moment > track->moments.items && !repeats(track, moment)) {
            fprintf(view->stream, "%" PRIu64 ",", weight);
            weight = 0;
        }
        weight += pfl_moment_weight(view, moment);
    }
    fprintf(view->stream, "%" PRIu64, weight);
}

static int write_profile(struct pfl_view *view, const struct pfl_track *track)
{
    FILE *stream = view->stream;
    char name[64];
    snprintf(name, sizeof name, "%s (%" PRIu32 "/%" PRIu32 ")", track->comm, track->pid,
             track->tid);
    fputs("\n{\"type\":\"sampled\"", stream);
    pfl_json_text(stream, "name", name);
    pfl_json_text(stream, "unit", view->measure->is_time ? "nanoseconds" : "none");
    pfl_json_number(stream, "startValue", 0);
    pfl_json_number(stream, "endValue", track->weight);
    fputs(",\"samples\":[", stream);
    int result = write_samples(view, track);
    fputs("],\"weights\":[", stream);
    write_weights(view, track);
    fputs("]}", stream);
    return result;
}

static void write_frames(const struct pfl_view *view)
{
    for (uint32_t i = 0; i < view->labels.list.count; i++) {
        const struct pfl_label *label = pfl_view_label(view, i);
        fprintf(view->stream, "%s\n{\"name\":", pfl_json_comma(i));
        pfl_quote_json(view->stream, label->text);
        if (label->frame)
            pfl_json_text(view->stream, "file",
                          label->frame->file ? label->frame->file : label->frame->binary);
        fputc('}', view->stream);
    }
}

int pfl_write_speedscope(struct pfl_view *view)
{
    FILE *stream = view->stream;
    pfl_tracks tracks = {0};
    int result = pfl_tracks_collect(view, &tracks);
    fprintf(stream,
            "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
            "\"exporter\":\"perflet@%s\",\"activeProfileIndex\":0",
            perflet_version());
    pfl_json_text(stream, "name", pfl_heading_title(view));
    fputs(",\"profiles\":[", stream);
    for (size_t i = 0; result == 0 && i < tracks.count; i++) {
        fputs(pfl_json_comma(i), stream);
        result = write_profile(view, &tracks.items[i]);
    }
    fputs("],\n\"shared\":{\"frames\":[", stream);
    write_frames(view);
    fputs("]}}\n", stream);
    pfl_tracks_free(&tracks);
    return result;
}
