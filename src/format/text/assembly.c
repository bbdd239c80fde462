/* The instructions of a function, each with its share, among their source lines. */
#include "base/error.h"
#include "base/text.h"
#include "format/formats.h"
#include "format/text/annotation_rows.h"
#include "format/text/disassembler.h"
#include "names/cache.h"
#include "query/source_file.h"

enum {
    SHORT_FUNCTION = 120, /* instructions; of a longer one only those near samples are shown */
    CONTEXT = 4,
};

struct row {
    struct pfl_instruction instruction;
    struct pfl_spot spot;
    bool is_shown;
};

/* The work on one binary. */
struct binary_listing {
    const struct pfl_annotation *annotation;
    struct pfl_binaries binaries;
    struct pfl_binary *binary;
    struct pfl_disassembler *disassembler;
    struct pfl_name_cache names;
    PFL_VECTOR(struct row) rows;
    uint64_t bias; /* an address less this is its offset */

    const struct perflet_frame *last_line;
    struct pfl_source_file listing; /* of its file */
};

static int open_binary(struct binary_listing *reading, const char *path)
{
    const struct pfl_view *view = reading->annotation->view;
    const struct perflet_profile *profile = view->profile;
    if (pfl_binaries_set_root(&reading->binaries, profile->root) < 0 ||
        pfl_binaries_set_debug_directories(&reading->binaries, profile->debug_directories) < 0)
        return -ENOMEM;
    pfl_vector_each (binary, &profile->binaries)
        if ((*binary)->path == path)
            reading->binary = pfl_binaries_get(&reading->binaries, path, &(*binary)->identity);
    const struct pfl_image *image = reading->binary ? pfl_binary_image(reading->binary) : NULL;
    if (!image) {
        int failure = reading->binary ? reading->binary->failure : 0;
        return pfl_fail(view->error, ENODATA, "cannot read the code of %s in %s: %s",
                        view->function, path,
                        failure == ESTALE ? "it has changed since it ran"
                        : failure         ? strerror(failure)
                                          : "it is in no file");
    }
    return pfl_disassembler_open(image, &reading->disassembler, view->error);
}

/* Reads from `address` up to `end`, and gives each row the weight of the spots within it. */
static int read_rows(struct binary_listing *reading, uint64_t address, uint64_t end,
                     const struct pfl_spot **next, const struct pfl_spot *last)
{
    for (reading->rows.count = 0; address < end;) {
        struct row row = {0};
        if (!pfl_disassembler_read(reading->disassembler, address, &row.instruction)) {
            /* What follows cannot be trusted until a sample shows where an instruction starts. */
            const struct pfl_spot *known = *next;
            while (known < last && (!known->self || known->position + reading->bias <= address))
                known++;
            row.instruction.size =
                (size_t)((known < last ? PFL_MIN(known->position + reading->bias, end) : end) -
                         address);
            snprintf(row.instruction.text, sizeof row.instruction.text,
                     "(%zu bytes that capstone cannot read)", row.instruction.size);
        }
        address += row.instruction.size;
        for (; *next < last && (*next)->position + reading->bias < address; ++*next) {
            row.spot.self += (*next)->self;
            row.spot.total += (*next)->total;
        }
        if (!pfl_vector_push(&reading->rows, row))
            return -ENOMEM;
    }
    return 0;
}

static void choose_rows(struct binary_listing *reading, bool is_inlined)
{
    const struct pfl_annotation *annotation = reading->annotation;
    double least = annotation->view->options.least_percent * (double)annotation->total / 100;
    size_t count = reading->rows.count;
    size_t context = count <= SHORT_FUNCTION && !is_inlined ? count : CONTEXT;
    for (size_t i = 0; i < count; i++) {
        uint64_t total = reading->rows.items[i].spot.total;
        for (size_t near = i - PFL_MIN(i, context);
             total && (double)total >= least && near < PFL_MIN(count, i + context + 1); near++)
            reading->rows.items[near].is_shown = true;
    }
}

/* NULL without memory. */
static const struct perflet_frame *frame_at(struct binary_listing *reading, uint64_t address)
{
    return pfl_name_cache_look_up(&reading->names, reading->binary, address - reading->bias);
}

static int write_source_line(struct binary_listing *reading, const struct perflet_frame *frame)
{
    const struct perflet_frame *last = reading->last_line;
    if (!frame->file || !frame->line ||
        (last && last->file == frame->file && last->line == frame->line))
        return 0;
    reading->last_line = frame;
    if (!last || last->file != frame->file) {
        pfl_source_file_free(&reading->listing);
        if (pfl_source_file_open(&reading->listing, reading->annotation->view, frame) < 0)
            return -ENOMEM;
    }
    const char *line = pfl_source_file_line(&reading->listing, frame->line);
    line = line && !reading->listing.is_stale ? line + strspn(line, " ") : "";
    char text[400];
    snprintf(text, sizeof text, "# %s:%" PRIu32 "%s%s", pfl_text_base_name(frame->file),
             frame->line, *line ? "  " : "", line);
    pfl_annotation_write_row(reading->annotation, (struct pfl_spot){0}, "", text);
    return 0;
}

static int write_row(struct binary_listing *reading, const struct row *row)
{
    const struct pfl_instruction *instruction = &row->instruction;
    const struct perflet_frame *frame = frame_at(reading, instruction->address);
    if (!frame || write_source_line(reading, frame) < 0)
        return -ENOMEM;

    const struct row *last = &reading->rows.items[reading->rows.count - 1];
    const struct perflet_frame *callee = NULL;
    if (instruction->target && (instruction->target <= reading->rows.items->instruction.address ||
                                instruction->target > last->instruction.address))
        callee = frame_at(reading, instruction->target);
    while (callee && callee->inlined_into)
        callee = callee->inlined_into;

    char margin[32];
    char text[600];
    snprintf(margin, sizeof margin, "%8" PRIx64 "  ", instruction->address);
    snprintf(text, sizeof text, "%s%s%s%s", instruction->text, callee ? " <" : "",
             callee ? callee->function : "", callee ? ">" : "");
    pfl_annotation_write_row(reading->annotation, row->spot, margin, text);
    return 0;
}

/* Writes the code around the next spot: what one entry of the unwind table covers. */
static int write_part(struct binary_listing *reading, const struct pfl_spot **next,
                      const struct pfl_spot *last)
{
    const struct pfl_spot *first = *next;
    uint64_t address = first->position;
    pfl_image_address(reading->binary->image, first->position, &address);
    reading->bias = address - first->position;

    /* Without an entry, only an address where the processor was is known to start an instruction.
     */
    struct pfl_fde fde = {.start = address, .end = address + 1};
    if (!pfl_frames_find(&reading->binary->frames, address, &fde) && !first->self) {
        char margin[32];
        snprintf(margin, sizeof margin, "%8" PRIx64 "  ", address);
        pfl_annotation_write_row(reading->annotation, *(*next)++, margin, "(a call ends here)");
        return 0;
    }
    int result = read_rows(reading, fde.start, fde.end, next, last);
    *next += *next == first;
    choose_rows(reading, first->frame->inlined_into != NULL);

    bool was_shown = false;
    for (size_t i = 0; result == 0 && i < reading->rows.count; i++) {
        const struct row *row = &reading->rows.items[i];
        if (row->is_shown)
            result = write_row(reading, row);
        else if (was_shown)
            pfl_annotation_write_row(reading->annotation, (struct pfl_spot){0}, "     ...", "");
        was_shown = row->is_shown;
    }
    return result;
}

static int write_binary(const struct pfl_annotation *annotation, const struct pfl_spot *spot,
                        const struct pfl_spot *end, bool only_check)
{
    struct binary_listing reading = {.annotation = annotation};
    int result = open_binary(&reading, spot->place);
    if (result == 0 && !only_check)
        pfl_annotation_write_title(annotation, " Address  ", spot->place);
    while (result == 0 && !only_check && spot < end)
        result = write_part(&reading, &spot, end);

    pfl_source_file_free(&reading.listing);
    pfl_vector_free(&reading.rows);
    pfl_name_cache_free(&reading.names);
    pfl_disassembler_close(reading.disassembler);
    pfl_binaries_free(&reading.binaries);
    return result;
}

static int write_binaries(const struct pfl_annotation *annotation, bool only_check)
{
    const struct pfl_spot *spot = annotation->spots.items;
    int result = 0;
    while (result == 0 && spot && spot < annotation->spots.items + annotation->spots.count) {
        const struct pfl_spot *end = pfl_annotation_place_end(annotation, spot);
        result = write_binary(annotation, spot, end, only_check);
        spot = end;
    }
    return result;
}

int pfl_write_assembly(struct pfl_view *view)
{
    struct pfl_annotation annotation;
    int result = pfl_annotation_collect(&annotation, view, true);
    if (result == 0)
        result = write_binaries(&annotation, true);
    if (result == 0 && view->stream) {
        pfl_annotation_write_heading(&annotation);
        result = write_binaries(&annotation, false);
    }
    pfl_vector_free(&annotation.spots);
    return result;
}
