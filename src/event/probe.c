#include "event/probe.h"

#include "base/error.h"
#include "base/text.h"
#include "event/elf_symbol.h"
#include "event/pmu.h"
#include "event/terms.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <strings.h>

static const struct kind {
    const char *prefix;
    const char *pmu; /* NULL for a breakpoint */
    bool at_return;
} kinds[] = {
    {"mem", NULL, false},        {"uprobe", "uprobe", false},   {"uretprobe", "uprobe", true},
    {"kprobe", "kprobe", false}, {"kretprobe", "kprobe", true},
};

static const struct kind *kind_of(const char *text)
{
    for (const struct kind *kind = kinds; kind < kinds + PFL_COUNT(kinds); kind++) {
        size_t length = strlen(kind->prefix);
        if (strncasecmp(text, kind->prefix, length) == 0 &&
            text[length + strspn(text + length, " \t")] == ':')
            return kind;
    }
    return NULL;
}

bool pfl_probe_is_named(const char *text)
{
    return kind_of(text);
}

/* "ADDRESS[/LENGTH][:rwx]" */
static int parse_breakpoint(struct pfl_spec *spec, char **rest, struct perflet_error *error)
{
    struct perf_event_attr *attr = &spec->attr.known;
    char *length = strsep(rest, ":");
    const char *address = strsep(&length, "/");
    uint64_t numbers[2] = {0};
    if (!pfl_text_number(address, &numbers[0]) || (length && !pfl_text_number(length, &numbers[1])))
        return pfl_fail(error, EINVAL, "'%s' is not a breakpoint such as mem:0x1000/8:w",
                        spec->event.name);

    const char *access = "rw";
    if (*rest && **rest && strspn(*rest, "rwxRWX") == strcspn(*rest, ":"))
        access = pfl_text_lower(strsep(rest, ":"));
    attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                    (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
                    (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
    attr->bp_addr = numbers[0];
    attr->bp_len = length ? numbers[1] : attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
    return 0;
}

/* "NUMBER", "SYMBOL" or "SYMBOL+NUMBER". The symbol is NULL for the first. */
static int parse_place(const struct pfl_spec *spec, char *text, const char **symbol,
                       uint64_t *offset, struct perflet_error *error)
{
    *symbol = NULL;
    if (text && pfl_text_number(text, offset))
        return 0;
    *symbol = strsep(&text, "+");
    *offset = 0;
    if (*symbol && **symbol && (!text || pfl_text_number(text, offset)))
        return 0;
    return pfl_fail(error, EINVAL,
                    "'%s' is not a probe such as uprobe:/bin/ls:main or kprobe:vfs_read+4",
                    spec->event.name);
}

static int parse_probe(const struct kind *kind, struct pfl_spec *spec, char **rest,
                       struct perflet_error *error)
{
    const char *path = kind->pmu[0] == 'u' ? pfl_text_trim(strsep(rest, ":")) : NULL;
    const char *symbol;
    uint64_t offset;
    uint64_t start = 0;
    if (*rest)
        pfl_text_drop_spaces(*rest);
    int result = parse_place(spec, strsep(rest, ":"), &symbol, &offset, error);
    if (result == 0 && path && symbol)
        result = pfl_elf_symbol_offset(path, symbol, &start, error);
    spec->attr.known.config1 = (uintptr_t)(path ? path : symbol);
    spec->attr.known.config2 = start + offset;
    spec->probe = path ? PFL_UPROBE : PFL_KPROBE;
    return result;
}

int pfl_probe_add(struct pfl_specs *specs, char *text, char **modifiers,
                  struct perflet_error *error)
{
    const struct kind *kind = kind_of(text);
    const struct pfl_pmu *pmu = NULL;
    if (kind->pmu && pfl_pmu_find(specs, kind->pmu, &pmu) < 0)
        return pfl_fail_memory(error);
    if (kind->pmu && !pmu) {
        pfl_error_set(error, ENODEV, "cannot use '%s': this kernel has no %ss", text, kind->pmu);
        pfl_error_remedy(error, "use a kernel built with CONFIG_%cPROBE_EVENTS",
                         kind->pmu[0] - 'a' + 'A');
        return -ENODEV;
    }

    *modifiers = strchr(text, ':') + 1;
    if (!kind->pmu)
        pfl_text_drop_spaces(*modifiers);
    struct pfl_spec *spec = pfl_specs_add(specs, pmu ? pmu->type : PERF_TYPE_BREAKPOINT, 0, "%s:%s",
                                          kind->prefix, *modifiers);
    if (!spec)
        return pfl_fail_memory(error);
    int result =
        pmu ? parse_probe(kind, spec, modifiers, error) : parse_breakpoint(spec, modifiers, error);
    if (result == 0 && kind->at_return)
        result = pfl_terms_apply(specs, pmu, "retprobe", spec, error);
    return result;
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and more. 0 if it is missing or hidden. */
static uint64_t find_kernel_function(const char *name)
{
    char line[1024];
    uint64_t found = 0;
    size_t length = strlen(name);
    FILE *symbols = fopen("/proc/kallsyms", "re");
    while (symbols && !found && fgets(line, sizeof line, symbols)) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        if (strlen(rest) > 3 + length && strncmp(rest + 3, name, length) == 0 &&
            strchr("\t\n", rest[3 + length]))
            found = address;
    }
    if (symbols)
        fclose(symbols);
    return found;
}

bool pfl_probe_make_inheritable(struct pfl_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr.known;
    if (!spec->probe || !attr->config1)
        return true;
    uint64_t address =
        spec->probe == PFL_KPROBE ? find_kernel_function((char *)(uintptr_t)attr->config1) : 0;
    if (address) {
        attr->config1 = 0;
        attr->config2 += address;
    }
    return address;
}
