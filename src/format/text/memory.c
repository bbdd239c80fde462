/* The tables of accesses to memory, and the cache lines that several threads write. */
#include "base/text.h"
#include "format/analyses.h"
#include "format/text/grid.h"
#include "query/accesses.h"

#include <errno.h>
#include <inttypes.h>

enum {
    MOST_WRITERS = 8, /* rows for one line, under a limit */
};

#define SUM_TITLES "Share", "Samples", "Stores", "HITM", "Latency", "Of all"

struct memory_report {
    struct pfl_accesses accesses;
    const struct perflet_report_options *options;
    FILE *stream;
};

static int by_samples(const void *left, const void *right)
{
    const struct pfl_access_sum *a = left;
    const struct pfl_access_sum *b = right;
    return PFL_COMPARE(b->samples, a->samples)
               ?: PFL_COMPARE(b->latency, a->latency) ?: PFL_COMPARE(a->number, b->number);
}

static int by_mean_latency(const void *left, const void *right)
{
    const struct pfl_access_sum *a = left;
    const struct pfl_access_sum *b = right;
    return PFL_COMPARE(a->latency / a->timed, b->latency / b->timed);
}

static int by_line(const void *left, const void *right)
{
    const struct pfl_access_sum *a = left;
    const struct pfl_access_sum *b = right;
    return PFL_COMPARE(a->line, b->line) ?: by_samples(a, b);
}

/* A zero is an empty cell. */
static void add_count(struct pfl_grid *grid, uint64_t count)
{
    pfl_grid_add(grid, "%.0" PRIu64, count);
}

static void add_sums(struct pfl_grid *grid, const struct pfl_access_sum *row,
                     const struct pfl_access_sum *all)
{
    pfl_grid_add_share(grid, row->samples, all->samples);
    add_count(grid, row->samples);
    add_count(grid, row->stores);
    add_count(grid, row->contended);
    pfl_grid_add_mean(grid, row->latency, row->timed);
    pfl_grid_add_share(grid, row->latency, row->timed ? all->latency : 0);
}

static void add_datum(struct pfl_grid *grid, struct pfl_datum datum, bool with_offset)
{
    if (!datum.binary)
        pfl_grid_add(grid, "%s", pfl_text_base_name(datum.name));
    else if (with_offset)
        pfl_grid_add(grid, "%s+0x%" PRIx64, datum.name, datum.offset);
    else
        pfl_grid_add(grid, "%s (%s)", datum.name, pfl_text_base_name(datum.binary));
}

static void add_level(struct pfl_grid *grid, const struct pfl_access_sum *row, uint64_t line_size)
{
    (void)line_size;
    pfl_grid_add(grid, "%s%s", row->loads ? "load, " : row->stores ? "store, " : "", row->label);
}

static void add_latency(struct pfl_grid *grid, const struct pfl_access_sum *row, uint64_t line_size)
{
    (void)line_size;
    uint64_t least = UINT64_C(1) << (63 - __builtin_clzll(row->latency / row->timed | 1));
    pfl_grid_add(grid, "%" PRIu64 " to %" PRIu64, least, 2 * least - 1);
}

static void add_data(struct pfl_grid *grid, const struct pfl_access_sum *row, uint64_t line_size)
{
    (void)line_size;
    add_datum(grid, row->datum, false);
    pfl_grid_add_place(grid, row->code);
}

static void add_line(struct pfl_grid *grid, const struct pfl_access_sum *row, uint64_t line_size)
{
    pfl_grid_add(grid, "0x%" PRIx64, row->address - row->address % line_size);
    add_datum(grid, row->datum, true);
    pfl_grid_add_place(grid, row->code);
}

static const struct access_layout {
    const char *heading;
    const char *titles[3];
    int (*compare)(const void *left, const void *right);
    void (*add_cells)(struct pfl_grid *grid, const struct pfl_access_sum *row, uint64_t line_size);
} layouts[] = {
    [PFL_BY_LEVEL] = {"By level of memory", {"Level"}, by_samples, add_level},
    [PFL_BY_LATENCY] = {"By latency", {"Cycles"}, by_mean_latency, add_latency},
    [PFL_BY_DATA] = {"By data", {"Data", "Mostly from"}, by_samples, add_data},
    [PFL_BY_LINE] = {"By cache line", {"Line", "Data", "Mostly from"}, by_samples, add_line},
};

static int write_table(struct memory_report *report, enum pfl_access_grouping grouping)
{
    const struct access_layout *layout = &layouts[grouping];
    const struct pfl_access_sum *all = &report->accesses.all;
    struct pfl_access_table *table = &report->accesses.tables[grouping];
    struct pfl_grid grid = {
        .options = report->options,
        .heading = layout->heading,
        .titles = {SUM_TITLES, layout->titles[0], layout->titles[1], layout->titles[2]},
        .numbers = 6,
    };
    pfl_vector_sort(&table->rows, layout->compare);
    pfl_vector_each (row, &table->rows) {
        /* A few slow accesses matter as much as many fast ones. */
        bool is_slow = (double)row->latency * (double)all->samples >
                       (double)row->samples * (double)all->latency;
        if (grouping > PFL_BY_LATENCY &&
            !(is_slow ? pfl_grid_admits(&grid, row->latency, all->latency)
                      : pfl_grid_admits(&grid, row->samples, all->samples)))
            continue;
        add_sums(&grid, row, all);
        layout->add_cells(&grid, row, report->accesses.line_size);
    }
    return pfl_grid_finish(&grid, report->stream);
}

/* The rows of writers of one line. */
struct line_writers {
    const struct pfl_access_sum *rows;
    size_t count;
};

/* The writers are sorted by line. */
static struct line_writers writers_of(const struct pfl_access_table *writers, size_t line)
{
    size_t first = 0;
    for (size_t end = writers->rows.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (writers->rows.items[middle].line < line)
            first = middle + 1;
        else
            end = middle;
    }
    size_t end = first;
    while (end < writers->rows.count && writers->rows.items[end].line == line)
        end++;
    return (struct line_writers){end > first ? writers->rows.items + first : NULL, end - first};
}

/* NULL if only one thread writes the line. */
static const char *judge_sharing(struct line_writers writers, uint64_t line_size)
{
    bool has_several = false;
    uint64_t written[4] = {0}; /* a bit for each offset; rows of one offset differ in the thread */
    for (size_t i = 0; i < writers.count; i++) {
        uint64_t offset = writers.rows[i].address % line_size;
        if (written[offset / 64] >> offset % 64 & 1)
            return "true";
        written[offset / 64] |= UINT64_C(1) << offset % 64;
        has_several |= writers.rows[i].tid != writers.rows[0].tid;
    }
    return has_several ? "false" : NULL;
}

static void add_writers(struct pfl_grid *grid, const struct pfl_access_sum *line,
                        struct line_writers writers, const char *sharing, uint64_t line_size)
{
    size_t shown = grid->options->most_rows ? PFL_MIN(writers.count, MOST_WRITERS) : writers.count;
    for (size_t i = 0; i < shown; i++) {
        const struct pfl_access_sum *writer = &writers.rows[i];
        add_count(grid, i ? 0 : line->contended);
        add_count(grid, writer->stores);
        pfl_grid_add(grid, "%s", i ? "" : sharing);
        if (i)
            pfl_grid_add(grid, "%s", i + 1 == shown && shown < writers.count ? "(and more)" : "");
        else
            pfl_grid_add(grid, "0x%" PRIx64, line->address - line->address % line_size);
        pfl_grid_add(grid, "+%" PRIu64, writer->address % line_size);
        pfl_grid_add(grid, "%s/%" PRIu32, writer->comm, writer->tid);
        add_datum(grid, writer->datum, true);
        pfl_grid_add_place(grid, writer->code);
    }
}

static int write_shared_lines(struct memory_report *report)
{
    struct pfl_accesses *accesses = &report->accesses;
    struct pfl_access_table *lines = &accesses->tables[PFL_BY_LINE];
    struct pfl_access_table *all_writers = &accesses->tables[PFL_BY_WRITER];
    struct pfl_grid grid = {
        .options = report->options,
        .heading = "Cache lines that several threads write",
        .titles = {"HITM", "Stores", "Sharing", "Line", "Byte", "Thread", "Data", "Mostly from"},
        .numbers = 2,
    };
    pfl_vector_sort(&lines->rows, by_samples);
    pfl_vector_sort(&all_writers->rows, by_line);
    pfl_vector_each (line, &lines->rows) {
        struct line_writers writers = writers_of(all_writers, line->number);
        const char *sharing = judge_sharing(writers, accesses->line_size);
        if (!sharing)
            continue;
        /* The worst one is shown, however small it is. */
        uint64_t share = grid.rows ? line->samples : accesses->all.samples;
        if (pfl_grid_admits(&grid, share, accesses->all.samples)) {
            add_writers(&grid, line, writers, sharing, accesses->line_size);
            grid.rows += PFL_MIN(writers.count, MOST_WRITERS) - 1;
        }
    }
    if (!grid.rows && accesses->all.samples)
        fputs(accesses->all.stores
                  ? "No cache line has sampled stores of more than one thread.\n"
                  : "No sample is known to be a store, so shared cache lines cannot be found.\n",
              report->stream);
    return pfl_grid_finish(&grid, report->stream);
}

static void write_heading(const struct pfl_accesses *accesses, FILE *stream)
{
    const struct pfl_access_sum *all = &accesses->all;
    fprintf(stream, "Accesses: %" PRIu64 " samples", all->samples);
    if (all->loads || all->stores)
        fprintf(stream, " (loads: %" PRIu64 ", stores: %" PRIu64 ")", all->loads, all->stores);
    if (all->timed)
        fprintf(stream, "; %" PRIu64 " cycles of latency", all->latency);
    if (accesses->without_address)
        fprintf(stream, "; %" PRIu64 " more have no address", accesses->without_address);
    fputc('\n', stream);
}

int pfl_write_memory(struct pfl_sample_walk *walk, FILE *stream)
{
    struct memory_report report = {.options = &walk->options, .stream = stream};
    int result = pfl_accesses_read(&report.accesses, walk);
    if (result == 0) {
        write_heading(&report.accesses, stream);
        result = write_shared_lines(&report);
    }
    for (size_t i = 0; result == 0 && i < PFL_COUNT(layouts); i++)
        result = write_table(&report, (enum pfl_access_grouping)i);
    pfl_accesses_free(&report.accesses);
    return result;
}
