#include "source/file.h"

#include "base/error.h"
#include "event/attr.h"
#include "names/stored.h"

#include <sys/utsname.h>

enum {
    STITCHER_BYTES = 64 << 20,
    PATH_OFFSET = 36, /* in the record of a build id */
};

/* When the recording ended by the wall clock, if its processes' files may be found here; else 0. */
static time_t local_end(const struct pfl_file_source *source, const struct utsname *here)
{
    const char *host = pfl_reader_feature_text(source->reader, PFL_FEATURE_HOSTNAME);
    struct stat status;
    if (!source->pipeline.tracker.binaries.paths->root && strcmp(host, here->nodename) != 0)
        return 0;
    if (source->totals.end)
        return (time_t)source->totals.end;
    return stat(source->reader->name, &status) == 0 ? status.st_mtime : 0;
}

static int restore_sections(struct pfl_file_source *source, struct pfl_trailer trailer,
                            const struct utsname *here)
{
    struct pfl_tracker *tracker = &source->pipeline.tracker;
    uint32_t kind;
    struct pfl_cursor section;
    for (struct pfl_trailer first = trailer; pfl_trailer_next(&first, &kind, &section);)
        if (kind == PFL_TRAILER_TOTALS)
            pfl_totals_restore(&source->totals, section);

    pfl_notices_add_all(&source->notices, &source->totals.notices);
    time_t end = local_end(source, here);
    int result = 0;
    while (result == 0 && pfl_trailer_next(&trailer, &kind, &section))
        result =
            kind == PFL_TRAILER_COMMAND_LINES
                ? pfl_command_lines_restore(&tracker->command_lines, section)
                : pfl_stored_names_restore(&source->names, &tracker->binaries, kind, section, end);
    return result == 0 && trailer.sections.failed ? -EBADMSG : result;
}

static int read_trailer(struct pfl_file_source *source, const struct utsname *here)
{
    struct pfl_trailer trailer;
    int result = pfl_trailer_open(&trailer, source->reader->file);
    if (result == 0)
        result = restore_sections(source, trailer, here);
    if (result == 0 || result == -ENOMEM)
        return result;
    pfl_name_cache_free(&source->names);
    pfl_notices_add(&source->notices,
                    "the names stored in %s are %s; looking them up in the binaries instead",
                    source->reader->name, result == -EBADMSG ? "damaged" : "from a later perflet");
    return 0;
}

static void identify_kernel(struct pfl_file_source *source)
{
    const struct pfl_build_id *id = &source->reader->build_ids.kernel;
    struct pfl_identity *identity = &source->pipeline.tracker.kernel.identity;
    if (!identity->build_id_size)
        *identity = pfl_identity_of_build_id((struct perflet_bytes){id->bytes, id->size});
}

static int add_events(struct pfl_file_source *source)
{
    bool defers_chains = false;
    pfl_vector_each (event, &source->reader->events) {
        defers_chains |= pfl_attr_value((const union perflet_attr *)event->attr, "defer_callchain");
        if (pfl_pipeline_add_event(&source->pipeline, event->attr, NULL) < 0)
            return -ENOMEM;
    }
    if (!defers_chains)
        return 0;
    source->stitcher = malloc(sizeof *source->stitcher);
    if (source->stitcher)
        pfl_stitcher_init(source->stitcher, &source->reader->demux, STITCHER_BYTES,
                          PFL_CHAIN_LONGEST);
    return source->stitcher ? 0 : -ENOMEM;
}

int pfl_file_source_init(struct pfl_file_source *source, struct perflet_reader *reader,
                         const char *root, const char *debug_directories)
{
    struct pfl_tracker *tracker = &source->pipeline.tracker;
    struct utsname here = {.release = ""};
    uname(&here);
    source->reader = reader;
    tracker->trusts_mappings = reader->is_own;
    source->names.kernel = &tracker->kernel;
    identify_kernel(source);
    tracker->kernel.is_other_release =
        !reader->is_unfinished &&
        strcmp(pfl_reader_feature_text(reader, PFL_FEATURE_OSRELEASE), here.release) != 0;

    /* The unwinder reads stacks in our byte order. An unfinished file does not name its machine. */
    const char *machine = reader->is_swapped || reader->is_unfinished ? "" : reader->machine;
    source->pipeline.stacks.lacks_machine = reader->is_unfinished && !reader->is_swapped;
    if (pfl_pipeline_init(&source->pipeline, machine, false) < 0 ||
        pfl_binaries_set_root(&tracker->binaries, root) < 0 ||
        pfl_binaries_set_debug_directories(&tracker->binaries, debug_directories) < 0 ||
        add_events(source) < 0)
        return -ENOMEM;
    return read_trailer(source, &here);
}

void pfl_file_source_free(struct pfl_file_source *source)
{
    if (source->stitcher)
        pfl_stitcher_free(source->stitcher);
    free(source->stitcher);
    pfl_notices_free(&source->notices);
    pfl_notices_free(&source->totals.notices);
    pfl_name_cache_free(&source->names);
    pfl_pipeline_free(&source->pipeline);
}

/* perf keeps build ids apart from mappings. perflet does not, so one without is another file. */
static void identify_mapping(const struct perflet_reader *reader, struct perflet_mmap *mapping)
{
    if (mapping->build_id.size || reader->is_own)
        return;
    struct perflet_bytes id = {0};
    if (mapping->addr <= UINT32_MAX && strcmp(mapping->filename, "[vdso]") == 0)
        id = pfl_build_ids_find(&reader->build_ids, "[vdso32]");
    if (!id.size)
        id = pfl_build_ids_find(&reader->build_ids, mapping->filename);
    if (id.size) {
        mapping->build_id = id;
        mapping->ino = mapping->ino_generation = 0;
    }
}

/* In a pipe, the record of a build id comes after the mappings that it is about. */
static int identify_earlier(struct pfl_file_source *source, const struct perflet_record *record)
{
    struct pfl_cursor rest = pfl_cursor_from(
        pfl_cursor_over(record->bytes.data, (size_t)record->bytes.size), PATH_OFFSET);
    const char *path = pfl_cursor_string(&rest);
    identify_kernel(source);
    return pfl_tracker_identify(&source->pipeline.tracker, path,
                                pfl_build_ids_find(&source->reader->build_ids, path));
}

/* Makes a record say what one from the rings would. */
static int complete(struct pfl_file_source *source, struct perflet_record *record)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        if (!(source->pipeline.attrs.items[record->event]->sample_type & PERF_SAMPLE_TID))
            record->pid = record->tid = UINT32_MAX;
    } else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        if (!(record->misc & PERF_RECORD_MISC_CPUMODE_MASK))
            record->misc |= PERF_RECORD_MISC_USER; /* the first kernels did not say */
        identify_mapping(source->reader, &record->mmap);
    }
    return record->type == PFL_RECORD_BUILD_ID ? identify_earlier(source, record) : 0;
}

static int next_record(struct pfl_file_source *source, struct perflet_record **record,
                       struct perflet_error *error)
{
    if (!source->stitcher)
        return pfl_reader_next(source->reader, record, error);
    for (;;) {
        int result = pfl_stitcher_next(source->stitcher, record, error);
        if (result)
            return result;
        result = pfl_reader_next(source->reader, record, error);
        if (result < 0 || (result == 0 && !pfl_stitcher_flush(source->stitcher)))
            return result;
        int is_kept = result ? pfl_stitcher_add(source->stitcher, *record) : 1;
        if (is_kept <= 0)
            return is_kept < 0 ? pfl_fail_memory(error) : 1;
    }
}

int pfl_file_source_step(struct pfl_file_source *source, const struct perflet_record **taken,
                         struct perflet_error *error)
{
    struct perflet_record *record;
    int result = next_record(source, &record, error);
    if (result <= 0)
        return result;
    *taken = record;
    return complete(source, record) < 0 || pfl_pipeline_take(&source->pipeline, record) < 0
               ? pfl_fail_memory(error)
               : 1;
}
