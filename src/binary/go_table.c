#include "binary/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    VALUES_OF_INLINING = 2, /* among a function's tables of values */
    DATA_OF_INLINING = 3,   /* and among its data */

    /* Words of the runtime's description of a module. */
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FIRST_CANDIDATE = 37, /* from here on, releases differ */
    MODULE_LAST_CANDIDATE = 44,
};

static uint64_t take_word(struct pfl_cursor *in, const struct pfl_image *image)
{
    return image->word_size == 8 ? pfl_cursor_u64(in) : pfl_cursor_u32(in);
}

static uint64_t word_at(const struct pfl_image *image, struct pfl_cursor words, uint64_t index)
{
    words = pfl_cursor_from(words, index * image->word_size);
    return take_word(&words, image);
}

static uint32_t u32_at(struct pfl_cursor bytes, uint64_t offset)
{
    bytes = pfl_cursor_from(bytes, offset);
    return pfl_cursor_u32(&bytes);
}

static const char *string_at(struct pfl_cursor strings, uint64_t offset)
{
    strings = pfl_cursor_from(strings, offset);
    return pfl_cursor_string(&strings);
}

static bool read_header(struct pfl_go_table *table, struct pfl_cursor whole)
{
    const struct pfl_image *image = table->image;
    struct pfl_cursor in = whole;
    uint32_t magic = pfl_cursor_u32(&in);
    uint16_t padding = pfl_cursor_u16(&in);
    table->quantum = pfl_cursor_u8(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !table->quantum ||
        pfl_cursor_u8(&in) != image->word_size)
        return false;
    table->is_since_1_20 = magic == MAGIC_1_20;
    table->count = take_word(&in, image);
    take_word(&in, image);
    table->text = take_word(&in, image);
    struct pfl_cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
                                  &table->functions};
    for (size_t i = 0; i < PFL_COUNT(parts); i++)
        *parts[i] = pfl_cursor_from(whole, take_word(&in, image));
    return !in.failed && table->count < pfl_cursor_left(&table->functions) / 8;
}

/* Another linker merges the table into a section of its own. Returns the address, or 0. */
static uint64_t find_header(struct pfl_go_table *table)
{
    const struct pfl_image *image = table->image;
    Elf64_Shdr section;
    if (!pfl_image_section(image, ".gopclntab", &section) &&
        !pfl_image_section(image, ".data.rel.ro.gopclntab", &section) &&
        !(pfl_image_section(image, ".go.buildinfo", &section) &&
          pfl_image_section(image, ".data.rel.ro", &section)))
        return 0;
    struct pfl_cursor bytes = pfl_image_bytes(image, section.sh_addr);
    for (uint64_t at = 0; at < PFL_MIN(section.sh_size, pfl_cursor_left(&bytes)); at += 4)
        if (read_header(table, pfl_cursor_from(bytes, at)))
            return section.sh_addr + at;
    return 0;
}

/* It begins with the addresses of the table and of its names. */
static struct pfl_cursor find_module(const struct pfl_go_table *table, uint64_t header)
{
    static const char *const homes[] = {".go.module", ".noptrdata"};
    const struct pfl_image *image = table->image;
    uint64_t names = header + (uint64_t)(table->names.at - pfl_image_bytes(image, header).at);

    for (size_t i = 0; i < PFL_COUNT(homes); i++) {
        Elf64_Shdr section;
        if (!pfl_image_section(image, homes[i], &section))
            continue;
        struct pfl_cursor words = pfl_image_bytes(image, section.sh_addr);
        uint64_t count = PFL_MIN(section.sh_size, pfl_cursor_left(&words)) / image->word_size;
        for (uint64_t at = 0; at < count; at++)
            if (word_at(image, words, at) == header &&
                word_at(image, words, at + MODULE_NAMES) == names)
                return pfl_cursor_from(words, at * image->word_size);
    }
    return pfl_cursor_over(NULL, 0);
}

static bool read_function(const struct pfl_go_table *table, uint64_t index,
                          struct pfl_go_function *function)
{
    function->start = table->text + u32_at(table->functions, 8 * index);
    function->end = table->text + u32_at(table->functions, 8 * index + 8);
    struct pfl_cursor in =
        pfl_cursor_from(table->functions, u32_at(table->functions, 8 * index + 4));
    pfl_cursor_u32(&in);
    function->name = string_at(table->names, pfl_cursor_u32(&in));
    pfl_cursor_u64(&in);
    function->depths = pfl_cursor_u32(&in);
    function->files = pfl_cursor_u32(&in);
    function->lines = pfl_cursor_u32(&in);
    uint32_t value_count = pfl_cursor_u32(&in);
    function->unit = pfl_cursor_u32(&in);
    pfl_cursor_take(&in, table->is_since_1_20 ? 5 : 1);
    uint16_t flags = pfl_cursor_u16(&in);
    uint8_t data_count = pfl_cursor_u8(&in);
    function->is_root = flags & FLAG_TOP_FRAME;
    function->switches_stacks = flags & FLAG_WRITES_SP;

    bool inlines = value_count > VALUES_OF_INLINING && data_count > DATA_OF_INLINING;
    function->tree = u32_at(in, 4 * ((uint64_t)value_count + DATA_OF_INLINING));
    function->inlined =
        inlines && function->tree != UINT32_MAX ? u32_at(in, 4 * (uint64_t)VALUES_OF_INLINING) : 0;
    return !in.failed && *function->name;
}

/* Reads a node of a function's tree. False unless it leads to a whole name and into the function.
 */
static bool read_inlined(const struct pfl_go_table *table, const struct pfl_go_function *function,
                         uint64_t index, struct pfl_go_place *place)
{
    uint64_t size = table->is_since_1_20 ? 16 : 20;
    struct pfl_cursor node =
        pfl_cursor_from(pfl_image_bytes(table->image, table->data + function->tree + index * size),
                        table->is_since_1_20 ? 4 : 12);
    uint32_t name = pfl_cursor_u32(&node);
    place->caller = function->start + pfl_cursor_u32(&node);
    place->function = string_at(table->names, name);
    return !node.failed && name && !*string_at(table->names, name - 1) && *place->function &&
           place->caller < function->end;
}

/* The word that holds the base of the trees has moved between releases. The right one fits. */
static void find_trees(struct pfl_go_table *table, struct pfl_cursor module)
{
    enum {
        WITNESSES = 32
    };
    for (uint64_t word = MODULE_FIRST_CANDIDATE; word <= MODULE_LAST_CANDIDATE; word++) {
        table->data = word_at(table->image, module, word);
        int fitting = 0;
        for (uint64_t i = 0; i < table->count && fitting >= 0 && fitting < WITNESSES; i++) {
            struct pfl_go_function function;
            struct pfl_go_place place;
            if (read_function(table, i, &function) && function.inlined)
                fitting = read_inlined(table, &function, 0, &place) ? fitting + 1 : -1;
        }
        if (fitting > 0)
            return;
    }
    table->data = 0;
}

void pfl_go_table_open(struct pfl_go_table *table, const struct pfl_image *image)
{
    *table = (struct pfl_go_table){.image = image};
    uint64_t header = find_header(table);
    struct pfl_cursor module = header ? find_module(table, header) : pfl_cursor_over(NULL, 0);
    if (pfl_cursor_left(&module))
        table->text = word_at(image, module, MODULE_TEXT);
    if (header && table->text)
        find_trees(table, module);
    else
        *table = (struct pfl_go_table){0};
}

bool pfl_go_table_find(const struct pfl_go_table *table, uint64_t address,
                       struct pfl_go_function *function)
{
    uint64_t after = 0;
    for (uint64_t end = address >= table->text ? table->count : 0; after < end;) {
        uint64_t middle = after + (end - after) / 2;
        if (u32_at(table->functions, 8 * middle) <= address - table->text)
            after = middle + 1;
        else
            end = middle;
    }
    return after && read_function(table, after - 1, function) && address < function->end;
}

/* A table of values is pairs of a change and the distance for which it holds. -1 past its end. */
static int64_t value_at(const struct pfl_go_table *table, const struct pfl_go_function *function,
                        uint32_t offset, uint64_t address)
{
    struct pfl_cursor in = pfl_cursor_from(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t at = function->start; offset && !in.failed;) {
        uint32_t change = (uint32_t)pfl_cursor_uleb(&in);
        if (!change && at != function->start)
            break;
        value += (change >> 1) ^ -(change & 1);
        at += pfl_cursor_uleb(&in) * table->quantum;
        if (address < at)
            return (int32_t)value;
    }
    return -1;
}

int64_t pfl_go_table_depth(const struct pfl_go_table *table, const struct pfl_go_function *function,
                           uint64_t address)
{
    return value_at(table, function, function->depths, address);
}

struct pfl_go_place pfl_go_table_place(const struct pfl_go_table *table,
                                       const struct pfl_go_function *function, uint64_t address)
{
    struct pfl_go_place place = {0};
    int64_t node = value_at(table, function, function->inlined, address);
    place.is_inlined =
        node >= 0 && table->data && read_inlined(table, function, (uint64_t)node, &place);
    if (!place.is_inlined)
        place.function = function->name;

    int64_t file = value_at(table, function, function->files, address);
    int64_t line = value_at(table, function, function->lines, address);
    const char *path =
        file < 0
            ? ""
            : string_at(table->files, u32_at(table->units, 4 * (function->unit + (uint64_t)file)));
    place.file = *path ? path : NULL;
    place.line = line > 0 ? (uint32_t)line : 0;
    return place;
}
