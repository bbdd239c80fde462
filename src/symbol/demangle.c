#include "symbol/demangle.h"

#include "base/buffer.h"
#include "base/text.h"
#include "binary/java_name.h"

#include <ctype.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares it again, differently */
#include <demangle.h>

enum {
    /* libiberty needs stack in proportion to a name, and by default refuses those over 1 KiB. */
    LONGEST_MANGLED = 8192,
    LONGEST_READABLE = 256 << 10,
    LARGEST_D_BOUND = 16 << 20,
};

/* Each holds a terminated string, or nothing. */
struct demangled {
    struct pfl_buffer name, signature;
    jmp_buf too_long;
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

/* The length of the parameter list at `at`, with its qualifiers, if `separator` follows it. */
static size_t enclosing_parameters_length(const char *name, const char *at, const char *separator)
{
    if (*at != '(' || at == name || pfl_text_starts_with(at, "(anonymous namespace)") ||
        strchr("<(, :!", at[-1]))
        return 0;
    const char *end = at;
    for (int depth = 0; *end && (end == at || depth); end++)
        depth += (*end == '(') - (*end == ')');
    if (pfl_text_starts_with(end, " const"))
        end += strlen(" const");
    return pfl_text_starts_with(end, separator) ? (size_t)(end - at) : 0;
}

/* Where the function's own parameter list starts, or the end of the name if it has none. */
static char *own_parameters(char *name)
{
    char *end = strchr(name, '\0');
    char *at = strrchr(name, ')');
    if (!at || (at[1] && at[1] != ' ') || at[1 + strspn(at + 1, " &_abcdefghijklmnopqrstuvwxyz")])
        return end;
    for (int depth = 0; at > name; at--)
        if (!(depth += (*at == ')') - (*at == '(')))
            return at;
    return end;
}

/* A lambda in f(int) has the same name as one in f(double), so its signature ends " in f(int)". */
static void note_enclosing(struct pfl_buffer *signature, const char *name, const char *name_end,
                           const char *parameters, size_t length)
{
    const char *start = name_end;
    while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    if (!signature->size || pfl_text_starts_with(parameters, "()"))
        return;
    pfl_buffer_put(signature, " in ", 4);
    pfl_buffer_put(signature, start, (size_t)(name_end - start));
    pfl_buffer_put(signature, parameters, length);
}

/* Moves all parameter lists from the name to the signature, and drops ABI tags from the name. */
static void split_off_signature(struct demangled *out, const char *separator)
{
    if (out->name.failed)
        return;
    char *name = (char *)out->name.bytes;
    char *parameters = own_parameters(name);
    pfl_buffer_put(&out->signature, parameters, strlen(parameters));
    *parameters = '\0';

    char *to = name;
    for (const char *from = name; *from;) {
        size_t skipped = enclosing_parameters_length(name, from, separator);
        if (skipped)
            note_enclosing(&out->signature, name, to, from, skipped);
        else if (*from == '[' && pfl_text_starts_with(from, "[abi:") && strchr(from, ']'))
            skipped = strcspn(from, "]") + 1;
        if (skipped)
            from += skipped;
        else
            *to++ = *from++;
    }
    *to = '\0';
    if (out->signature.size)
        pfl_buffer_string(&out->signature, "");
}

/* Each few bytes of a symbol can double its name, and only a jump stops libiberty. */
static void append(const char *piece, size_t length, void *context)
{
    struct demangled *out = context;
    pfl_buffer_put(&out->name, piece, length);
    if (out->name.failed || out->name.size > LONGEST_READABLE)
        longjmp(out->too_long, 1);
}

static bool call_libiberty(int (*demangle)(const char *, int, demangle_callbackref, void *),
                           const char *symbol, int options, struct demangled *out)
{
    out->name.size = 0;
    if (setjmp(out->too_long) || !demangle(symbol, options, append, out))
        return false;
    pfl_buffer_string(&out->name, "");
    return true;
}

static bool demangle_rust(char *symbol, struct demangled *out)
{
    return *symbol == '_' && call_libiberty(rust_demangle_callback, symbol, 0, out);
}

/* The part after a dot names a piece that the compiler split off, such as an OpenMP region. */
static bool demangle_cpp(char *symbol, struct demangled *out)
{
    enum {
        NAME_ONLY = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
        WITH_PARAMETERS = NAME_ONLY | DMGL_PARAMS | DMGL_RET_DROP,
    };
    if (*symbol != '_')
        return false;
    char *dot = strchrnul(symbol, '.');
    char saved = *dot;
    *dot = '\0';
    bool is_whole = call_libiberty(cplus_demangle_v3_callback, symbol, WITH_PARAMETERS, out);
    *dot = saved;
    if (!is_whole && !call_libiberty(cplus_demangle_v3_callback, symbol, NAME_ONLY, out))
        return false;
    split_off_signature(out, "::");
    return true;
}

/*
 * libiberty's demangler for D cannot be stopped, so the name's length is bounded first. "Q" and a
 * distance in base 26 repeat an earlier identifier or type, which may itself hold such references.
 */
static bool is_d_name_bounded(const char *symbol)
{
    size_t length = strlen(symbol);
    uint32_t *bounds = calloc(length + 1, sizeof *bounds); /* of the name up to each place */
    bool is_bounded = bounds;
    for (size_t i = 0; is_bounded && i < length; i++) {
        size_t distance = 0;
        const char *digit = symbol + i + 1;
        for (; symbol[i] == 'Q' && isupper((unsigned char)*digit) && distance <= i; digit++)
            distance = distance * 26 + (size_t)(*digit - 'A');
        distance = distance * 26 + (size_t)(*digit - 'a');
        bool repeats_type = symbol[i] == 'Q' && islower((unsigned char)*digit) && distance <= i &&
                            !isdigit((unsigned char)symbol[i - distance]);
        bounds[i + 1] = bounds[i] + 1 + (repeats_type ? bounds[i] - bounds[i - distance] : 0);
        is_bounded = bounds[i + 1] < LARGEST_D_BOUND;
    }
    free(bounds);
    return is_bounded;
}

static bool demangle_d(char *symbol, struct demangled *out)
{
    bool is_d = pfl_text_starts_with(symbol, "_D") && is_d_name_bounded(symbol);
    char *name = is_d ? dlang_demangle(symbol, 0) : NULL;
    if (!name)
        return false;
    pfl_buffer_string(&out->name, name);
    free(name);
    split_off_signature(out, ".");
    return true;
}

static bool demangle_java(char *symbol, struct demangled *out)
{
    return *symbol == 'L' && pfl_java_name(symbol, &out->name, &out->signature);
}

/* "camlList__map_12" is List.map_12, and "$2b" is a plus sign. OCaml 5.1 writes the dots itself. */
static bool demangle_ocaml(char *symbol, struct demangled *out)
{
    if (!pfl_text_starts_with(symbol, "caml") || !isupper((unsigned char)symbol[4]) ||
        !(strstr(symbol, "__") || strpbrk(symbol, ".$")))
        return false;
    for (const char *at = symbol + 4; *at; at++) {
        char letter = *at;
        if (at[0] == '_' && at[1] == '_') {
            letter = '.';
            at++;
        } else if (at[0] == '$' && isxdigit((unsigned char)at[1]) &&
                   isxdigit((unsigned char)at[2])) {
            letter = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        pfl_buffer_put(&out->name, &letter, letter != '\0');
    }
    pfl_buffer_string(&out->name, "");
    return true;
}

/* gfortran's "__grid_MOD_step" is grid::step, as in its DWARF. */
static bool demangle_fortran(char *symbol, struct demangled *out)
{
    bool has_prefix = pfl_text_starts_with(symbol, "__") && islower((unsigned char)symbol[2]);
    const char *mark = has_prefix ? strstr(symbol, "_MOD_") : NULL;
    if (!mark)
        return false;
    pfl_buffer_put(&out->name, symbol + 2, (size_t)(mark - symbol - 2));
    pfl_buffer_put(&out->name, "::", 2);
    pfl_buffer_string(&out->name, mark + strlen("_MOD_"));
    return true;
}

/* GNAT numbers overloads, as in "grid__step__2". libiberty puts what it cannot read in brackets. */
static bool demangle_ada(char *symbol, struct demangled *out)
{
    const char *last = NULL;
    for (const char *at = symbol; (at = strstr(at, "__")); at += 2)
        last = at + 2;
    char *name = last || pfl_text_starts_with(symbol, "_ada_") ? ada_demangle(symbol, 0) : NULL;
    bool is_ada = name && *name != '<';
    if (is_ada)
        pfl_buffer_string(&out->name, name);
    if (is_ada && last && isdigit((unsigned char)*last)) {
        pfl_buffer_put(&out->signature, " #", 2);
        pfl_buffer_put(&out->signature, last, strspn(last, "0123456789_"));
        pfl_buffer_string(&out->signature, "");
    }
    free(name);
    return is_ada;
}

static bool demangle(char *symbol, bool has_ada, struct demangled *out)
{
    /* Rust's older names are valid C++ too, so it comes first. */
    static bool (*const languages[])(char *, struct demangled *) = {
        demangle_rust, demangle_cpp, demangle_d, demangle_java, demangle_ocaml, demangle_fortran,
    };
    for (size_t i = 0; i < PFL_COUNT(languages); i++) {
        if (languages[i](symbol, out))
            return true;
        out->name.size = 0;
    }
    return has_ada && demangle_ada(symbol, out);
}

bool pfl_demangle_function(const struct pfl_demangler *demangler, const char *symbol,
                           struct pfl_function_name *function)
{
    const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
    size_t length = version ? (size_t)(version - symbol) : strlen(symbol);
    for (size_t suffix; (suffix = clone_suffix_length(symbol, length));)
        length -= suffix;
    char *bare = strndup(symbol, length);
    if (!bare)
        return false;

    struct demangled out = {0};
    *function = (struct pfl_function_name){0};
    function->is_demangled = length < LONGEST_MANGLED && demangle(bare, demangler->has_ada, &out);
    bool fits = !out.name.failed && !out.signature.failed;
    if (fits)
        function->name = pfl_pool_string(demangler->pool,
                                         function->is_demangled ? (char *)out.name.bytes : bare);
    if (fits && out.signature.size)
        function->signature = pfl_pool_string(demangler->pool, (char *)out.signature.bytes);
    fits = function->name && (function->signature || !out.signature.size);
    pfl_buffer_free(&out.name);
    pfl_buffer_free(&out.signature);
    free(bare);
    return fits;
}

const char *pfl_demangle(struct pfl_pool *pool, const char *symbol)
{
    struct pfl_function_name function;
    return pfl_demangle_function(&(struct pfl_demangler){.pool = pool}, symbol, &function)
               ? function.name
               : NULL;
}
