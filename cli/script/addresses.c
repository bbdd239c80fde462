/* Addresses of code as text: a sample's own, those of its stack, and those of its branches. */
#include "script/script.h"

#include "common/cli.h"

#include <perflet/fields.h>

#include <stdlib.h>

enum {
    PLACE_FIELDS = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_SRCLINE,
};

static const struct perflet_place *locate(struct script *script, uint64_t address)
{
    const struct perflet_place *place = NULL;
    perflet_samples_locate(script->samples, address, &place, NULL);
    return cli_need((void *)place);
}

static void print_function(struct text_buffer *out, const struct perflet_place *place,
                           const struct perflet_frame *frame, uint32_t fields)
{
    bool is_named = !(frame->flags & PERFLET_FRAME_UNNAMED);
    buffer_name(out, is_named ? frame->function : "[unknown]", 0);
    if (is_named && (fields & FIELD_SYMOFF)) {
        buffer_text(out, "+0x");
        buffer_hex(out, place->function_offset, 0);
    }
}

static void print_binary(struct text_buffer *out, const char *opening,
                         const struct perflet_place *place)
{
    buffer_text(out, opening);
    buffer_name(out, place->binary, 0);
    buffer_text(out, ")");
}

static void print_source_line(const struct script *script, struct text_buffer *out,
                              const struct perflet_place *place, const struct perflet_frame *frame)
{
    const char *path = frame->file ? frame->file : place->binary;
    const char *slash = script->has_whole_paths ? NULL : strrchr(path, '/');
    buffer_text(out, "\n  ");
    buffer_name(out, slash ? slash + 1 : path, 0);
    buffer_text(out, frame->file ? ":" : "[");
    if (frame->file) {
        buffer_decimal(out, frame->line, 0, ' ');
    } else {
        buffer_hex(out, place->offset, 0);
        buffer_text(out, "]");
    }
}

/* The function is that of `frame`, and the line that of `source`. Without names both are NULL. */
static void print_frame(const struct script *script, struct text_buffer *out,
                        const struct perflet_place *place, const struct perflet_frame *frame,
                        const struct perflet_frame *source, uint32_t fields)
{
    bool is_inlined = frame && frame->inlined_into;
    if (frame && (fields & FIELD_SYM)) {
        buffer_text(out, " ");
        print_function(out, place, frame, fields);
    }
    if ((fields & FIELD_DSO) && !is_inlined)
        print_binary(out, " (", place);
    if (source && (fields & FIELD_SRCLINE))
        print_source_line(script, out, place, source);
    if (is_inlined)
        buffer_text(out, " (inlined)");
}

static const struct perflet_frame *outermost(const struct perflet_place *place)
{
    const struct perflet_frame *frame = place->frame;
    while (frame && frame->inlined_into)
        frame = frame->inlined_into;
    return frame;
}

void script_print_address(struct script *script, uint64_t address, uint32_t fields)
{
    buffer_hex(&script->out, address, 16);
    if (fields & (FIELD_SYM | FIELD_DSO | FIELD_SRCLINE)) {
        const struct perflet_place *place = locate(script, address);
        print_frame(script, &script->out, place, outermost(place), place->frame, fields);
    }
}

/* Returns how many frames it printed. */
static size_t print_place(const struct script *script, struct text_buffer *out,
                          const struct perflet_place *place, uint32_t fields, size_t most)
{
    const struct perflet_frame *frame = script->hides_inlined ? outermost(place) : place->frame;
    size_t count = 0;
    do {
        buffer_text(out, "\t");
        buffer_hex(out, place->offset, 16);
        print_frame(script, out, place, frame, script->hides_inlined ? place->frame : frame,
                    fields);
        buffer_text(out, "\n");
    } while (++count < most && frame && (frame = frame->inlined_into));
    return count;
}

static const struct place_lines *lines_of(struct script *script, const struct perflet_place *place,
                                          uint32_t fields)
{
    if (place->index >= script->place_capacity) {
        size_t old = script->place_capacity;
        script->place_capacity = 2 * place->index + 1024;
        script->places =
            cli_need(reallocarray(script->places, script->place_capacity, sizeof *script->places));
        memset(script->places + old, 0, (script->place_capacity - old) * sizeof *script->places);
    }
    struct place_lines *lines = &script->places[place->index];
    if (!lines->fields) {
        *lines = (struct place_lines){.fields = fields, .start = script->place_text.length};
        lines->count = print_place(script, &script->place_text, place, fields, SIZE_MAX);
        lines->length = script->place_text.length - lines->start;
    }
    return lines;
}

void script_print_stack(struct script *script, const struct perflet_named_sample *sample)
{
    const struct script_event *event = &script->events[sample->record->event];
    uint32_t fields = event->fields & PLACE_FIELDS;
    buffer_text(&script->out, event->has_stack ? "\n" : " ");
    if (!event->has_stack)
        script_print_address(script, sample->record->sample.ip, fields);

    size_t left = script->most_frames;
    for (size_t i = 0; event->has_stack && i < sample->depth && left; i++) {
        const struct place_lines *lines = lines_of(script, sample->stack[i], fields);
        if (lines->fields == fields && lines->count <= left) {
            buffer_put(&script->out, script->place_text.text + lines->start, lines->length);
            left -= lines->count;
        } else {
            left -= print_place(script, &script->out, sample->stack[i], fields, left);
        }
    }
}

static void print_branch_end(struct script *script, uint64_t address, uint32_t fields)
{
    bool is_plain = fields & FIELD_BRSTACK;
    const struct perflet_place *place =
        is_plain && !(fields & FIELD_DSO) ? NULL : locate(script, address);
    if (!is_plain && (fields & FIELD_BRSTACKSYM)) {
        print_function(&script->out, place, outermost(place), FIELD_SYMOFF);
    } else {
        buffer_text(&script->out, "0x");
        buffer_hex(&script->out, is_plain ? address : place->offset, 0);
    }
    if (fields & FIELD_DSO)
        print_binary(&script->out, "(", place);
    buffer_text(&script->out, "/");
}

void script_print_branches(struct script *script, const struct perflet_branch_stack *branches,
                           uint32_t fields)
{
    /* A type of 15 says that the real one is in `new_type`. */
    static const char *const types[31] = {
        "",       "COND",    "UNCOND", "IND",        "CALL",       "IND_CALL",
        "RET",    "SYSCALL", "SYSRET", "COND_CALL",  "COND_RET",   "ERET",
        "IRQ",    "SERROR",  "NO_TX",  "FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
        "ARCH_1", "ARCH_2",  "ARCH_3", "ARCH_4",     "ARCH_5"};

    struct text_buffer *out = &script->out;
    for (size_t i = 0; i < branches->nr; i++) {
        struct perflet_branch branch = perflet_branch_unpack(branches, i);
        const char *type = types[branch.type + (branch.type == 15 ? branch.new_type : 0)];
        buffer_text(out, (fields & FIELD_BRSTACKSYM) && !(fields & FIELD_BRSTACK) ? "" : " ");
        print_branch_end(script, branch.from, fields);
        print_branch_end(script, branch.to, fields);
        buffer_text(out, branch.predicted ? "P/" : branch.mispred ? "M/" : "-/");
        buffer_text(out, branch.in_tx ? "X/" : "-/");
        buffer_text(out, branch.abort ? "A/" : "-/");
        buffer_decimal(out, branch.cycles, 0, ' ');
        buffer_text(out, "/");
        buffer_text(out, type ? type : "");
        buffer_text(out, " ");
    }
}
