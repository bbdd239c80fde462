/* perf's numbers and names for the registers of each processor. */
#include <perflet/fields.h>

#include "base/error.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

#define TEN(prefix, tens)                                                                \
    prefix tens "0", prefix tens "1", prefix tens "2", prefix tens "3", prefix tens "4", \
        prefix tens "5", prefix tens "6", prefix tens "7", prefix tens "8", prefix tens "9"

static const char *const x86[64] = {"ax", "bx",    "cx",  "dx",  "si",  "di",  "bp",  "sp",
                                    "ip", "flags", "cs",  "ss",  "ds",  "es",  "fs",  "gs",
                                    "r8", "r9",    "r10", "r11", "r12", "r13", "r14", "r15"};
static const char *const arm[64] = {TEN("r", ""), "r10", "fp", "ip", "sp", "lr", "pc"};
static const char *const arm64[64] = {TEN("x", ""), TEN("x", "1"), TEN("x", "2"), "lr",
                                      "sp",         "pc",          [46] = "vg"};
static const char *const mips[64] = {"pc", "r1", "r2", "r3",          "r4",          "r5",  "r6",
                                     "r7", "r8", "r9", TEN("r", "1"), TEN("r", "2"), "r30", "r31"};

static const struct processor {
    const char *pattern; /* of its `uname -m` */
    const char *const *names;
    uint64_t named, sampled; /* masks; the kernel refuses some that have names */
} processors[] = {
    {"x86_64", x86, 0xffffff, 0xff0fff},
    {"i?86", x86, 0xffff, 0xffff},
    {"aarch64*", arm64, UINT64_MAX, 0x1ffffffff},
    {"arm64", arm64, UINT64_MAX, 0x1ffffffff},
    {"arm*", arm, 0xffff, 0xffff},
    {"mips*", mips, 0xffffffff, 0xf3ffffff},
};

static const struct processor *find_processor(const char *machine)
{
    struct utsname here = {.machine = ""};
    if (!machine)
        uname(&here);
    for (size_t i = 0; i < PFL_COUNT(processors); i++)
        if (fnmatch(processors[i].pattern, machine ? machine : here.machine, 0) == 0)
            return &processors[i];
    return NULL;
}

static const char *name_of(const struct processor *processor, unsigned number)
{
    return processor && number < 64 && (processor->named >> number & 1) ? processor->names[number]
                                                                        : NULL;
}

static int number_of(const struct processor *processor, const char *name)
{
    bool has_width = processor && processor->names == x86 && *name && strchr("reRE", *name);
    for (unsigned number = 0; number < 64; number++) {
        const char *known = name_of(processor, number);
        if (known && (strcasecmp(known, name) == 0 ||
                      (has_width && number < 10 && strcasecmp(known, name + 1) == 0)))
            return (int)number;
    }
    return -1;
}

const char *perflet_register_name(const char *machine, unsigned number)
{
    return name_of(find_processor(machine), number);
}

static int refuse_name(const struct processor *processor, const char *name,
                       struct perflet_error *error)
{
    char all[256] = "";
    for (unsigned number = 0; number < 64; number++)
        if (processor->sampled >> number & 1)
            snprintf(all + strlen(all), sizeof all - strlen(all), " %s", processor->names[number]);
    pfl_error_set(error, EINVAL, "there is no register '%s' to sample", name);
    pfl_error_remedy(error, "the registers are%s", all);
    return -EINVAL;
}

int perflet_register_mask(const char *machine, const char *names, uint64_t *mask,
                          struct perflet_error *error)
{
    const struct processor *processor = find_processor(machine);
    if (!processor)
        return pfl_fail(error, EOPNOTSUPP, "perflet does not know the registers of this processor");
    *mask = names && *names ? 0 : processor->sampled;

    for (const char *at = names; at && *at; at += *at == ',') {
        char word[32];
        size_t length = strcspn(at, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        const char *name = pfl_text_trim(word);
        int number = number_of(processor, name);
        if (number < 0 || (number <= 32 && !(processor->sampled >> number & 1)))
            return refuse_name(processor, name, error);
        *mask |= 1ULL << number;
        at += length;
    }
    return 0;
}

bool perflet_register_value(const char *machine, const struct perflet_registers *registers,
                            const char *name, uint64_t *value)
{
    int number = number_of(find_processor(machine), name);
    if (number < 0 || !(registers->mask >> number & 1))
        return false;
    *value = registers->values[__builtin_popcountll(registers->mask & ((1ULL << number) - 1))];
    return true;
}
