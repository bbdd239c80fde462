#include "language/hotspot/method.h"

#include "binary/java_name.h"

#include <stdio.h>

enum {
    LONGEST_SYMBOL = 1000,
    HEADER_SIZE = 128,       /* more than any ConstMethod or ConstantPool has before its arrays */
    LARGEST_TABLE = 1 << 18, /* of lines, in bytes */
    LONG_LINE_ENTRY = 0xff,
};

enum method_symbol {
    HOLDER,
    NAME,
    SIGNATURE,
    SOURCE,
    SYMBOLS
};

struct method_symbols {
    char texts[SYMBOLS][LONGEST_SYMBOL + 1];
};

static uint64_t follow(const struct pfl_hotspot *vm, uint64_t address,
                       struct pfl_code_witness *witness)
{
    uint64_t pointer = pfl_language_read_word(vm->process, address);
    pfl_code_witness_add(witness, address, &pointer, sizeof pointer);
    return pointer;
}

/* Reads `size` bytes for each symbol, as a rule in one call. What cannot be read is zeros. */
static void read_each(const struct pfl_hotspot *vm, const uint64_t addresses[static SYMBOLS],
                      size_t size, void *into)
{
    struct pfl_read_range ranges[SYMBOLS];
    for (size_t i = 0; i < SYMBOLS; i++)
        ranges[i] = (struct pfl_read_range){addresses[i], size};
    memset(into, 0, SYMBOLS * size);
    for (size_t i = 0; i < SYMBOLS;) {
        ssize_t done = pfl_language_read_ranges(vm->process, ranges + i, SYMBOLS - i,
                                                (uint8_t *)into + i * size);
        i += (size_t)PFL_MAX(done, 0) / size + 1;
    }
}

/* Names have no zero bytes. */
static bool take_text(const struct pfl_hotspot_layout *layout, struct pfl_cursor symbol,
                      char text[static LONGEST_SYMBOL + 1])
{
    struct pfl_cursor body = pfl_cursor_from(symbol, layout->symbol.body.value);
    size_t length =
        (size_t)PFL_MIN(pfl_hotspot_field(symbol, layout->symbol.length), pfl_cursor_left(&body));
    pfl_cursor_copy(&body, text, length);
    text[length] = '\0';
    return length && strlen(text) == length;
}

static bool read_symbols(const struct pfl_hotspot *vm, struct pfl_cursor header,
                         struct pfl_code_witness *witness, struct method_symbols *symbols)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    uint64_t pool = pfl_hotspot_field(header, layout->method.pool);
    uint64_t constants = pool + layout->pool.type_size.value;
    uint64_t klass = follow(vm, pool + layout->pool.holder.value, witness);
    uint64_t source = layout->pool.source.size
                          ? pfl_hotspot_read_field(vm->process, pool, layout->pool.source)
                          : pfl_hotspot_read_field(vm->process, klass, layout->klass.source);
    const uint64_t slots[SYMBOLS] = {
        [HOLDER] = klass + layout->klass.name.value,
        [NAME] = constants + 8 * pfl_hotspot_field(header, layout->method.name),
        [SIGNATURE] = constants + 8 * pfl_hotspot_field(header, layout->method.signature),
        [SOURCE] = constants + 8 * source,
    };
    uint64_t addresses[SYMBOLS];
    uint8_t bytes[SYMBOLS][LONGEST_SYMBOL];
    read_each(vm, slots, sizeof *addresses, addresses);
    read_each(vm, addresses, sizeof *bytes, bytes);

    for (size_t i = 0; i < SYMBOLS; i++) {
        char *text = symbols->texts[i];
        bool is_read = take_text(layout, pfl_cursor_over(bytes[i], sizeof bytes[i]), text);
        if (i == SOURCE && (!source || !is_read))
            *text = '\0';
        else if (!is_read)
            return false;
        if (i != HOLDER && i != NAME)
            continue;
        pfl_code_witness_add(witness, slots[i], &addresses[i], sizeof addresses[i]);
        pfl_code_witness_add(witness, addresses[i] + layout->symbol.body.value, text, strlen(text));
    }
    return true;
}

/* Classes that are made at run time have an address or a count in their names. */
static void drop_serial_numbers(char *holder)
{
    char *address = strstr(holder, "+0x");
    if (address)
        *address = '\0';
    char *lambda = strstr(holder, "$$Lambda$");
    if (lambda)
        lambda[strlen("$$Lambda")] = '\0';
}

static const char *keep(struct pfl_hotspot *vm, const void *text, size_t size)
{
    char *copy = pfl_hotspot_allocate(vm, size + 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

/* The file is named as under the root of its sources: "com/shop/Cart.java". */
static bool set_names(struct pfl_hotspot *vm, struct pfl_hotspot_method *method,
                      struct method_symbols *symbols)
{
    char text[3 * LONGEST_SYMBOL + 3];
    char *holder = symbols->texts[HOLDER];
    const char *source = symbols->texts[SOURCE];
    const char *signature = symbols->texts[SIGNATURE];
    drop_serial_numbers(holder);
    const char *slash = strrchr(holder, '/');
    int package = slash ? (int)(slash + 1 - holder) : 0;
    snprintf(text, sizeof text, "%.*s%s", package, holder, source);
    method->file = source[0] ? keep(vm, text, strlen(text)) : NULL;

    /* Other languages allow characters in names that a descriptor gives a meaning. */
    snprintf(text, sizeof text, "%s.%s", holder, symbols->texts[NAME]);
    for (char *at = text; (at = strchr(at, '/'));)
        *at = '.';
    method->name = keep(vm, text, strlen(text));

    struct pfl_buffer parameters = {0};
    bool is_whole = pfl_java_parameters(signature, &parameters) && !parameters.failed;
    method->signature = is_whole ? keep(vm, parameters.bytes, parameters.size) : "(...)";
    pfl_buffer_free(&parameters);
    return method->name && signature[0] == '(';
}

static uint32_t signed_number(const struct pfl_hotspot *vm, struct pfl_cursor *stream)
{
    uint32_t number = pfl_hotspot_number(vm, stream);
    return number >> 1 ^ -(number & 1);
}

/* Returns the number of entries, and stores them unless `lines` is NULL. */
static size_t decode_lines(const struct pfl_hotspot *vm, struct pfl_cursor table,
                           struct pfl_hotspot_line *lines)
{
    size_t count = 0;
    uint32_t bytecode = 0;
    uint32_t line = 0;
    for (uint8_t first; (first = pfl_cursor_u8(&table)); count++) {
        bytecode += first == LONG_LINE_ENTRY ? signed_number(vm, &table) : first >> 3U;
        line += first == LONG_LINE_ENTRY ? signed_number(vm, &table) : first & 7U;
        if (lines)
            lines[count] = (struct pfl_hotspot_line){.first_bytecode = bytecode, .number = line};
    }
    return count;
}

/* The table follows the bytecodes. What comes before its first entry has line 0. */
static bool read_lines(struct pfl_hotspot *vm, struct pfl_hotspot_method *method,
                       struct pfl_cursor header)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    uint64_t rest = 8 * pfl_hotspot_field(header, layout->method.words) -
                    layout->method.type_size.value - method->code_size;
    bool has_lines =
        pfl_hotspot_field(header, layout->method.flags) & layout->method.has_lines.value;
    struct pfl_cursor table = pfl_hotspot_copy(vm, method->code + method->code_size,
                                               has_lines ? PFL_MIN(rest, LARGEST_TABLE) : 0);
    method->count = 1 + decode_lines(vm, table, NULL);
    method->items = pfl_hotspot_allocate(vm, method->count * sizeof *method->items);
    if (!method->items)
        return false;
    decode_lines(vm, table, method->items + 1);
    pfl_vector_sort_by_key(method);
    return !table.failed;
}

static struct pfl_hotspot_method *read_method(struct pfl_hotspot *vm, uint64_t address)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    struct pfl_hotspot_method method = {.lifetime =
                                            pfl_hotspot_lifetime_new(vm->time, PFL_HOTSPOT_GRACE)};
    uint64_t constant_part =
        follow(vm, address + layout->method.constant_part.value, &method.lifetime.witness);
    uint8_t bytes[HEADER_SIZE];
    size_t size = (size_t)PFL_MIN(layout->method.type_size.value, sizeof bytes);
    if (!pfl_language_read(vm->process, constant_part, size, bytes))
        return NULL;

    /* Only a hash of the signature, which is worked out on demand, comes before the pool. */
    struct pfl_cursor header = pfl_cursor_over(bytes, size);
    struct pfl_cursor fixed = pfl_cursor_from(header, layout->method.pool.value);
    pfl_code_witness_add(&method.lifetime.witness, constant_part + layout->method.pool.value,
                         fixed.at, pfl_cursor_left(&fixed));
    method.code = constant_part + size;
    method.code_size = pfl_hotspot_field(header, layout->method.code_size);

    struct method_symbols symbols;
    if (!read_symbols(vm, header, &method.lifetime.witness, &symbols) ||
        !set_names(vm, &method, &symbols) || !read_lines(vm, &method, header))
        return NULL;
    struct pfl_hotspot_method *kept = pfl_hotspot_allocate(vm, sizeof method);
    return kept ? memcpy(kept, &method, sizeof method) : NULL;
}

struct pfl_hotspot_method *pfl_hotspot_method_at(struct pfl_hotspot *vm, uint64_t address)
{
    struct pfl_hotspot_method *method = pfl_map_get_pointer(&vm->methods, address);
    enum pfl_hotspot_verdict verdict =
        method ? pfl_hotspot_lifetime_check(&method->lifetime, vm->process, vm->time)
               : PFL_HOTSPOT_REPLACED;
    if (verdict != PFL_HOTSPOT_REPLACED)
        return verdict == PFL_HOTSPOT_SAME ? method : NULL;
    method = read_method(vm, address);
    if (method)
        pfl_map_set_pointer(&vm->methods, address, method);
    return method;
}

uint64_t pfl_hotspot_method_frame(struct pfl_hotspot *vm, struct pfl_hotspot_method *method,
                                  uint64_t bytecode)
{
    struct pfl_hotspot_line *line = &method->items[pfl_vector_count_up_to(method, bytecode) - 1];
    if (!line->frame)
        line->frame = pfl_language_frame(vm->process, &(struct perflet_frame){
                                                          .function = method->name,
                                                          .file = method->file,
                                                          .line = line->number,
                                                          .signature = method->signature,
                                                      });
    return line->frame;
}
