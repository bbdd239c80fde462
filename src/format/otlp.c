#include "format/otlp.h"

#include "base/label_set.h"
#include "binary/build_id_text.h"
#include "format/protobuf.h"
#include "query/quote.h"

/* The numbers of the fields, message by message. */
// clang-format off
enum {
    REQUEST_RESOURCE_PROFILES = 1, REQUEST_DICTIONARY,
    RESPONSE_PARTIAL_SUCCESS = 1,
    PARTIAL_REJECTED = 1, PARTIAL_MESSAGE,
    RESOURCE_PROFILES_RESOURCE = 1, RESOURCE_PROFILES_SCOPE_PROFILES,
    RESOURCE_ATTRIBUTE = 1,
    SCOPE_PROFILES_SCOPE = 1, SCOPE_PROFILES_PROFILE,
    SCOPE_NAME = 1, SCOPE_VERSION,
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_TIME, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD, PROFILE_ID, PROFILE_ATTRIBUTE = 11,
    TYPE_NAME = 1, TYPE_UNIT,
    SAMPLE_STACK = 1, SAMPLE_ATTRIBUTE, SAMPLE_VALUE = 4,
    MAPPING_LIMIT = 2, MAPPING_FILE = 4, MAPPING_ATTRIBUTE,
    STACK_LOCATIONS = 1,
    LOCATION_MAPPING = 1, LOCATION_ADDRESS, LOCATION_LINE, LOCATION_ATTRIBUTE,
    LINE_FUNCTION = 1, LINE_NUMBER,
    FUNCTION_NAME = 1, FUNCTION_SYSTEM_NAME, FUNCTION_FILE,
    ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE,
    VALUE_STRING = 1, VALUE_INTEGER = 3,
};
// clang-format on

/* By their fields in the dictionary. */
enum otlp_table {
    MAPPINGS = 1,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
    TABLES_END,
};

/* The names that OpenTelemetry's conventions have for labels. */
static const char *const conventions[][2] = {
    {"host", "host.name"},
    {"service", "service.name"},
    {"version", "service.version"},
    {"container", "container.id"},
    {"exe", "process.executable.path"},
    {"build_id", "process.executable.build_id.gnu"},
};

struct otlp_encoder {
    const struct perflet_profile *profile;
    struct pfl_pool tables[TABLES_END]; /* of encoded entries */
    uint32_t *locations;                /* the entry for each of the profile's */
    struct pfl_arena arena;
    uint64_t id, profile_count;
    bool failed;
};

/* Frees the entry, and returns its index. */
static uint64_t enter(struct otlp_encoder *encoder, enum otlp_table table, struct pfl_buffer *entry)
{
    int index =
        pfl_pool_add(&encoder->tables[table], entry->bytes ?: (const void *)"", entry->size);
    encoder->failed |= index < 0 || entry->failed;
    pfl_buffer_free(entry);
    return (uint64_t)PFL_MAX(index, 0);
}

static void put_and_free(struct pfl_buffer *out, unsigned field, struct pfl_buffer *inner)
{
    pfl_proto_inner(out, field, inner);
    pfl_buffer_free(inner);
}

/* A receiver refuses a whole request for one string that is no UTF-8. */
static const char *plain(struct otlp_encoder *encoder, const char *text)
{
    text = pfl_quote_plain(&encoder->arena, text ? text : "");
    encoder->failed |= !text;
    return text ? text : "";
}

static void put_text(struct otlp_encoder *encoder, struct pfl_buffer *out, unsigned field,
                     const char *text)
{
    text = plain(encoder, text);
    pfl_proto_bytes(out, field, text, strlen(text));
}

static uint64_t string(struct otlp_encoder *encoder, const char *text)
{
    struct pfl_buffer entry = {0};
    text = plain(encoder, text);
    pfl_buffer_put(&entry, text, strlen(text));
    return enter(encoder, STRINGS, &entry);
}

/* The value is `text`, or if that is NULL `number`. */
static uint64_t attribute(struct otlp_encoder *encoder, const char *key, const char *text,
                          uint64_t number)
{
    struct pfl_buffer entry = {0};
    struct pfl_buffer value = {0};
    if (text)
        put_text(encoder, &value, VALUE_STRING, text);
    else
        pfl_proto_number(&value, VALUE_INTEGER, number);
    pfl_proto_number(&entry, ATTRIBUTE_KEY, string(encoder, key));
    put_and_free(&entry, ATTRIBUTE_VALUE, &value);
    return enter(encoder, ATTRIBUTES, &entry);
}

/* Addresses are offsets in the file. */
static uint64_t mapping(struct otlp_encoder *encoder, const struct pfl_profile_binary *binary)
{
    struct pfl_buffer entry = {0};
    pfl_proto_number(&entry, MAPPING_LIMIT, UINT64_MAX);
    pfl_proto_number(&entry, MAPPING_FILE, string(encoder, binary->path));
    if (binary->identity.build_id_size)
        pfl_proto_number(&entry, MAPPING_ATTRIBUTE,
                         attribute(encoder, "process.executable.build_id.gnu",
                                   pfl_identity_hex(&binary->identity).text, 0));
    return enter(encoder, MAPPINGS, &entry);
}

static uint64_t function(struct otlp_encoder *encoder, const struct perflet_frame *frame)
{
    struct pfl_buffer entry = {0};
    pfl_proto_number(&entry, FUNCTION_NAME, string(encoder, frame->function));
    if (frame->signature)
        pfl_proto_number(&entry, FUNCTION_SYSTEM_NAME,
                         string(encoder, pfl_arena_format(&encoder->arena, "%s%s", frame->function,
                                                          frame->signature)));
    pfl_proto_number(&entry, FUNCTION_FILE, string(encoder, frame->file));
    return enter(encoder, FUNCTIONS, &entry);
}

static const char *frame_type(const struct perflet_frame *frame)
{
    static const char *const languages[][2] = {
        {"[python]", "cpython"}, {"[java]", "jvm"}, {"[javascript]", "v8js"}};
    for (size_t i = 0; i < PFL_COUNT(languages); i++)
        if (strcmp(frame->binary, languages[i][0]) == 0)
            return languages[i][1];
    return frame->flags & PERFLET_FRAME_KERNEL ? "kernel" : "native";
}

static uint64_t location(struct otlp_encoder *encoder, const struct pfl_location *place)
{
    struct pfl_buffer entry = {0};
    pfl_proto_number(&entry, LOCATION_MAPPING, mapping(encoder, place->binary));
    pfl_proto_number(&entry, LOCATION_ADDRESS, place->offset);
    pfl_proto_number(&entry, LOCATION_ATTRIBUTE,
                     attribute(encoder, "profile.frame.type", frame_type(place->frame), 0));
    for (const struct perflet_frame *frame = place->frame; frame; frame = frame->inlined_into) {
        struct pfl_buffer line = {0};
        pfl_proto_number(&line, LINE_FUNCTION, function(encoder, frame));
        pfl_proto_number(&line, LINE_NUMBER, frame->line);
        put_and_free(&entry, LOCATION_LINE, &line);
    }
    return enter(encoder, LOCATIONS, &entry);
}

static uint64_t stack(struct otlp_encoder *encoder, uint32_t node)
{
    const struct pfl_node *nodes = encoder->profile->nodes.items;
    struct pfl_buffer entry = {0};
    struct pfl_buffer indices = {0};
    for (uint32_t at = node; at; at = nodes[at - 1].parent)
        pfl_buffer_uleb(&indices, encoder->locations[nodes[at - 1].location]);
    if (node)
        put_and_free(&entry, STACK_LOCATIONS, &indices);
    return enter(encoder, STACKS, &entry);
}

static void put_sample(struct otlp_encoder *encoder, size_t index, struct pfl_buffer *out)
{
    const struct pfl_stack_key *key = pfl_profile_key(encoder->profile, index);
    const char *trust = key->truncation ? "truncated" : key->inference ? "inferred" : "exact";
    struct pfl_buffer sample = {0};
    pfl_proto_number(&sample, SAMPLE_STACK,
                     stack(encoder, pfl_profile_node(encoder->profile, index)));
    pfl_proto_number(&sample, SAMPLE_ATTRIBUTE, attribute(encoder, "thread.name", key->comm, 0));
    pfl_proto_number(&sample, SAMPLE_ATTRIBUTE, attribute(encoder, "perflet.stack", trust, 0));
    if (key->wait)
        pfl_proto_number(&sample, SAMPLE_ATTRIBUTE,
                         attribute(encoder, "perflet.wait",
                                   key->wait == PERFLET_WAIT_PREEMPTED ? "preempted" : "blocked",
                                   0));
    pfl_proto_number(&sample, SAMPLE_VALUE, encoder->profile->tallies.items[index].period);
    put_and_free(out, PROFILE_SAMPLE, &sample);
}

/* The first profile of a request tells what the whole of it lacks. */
static void put_heading(struct otlp_encoder *encoder, const struct perflet_summary *summary,
                        struct pfl_buffer *out)
{
    static const unsigned type_fields[] = {PROFILE_SAMPLE_TYPE, PROFILE_PERIOD_TYPE};
    const char *name = summary->event->name;
    name = strcmp(name, PERFLET_OFF_CPU_EVENT) == 0 ? "off_cpu"
           : pfl_is_off_cpu(summary->event)         ? name
                                                    : "cpu";
    for (size_t i = 0; i < PFL_COUNT(type_fields); i++) {
        struct pfl_buffer type = {0};
        pfl_proto_number(&type, TYPE_NAME, string(encoder, name));
        pfl_proto_number(&type, TYPE_UNIT, string(encoder, "nanoseconds"));
        put_and_free(out, type_fields[i], &type);
    }
    pfl_proto_number(out, PROFILE_PERIOD, summary->period / PFL_MAX(summary->samples, 1));
    pfl_proto_fixed64(out, PROFILE_TIME, encoder->profile->wall_origin);
    pfl_proto_number(out, PROFILE_DURATION, encoder->profile->duration);
    uint64_t id[] = {htobe64(encoder->id), htobe64(++encoder->profile_count)};
    pfl_proto_bytes(out, PROFILE_ID, id, sizeof id);
    if (encoder->profile_count > 1)
        return;
    pfl_proto_number(out, PROFILE_ATTRIBUTE,
                     attribute(encoder, "perflet.unsampled_nanoseconds", NULL, summary->unsampled));
    pfl_proto_number(out, PROFILE_ATTRIBUTE,
                     attribute(encoder, "perflet.lost", NULL,
                               summary->lost + summary->dropped + summary->throttles));
}

static void put_resource(struct otlp_encoder *encoder, const char *labels, struct pfl_buffer *out)
{
    struct pfl_buffer resource = {0};
    pfl_label_set_each (key, labels) {
        const char *name = key;
        for (size_t i = 0; i < PFL_COUNT(conventions); i++)
            if (strcmp(key, conventions[i][0]) == 0 &&
                !*pfl_label_set_get(labels, conventions[i][1]))
                name = conventions[i][1];
        struct pfl_buffer pair = {0};
        struct pfl_buffer value = {0};
        put_text(encoder, &pair, ATTRIBUTE_KEY, name);
        put_text(encoder, &value, VALUE_STRING, pfl_label_value(key));
        put_and_free(&pair, ATTRIBUTE_VALUE, &value);
        put_and_free(&resource, RESOURCE_ATTRIBUTE, &pair);
    }
    put_and_free(out, RESOURCE_PROFILES_RESOURCE, &resource);
}

/* `samples` has those of each event. */
static void put_resource_profiles(struct otlp_encoder *encoder, uint32_t labels,
                                  struct pfl_buffer *samples, struct pfl_buffer *out)
{
    const struct perflet_profile *profile = encoder->profile;
    struct pfl_buffer profiles = {0};
    for (size_t i = 0; i < profile->summaries.count; i++) {
        if (!samples[i].size && !samples[i].failed)
            continue;
        put_heading(encoder, &profile->summaries.items[i], &samples[i]);
        put_and_free(&profiles, SCOPE_PROFILES_PROFILE, &samples[i]);
    }
    if (!profiles.size && !profiles.failed)
        return;
    struct pfl_buffer scope = {0};
    struct pfl_buffer whole = {0};
    put_text(encoder, &scope, SCOPE_NAME, "perflet");
    put_text(encoder, &scope, SCOPE_VERSION, PFL_VERSION);
    put_and_free(&profiles, SCOPE_PROFILES_SCOPE, &scope);
    put_resource(encoder, pfl_profile_labels(profile, &(struct pfl_stack_key){.labels = labels}),
                 &whole);
    put_and_free(&whole, RESOURCE_PROFILES_SCOPE_PROFILES, &profiles);
    put_and_free(out, REQUEST_RESOURCE_PROFILES, &whole);
}

static void encode(struct otlp_encoder *encoder, struct pfl_buffer *samples, struct pfl_buffer *out)
{
    const struct perflet_profile *profile = encoder->profile;
    size_t events = profile->summaries.count;
    for (enum otlp_table table = MAPPINGS; table < TABLES_END; table++)
        enter(encoder, table, &(struct pfl_buffer){0});
    for (size_t i = 0; i < profile->locations.count; i++)
        encoder->locations[i] = (uint32_t)location(encoder, &profile->locations.items[i]);
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        put_sample(encoder, i, &samples[key->labels * events + key->event]);
    }
    for (uint32_t labels = 0; labels <= profile->label_sets.entries.count; labels++)
        put_resource_profiles(encoder, labels, samples + labels * events, out);

    struct pfl_buffer dictionary = {0};
    for (enum otlp_table table = MAPPINGS; table < TABLES_END; table++)
        pfl_vector_each (entry, &encoder->tables[table].entries)
            pfl_proto_bytes(&dictionary, table, entry->bytes, entry->size);
    put_and_free(out, REQUEST_DICTIONARY, &dictionary);
}

void pfl_otlp_put_request(const struct perflet_profile *profile, uint64_t id,
                          struct pfl_buffer *out)
{
    struct otlp_encoder encoder = {.profile = profile, .id = id};
    struct pfl_buffer *samples =
        calloc((profile->label_sets.entries.count + 1) * profile->summaries.count, sizeof *samples);
    encoder.locations = calloc(profile->locations.count + 1, sizeof *encoder.locations);
    if (samples && encoder.locations)
        encode(&encoder, samples, out);
    out->failed |= encoder.failed || !samples || !encoder.locations;
    for (size_t i = 0; i < TABLES_END; i++)
        pfl_pool_free(&encoder.tables[i]);
    pfl_arena_free(&encoder.arena);
    free(encoder.locations);
    free(samples);
}

/* The last such field, of a message that has only numbers and bytes. */
static struct pfl_cursor find_field(struct pfl_cursor message, uint64_t field, uint64_t *number)
{
    struct pfl_cursor found = pfl_cursor_over(NULL, 0);
    while (pfl_cursor_left(&message)) {
        uint64_t tag = pfl_cursor_uleb(&message);
        uint64_t value = pfl_cursor_uleb(&message);
        struct pfl_cursor bytes = pfl_cursor_split(&message, tag % 8 == PFL_WIRE_BYTES ? value : 0);
        if (tag == (field << 3 | PFL_WIRE_BYTES))
            found = bytes;
        else if (tag == (field << 3 | PFL_WIRE_NUMBER))
            *number = value;
    }
    return found;
}

bool pfl_otlp_has_rejected(struct pfl_cursor response, struct pfl_cursor *reason)
{
    uint64_t unused;
    uint64_t rejected = 0;
    struct pfl_cursor partial = find_field(response, RESPONSE_PARTIAL_SUCCESS, &unused);
    find_field(partial, PARTIAL_REJECTED, &rejected);
    *reason = find_field(partial, PARTIAL_MESSAGE, &unused);
    return rejected;
}
