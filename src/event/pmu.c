#include "event/pmu.h"

#include "base/error.h"
#include "base/file.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#define SYSTEM_PMUS "/sys/bus/event_source/devices"

static int note_shortage(struct pfl_specs *specs, int result)
{
    if (result == -ENOMEM || result == -EMFILE)
        specs->shortage = -result;
    return result;
}

static bool read_property(struct pfl_specs *specs, const char *directory, const char *name,
                          char *line, size_t capacity)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX &&
           note_shortage(specs, pfl_file_read_line(path, line, capacity)) == 0;
}

/* A core PMU lists its CPUs in "cpus", and one that serves a whole socket in "cpumask". */
static int add_pmu(struct pfl_specs *specs, const char *root, const char *name)
{
    char line[4096];
    struct pfl_pmu pmu = {.name = name,
                          .path = pfl_arena_format(&specs->arena, "%s/%s", root, name)};
    if (!pmu.path)
        return -ENOMEM;
    if (!read_property(specs, pmu.path, "type", line, sizeof line))
        return 0;
    pmu.type = (uint32_t)strtoul(line, NULL, 10);
    pmu.is_core = read_property(specs, pmu.path, "cpus", line, sizeof line);
    if (pmu.is_core || read_property(specs, pmu.path, "cpumask", line, sizeof line)) {
        if (!*line) /* all its CPUs are offline */
            return 0;
        pmu.cpus = pfl_arena_copy(&specs->arena, line, strlen(line));
        if (!pmu.cpus)
            return -ENOMEM;
    }
    pmu.is_core |= strcmp(name, "cpu") == 0;
    return pfl_vector_push(&specs->pmus, pmu) ? 0 : -ENOMEM;
}

int pfl_pmu_load(struct pfl_specs *specs)
{
    if (specs->pmus_read)
        return 0;
    specs->pmus_read = true;
    const char *root = specs->options.sysfs ? specs->options.sysfs : SYSTEM_PMUS;
    pfl_file_names names = {0};
    int result = note_shortage(specs, pfl_file_list(root, "*", &specs->arena, &names)) == -ENOMEM
                     ? -ENOMEM
                     : 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = add_pmu(specs, root, names.items[i]);
    pfl_vector_free(&names);

    /* On ARM even a lone core PMU lists its CPUs, which are then all of them. */
    pfl_vector_each (pmu, &specs->pmus)
        specs->core_types += pmu->is_core;
    pfl_vector_each (pmu, &specs->pmus)
        if (pmu->is_core && specs->core_types == 1)
            pmu->cpus = NULL;
    return result;
}

int pfl_pmu_find(struct pfl_specs *specs, const char *name, const struct pfl_pmu **found)
{
    int result = pfl_pmu_load(specs);
    *found = NULL;
    pfl_vector_each (pmu, &specs->pmus)
        if (strcasecmp(pmu->name, name) == 0)
            *found = pmu;
    return result;
}

static int list_folder(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *folder,
                       const char **directory, pfl_file_names *names)
{
    *directory = pfl_arena_format(&specs->arena, "%s/%s", pmu->path, folder);
    int result = *directory ? pfl_file_list(*directory, "*", &specs->arena, names) : -ENOMEM;
    return note_shortage(specs, result) == -ENOMEM ? -ENOMEM : 0;
}

bool pfl_pmu_read(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *folder,
                  const char *name, const char *suffix, char (*line)[512])
{
    const char *directory;
    pfl_file_names names = {0};
    size_t length = strlen(name);
    bool found = false;
    if (pmu && list_folder(specs, pmu, folder, &directory, &names) == 0)
        pfl_vector_each (entry, &names)
            if (strncasecmp(*entry, name, length) == 0 && strcmp(*entry + length, suffix) == 0)
                found = read_property(specs, directory, *entry, *line, sizeof *line);
    pfl_vector_free(&names);
    return found;
}

int pfl_pmu_visit(struct pfl_specs *specs, pfl_name_visitor *visit, void *context)
{
    int result = pfl_pmu_load(specs);
    for (size_t i = 0; result == 0 && i < specs->pmus.count; i++) {
        const char *directory;
        pfl_file_names names = {0};
        result = list_folder(specs, &specs->pmus.items[i], "events", &directory, &names);
        pfl_vector_each (name, &names) {
            char full[2 * NAME_MAX + 3];
            snprintf(full, sizeof full, "%s/%s/", specs->pmus.items[i].name, *name);
            if (!strchr(*name, '.')) /* those with one describe another: its unit, its scale */
                visit(full, PERFLET_EVENT_PMU, context);
        }
        pfl_vector_free(&names);
    }
    return result;
}
