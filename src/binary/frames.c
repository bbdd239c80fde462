#include "binary/frames.h"

#include <dwarf.h>
#include <errno.h>

/* A cursor that knows its address, which encoded pointers are relative to. */
struct located {
    struct pfl_cursor cursor;
    const uint8_t *origin;
    uint64_t origin_address;
    unsigned word_size;
};

static struct located locate(const struct pfl_image *image, uint64_t address)
{
    struct pfl_cursor cursor = pfl_image_bytes(image, address);
    return (struct located){cursor, cursor.at, address, image->word_size};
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

/* Narrows the cursor to the entry that starts at it, after its length. */
static void enter_entry(struct located *in)
{
    uint64_t length = pfl_cursor_u32(&in->cursor);
    if (length == UINT32_MAX)
        length = pfl_cursor_u64(&in->cursor);
    in->cursor = pfl_cursor_split(&in->cursor, length);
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
        return !*letters;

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

static bool read_common(const struct pfl_image *image, uint64_t address, struct pfl_fde *fde,
                        struct augmentation *augmentation)
{
    struct located in = locate(image, address);
    enter_entry(&in);
    uint32_t id = pfl_cursor_u32(&in.cursor);
    uint8_t version = pfl_cursor_u8(&in.cursor);
    const char *letters = pfl_cursor_string(&in.cursor);
    if (id != 0 || (version != 1 && version != 3))
        return false;
    fde->code_alignment = pfl_cursor_uleb(&in.cursor);
    fde->data_alignment = pfl_cursor_sleb(&in.cursor);
    fde->return_column = version == 1 ? pfl_cursor_u8(&in.cursor) : pfl_cursor_uleb(&in.cursor);
    bool understood = read_augmentation(&in, letters, fde, augmentation);
    fde->common_program = in.cursor;
    return understood && !in.cursor.failed;
}

/* False for a common part, and for anything malformed. */
static bool read_entry(const struct pfl_image *image, uint64_t address, struct pfl_fde *fde)
{
    struct located in = locate(image, address);
    enter_entry(&in);
    if (in.cursor.failed)
        return false;
    uint64_t here = address_of(&in);
    uint32_t distance = pfl_cursor_u32(&in.cursor);
    struct augmentation augmentation;
    if (!distance || !read_common(image, here - distance, fde, &augmentation))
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
    struct located in = locate(frames->image, frames->image->frame_index);
    const uint8_t *head = pfl_cursor_take(&in.cursor, 4); /* version and three encodings */
    if (!head || head[0] != 1 || head[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    read_value(&in, head[1]);
    uint64_t count = read_value(&in, head[2]);
    const void *rows = pfl_cursor_array(&in.cursor, count, sizeof *frames->rows);
    if (in.cursor.failed || (uintptr_t)rows % 4)
        return false;
    frames->base = frames->image->frame_index;
    frames->rows = rows;
    frames->count = (size_t)count;
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    return PFL_COMPARE(((const struct pfl_frames_row *)left)->start,
                       ((const struct pfl_frames_row *)right)->start);
}

static int build_index(struct pfl_frames *frames, const GElf_Shdr *section)
{
    frames->base = section->sh_addr;
    for (uint64_t at = 0; at < PFL_MIN(section->sh_size, INT32_MAX);) {
        struct pfl_fde fde;
        if (read_entry(frames->image, frames->base + at, &fde) && fde.end > fde.start) {
            struct pfl_frames_row row = {(int32_t)(fde.start - frames->base), (int32_t)at};
            if (!pfl_vector_push(&frames->own_rows, row))
                return -ENOMEM;
        }
        struct located in = locate(frames->image, frames->base + at);
        enter_entry(&in);
        if (in.cursor.failed)
            break;
        at += (uint64_t)(in.cursor.end - in.origin);
    }
    pfl_vector_sort(&frames->own_rows, compare_rows);
    frames->rows = frames->own_rows.items;
    frames->count = frames->own_rows.count;
    return 0;
}

int pfl_frames_open(struct pfl_frames *frames, const struct pfl_image *image)
{
    *frames = (struct pfl_frames){.image = image};
    GElf_Shdr section;
    if (image->frame_index && use_linker_index(frames))
        return 0;
    return pfl_image_section(image, ".eh_frame", &section) ? build_index(frames, &section) : 0;
}

void pfl_frames_free(struct pfl_frames *frames)
{
    free(frames->own_rows.items);
    *frames = (struct pfl_frames){0};
}

bool pfl_frames_find(const struct pfl_frames *frames, uint64_t address, struct pfl_fde *fde)
{
    int64_t relative = (int64_t)(address - frames->base);
    size_t after = 0;
    for (size_t end = frames->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (frames->rows[middle].start <= relative)
            after = middle + 1;
        else
            end = middle;
    }

    bool before = after && read_entry(frames->image,
                                      frames->base + (uint64_t)frames->rows[after - 1].entry, fde);
    if (before && address >= fde->start && address < fde->end)
        return true;
    fde->start = before ? PFL_MIN(fde->end, address) : 0;
    fde->end =
        after < frames->count ? frames->base + (uint64_t)frames->rows[after].start : UINT64_MAX;
    return false;
}
