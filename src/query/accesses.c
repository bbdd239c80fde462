#include "query/accesses.h"

#include "base/error.h"
#include "base/text.h"
#include "binary/data_key.h"
#include "derived/derived.h"
#include "query/data_source.h"

static bool has_addresses(const struct perflet_event *event)
{
    return (event->attr->sample_type & PERF_SAMPLE_ADDR) && !pfl_derived_event_find(event);
}

/* Stores the variable that the binary of a mapping of code has at an address, if it has one. */
static int find_variable(struct pfl_name_cache *names, const struct pfl_mapping *code,
                         uint64_t address, struct pfl_datum *datum)
{
    if (!code || code->binary->kind != PFL_BINARY_FILE)
        return 0;
    uint64_t key = address - code->bias + PFL_DATA_KEY;
    const struct pfl_name_entry *entry = pfl_name_cache_entry(names, code->binary);
    if (!entry)
        return -ENOMEM;
    const struct perflet_frame *frame = pfl_name_table_find(entry->resolver->table, key);
    const struct pfl_image *image = pfl_binary_image(code->binary);
    if (image && pfl_data_key_address(image, key, &(uint64_t){0}) &&
        !(frame = pfl_name_cache_look_up(names, code->binary, key)))
        return -ENOMEM;

    if (frame && pfl_frame_is_named(frame))
        *datum = (struct pfl_datum){frame->function, code->binary->path, frame->function_offset};
    else if (frame)
        *datum = (struct pfl_datum){.name = code->binary->path};
    return 0;
}

/* Tells memory apart: that of one program's run, that which processes share, and the kernel's. */
struct line_key {
    uint64_t owner, born, line;
};

static int locate(struct pfl_accesses *accesses, struct pfl_sample_walk *walk,
                  struct pfl_access_sum *access, struct line_key *key)
{
    const struct pfl_sample *sample = &walk->samples->named.taken;
    uint64_t address = access->address;
    const struct pfl_mapping *mapping =
        pfl_data_spaces_find(&accesses->spaces, sample->record->pid, address);
    bool in_kernel = !mapping && address >> 63;
    access->datum.name = mapping     ? mapping->binary->path
                         : in_kernel ? PFL_KERNEL_PATH
                                     : PFL_UNKNOWN_PATH;
    if (mapping && mapping->binary->identity.inode)
        *key = (struct line_key){(uintptr_t)mapping->binary, UINT64_MAX, address - mapping->bias};
    else if (in_kernel)
        *key = (struct line_key){UINT64_MAX, 0, address};
    else
        *key = (struct line_key){sample->record->pid, sample->space->born, address};
    key->line /= accesses->line_size;

    const struct pfl_mapping *neighbours[2];
    pfl_space_neighbours(sample->space, address, neighbours);
    struct pfl_name_cache *names = &walk->samples->source.names;
    if (find_variable(names, neighbours[0], address, &access->datum) < 0 ||
        find_variable(names, neighbours[1], address, &access->datum) < 0)
        return -ENOMEM;
    access->datum.name = pfl_pool_string(&accesses->strings, access->datum.name);
    return access->datum.name ? 0 : -ENOMEM;
}

static void add_up(struct pfl_access_sum *sum, const struct pfl_access_sum *more)
{
    sum->samples += more->samples;
    sum->loads += more->loads;
    sum->stores += more->stores;
    sum->contended += more->contended;
    sum->timed += more->timed;
    sum->latency += more->latency;
}

/* Returns the number of the row, or -ENOMEM. */
static int count(struct pfl_access_table *table, const void *key, size_t size,
                 const struct pfl_access_sum *access)
{
    int number = pfl_pool_add(&table->keys, key, size);
    if (number < 0)
        return number;
    if ((size_t)number < table->rows.count)
        add_up(&table->rows.items[number], access);
    else if (!pfl_vector_push(&table->rows, *access))
        return -ENOMEM;

    struct pfl_access_sum *row = &table->rows.items[number];
    uint64_t pair = (uint64_t)number << 32 | access->code->index;
    uint64_t samples = pfl_map_get(&table->by_code, pair) + 1;
    row->number = (size_t)number;
    if (samples > row->code_samples) {
        row->code = access->code;
        row->code_samples = samples;
    }
    return pfl_map_set(&table->by_code, pair, samples) ? number : -ENOMEM;
}

static bool count_everywhere(struct pfl_accesses *accesses, struct pfl_access_sum *access,
                             struct line_key line_key)
{
    struct pfl_access_table *tables = accesses->tables;
    int line = count(&tables[PFL_BY_LINE], &line_key, sizeof line_key, access);
    access->line = (size_t)line;
    uint64_t data[] = {(uintptr_t)access->datum.name, (uintptr_t)access->datum.binary};
    uint64_t writer[] = {access->line, access->address % accesses->line_size, access->tid};
    uint64_t level[] = {(uintptr_t)access->label, access->loads};
    int magnitude = __builtin_clzll(access->latency | 1);
    add_up(&accesses->all, access);
    return line >= 0 && count(&tables[PFL_BY_DATA], data, sizeof data, access) >= 0 &&
           (!*access->label || count(&tables[PFL_BY_LEVEL], level, sizeof level, access) >= 0) &&
           (!access->timed ||
            count(&tables[PFL_BY_LATENCY], &magnitude, sizeof magnitude, access) >= 0) &&
           (!access->stores || count(&tables[PFL_BY_WRITER], writer, sizeof writer, access) >= 0);
}

static int add_sample(struct pfl_accesses *accesses, struct pfl_sample_walk *walk,
                      const struct perflet_named_sample *sample)
{
    const struct perflet_record *record = sample->record;
    const struct perflet_place *code = pfl_sample_walk_place(walk, record->sample.ip);
    if (!code || !pfl_sample_walk_accepts(walk, code))
        return code ? 0 : -ENOMEM;
    if (!record->sample.addr) {
        accesses->without_address++;
        return 0;
    }

    struct pfl_data_source told =
        pfl_data_source_of(pfl_sample_walk_attr(walk, record->event), &record->sample);
    struct pfl_access_sum access = {
        .samples = 1,
        .loads = told.is_load,
        .stores = told.is_store,
        .contended = told.is_contended,
        .timed = told.latency != 0,
        .latency = told.latency,
        .label = pfl_pool_string(&accesses->strings, told.level),
        .code = code,
        .address = record->sample.addr,
        .tid = record->tid,
        .comm = pfl_pool_string(&accesses->strings, sample->comm),
    };
    struct line_key line;
    return access.label && access.comm && locate(accesses, walk, &access, &line) == 0 &&
                   count_everywhere(accesses, &access, line)
               ? 0
               : -ENOMEM;
}

int pfl_accesses_read(struct pfl_accesses *accesses, struct pfl_sample_walk *walk)
{
    const char *machine = walk->reader->machine;
    accesses->line_size = pfl_text_starts_with(machine, "ppc64")  ? 128
                          : pfl_text_starts_with(machine, "s390") ? 256
                                                                  : 64;
    bool has_events = pfl_sample_walk_narrow(walk, has_addresses);
    const struct perflet_named_sample *sample;
    int result = 0;
    while (has_events && (result = pfl_sample_walk_next(walk, &sample)) > 0)
        if ((sample->record->type == PERF_RECORD_SAMPLE
                 ? add_sample(accesses, walk, sample)
                 : pfl_data_spaces_apply(&accesses->spaces, sample->record)) < 0)
            return -ENOMEM;
    if (result == 0 && (!has_events || (accesses->without_address && !accesses->all.samples)))
        return pfl_fail(walk->error, ENODATA, "the samples in %s have no data addresses",
                        walk->reader->name);
    return result;
}

void pfl_accesses_free(struct pfl_accesses *accesses)
{
    for (size_t i = 0; i < PFL_ACCESS_GROUPINGS; i++) {
        pfl_vector_free(&accesses->tables[i].rows);
        pfl_pool_free(&accesses->tables[i].keys);
        pfl_map_free(&accesses->tables[i].by_code);
    }
    pfl_data_spaces_free(&accesses->spaces);
    pfl_pool_free(&accesses->strings);
}
