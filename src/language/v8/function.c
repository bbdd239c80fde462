#include "language/v8/function.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

#define ANONYMOUS "(anonymous)"
#define FILE_URL "file://"

enum {
    DEBUG_INFO_SCRIPT = 24,

    /* A ScopeInfo has its optional parts one after the other, as its flags say. */
    SCOPE_LOCAL_COUNT = 24,
    FEWEST_HASHED_LOCALS = 75, /* their names then take a single word */
    SCOPE_TYPE = 15,
    HAS_CLASS_VARIABLE = 1 << 10,
    HAS_NAME = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14,
};

void pfl_v8_functions_free(struct pfl_v8_functions *known)
{
    pfl_map_free(&known->functions);
    pfl_map_free(&known->scripts);
}

/* An ES module is named by a URL. This makes it a path, in place. */
static char *path_of(char *name)
{
    if (!name || !pfl_text_starts_with(name, FILE_URL "/"))
        return name;
    char *out = name;
    for (const char *in = name + strlen(FILE_URL); *in; in++) {
        bool is_escape = *in == '%' && isxdigit((uint8_t)in[1]) && isxdigit((uint8_t)in[2]);
        *out++ = (char)(is_escape ? strtol((char[]){in[1], in[2], 0}, NULL, 16) : *in);
        in += is_escape ? 2 : 0;
    }
    *out = 0;
    return name;
}

/* Each worker thread numbers its scripts anew, so the source's address is part of the key. */
static uint64_t key_of_script(const struct pfl_v8_object *script)
{
    uint64_t words[] = {pfl_v8_field(script, PFL_V8_SCRIPT_ID),
                        pfl_v8_field(script, PFL_V8_SCRIPT_SOURCE)};
    return pfl_hash_bytes(words, sizeof words);
}

static const struct pfl_v8_script *
get_script(struct pfl_v8_functions *known, struct pfl_v8_heap *heap, const struct pfl_v8_object *in)
{
    struct pfl_v8_script *script = pfl_map_get_pointer(&known->scripts, key_of_script(in));
    if (script || !(script = pfl_v8_heap_keep(heap, 1, sizeof *script)))
        return script;
    char *name;
    if (!pfl_v8_string_text(heap, pfl_v8_field(in, PFL_V8_SCRIPT_SOURCE_URL), &name) ||
        (!name && !pfl_v8_string_text(heap, pfl_v8_field(in, PFL_V8_SCRIPT_NAME), &name)))
        return NULL;
    script->file = path_of(name);
    script->line_offset = pfl_v8_integer(pfl_v8_field(in, PFL_V8_SCRIPT_LINE_OFFSET));
    if (!pfl_v8_string_lines(heap, pfl_v8_field(in, PFL_V8_SCRIPT_SOURCE), &script->lines))
        return NULL;
    pfl_map_set_pointer(&known->scripts, key_of_script(in), script);
    return script;
}

/* Sets the name and the start. Top-level code has neither. */
static bool read_scope(struct pfl_v8_function *function, struct pfl_v8_heap *heap, uint64_t pointer)
{
    const struct pfl_v8_version *version = &heap->layout->version;
    struct pfl_v8_object scope;
    if (pfl_v8_heap_object(heap, pointer, &scope) != PFL_V8_SCOPE)
        return false;
    uint32_t flags = (uint32_t)pfl_v8_field(&scope, version->scope_flags);
    if ((flags & SCOPE_TYPE) != version->function_scope)
        return true;

    uint64_t locals = (uint32_t)pfl_v8_integer(pfl_v8_field(&scope, SCOPE_LOCAL_COUNT));
    uint64_t skipped =
        (locals < FEWEST_HASHED_LOCALS ? locals : 1) + locals + !!(flags & HAS_CLASS_VARIABLE);
    uint64_t words[4] = {0};
    uint64_t rest = pfl_v8_field_address(pointer, version->scope_variables + skipped * PFL_V8_WORD);
    if (!pfl_v8_heap_read_near(heap, &scope, rest, sizeof words, words))
        return false;

    const uint64_t *inferred = words + (flags & HAS_NAME ? 2 : 0);
    const uint64_t *start = inferred + !!(flags & HAS_INFERRED_NAME);
    char *name = NULL;
    if (((flags & HAS_NAME) && !pfl_v8_string_text(heap, words[0], &name)) ||
        (!name && (flags & HAS_INFERRED_NAME) && !pfl_v8_string_text(heap, *inferred, &name)))
        return false;
    function->name = name;
    function->start = (uint32_t)pfl_v8_integer(
        version->scope_start ? pfl_v8_field(&scope, version->scope_start) : *start);
    return true;
}

/* 0 if it is unknown. */
static uint32_t line_of(const struct pfl_v8_script *script, int64_t position)
{
    size_t low = 0;
    for (size_t high = script->lines.count; script->lines.starts && low < high;) {
        size_t middle = low + (high - low) / 2;
        if (script->lines.starts[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = (int64_t)low + 1 + script->line_offset;
    return script->lines.starts ? (uint32_t)PFL_MAX(line, 0) : 0;
}

/* False without memory. */
static bool set_declaration(struct pfl_v8_function *function, struct pfl_v8_heap *heap)
{
    const struct pfl_v8_script *script = function->script;
    if (!script->file)
        return true;
    size_t size = strlen(script->file) + sizeof ":4294967295";
    char *text = pfl_v8_heap_keep(heap, size, 1);
    if (text)
        snprintf(text, size, "%s:%u", script->file, line_of(script, function->start));
    function->declaration = text;
    return text != NULL;
}

const struct pfl_v8_function *pfl_v8_functions_get(struct pfl_v8_functions *known,
                                                   struct pfl_v8_heap *heap,
                                                   const struct pfl_v8_object *shared)
{
    const struct pfl_v8_version *version = &heap->layout->version;
    struct pfl_v8_object script;
    if (shared->type != PFL_V8_SHARED)
        return NULL;
    if (pfl_v8_heap_object(heap, pfl_v8_field(shared, version->shared_script), &script) ==
        PFL_V8_DEBUG_INFO)
        pfl_v8_heap_object(heap, pfl_v8_field(&script, DEBUG_INFO_SCRIPT), &script);
    if (script.type != PFL_V8_SCRIPT)
        return NULL;

    uint64_t scope = pfl_v8_field(shared, version->shared_scope);
    uint64_t words[] = {shared->pointer, scope, script.pointer, key_of_script(&script)};
    uint64_t key = pfl_hash_bytes(words, sizeof words);
    struct pfl_v8_function *function = pfl_map_get_pointer(&known->functions, key);
    if (function)
        return function;
    function = pfl_v8_heap_keep(heap, 1, sizeof *function);
    if (!function || !read_scope(function, heap, scope))
        return NULL;
    function->name = function->name ?: ANONYMOUS;
    function->script = get_script(known, heap, &script);
    function->script_pointer = script.pointer;
    if (!function->script || !set_declaration(function, heap))
        return NULL;
    pfl_map_set_pointer(&known->functions, key, function);
    return function;
}

uint64_t pfl_v8_function_frame(const struct pfl_v8_function *function, int64_t position,
                               struct pfl_language_process *process)
{
    const struct pfl_v8_script *script = function->script;
    return pfl_language_frame(
        process, &(struct perflet_frame){
                     .function = function->name,
                     .file = script->file,
                     .line = line_of(script, position < 0 ? function->start : position),
                     .declaration = function->declaration,
                 });
}
