#include "event/tracepoint.h"

#include "base/error.h"
#include "base/file.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct walk {
    struct pfl_specs *specs;
    char root[PATH_MAX / 2]; /* the directory of all subsystems */
    int (*take)(struct walk *walk, const char *system, const char *name);
    pfl_name_visitor *visit;
    void *context;
};

/* Returns 0, or the negative errno of the most telling failure. */
static int find_root(struct walk *walk)
{
    const char *given = walk->specs->options.tracefs;
    const char *places[] = {given ? given : "/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    int result = 0;
    for (size_t i = 0; i < (given ? 1 : PFL_COUNT(places)); i++) {
        snprintf(walk->root, sizeof walk->root, "%s/events", places[i]);
        if (access(walk->root, R_OK | X_OK) == 0)
            return 0;
        result = result ? result : -pfl_errno();
    }
    return result;
}

static int walk_system(struct walk *walk, const char *system, const char *pattern)
{
    char path[PATH_MAX];
    pfl_file_names names = {0};
    snprintf(path, sizeof path, "%s/%s", walk->root, system);
    int result = pfl_file_list(path, pattern, &walk->specs->arena, &names) == -ENOMEM ? -ENOMEM : 0;
    pfl_vector_each (name, &names)
        if (result == 0 && strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0)
            result = walk->take(walk, system, *name);
    pfl_vector_free(&names);
    return result;
}

static int walk_all(struct walk *walk, const char *system_pattern, const char *name_pattern)
{
    pfl_file_names systems = {0};
    int result = find_root(walk);
    if (result == 0)
        result = pfl_file_list(walk->root, system_pattern, &walk->specs->arena, &systems);
    for (size_t i = 0; result == 0 && i < systems.count; i++)
        result = walk_system(walk, systems.items[i], name_pattern);
    pfl_vector_free(&systems);
    return result;
}

static int add_one(struct walk *walk, const char *system, const char *name)
{
    char path[PATH_MAX];
    struct pfl_buffer format = {0};
    snprintf(path, sizeof path, "%s/%s/%s/format", walk->root, system, name);
    int result = pfl_file_read(path, &format);
    const char *id = result == 0 ? strstr((char *)format.bytes, "\nID: ") : NULL;
    if (id) {
        struct pfl_spec *spec = pfl_specs_add(walk->specs, PERF_TYPE_TRACEPOINT,
                                              strtoull(id + 5, NULL, 10), "%s:%s", system, name);
        if (spec) {
            spec->event.system = system;
            spec->event.format = pfl_arena_copy(&walk->specs->arena, format.bytes, format.size);
        }
        result = spec && spec->event.format ? 0 : -ENOMEM;
    }
    pfl_buffer_free(&format);
    return result == -ENOENT ? 0 : result;
}

int pfl_tracepoint_add(struct pfl_specs *specs, const char *system, const char *name,
                       struct perflet_error *error)
{
    struct walk walk = {.specs = specs, .take = add_one};
    size_t first = specs->list.count;
    int result = walk_all(&walk, system, name);
    if (result == -ENOENT) {
        pfl_error_set(error, ENODEV,
                      "cannot look up the tracepoint '%s:%s': tracefs is not mounted", system,
                      name);
        pfl_error_remedy(error, "run 'sudo mount -t tracefs nodev /sys/kernel/tracing'");
        return -ENODEV;
    }
    if (result < 0) {
        pfl_error_set_system(error, -result, "cannot look up the tracepoint '%s:%s' in tracefs",
                             system, name);
        if (result == -EACCES)
            pfl_error_remedy(error, "run as root, or let your group read /sys/kernel/tracing with "
                                    "the gid= and mode= mount options");
        return result;
    }
    return (int)(specs->list.count - first);
}

static int visit_one(struct walk *walk, const char *system, const char *name)
{
    char full[2 * NAME_MAX + 2];
    snprintf(full, sizeof full, "%s:%s", system, name);
    walk->visit(full, PERFLET_EVENT_TRACEPOINT, walk->context);
    return 0;
}

int pfl_tracepoint_visit(struct pfl_specs *specs, pfl_name_visitor *visit, void *context)
{
    struct walk walk = {.specs = specs, .take = visit_one, .visit = visit, .context = context};
    return walk_all(&walk, "*", "*") == -ENOMEM ? -ENOMEM : 0;
}
