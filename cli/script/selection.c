#include "script/selection.h"

#include "common/cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SECOND UINT64_C(1000000000)

static void add_item(struct selection *selection, enum selection_key key,
                     struct selection_item item)
{
    selection->items[key] =
        cli_need(reallocarray(selection->items[key], selection->counts[key] + 1, sizeof item));
    selection->items[key][selection->counts[key]++] = item;
}

/* Moves past `mark`, if that comes next. */
static bool take_mark(char **text, char mark)
{
    char *next = cli_skip_spaces(*text);
    if (*next == mark)
        *text = next + 1;
    return *next == mark;
}

static bool take_number(char **text, uint64_t *number)
{
    *text = cli_skip_spaces(*text);
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 10);
    return *number <= UINT32_MAX;
}

static bool read_numbers(char *text, bool may_be_range, struct selection_item *item)
{
    if (!take_number(&text, &item->first))
        return false;
    item->last = item->first;
    if (may_be_range && take_mark(&text, '-') && !take_number(&text, &item->last))
        return false;
    return !*text && item->first <= item->last;
}

/* SECONDS[.FRACTION], without the rounding of a double. */
static bool take_time(char **text, uint64_t *time)
{
    if (!take_number(text, time))
        return false;
    *time *= SECOND;
    *text += **text == '.';
    for (uint64_t unit = SECOND / 10; isdigit((unsigned char)**text); unit /= 10)
        *time += unit * (uint64_t)(*(*text)++ - '0');
    *text += **text == 's';
    return true;
}

/* FROM,TO with either left out. A time after a space is TO, unless it has a comma of its own. */
static bool take_times(char **text, struct selection_item *item)
{
    item->last = UINT64_MAX;
    if (!take_mark(text, ',') && !(take_time(text, &item->first) && take_mark(text, ',')))
        return false;
    char *next = *text;
    uint64_t last;
    if (take_time(&next, &last) && *next != ',') {
        item->last = last;
        *text = next;
    }
    return item->first <= item->last;
}

static bool take_share(char **text, double *share)
{
    char *start = *text;
    *share = strtod(start, text) / 100;
    return *text != start && take_mark(text, '%') && *share >= 0;
}

/* A%-B%, A%/N for the Nth slice of that size, or A% for the first. */
static bool take_shares(char **text, struct selection_item *item)
{
    double share;
    uint64_t slice = 1;
    if (!take_share(text, &share) || (take_mark(text, '/') && !take_number(text, &slice)))
        return false;
    item->first_share = share * ((double)slice - 1);
    item->last_share = share * (double)slice;
    if (slice == 1 && take_mark(text, '-')) {
        item->first_share = share;
        if (!take_share(text, &item->last_share))
            return false;
    }
    take_mark(text, ',');
    return slice && item->first_share < item->last_share && item->last_share <= 1 + 1e-9;
}

static void add_times(struct selection *selection, char *list)
{
    bool in_percent = strchr(list, '%');
    selection->has_shares |= in_percent;
    char *text = list;
    do {
        struct selection_item item = {0};
        if (!(in_percent ? take_shares : take_times)(&text, &item))
            cli_usage("--time takes FROM,TO in seconds as they are printed, or parts of the "
                      "recording such as 10%%/2 and 0%%-10%%; not '%s'",
                      list);
        add_item(selection, BY_TIME, item);
    } while (*cli_skip_spaces(text));
}

void selection_add(struct selection *selection, enum selection_key key, char *list)
{
    static const char *const options[] = {"--pid",   "--tid",     "--cpu",
                                          "--comms", "--symbols", "--dsos"};

    if (key == BY_TIME) {
        add_times(selection, list);
        return;
    }
    size_t before = selection->counts[key];
    for (char *word; (word = strsep(&list, ","));) {
        word = cli_trim(word);
        struct selection_item item = {.name = word};
        if (*word && key <= BY_CPU && !read_numbers(word, key == BY_CPU, &item))
            cli_usage("%s takes numbers with commas between them, not '%s'", options[key], word);
        if (*word)
            add_item(selection, key, item);
    }
    if (selection->counts[key] == before)
        cli_usage("%s needs a value", options[key]);
}

static int find_span(const char *path, uint64_t *first, uint64_t *last, struct perflet_error *error)
{
    struct perflet_reader *reader = NULL;
    const struct perflet_record *record;
    int result = perflet_reader_open(path, &reader, error);
    *first = UINT64_MAX;
    *last = 0;
    while (result >= 0 && (result = perflet_reader_next(reader, &record, error)) > 0) {
        if (record->type == PERF_RECORD_SAMPLE) {
            *first = record->time < *first ? record->time : *first;
            *last = record->time > *last ? record->time : *last;
        }
    }
    perflet_reader_close(reader);
    return result;
}

int selection_fix_times(struct selection *selection, const char *path, struct perflet_error *error)
{
    struct stat status;
    if (!selection->has_shares)
        return 0;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        cli_usage("--time in percent needs a file: the length of a pipe is not known in advance");
    uint64_t first;
    uint64_t last;
    int result = find_span(path, &first, &last, error);
    for (size_t i = 0; result == 0 && first <= last && i < selection->counts[BY_TIME]; i++) {
        struct selection_item *item = &selection->items[BY_TIME][i];
        if (item->last_share == 0)
            continue;
        /* Halved, so that no span overflows. Slices do not overlap, and the last has the end. */
        double half = (double)(last - first) / 2;
        item->first = first + 2 * (uint64_t)(half * item->first_share);
        item->last = item->last_share > 1 - 1e-9
                         ? last
                         : first + 2 * (uint64_t)(half * item->last_share) - 1;
    }
    return result;
}

bool selection_has_number(const struct selection *selection, enum selection_key key,
                          uint64_t number)
{
    for (size_t i = 0; i < selection->counts[key]; i++)
        if (selection->items[key][i].first <= number && number <= selection->items[key][i].last)
            return true;
    return !selection->counts[key];
}

static bool has_name(const struct selection *selection, enum selection_key key, const char *name)
{
    for (size_t i = 0; i < selection->counts[key]; i++)
        if (strcmp(selection->items[key][i].name, name) == 0)
            return true;
    return !selection->counts[key];
}

static bool has_place(const struct selection *selection, const struct perflet_place *place)
{
    const char *slash = strrchr(place->binary, '/');
    if (!has_name(selection, BY_BINARY, place->binary) &&
        !(slash && has_name(selection, BY_BINARY, slash + 1)))
        return false;
    for (const struct perflet_frame *frame = place->frame; frame; frame = frame->inlined_into)
        if (has_name(selection, BY_SYMBOL, frame->function))
            return true;
    return !selection->counts[BY_SYMBOL];
}

bool selection_has_sample(const struct selection *selection, struct perflet_samples *samples,
                          const struct perflet_named_sample *sample)
{
    const struct perflet_record *record = sample->record;
    if (!selection_has_number(selection, BY_PID, record->pid) ||
        !selection_has_number(selection, BY_TID, record->tid) ||
        !selection_has_number(selection, BY_CPU, record->cpu) ||
        !selection_has_number(selection, BY_TIME, record->time) ||
        !has_name(selection, BY_COMM, sample->comm))
        return false;
    if (!selection->counts[BY_SYMBOL] && !selection->counts[BY_BINARY])
        return true;
    const struct perflet_place *place = NULL;
    perflet_samples_locate(samples, record->sample.ip, &place, NULL);
    return has_place(selection, cli_need((void *)place));
}

void selection_free(struct selection *selection)
{
    for (size_t key = 0; key < SELECTION_KEYS; key++)
        free(selection->items[key]);
}
