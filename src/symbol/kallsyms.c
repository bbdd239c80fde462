#include "symbol/kallsyms.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum {
    PAGE = 4096,
    LARGEST_FUNCTION = 256 << 10,
};

/* A line is "ADDRESS TYPE NAME", and for a module a tab and its name in brackets. */
static bool parse_line(char *line, struct pfl_symbol *symbol)
{
    *symbol = (struct pfl_symbol){.start = strtoull(line, &line, 16), .is_sized = true};
    if (!symbol->start || strnlen(line, 4) < 4)
        return false;
    char *name = line + 3;
    name[strcspn(name, "\t")] = '\0';

    /* Data and the marks at the ends of sections name nothing, but they end the function before. */
    bool is_code = strchr("tTwW", line[1]) && strcmp(name, "_etext") != 0 &&
                   strcmp(name, "_einittext") != 0 && !pfl_text_starts_with(name, "__pfx_");
    bool is_mark = strstr(name, "text_start") || strstr(name, "text_end");
    symbol->name = is_code ? name : NULL;
    symbol->is_local = is_mark || line[1] == 't';
    return true;
}

int pfl_kallsyms_parse(char *text, struct pfl_symbols *symbols)
{
    bool sorted = true;
    for (char *line; (line = strsep(&text, "\n"));) {
        struct pfl_symbol symbol;
        if (!parse_line(line, &symbol))
            continue;
        size_t count = symbols->list.count;
        sorted &= !count || symbols->list.items[count - 1].start <= symbol.start;
        if (!pfl_vector_push(&symbols->list, symbol))
            return -ENOMEM;
    }
    if (!sorted)
        pfl_symbols_sort(symbols);

    /* There are no sizes. Where the next symbol is far off, other code may lie between. */
    uint64_t next = UINT64_MAX;
    for (size_t i = symbols->list.count; i-- > 0;) {
        struct pfl_symbol *symbol = &symbols->list.items[i];
        if (i + 1 < symbols->list.count && symbol[1].start != symbol->start)
            next = symbol[1].start;
        symbol->end =
            next - symbol->start <= LARGEST_FUNCTION ? next : pfl_align(symbol->start + 1, PAGE);
    }
    size_t kept = 0;
    pfl_vector_each (symbol, &symbols->list)
        if (symbol->name)
            symbols->list.items[kept++] = *symbol;
    symbols->list.count = kept;
    return 0;
}

uint64_t pfl_kallsyms_text_address(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];
    uint64_t address = 0;
    while (file && fgets(line, sizeof line, file)) {
        if (strstr(line, " _text\n")) {
            address = strtoull(line, NULL, 16);
            break;
        }
    }
    if (file)
        fclose(file);
    return address;
}
