/* pprof's profile.proto, gzipped. A message's fields may come in any order, and here they do. */
#include "base/label_set.h"
#include "binary/build_id_text.h"
#include "format/formats.h"
#include "format/gzip.h"
#include "format/protobuf.h"
#include "query/heading.h"

/* The numbers of the fields, message by message. */
// clang-format off
enum {
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
    PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
    PROFILE_COMMENT,
    TYPE_NAME = 1, TYPE_UNIT,
    SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
    LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER,
    MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED,
    LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
    LINE_FUNCTION = 1, LINE_NUMBER,
    FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE,
};
// clang-format on

struct encoder {
    struct pfl_view *view;
    struct pfl_buffer profile, message, part; /* each holds fields of the one before it */
    struct pfl_pool strings;
    struct pfl_map functions; /* by label and file, to the id */
    struct pfl_map mappings;  /* by the address of the binary's path */
};

static uint64_t string(struct encoder *encoder, const char *text)
{
    text = pfl_quote_plain(&encoder->view->arena, text);
    int number = text ? pfl_pool_add(&encoder->strings, text, strlen(text)) : -ENOMEM;
    encoder->profile.failed |= number < 0;
    return (uint64_t)number;
}

static void put_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
    pfl_proto_number(&encoder->message, TYPE_NAME, string(encoder, name));
    pfl_proto_number(&encoder->message, TYPE_UNIT, string(encoder, unit));
    pfl_proto_inner(&encoder->profile, field, &encoder->message);
}

static void put_label(struct encoder *encoder, const char *key, unsigned field, uint64_t value)
{
    pfl_proto_number(&encoder->part, LABEL_KEY, string(encoder, key));
    pfl_proto_number(&encoder->part, field, value);
    pfl_proto_inner(&encoder->message, SAMPLE_LABEL, &encoder->part);
}

/* Whether a site is a call that the one before it is inlined into, and so part of its location. */
static bool continues(const struct pfl_view *view, size_t site)
{
    const struct perflet_frame *inner = site ? view->sites.items[site - 1].frame : NULL;
    return inner && inner->inlined_into;
}

/* A location has the number of its first site, plus one. */
static void put_sample(struct encoder *encoder, const struct pfl_path *path)
{
    const struct pfl_stack_key *key = path->key;
    for (size_t i = path->length; i--;)
        if (!continues(encoder->view, path->sites[i]) || i + 1 == path->length ||
            path->sites[i + 1] + 1 != path->sites[i])
            pfl_buffer_uleb(&encoder->part, (uint64_t)path->sites[i] + 1);
    pfl_proto_inner(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
    pfl_buffer_uleb(&encoder->part, path->samples);
    pfl_buffer_uleb(&encoder->part, path->weight);
    pfl_proto_inner(&encoder->message, SAMPLE_VALUES, &encoder->part);

    const char *trust = key->truncation ? "truncated" : path->exact_from ? "inferred" : "exact";
    if (!encoder->view->profile->selection) {
        put_label(encoder, "pid", LABEL_NUMBER, key->pid);
        put_label(encoder, "tid", LABEL_NUMBER, key->tid);
    }
    pfl_label_set_each (name, pfl_profile_labels(encoder->view->profile, key))
        put_label(encoder, name, LABEL_TEXT, string(encoder, pfl_label_value(name)));
    put_label(encoder, "comm", LABEL_TEXT, string(encoder, key->comm));
    put_label(encoder, "stack", LABEL_TEXT, string(encoder, trust));
    pfl_proto_inner(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

static uint64_t function_of(struct encoder *encoder, const struct pfl_view_site *site)
{
    uint64_t file = site->frame && site->frame->file ? string(encoder, site->frame->file) : 0;
    uint64_t key = file << 32 | site->label;
    uint64_t id = pfl_map_get(&encoder->functions, key);
    if (id)
        return id;

    /* pprof would strip a name that equals the system's of its template arguments. */
    id = encoder->functions.count + 1;
    encoder->profile.failed |= !pfl_map_set(&encoder->functions, key, id);
    pfl_proto_number(&encoder->part, FUNCTION_ID, id);
    pfl_proto_number(&encoder->part, FUNCTION_NAME,
                     string(encoder, pfl_view_label(encoder->view, site->label)->text));
    pfl_proto_number(&encoder->part, FUNCTION_FILE, file);
    pfl_proto_inner(&encoder->profile, PROFILE_FUNCTION, &encoder->part);
    return id;
}

/* Addresses are offsets in the file. The flags keep pprof from looking up names itself. */
static uint64_t mapping_of(struct encoder *encoder, const char *path)
{
    uint64_t id = pfl_map_get(&encoder->mappings, (uintptr_t)path);
    if (id)
        return id;
    id = encoder->mappings.count + 1;
    encoder->profile.failed |= !pfl_map_set(&encoder->mappings, (uintptr_t)path, id);
    pfl_proto_number(&encoder->part, MAPPING_ID, id);
    pfl_proto_number(&encoder->part, MAPPING_LIMIT, UINT64_MAX);
    pfl_proto_number(&encoder->part, MAPPING_FILE, string(encoder, path));
    pfl_vector_each (binary, &encoder->view->profile->binaries)
        if ((*binary)->path == path && (*binary)->identity.build_id_size)
            pfl_proto_number(&encoder->part, MAPPING_BUILD_ID,
                             string(encoder, pfl_identity_hex(&(*binary)->identity).text));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        pfl_proto_number(&encoder->part, field, true);
    pfl_proto_inner(&encoder->profile, PROFILE_MAPPING, &encoder->part);
    return id;
}

static void put_location(struct encoder *encoder, size_t first)
{
    const struct pfl_view *view = encoder->view;
    const struct perflet_frame *frame = view->sites.items[first].frame;
    pfl_proto_number(&encoder->message, LOCATION_ID, first + 1);
    if (frame) {
        pfl_proto_number(&encoder->message, LOCATION_MAPPING, mapping_of(encoder, frame->binary));
        pfl_proto_number(&encoder->message, LOCATION_ADDRESS, frame->offset);
    }
    for (size_t i = first; i == first || continues(view, i); i++) {
        const struct pfl_view_site *site = &view->sites.items[i];
        uint64_t function = function_of(encoder, site);
        pfl_proto_number(&encoder->part, LINE_FUNCTION, function);
        pfl_proto_number(&encoder->part, LINE_NUMBER, site->frame ? site->frame->line : 0);
        pfl_proto_inner(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    pfl_proto_inner(&encoder->profile, PROFILE_LOCATION, &encoder->message);
}

static void put_heading(struct encoder *encoder)
{
    const struct pfl_view *view = encoder->view;
    const struct pfl_measure *measure = view->measure;
    const struct perflet_profile *profile = view->profile;
    const char *unit = measure->is_time ? "nanoseconds" : measure->is_bytes ? "bytes" : "count";
    const char *name = measure->is_time && !measure->has_waits ? "cpu" : measure->name;
    if (profile->selection && strcmp(name, PERFLET_OFF_CPU_EVENT) == 0)
        name = "off_cpu"; /* as Pyroscope knows it */
    string(encoder, "");
    if (profile->wall_origin)
        pfl_proto_number(&encoder->profile, PROFILE_TIME, profile->wall_origin + profile->from);
    put_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_type(encoder, PROFILE_SAMPLE_TYPE, name, unit);
    put_type(encoder, PROFILE_PERIOD_TYPE, name, unit);
    pfl_proto_number(&encoder->profile, PROFILE_PERIOD,
                     view->summary.period / PFL_MAX(view->summary.samples, 1));
    pfl_proto_number(&encoder->profile, PROFILE_DURATION,
                     PFL_MAX(PFL_MIN(profile->duration, profile->until), profile->from) -
                         profile->from);
}

/* pprof takes the first mapping for the program, which is the first file that a command maps. */
static void put_program(struct encoder *encoder)
{
    const struct pfl_profile_binary *first = NULL;
    pfl_vector_each (location, &encoder->view->profile->locations)
        if (location->binary->kind == PFL_BINARY_FILE &&
            (!first || location->binary->index < first->index))
            first = location->binary;
    if (first)
        mapping_of(encoder, first->path);
}

static void put_comment(struct encoder *encoder, const char *text)
{
    if (*text)
        pfl_proto_number(&encoder->profile, PROFILE_COMMENT, string(encoder, text));
}

static int encode(struct encoder *encoder)
{
    struct pfl_view *view = encoder->view;
    put_heading(encoder);
    put_program(encoder);
    put_comment(encoder, pfl_heading_samples(view).text);
    put_comment(encoder, pfl_heading_stacks(view).text);
    put_comment(encoder, pfl_heading_filters(view).text);

    int result;
    while ((result = pfl_view_next(view)) > 0)
        put_sample(encoder, &view->path);
    /* A stack that is cut to the least share can start in the middle of an address's calls. */
    for (size_t i = 0; result == 0 && i < view->sites.count; i++)
        if (!continues(view, i) || pfl_view_merges(view))
            put_location(encoder, i);
    pfl_vector_each (entry, &encoder->strings.entries)
        pfl_proto_bytes(&encoder->profile, PROFILE_STRING, entry->bytes, entry->size);
    return result;
}

int pfl_write_pprof(struct pfl_view *view)
{
    struct encoder encoder = {.view = view};
    struct pfl_buffer packed = {0};
    int result = encode(&encoder);
    if (result == 0)
        result = pfl_gzip(&encoder.profile, &packed);
    if (result == 0)
        fwrite(packed.bytes, 1, packed.size, view->stream);

    pfl_buffer_free(&packed);
    pfl_buffer_free(&encoder.profile);
    pfl_buffer_free(&encoder.message);
    pfl_buffer_free(&encoder.part);
    pfl_pool_free(&encoder.strings);
    pfl_map_free(&encoder.functions);
    pfl_map_free(&encoder.mappings);
    return result;
}
