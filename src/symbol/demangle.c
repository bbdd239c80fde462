#include "symbol/demangle.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares it again, differently */
#include <demangle.h>

enum {
    /* libiberty needs stack in proportion to a name, and by default refuses those over 1 KiB. */
    LONGEST_MANGLED = 8192,
    LONGEST_READABLE = 256 << 10,
};

/* The length of a word such as ".isra.0" that ends at `end`, or 0. */
static size_t clone_suffix_length(const char *name, size_t end)
{
    static const struct {
        const char *word;
        bool needs_number;
    } suffixes[] = {
        {".cold", false},     {".localalias", false}, {".isra", true},
        {".constprop", true}, {".part", true},        {".lto_priv", true},
        {".llvm", true},      {".__uniq", true},      {".specialized", true},
    };

    size_t digits = end;
    while (digits && isdigit((unsigned char)name[digits - 1]))
        digits--;
    bool has_number = digits && digits < end && name[digits - 1] == '.';
    size_t word_end = has_number ? digits - 1 : end;

    for (size_t i = 0; i < PFL_COUNT(suffixes); i++) {
        size_t length = strlen(suffixes[i].word);
        if (length < word_end && (has_number || !suffixes[i].needs_number) &&
            memcmp(name + word_end - length, suffixes[i].word, length) == 0)
            return end - word_end + length;
    }
    return 0;
}

/* The length of "(...)" with its qualifiers at `at`, if "::" follows: an enclosing function's. */
static size_t parameters_length(const char *name, const char *at)
{
    if (*at != '(' || at == name || pfl_text_starts_with(at, "(anonymous namespace)") ||
        strchr("<(, :", at[-1]))
        return 0;
    const char *end = at;
    for (int depth = 0; *end && (end == at || depth); end++)
        depth += (*end == '(') - (*end == ')');
    if (pfl_text_starts_with(end, " const"))
        end += strlen(" const");
    return pfl_text_starts_with(end, "::") ? (size_t)(end - at) : 0;
}

/* The demangler keeps ABI tags, and the parameters of the function around a lambda. */
static void tidy(char *name)
{
    char *to = name;
    for (const char *from = name; *from;) {
        size_t skipped = pfl_text_starts_with(from, "[abi:") && strchr(from, ']')
                             ? strcspn(from, "]") + 1
                             : parameters_length(name, from);
        if (skipped)
            from += skipped;
        else
            *to++ = *from++;
    }
    *to = '\0';
}

struct output {
    struct pfl_buffer text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *context)
{
    struct output *output = context;
    pfl_buffer_put(&output->text, piece, length);
    if (output->text.failed || output->text.size > LONGEST_READABLE)
        longjmp(output->too_long, 1);
}

/*
 * Each few bytes of a symbol can double its name, and only a jump stops libiberty. Rust's older
 * names are valid C++ too, so it has the first try.
 */
static bool demangle(const char *symbol, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    bool is_rust = rust_demangle_callback(symbol, 0, append, output);
    output->text.size = is_rust ? output->text.size : 0;
    if (!is_rust &&
        !cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, output))
        return false;
    append("", 1, output);
    if (!is_rust)
        tidy((char *)output->text.bytes);
    return true;
}

const char *pfl_demangle(struct pfl_pool *pool, const char *symbol)
{
    const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
    size_t length = version ? (size_t)(version - symbol) : strlen(symbol);
    for (size_t suffix; (suffix = clone_suffix_length(symbol, length));)
        length -= suffix;
    char *bare = strndup(symbol, length);
    if (!bare)
        return NULL;

    struct output output = {0};
    bool is_readable = bare[0] == '_' && length < LONGEST_MANGLED && demangle(bare, &output);
    const char *name = pfl_pool_string(pool, is_readable ? (char *)output.text.bytes : bare);
    pfl_buffer_free(&output.text);
    free(bare);
    return name;
}
