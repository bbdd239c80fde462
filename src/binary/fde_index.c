#include "binary/fde_index.h"

#include "binary/cfi_codes.h"

#include <errno.h>

/* A cursor that knows its address, which encoded pointers are relative to. */
struct located {
    struct pfl_cursor cursor;
    const uint8_t *origin;
    uint64_t origin_address;
    unsigned word_size;
    bool is_debug; /* addresses are offsets in .debug_frame */
};

static struct located locate(const struct pfl_image *image, const struct pfl_frames_index *index,
                             uint64_t address)
{
    bool is_debug = index->debug_section.at;
    struct pfl_cursor cursor =
        is_debug ? pfl_cursor_from(index->debug_section, address) : pfl_image_bytes(image, address);
    return (struct located){cursor, cursor.at, address, image->word_size, is_debug};
}

static uint64_t address_of(const struct located *in)
{
    return in->origin_address + (uint64_t)(in->cursor.at - in->origin);
}

static uint64_t read_value(struct located *in, uint8_t encoding)
{
    struct pfl_cursor *cursor = &in->cursor;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return in->word_size == 8 ? pfl_cursor_u64(cursor) : pfl_cursor_u32(cursor);
    case DW_EH_PE_uleb128:
        return pfl_cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)pfl_cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return pfl_cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)pfl_cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return pfl_cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)pfl_cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return pfl_cursor_u64(cursor);
    default:
        pfl_cursor_fail(cursor);
        return 0;
    }
}

static uint64_t read_pointer(struct located *in, uint8_t encoding)
{
    uint64_t here = address_of(in);
    uint64_t value = read_value(in, encoding);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        return here + value;
    if (encoding & 0xf0)
        pfl_cursor_fail(&in->cursor);
    return value;
}

/*
 * Narrows the cursor to the entry that starts at it, and reads its first field. That gives the
 * address of its common part, or UINT64_MAX if it is one.
 */
static uint64_t enter_entry(struct located *in)
{
    uint64_t length = pfl_cursor_u32(&in->cursor);
    bool is_long = length == UINT32_MAX;
    if (is_long)
        length = pfl_cursor_u64(&in->cursor);
    in->cursor = pfl_cursor_split(&in->cursor, length);
    if (!length)
        return UINT64_MAX;

    uint64_t here = address_of(in);
    uint64_t id =
        is_long && in->is_debug ? pfl_cursor_u64(&in->cursor) : pfl_cursor_u32(&in->cursor);
    if (in->is_debug)
        return id == UINT32_MAX ? UINT64_MAX : id;
    return id ? here - id : UINT64_MAX;
}

struct augmentation {
    bool present;
    uint8_t encoding; /* of the entries' addresses */
};

static bool read_augmentation(struct located *in, const char *letters, struct pfl_fde *fde,
                              struct augmentation *found)
{
    *found = (struct augmentation){*letters == 'z', DW_EH_PE_absptr};
    fde->is_signal = strchr(letters, 'S');
    if (!found->present)
        return !letters[fde->is_signal];

    struct located data = *in;
    data.cursor = pfl_cursor_split(&in->cursor, pfl_cursor_uleb(&in->cursor));
    for (letters++; *letters; letters++) {
        if (*letters == 'R')
            found->encoding = pfl_cursor_u8(&data.cursor);
        else if (*letters == 'L')
            pfl_cursor_u8(&data.cursor);
        else if (*letters == 'P')
            read_value(&data, pfl_cursor_u8(&data.cursor));
    }
    return !data.cursor.failed;
}

static bool read_common(struct located in, struct pfl_fde *fde, struct augmentation *augmentation)
{
    bool is_common = enter_entry(&in) == UINT64_MAX;
    uint8_t version = pfl_cursor_u8(&in.cursor);
    const char *letters = pfl_cursor_string(&in.cursor);
    if (!is_common || (version != 1 && version != 3 && version != 4))
        return false;
    if (version == 4 && pfl_cursor_u16(&in.cursor) != in.word_size) /* and no segments */
        return false;
    fde->code_alignment = pfl_cursor_uleb(&in.cursor);
    fde->data_alignment = pfl_cursor_sleb(&in.cursor);
    fde->return_column = version == 1 ? pfl_cursor_u8(&in.cursor) : pfl_cursor_uleb(&in.cursor);
    bool understood = read_augmentation(&in, letters, fde, augmentation);
    fde->common_program = in.cursor;
    return understood && !in.cursor.failed;
}

/* False for a common part, and for anything malformed. */
static bool read_entry(const struct pfl_image *image, const struct pfl_frames_index *index,
                       int32_t entry, struct pfl_fde *fde)
{
    struct located in =
        locate(image, index, (index->debug_section.at ? 0 : index->base) + (uint64_t)entry);
    uint64_t common = enter_entry(&in);
    struct augmentation augmentation;
    if (in.cursor.failed || common == UINT64_MAX ||
        !read_common(locate(image, index, common), fde, &augmentation))
        return false;

    fde->start = read_pointer(&in, augmentation.encoding);
    fde->end = fde->start + read_value(&in, augmentation.encoding);
    if (augmentation.present)
        pfl_cursor_take(&in.cursor, pfl_cursor_uleb(&in.cursor));
    fde->program = in.cursor;
    return !in.cursor.failed;
}

static bool use_linker_index(struct pfl_frames *frames)
{
    struct pfl_frames_index *index = &frames->loaded;
    struct located in = locate(frames->image, index, frames->image->frame_index);
    const uint8_t *head = pfl_cursor_take(&in.cursor, 4); /* version and three encodings */
    if (!head || head[0] != 1 || head[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    read_value(&in, head[1]);
    uint64_t count = read_value(&in, head[2]);
    const void *rows = pfl_cursor_array(&in.cursor, count, sizeof *index->rows);
    if (in.cursor.failed || (uintptr_t)rows % 4)
        return false;
    index->base = frames->image->frame_index;
    index->rows = rows;
    index->count = (size_t)count;
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    return PFL_COMPARE(((const struct pfl_frames_row *)left)->start,
                       ((const struct pfl_frames_row *)right)->start);
}

/* The entries lie from `first` on. Those of code that the linker dropped start at 0. */
static int build_index(const struct pfl_image *image, struct pfl_frames_index *index,
                       uint64_t first, uint64_t size)
{
    for (uint64_t at = 0; at < PFL_MIN(size, INT32_MAX);) {
        struct pfl_fde fde;
        if (read_entry(image, index, (int32_t)at, &fde) && fde.end > fde.start && fde.start > 1) {
            struct pfl_frames_row row = {(int32_t)(fde.start - index->base), (int32_t)at};
            if (!pfl_vector_push(&index->own_rows, row))
                return -ENOMEM;
        }
        struct located in = locate(image, index, first + at);
        enter_entry(&in);
        if (in.cursor.failed)
            break;
        at += (uint64_t)(in.cursor.end - in.origin);
    }
    pfl_vector_sort(&index->own_rows, compare_rows);
    index->rows = index->own_rows.items;
    index->count = index->own_rows.count;
    return 0;
}

int pfl_frames_open(struct pfl_frames *frames, const struct pfl_image *image)
{
    *frames = (struct pfl_frames){.image = image};
    Elf64_Shdr section;
    if (!image->arch || (image->frame_index && use_linker_index(frames)) ||
        !pfl_image_section(image, ".eh_frame", &section))
        return 0;
    frames->loaded.base = section.sh_addr;
    return build_index(image, &frames->loaded, section.sh_addr, section.sh_size);
}

int pfl_frames_add_debug(struct pfl_frames *frames, struct pfl_cursor section)
{
    if (!frames->image->segments.count)
        return 0;
    frames->debug.base = frames->image->segments.items[0].address;
    frames->debug.debug_section = section;
    int result = build_index(frames->image, &frames->debug, 0, pfl_cursor_left(&section));
    __atomic_store_n(&frames->has_debug, result == 0, __ATOMIC_RELEASE);
    return result;
}

void pfl_frames_free(struct pfl_frames *frames)
{
    free(frames->loaded.own_rows.items);
    free(frames->debug.own_rows.items);
    *frames = (struct pfl_frames){0};
}

static bool search(const struct pfl_image *image, const struct pfl_frames_index *index,
                   uint64_t address, struct pfl_fde *fde)
{
    int64_t relative = (int64_t)(address - index->base);
    size_t after = 0;
    for (size_t end = index->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (index->rows[middle].start <= relative)
            after = middle + 1;
        else
            end = middle;
    }

    bool before = after && read_entry(image, index, index->rows[after - 1].entry, fde);
    if (before && address >= fde->start && address < fde->end)
        return true;
    fde->start = before ? PFL_MIN(fde->end, address) : 0;
    fde->end = after < index->count ? index->base + (uint64_t)index->rows[after].start : UINT64_MAX;
    return false;
}

bool pfl_frames_find(const struct pfl_frames *frames, uint64_t address, struct pfl_fde *fde)
{
    if (search(frames->image, &frames->loaded, address, fde))
        return true;
    if (!__atomic_load_n(&frames->has_debug, __ATOMIC_ACQUIRE))
        return false;
    uint64_t start = fde->start;
    uint64_t end = fde->end;
    if (search(frames->image, &frames->debug, address, fde))
        return true;
    fde->start = PFL_MAX(fde->start, start);
    fde->end = PFL_MIN(fde->end, end);
    return false;
}
