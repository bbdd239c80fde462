#include "binary/kallsyms.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum {
    PAGE = 4096,
    LARGEST_FUNCTION = 256 << 10,
};

/* Unlike strtoull(), this takes little of the time for a hundred thousand lines. */
static uint64_t take_address(char **at)
{
    uint64_t address = 0;
    for (unsigned digit; (digit = (unsigned char)**at) >= '0'; ++*at)
        address = address << 4 | ((digit & 15) + 9 * (digit >> 6));
    return address;
}

static bool ends_with(const char *name, const char *end, const char *suffix)
{
    size_t length = strlen(suffix);
    return (size_t)(end - name) >= length && memcmp(end - length, suffix, length) == 0;
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and its name in brackets. */
static bool parse_line(char *line, char *end, struct pfl_symbol *symbol)
{
    *symbol = (struct pfl_symbol){.start = take_address(&line), .is_sized = true};
    if (!symbol->start || end - line < 4)
        return false;
    char *name = line + 3;
    char *tab = end[-1] == ']' ? memchr(name, '\t', (size_t)(end - name)) : NULL;
    symbol->is_of_module = tab;
    end = tab ? tab : end;
    *end = '\0';

    /* Data and the marks at the ends of sections name nothing, but they end the function before. */
    bool is_code = (line[1] | ' ') == 't' || (line[1] | ' ') == 'w';
    if (*name == '_')
        is_code &= strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0 &&
                   !pfl_text_starts_with(name, "__pfx_");
    symbol->name = is_code ? name : NULL;
    symbol->is_local =
        line[1] == 't' || ends_with(name, end, "text_start") || ends_with(name, end, "text_end");
    return true;
}

int pfl_kallsyms_parse(char *text, struct pfl_symbols *symbols)
{
    while (*text) {
        struct pfl_symbol symbol;
        char *line = text;
        char *end = strchrnul(line, '\n');
        text = end + (*end != '\0');
        if (parse_line(line, end, &symbol) && !pfl_vector_push(&symbols->list, symbol))
            return -ENOMEM;
    }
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

/* A kernel that lists only its functions has no _text, and then _stext stands for it. */
static struct pfl_kernel_start find_start(FILE *file)
{
    struct pfl_kernel_start start = {0, "_text"};
    char line[1024];
    while (file && fgets(line, sizeof line, file)) {
        uint64_t address = strtoull(line, NULL, 16);
        if (start.address && address != start.address)
            break;
        if (strstr(line, " _stext\n"))
            start = (struct pfl_kernel_start){address, "_stext"};
        if (strstr(line, " _text\n")) {
            start = (struct pfl_kernel_start){address, "_text"};
            break;
        }
    }
    if (file)
        fclose(file);
    return start;
}

struct pfl_kernel_start pfl_kallsyms_start(void)
{
    return find_start(fopen("/proc/kallsyms", "re"));
}

struct pfl_identity pfl_kallsyms_identity(void)
{
    struct pfl_buffer notes = {0};
    struct pfl_identity identity = {0};
    if (pfl_file_read("/sys/kernel/notes", &notes) == 0)
        identity = pfl_identity_of_build_id(
            pfl_notes_build_id(pfl_cursor_over(notes.bytes, notes.size), 4));
    pfl_buffer_free(&notes);
    return identity;
}

/* Each boot moves the kernel as a whole, but each module elsewhere, so those are dropped. */
static void relocate(struct pfl_symbols *symbols, uint64_t from, uint64_t to)
{
    size_t kept = 0;
    pfl_vector_each (symbol, &symbols->list) {
        if (symbol->is_of_module)
            continue;
        symbol->start += to - from;
        symbol->end += to - from;
        symbols->list.items[kept++] = *symbol;
    }
    symbols->list.count = kept;
}

int pfl_kallsyms_load(const struct pfl_kernel *kernel, struct pfl_buffer *file,
                      struct pfl_symbols *symbols, struct pfl_notices *notices)
{
    uint64_t text = kernel->text;
    struct perflet_bytes build_id = pfl_identity_build_id(&kernel->identity);
    struct pfl_identity ours = pfl_kallsyms_identity();
    FILE *running = fopen("/proc/kallsyms", "re");
    bool lacks_descriptor = !running && errno == EMFILE;
    uint64_t our_text = find_start(running).address;
    bool is_ours = build_id.size && ours.build_id_size
                       ? memcmp(build_id.data, ours.build_id,
                                (size_t)PFL_MIN(build_id.size, ours.build_id_size)) == 0
                       : !kernel->is_other_release && our_text == text;
    char path[PATH_MAX] = "/proc/kallsyms";
    bool has_path =
        (is_ours && our_text) || pfl_debug_file_in_perf_cache(build_id, "kallsyms", path);
    struct stat status;
    int result = text && has_path && stat(path, &status) == 0 && S_ISREG(status.st_mode)
                     ? pfl_file_read(path, file)
                     : -ENOENT;
    uint64_t listed_text =
        result == 0 ? find_start(fmemopen(file->bytes, file->size, "r")).address : 0;
    if (!listed_text) {
        pfl_notices_add(notices, "kernel frames have no names: %s",
                        lacks_descriptor || result == -EMFILE ? strerror(EMFILE)
                        : text && (our_text || !is_ours)
                            ? "they are from another kernel, whose kallsyms is not in ~/.debug"
                            : "/proc/kallsyms hides addresses (see kernel.kptr_restrict)");
        return result == -ENOMEM ? result : 0;
    }
    result = pfl_kallsyms_parse((char *)file->bytes, symbols);
    if (listed_text != text)
        relocate(symbols, listed_text, text);
    return result;
}
