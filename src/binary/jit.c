#include "binary/jit_files.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

#define FIRST_SPARE_OFFSET (UINT64_C(1) << 62)

enum {
    LARGEST_FILE = 1 << 30,
};

struct pfl_jit *pfl_jit_create(uint32_t pid, uint64_t born)
{
    struct pfl_jit *jit = malloc(sizeof *jit);
    if (jit)
        *jit = (struct pfl_jit){
            .pid = pid, .inner_pid = pid, .born = born, .tmp_fd = -1, .dump_fd = -1};
    return jit;
}

void pfl_jit_destroy(struct pfl_jit *jit)
{
    if (!jit)
        return;
    pfl_file_close(&jit->tmp_fd);
    pfl_file_close(&jit->dump_fd);
    pfl_vector_free(&jit->growth);
    pfl_vector_free(&jit->functions);
    pfl_vector_free(&jit->reuses);
    pfl_arena_free(&jit->texts);
    free(jit);
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct pfl_jit_function *a = left;
    const struct pfl_jit_function *b = right;
    return a->time != b->time ? PFL_COMPARE(a->time, b->time) : PFL_COMPARE(a->number, b->number);
}

static int compare_reuses(const void *left, const void *right)
{
    const struct pfl_jit_reuse *a = left;
    const struct pfl_jit_reuse *b = right;
    return a->time != b->time ? PFL_COMPARE(a->time, b->time) : PFL_COMPARE(a->offset, b->offset);
}

/* Gives each of some overlapping functions offsets of its own, rising in their order of arrival. */
static int separate(struct pfl_jit *jit, struct pfl_jit_function *first, size_t count,
                    uint64_t *spare)
{
    qsort(first, count, sizeof *first, compare_arrivals);
    if (!jit->was_seen && !first[count - 1].time && strcmp(first->name, first[count - 1].name) != 0)
        jit->remark = pfl_arena_format(&jit->texts,
                                       "process %u put different JIT code at one address, and its "
                                       "map does not say when: the last name is used",
                                       jit->pid);
    for (struct pfl_jit_function *function = first; function < first + count; function++) {
        struct pfl_jit_reuse reuse = {function->time, function->start, function->size, *spare};
        if (!pfl_vector_push(&jit->reuses, reuse))
            return -ENOMEM;
        function->start = *spare;
        *spare += function->size;
    }
    return 0;
}

static int find_reuses(struct pfl_jit *jit)
{
    struct pfl_jit_function *functions = jit->functions.items;
    uint64_t spare = FIRST_SPARE_OFFSET;
    int result = 0;
    pfl_vector_sort_by_key(&jit->functions);
    for (size_t first = 0, next; result == 0 && first < jit->functions.count; first = next) {
        uint64_t end = functions[first].start + functions[first].size;
        for (next = first + 1; next < jit->functions.count && functions[next].start < end; next++)
            end = PFL_MAX(end, functions[next].start + functions[next].size);
        if (next - first > 1)
            result = separate(jit, functions + first, next - first, &spare);
    }
    pfl_vector_sort_by_key(&jit->functions);
    pfl_vector_sort(&jit->reuses, compare_reuses);
    return result;
}

int pfl_jit_add_file(struct pfl_jit *jit, struct pfl_cursor contents, bool is_dump)
{
    int result = (is_dump ? pfl_jit_parse_dump : pfl_jit_parse_map)(jit, contents);
    return result < 0 ? result : find_reuses(jit);
}

/* It is read rather than mapped, since its process may still cut it short. */
static int read_file(struct pfl_jit *jit, int fd, bool is_dump)
{
    struct stat status = {0};
    fstat(fd, &status);
    uint8_t *bytes = status.st_size <= LARGEST_FILE ? malloc((size_t)status.st_size + 1) : NULL;
    if (!bytes) {
        jit->remark = pfl_arena_format(
            &jit->texts, "ignoring the JIT names of process %u: they %s", jit->pid,
            status.st_size > LARGEST_FILE ? "take over 1 GiB" : "do not fit in memory");
        return 0;
    }
    ssize_t size = pread(fd, bytes, (size_t)status.st_size, 0);
    struct pfl_cursor contents = pfl_cursor_over(bytes, size > 0 ? (size_t)size : 0);
    int result = pfl_jit_add_file(jit, contents, is_dump);
    free(bytes);
    return result;
}

int pfl_jit_load(struct pfl_jit *jit, const char *root)
{
    if (jit->is_loaded)
        return 0;
    jit->is_loaded = true;
    bool is_dump;
    int fd = pfl_jit_files_open(jit, root, &is_dump);
    int result = fd >= 0 ? read_file(jit, fd, is_dump) : 0;
    pfl_file_close(&fd);
    return result;
}

const struct pfl_jit_function *pfl_jit_find(const struct pfl_jit *jit, uint64_t offset)
{
    for (uint64_t before = UINT64_MAX; jit; before = jit->born, jit = jit->parent) {
        size_t count = pfl_vector_count_up_to(&jit->functions, offset);
        const struct pfl_jit_function *function = count ? &jit->functions.items[count - 1] : NULL;
        if (function && offset - function->start < function->size && function->time <= before)
            return function;
    }
    return NULL;
}
