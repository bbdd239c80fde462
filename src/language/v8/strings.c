#include "language/v8/strings.h"

#include "language/text.h"

enum {
    /* Fields. */
    LENGTH = 12,
    FIRST = 16,  /* the characters; or the first part, parent, actual string or resource */
    SECOND = 24, /* the second part, the offset in the parent, or the external characters */
    RESOURCE_CHARACTERS = 8,

    /* Bits of the instance type. */
    FORM = 7,
    SEQUENTIAL = 0,
    CONCATENATED = 1,
    EXTERNAL = 2,
    SLICED = 3,
    ONE_BYTE = 8,
    UNCACHED = 16,

    MOST_NODES = 64,
    LONGEST_TEXT = 1024,
    LONGEST_SOURCE = 48 << 20,
    LINE_COST = 16,
    CHUNK = 64 << 10, /* bytes */
};

struct string_piece {
    uint64_t address;
    uint32_t length;
    unsigned width;
};

/* Part of a string that is still to be read. */
struct string_slice {
    uint64_t pointer;
    uint32_t skipped, length;
};

struct string_pieces {
    struct string_piece items[MOST_NODES];
    size_t count;
    struct pfl_v8_object node; /* the last that was read */
    bool is_absent;            /* what stands for the string is undefined or a number */
};

static uint64_t characters_of(struct pfl_v8_heap *heap, const struct pfl_v8_object *flat)
{
    uint64_t address = 0;
    if ((flat->instance_type & FORM) == SEQUENTIAL)
        return pfl_v8_field_address(flat->pointer, FIRST);
    if (!(flat->instance_type & UNCACHED))
        return pfl_v8_field(flat, SECOND);
    pfl_v8_heap_read(heap, pfl_v8_field(flat, FIRST) + RESOURCE_CHARACTERS, sizeof address,
                     &address);
    return address;
}

/* While the collector is at work, a string that it has moved has its new address for a map. */
static enum pfl_v8_type read_node(struct pfl_v8_heap *heap, uint64_t pointer,
                                  struct pfl_v8_object *node)
{
    pfl_v8_heap_object(heap, pointer, node);
    uint64_t moved = pfl_v8_field(node, 0) + 1;
    return moved > 1 && pfl_v8_is_pointer(moved) ? pfl_v8_heap_object(heap, moved, node)
                                                 : node->type;
}

/* The parent of a slice is always flat, so a concatenation is always wanted whole. */
static bool find_pieces(struct pfl_v8_heap *heap, uint64_t pointer, struct string_pieces *pieces)
{
    struct string_slice pending[MOST_NODES + 1] = {{pointer, 0, UINT32_MAX}};
    struct pfl_v8_object *node = &pieces->node;
    size_t count = 1;
    pieces->count = 0;
    for (int nodes = 0; count && nodes < MOST_NODES; nodes++) {
        struct string_slice slice = pending[--count];
        enum pfl_v8_type type = read_node(heap, slice.pointer, node);
        pieces->is_absent = !nodes && (type == PFL_V8_ODDBALL || pointer % 2 == 0);
        if (type != PFL_V8_STRING)
            return false;
        unsigned form = node->instance_type & FORM;
        unsigned width = node->instance_type & ONE_BYTE ? 1 : 2;
        slice.length = PFL_MIN(slice.length, (uint32_t)pfl_v8_field(node, LENGTH));
        if (form == SEQUENTIAL || form == EXTERNAL) {
            pieces->items[pieces->count++] = (struct string_piece){
                characters_of(heap, node) + (uint64_t)slice.skipped * width, slice.length, width};
            continue;
        }
        if (form == CONCATENATED)
            pending[count++] = (struct string_slice){pfl_v8_field(node, SECOND), 0, slice.length};
        if (form == SLICED)
            slice.skipped += (uint32_t)pfl_v8_integer(pfl_v8_field(node, SECOND));
        slice.pointer = pfl_v8_field(node, FIRST);
        pending[count++] = slice;
    }
    return count == 0;
}

static uint32_t unit_at(const uint8_t *bytes, size_t index, unsigned width)
{
    return width == 1 ? bytes[index] : bytes[2 * index] | (uint32_t)bytes[2 * index + 1] << 8;
}

/* What a C string in UTF-8 cannot hold becomes the replacement character. */
static char *keep_as_utf8(struct pfl_v8_heap *heap, const uint16_t *units, size_t count)
{
    char text[3 * LONGEST_TEXT];
    char *end = text;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = units[i];
        if (point >> 10 == 0xd800 >> 10 && i + 1 < count && units[i + 1] >> 10 == 0xdc00 >> 10)
            point = 0x10000 + ((point & 0x3ff) << 10 | (units[++i] & 0x3ffU));
        end = pfl_put_utf8(end, !point || point >> 11 == 0xd800 >> 11 ? 0xfffd : point);
    }
    char *kept = pfl_v8_heap_keep(heap, (size_t)(end - text) + 1, 1);
    return kept ? memcpy(kept, text, (size_t)(end - text)) : NULL;
}

bool pfl_v8_string_text(struct pfl_v8_heap *heap, uint64_t pointer, char **text)
{
    struct string_pieces pieces;
    uint16_t units[LONGEST_TEXT];
    size_t count = 0;
    *text = NULL;
    if (!find_pieces(heap, pointer, &pieces))
        return pieces.is_absent;
    for (const struct string_piece *piece = pieces.items; pieces.count--; piece++) {
        uint8_t bytes[sizeof units];
        size_t length = PFL_MIN(piece->length, LONGEST_TEXT - count);
        if (length && !pfl_v8_heap_read_near(heap, &pieces.node, piece->address,
                                             length * piece->width, bytes))
            return false;
        for (size_t i = 0; i < length; i++)
            units[count++] = (uint16_t)unit_at(bytes, i, piece->width);
    }
    return !count || (*text = keep_as_utf8(heap, units, count));
}

struct line_scan {
    PFL_VECTOR(uint32_t) starts;
    uint32_t position;
    uint32_t after_return; /* the position that follows the last carriage return, or 0 */
    uint8_t chunk[CHUNK];
};

/* A line ends with LF, CR, CR LF, or one of Unicode's two separators. */
static bool scan_chunk(struct line_scan *scan, size_t count, unsigned width)
{
    bool has_only_feeds = width == 1 && !memchr(scan->chunk, '\r', count);
    for (size_t i = 0; i < count; i++) {
        if (has_only_feeds) {
            const uint8_t *feed = memchr(scan->chunk + i, '\n', count - i);
            if (!feed)
                break;
            i = (size_t)(feed - scan->chunk);
        }
        uint32_t unit = unit_at(scan->chunk, i, width);
        uint32_t at = scan->position + (uint32_t)i;
        if (unit != '\n' && unit != '\r' && (unit | 1) != 0x2029)
            continue;
        scan->starts.count -= unit == '\n' && at && at == scan->after_return;
        scan->after_return = unit == '\r' ? at + 1 : 0;
        if (!pfl_vector_push(&scan->starts, at + 1))
            return false;
    }
    scan->position += (uint32_t)count;
    return true;
}

static bool scan_piece(struct pfl_v8_heap *heap, struct line_scan *scan, struct string_piece piece)
{
    while (piece.length) {
        uint32_t count = PFL_MIN(piece.length, CHUNK / piece.width);
        size_t size = (size_t)count * piece.width;
        size_t before = scan->starts.count;
        if (!pfl_v8_heap_read(heap, piece.address, size, scan->chunk) ||
            !scan_chunk(scan, count, piece.width))
            return false;
        pfl_v8_heap_charge(heap, (scan->starts.count + 1 - before) * LINE_COST);
        piece.address += size;
        piece.length -= count;
    }
    return true;
}

bool pfl_v8_string_lines(struct pfl_v8_heap *heap, uint64_t pointer, struct pfl_v8_lines *lines)
{
    struct string_pieces pieces;
    uint64_t length = 0;
    *lines = (struct pfl_v8_lines){0};
    if (!find_pieces(heap, pointer, &pieces))
        return pieces.is_absent;
    for (size_t i = 0; i < pieces.count; i++)
        length += pieces.items[i].length;
    struct line_scan *scan = length <= LONGEST_SOURCE ? malloc(sizeof *scan) : NULL;
    if (!scan)
        return true;
    memset(scan, 0, offsetof(struct line_scan, chunk));
    bool is_read = true;
    for (size_t i = 0; is_read && i < pieces.count; i++)
        is_read = scan_piece(heap, scan, pieces.items[i]);

    size_t count = scan->starts.count;
    uint32_t *starts = is_read ? pfl_v8_heap_keep(heap, count, sizeof *starts) : NULL;
    if (starts && count)
        memcpy(starts, scan->starts.items, count * sizeof *starts);
    pfl_vector_free(&scan->starts);
    free(scan);
    *lines = (struct pfl_v8_lines){starts, count};
    return starts != NULL;
}
