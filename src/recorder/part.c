#include "recorder/part.h"

#include "base/error.h"

struct pfl_part {
    const struct pfl_part_settings *settings;
    struct pfl_output output;
    struct pfl_file_sink file;
    struct pfl_profile_sink *profile;
    struct pfl_command_lines command_lines;
    uint64_t bytes[PFL_RECORD_LARGEST / 8];
};

static int begin(struct pfl_part *part)
{
    const struct pfl_part_settings *settings = part->settings;
    struct pfl_encoder *encoder = settings->encoder;
    part->profile = pfl_profile_sink_open(encoder->events.items, encoder->events.count,
                                          &(struct perflet_profile_options){0}, settings->names);
    if (!part->profile ||
        pfl_profile_set_paths(pfl_profile_sink_profile(part->profile), part->output.path, NULL,
                              settings->debug_directories) < 0)
        return -ENOMEM;
    part->profile->counter.postpones_movable = true;
    return pfl_file_sink_begin(&part->file, encoder, &part->output, settings->command_line,
                               settings->compresses);
}

int pfl_part_open(const struct pfl_part_settings *settings, const char *path,
                  struct pfl_part **opened, struct perflet_error *error)
{
    struct pfl_part *part = calloc(1, sizeof *part);
    *opened = NULL;
    if (!part)
        return pfl_fail_memory(error);
    part->settings = settings;
    int result = pfl_output_open(&part->output, path, error);
    if (result == 0 && (result = begin(part)) < 0)
        pfl_error_set_system(error, -result, "cannot write %s", path);
    if (result < 0)
        pfl_part_close(part);
    else
        *opened = part;
    return result;
}

int pfl_part_publish(struct pfl_part *part, struct perflet_error *error)
{
    return pfl_output_publish(&part->output, error);
}

void pfl_part_close(struct pfl_part *part)
{
    if (!part)
        return;
    pfl_profile_sink_close(part->profile);
    pfl_file_sink_free(&part->file);
    pfl_output_close(&part->output);
    pfl_command_lines_free(&part->command_lines);
    free(part);
}

static int add_other(struct pfl_part *part, const struct perflet_record *record)
{
    return pfl_file_sink_copy(&part->file, record, NULL)
               ?: part->profile->sink.take_record(&part->profile->sink, record);
}

int pfl_part_add(struct pfl_part *part, const struct pfl_queued *item,
                 const struct perflet_record *record)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return add_other(part, record);
    struct pfl_sample sample = item->sample;
    if (sample.command_line && pfl_command_lines_add(&part->command_lines, record->pid, item->born,
                                                     sample.command_line) < 0)
        return -ENOMEM;
    sample.command_line = pfl_command_lines_find(&part->command_lines, record->pid, item->born);
    return pfl_file_sink_copy(&part->file, record, &sample)
               ?: part->profile->sink.take_sample(&part->profile->sink, &sample);
}

int pfl_part_add_made_up(void *context, const struct perflet_record *given)
{
    struct pfl_part *part = context;
    struct perflet_record record = *given;
    int size = perflet_codec_encode(part->settings->encoder->stored.items[record.event]->codec,
                                    &record, part->bytes, sizeof part->bytes, NULL);
    record.bytes = (struct perflet_bytes){part->bytes, (uint64_t)size};
    return size < 0 ? size : add_other(part, &record);
}

int pfl_part_end_round(struct pfl_part *part)
{
    return pfl_writer_end_round(&part->file.writer);
}

/* The recorder's own list of binaries is another thread's, so this takes those that have names. */
static int store_names(struct pfl_part *part, const struct pfl_totals *totals)
{
    struct pfl_name_cache *names = part->settings->names;
    struct pfl_binaries named = {0};
    bool fits = true;
    pfl_vector_each (entry, &names->entries)
        fits &= !*entry || pfl_vector_push(&named.list, (*entry)->resolver->subject.binary);
    int result =
        fits ? pfl_file_sink_add_trailer(&part->file, names, &named, &part->command_lines, totals)
             : -ENOMEM;
    pfl_vector_free(&named.list);
    return result;
}

int pfl_part_finish(struct pfl_part *part, const struct pfl_totals *totals,
                    struct perflet_profile **profile)
{
    struct pfl_name_cache *names = part->settings->names;
    *profile = NULL;
    pfl_profile_sink_profile(part->profile)->cpu_time = totals->cpu_time;
    int result = pfl_file_sink_finish(&part->file, names->kernel, part->settings->command_line);
    if (result == 0)
        result = pfl_profile_sink_finish(part->profile, profile);
    if (result == 0)
        result = store_names(part, totals);
    pfl_name_cache_trim(names);
    return result;
}
