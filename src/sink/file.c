#include "sink/file.h"

#include "language/frame_table.h"
#include "names/stored.h"

#include <errno.h>

enum {
    MOST_WAITING = 2 << 20, /* bytes */
    LARGE_RECORD = 8 << 10,
};

static int write_until(struct pfl_file_sink *sink, uint64_t time)
{
    int result = 0;
    for (struct perf_event_header *record;
         result == 0 && (record = pfl_order_take(&sink->order, time));) {
        sink->waiting -= record->size;
        sink->has_open_round = true;
        result = pfl_writer_add(&sink->writer, record);
        free(record);
    }
    return result;
}

/*
 * A flood of large records comes from stacks that are thousands of frames deep, which repeat
 * themselves. Compressing those takes less time than writing them. They need not wait either, since
 * a reader sorts within a round.
 */
static int write_flood(struct pfl_file_sink *sink)
{
    sink->has_open_round = true;
    bool begins = !sink->writer.compressor && !sink->writer.is_pipe;
    return write_until(sink, UINT64_MAX) ?: begins ? pfl_writer_compress(&sink->writer) : 0;
}

/* Queues the record that the encoder has just written with that `size`. */
static int enqueue(struct pfl_file_sink *sink, uint64_t time, int size)
{
    if (size < 0)
        return size;
    sink->is_flooded |= size >= LARGE_RECORD && sink->waiting >= MOST_WAITING;
    if (sink->is_flooded && size >= LARGE_RECORD)
        return write_flood(sink) ?: pfl_writer_add(&sink->writer, (void *)sink->encoder->bytes);
    sink->waiting += (size_t)size;
    void *copy = malloc((size_t)size);
    if (!copy || !pfl_order_add(&sink->order, time, copy)) {
        free(copy);
        return -ENOMEM;
    }
    memcpy(copy, sink->encoder->bytes, (size_t)size);
    return 0;
}

/* No binary holds the name of a language's frame, so the file gets it before its first use. */
static int define_frames(struct pfl_file_sink *sink, const struct pfl_sample *sample)
{
    struct pfl_buffer record = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < sample->depth; i++) {
        const struct pfl_code_address *frame = &sample->frames[i];
        struct pfl_frame_table *table = frame->binary->frame_table;
        uint64_t key = table ? pfl_language_first_address(table->language) +
                                   frame->offset / PFL_LANGUAGE_FRAME_SIZE
                             : 0;
        if (!table || pfl_map_get(&sink->defined, key))
            continue;
        record.size = 0;
        pfl_frame_table_save(table, frame->offset, &record);
        result = record.failed || !pfl_map_set(&sink->defined, key, 1)
                     ? -ENOMEM
                     : pfl_writer_add(&sink->writer, (const void *)record.bytes);
    }
    pfl_buffer_free(&record);
    return result;
}

static int take_sample(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_file_sink *sink = (struct pfl_file_sink *)base;
    int result = sample->space->guide ? define_frames(sink, sample) : 0;
    return result < 0
               ? result
               : enqueue(sink, sample->record->time, pfl_encoder_put_sample(sink->encoder, sample));
}

static int list_build_id(struct pfl_file_sink *sink, const struct perflet_record *record)
{
    return record->type == PERF_RECORD_MMAP2
               ? pfl_writer_add_build_id(&sink->writer, record->mmap.filename,
                                         record->mmap.build_id)
               : 0;
}

static int take_record(struct pfl_sink *base, const struct perflet_record *record)
{
    struct pfl_file_sink *sink = (struct pfl_file_sink *)base;
    return list_build_id(sink, record)
               ?: enqueue(sink, record->time, pfl_encoder_put_record(sink->encoder, record));
}

int pfl_file_sink_copy(struct pfl_file_sink *sink, const struct perflet_record *record,
                       const struct pfl_sample *sample)
{
    int result = sample ? define_frames(sink, sample) : list_build_id(sink, record);
    return result ?: pfl_writer_add(&sink->writer, record->bytes.data);
}

static int settle(struct pfl_sink *base, bool is_last)
{
    struct pfl_file_sink *sink = (struct pfl_file_sink *)base;
    int result = write_until(sink, is_last ? UINT64_MAX : sink->settled_time);
    sink->settled_time = sink->order.latest;
    if (result < 0 || is_last || !sink->has_open_round)
        return result;
    sink->has_open_round = false;
    return pfl_writer_end_round(&sink->writer);
}

int pfl_file_sink_begin(struct pfl_file_sink *sink, struct pfl_encoder *encoder,
                        const struct pfl_output *output, char *const *command_line, bool compresses)
{
    sink->sink =
        (struct pfl_sink){.take_sample = take_sample, .take_record = take_record, .settle = settle};
    sink->encoder = encoder;
    const struct perflet_event *events = encoder->events.items;
    size_t count = encoder->events.count;
    int result = output->is_pipe ? pfl_writer_begin_pipe(&sink->writer, output->fd, events, count,
                                                         command_line, compresses)
                                 : pfl_writer_begin(&sink->writer, output->fd, events, count);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (output->is_pipe || pfl_derived_event_find(&events[i]))
            result = pfl_writer_name_event(&sink->writer, i);
    return result == 0 && compresses ? pfl_writer_compress(&sink->writer) : result;
}

/* With the kernel's build id in the file, a reader knows whether its own kallsyms apply. */
int pfl_file_sink_finish(struct pfl_file_sink *sink, const struct pfl_kernel *kernel,
                         char *const *command_line)
{
    return pfl_writer_add_build_id(&sink->writer, PFL_KERNEL_MAPPING,
                                   pfl_identity_build_id(&kernel->identity))
               ?: pfl_writer_finish(&sink->writer, command_line);
}

int pfl_file_sink_add_trailer(struct pfl_file_sink *sink, const struct pfl_name_cache *names,
                              const struct pfl_binaries *binaries,
                              const struct pfl_command_lines *command_lines,
                              const struct pfl_totals *totals)
{
    /* Stacks that are unwound again elsewhere, or that have no names yet, are named there. */
    bool includes_files = !sink->encoder->keeps_stacks && pfl_elf_provider.open;
    struct pfl_buffer trailer = {0};
    pfl_stored_names_save(names, includes_files, &trailer);
    if (!includes_files)
        pfl_stored_names_save_vdsos(binaries, &trailer);
    size_t start = pfl_trailer_begin_section(&trailer, PFL_TRAILER_COMMAND_LINES);
    pfl_command_lines_save(command_lines, &trailer);
    pfl_trailer_end_section(&trailer, start);
    pfl_totals_save(totals, &trailer);
    pfl_trailer_put_footer(&trailer);

    int result = pfl_writer_append(&sink->writer, &trailer);
    pfl_buffer_free(&trailer);
    return result;
}

void pfl_file_sink_free(struct pfl_file_sink *sink)
{
    for (void *record; (record = pfl_order_take(&sink->order, UINT64_MAX));)
        free(record);
    pfl_map_free(&sink->defined);
    pfl_order_free(&sink->order);
    pfl_writer_free(&sink->writer);
}
