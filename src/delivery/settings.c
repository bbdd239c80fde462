#include "delivery/settings.h"

#include "base/error.h"
#include "base/label_set.h"
#include "base/options.h"
#include "query/sort_keys.h"
#include "store/selection.h"
#include "store/siphash.h"

#include <inttypes.h>
#include <sys/utsname.h>

enum {
    USUAL_STORE_BYTES = 1 << 30,
    USUAL_SPOOL_BYTES = 256 << 20,
    USUAL_KEEP = 14 * 86400,
};

static bool has_key(const struct pfl_buffer *set, const char *key)
{
    return set->size && !set->failed && *pfl_label_set_get((const char *)set->bytes, key);
}

/* The set keeps its empty key at the end, where the next label overwrites it. */
static void add_label(struct pfl_buffer *set, const char *key, const char *value)
{
    set->size -= set->size > 0;
    pfl_label_set_put(set, key, value);
    pfl_buffer_put(set, NULL, 1);
}

static int read_label(struct pfl_buffer *set, const char *text, struct pfl_arena *arena,
                      struct perflet_error *error)
{
    struct pfl_label_condition label;
    int result = pfl_label_condition_read(&label, text, arena, error);
    if (result < 0)
        return result;
    if (label.is_negated)
        return pfl_fail(error, EINVAL, "a label is written KEY=VALUE, not '%s'", text);
    if (pfl_sort_key_find(label.key) != PFL_KEY_LABEL || strcmp(label.key, "since") == 0 ||
        strcmp(label.key, "until") == 0)
        return pfl_fail(error, EINVAL, "'%s' has another meaning in queries, so it is no label",
                        label.key);
    if (has_key(set, label.key))
        return pfl_fail(error, EINVAL, "the label '%s' is given twice", label.key);
    add_label(set, label.key, label.value);
    return 0;
}

static int read_labels(struct pfl_export_settings *settings, const char *const *labels,
                       struct perflet_error *error)
{
    struct pfl_buffer set = {0};
    struct utsname system = {.nodename = ""};
    int result = 0;
    for (; result == 0 && labels && *labels; labels++)
        result = read_label(&set, *labels, &settings->arena, error);
    uname(&system);
    add_label(&set, "host", has_key(&set, "host") ? "" : system.nodename);
    settings->labels = set.failed ? NULL : pfl_arena_copy(&settings->arena, set.bytes, set.size);
    pfl_buffer_free(&set);
    return result == 0 && !settings->labels ? pfl_fail_memory(error) : result;
}

/* Each address has its own, so that no batch goes to the wrong place. */
static int choose_spool(struct pfl_export_settings *settings, struct perflet_error *error)
{
    const char *state = secure_getenv("XDG_STATE_HOME");
    const char *home = state && *state == '/' ? state : secure_getenv("HOME");
    if (!home || !*home)
        return pfl_fail(error, ENOENT,
                        "there is no home directory for the spool, so it needs a path");
    const char *name = settings->address.name;
    settings->spool =
        pfl_arena_format(&settings->arena, "%s%s/perflet/spool-%016" PRIx64, home,
                         home == state ? "" : "/.local/state", pfl_siphash(name, strlen(name)));
    return settings->spool ? 0 : pfl_fail_memory(error);
}

static bool copy(struct pfl_export_settings *settings, const char *text, const char **copied)
{
    return !text || (*copied = pfl_arena_copy(&settings->arena, text, strlen(text)));
}

int pfl_export_settings_read(struct pfl_export_settings *settings, const char *address,
                             const struct perflet_exporter_options *given,
                             struct perflet_error *error)
{
    struct perflet_exporter_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result == 0)
        result = pfl_store_address_read(&settings->address, address, &settings->arena, error);
    if (result < 0)
        return result;
    if (options.flags & ~(uint64_t)PERFLET_EXPORTER_CREATE)
        return pfl_fail(error, EINVAL, "the exporter flags %#" PRIx64 " are unknown",
                        options.flags);
    settings->creates_tables = options.flags & PERFLET_EXPORTER_CREATE;
    if (settings->creates_tables && settings->address.kind != PFL_ADDRESS_CLICKHOUSE)
        return pfl_fail(error, EINVAL, "only ClickHouse has tables to create");
    bool is_directory = settings->address.kind == PFL_ADDRESS_DIRECTORY;
    if (is_directory && options.spool)
        return pfl_fail(error, EINVAL, "only a server needs a spool, and %s is a directory",
                        address);
    if (options.keep_seconds && settings->address.kind > PFL_ADDRESS_CLICKHOUSE)
        return pfl_fail(error, EINVAL, "how long it keeps profiles is the receiver's own setting");
    if (!copy(settings, options.password, &settings->address.password) ||
        !copy(settings, options.ca_file, &settings->address.ca_file) ||
        !copy(settings, options.spool, &settings->spool))
        return pfl_fail_memory(error);

    settings->most_bytes =
        options.most_bytes ?: (uint64_t)(is_directory ? USUAL_STORE_BYTES : USUAL_SPOOL_BYTES);
    settings->keep = (uint32_t)PFL_MIN(options.keep_seconds, UINT32_MAX) ?: USUAL_KEEP;
    settings->notice = options.notice;
    settings->context = options.context;
    result = read_labels(settings, options.labels, error);
    return result < 0 || is_directory || settings->spool ? result : choose_spool(settings, error);
}
