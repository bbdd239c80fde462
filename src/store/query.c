/* The public queries of a store. */
#include "base/error.h"
#include "base/label_set.h"
#include "base/options.h"
#include "store/reader.h"

#include <stdio.h>

enum {
    KNOWN_FLAGS = (PERFLET_PROFILE_CPUS << 1) - 1,
};

/* The selection needs freeing after a failure too. */
static int prepare(struct pfl_store_question *question, const char *address,
                   const struct perflet_store_query *given, const struct pfl_store_reader **reader)
{
    struct perflet_store_query query;
    struct perflet_error *error = question->error;
    int result = pfl_options_copy(&query, sizeof query, given, error);
    if (result == 0)
        result = pfl_store_selection_read(&question->selection, &query, error);
    if (result == 0)
        result =
            pfl_store_address_read(&question->address, address, &question->selection.arena, error);
    if (result < 0)
        return result;
    question->address.password = query.password;
    question->address.ca_file = query.ca_file;
    enum pfl_address_kind kind = question->address.kind;
    *reader = kind == PFL_ADDRESS_DIRECTORY ? &pfl_directory_reader : &pfl_clickhouse_reader;
    return kind > PFL_ADDRESS_CLICKHOUSE
               ? pfl_fail(error, EINVAL, "only a directory or ClickHouse can be asked for profiles")
               : 0;
}

/* Lists the values of a key, or with NULL the keys. Tells whether `wanted` is among them. */
static bool list_labels(const struct pfl_label_sums *sums, const char *key, const char *wanted,
                        char text[static 300])
{
    const char *last = "";
    bool is_there = false;
    *text = '\0';
    pfl_vector_each (label, &sums->list) {
        const char *word = key ? label->value : label->key;
        if ((key && strcmp(label->key, key) != 0) || strcmp(word, last) == 0)
            continue;
        is_there |= strcmp(word, wanted) == 0;
        size_t used = strlen(text);
        if (used < 200)
            snprintf(text + used, 300 - used, "%s%.80s", used ? ", " : "", word);
        else if (strcmp(text + used - 3, "...") != 0)
            snprintf(text + used, 300 - used, ", ...");
        last = word;
    }
    return is_there;
}

static void explain_conditions(const struct pfl_store_question *question,
                               const struct pfl_label_sums *sums)
{
    char list[300];
    pfl_error_set(question->error, ENODATA, "no sample in %s meets all of these conditions",
                  question->address.name);
    pfl_vector_each (condition, &question->selection.conditions) {
        if (condition->is_negated || !*condition->value)
            continue;
        if (!list_labels(sums, NULL, condition->key, list))
            pfl_error_set(question->error, ENODATA, "no sample has a label '%s'; there are %s",
                          condition->key, list);
        else if (!list_labels(sums, condition->key, condition->value, list))
            pfl_error_set(question->error, ENODATA,
                          "no sample has %s=%s; that label's values are %s", condition->key,
                          condition->value, list);
    }
}

/* Asks again with less and less of the selection, to tell which part of it has no samples. */
static int explain_emptiness(const struct pfl_store_question *question,
                             const struct pfl_store_reader *reader)
{
    struct pfl_store_question wider = *question;
    struct pfl_label_sums sums = {0};
    struct pfl_store_extent extent = {0};
    wider.selection.conditions.count = 0;
    int result = reader->sum_labels(&wider, &sums);
    pfl_label_sums_sort(&sums);
    wider.selection.since = 0;
    wider.selection.until = UINT32_MAX;
    if (result == 0 && sums.list.count) {
        explain_conditions(question, &sums);
    } else if (result == 0 && (result = reader->measure(&wider, &extent)) == 0) {
        struct pfl_arena arena = {0};
        const char *range = pfl_store_selection_describe(&wider.selection, extent, &arena);
        bool has_range = question->selection.since || question->selection.until != UINT32_MAX;
        if (extent.end && range)
            pfl_error_set(question->error, ENODATA, "%s has no samples%s; its batches are from %s",
                          wider.address.name, has_range ? " in that range of time" : "", range);
        else
            pfl_error_set(question->error, ENODATA, "%s holds no recording, and no agent's samples",
                          wider.address.name);
        pfl_arena_free(&arena);
    }
    pfl_label_sums_free(&sums);
    return result < 0 ? result : -ENODATA;
}

/* A key that no sample has is more likely a slip than a wish for one row. */
static void check_keys(const struct pfl_store_selection *selection, struct perflet_profile *profile)
{
    for (size_t i = 1; i < selection->kept_keys.count; i++) {
        bool is_there = false;
        pfl_vector_each (set, &profile->label_sets.entries)
            is_there |= *pfl_label_set_get(set->bytes, selection->kept_keys.items[i]) != '\0';
        if (!is_there)
            pfl_notices_add(&profile->notices, "'%s' is no sort key, and no label of these samples",
                            selection->kept_keys.items[i]);
    }
}

static int read_profile(const struct pfl_store_question *question,
                        const struct pfl_store_reader *reader,
                        const struct perflet_profile_options *options,
                        struct perflet_profile **profile)
{
    struct pfl_store_extent extent = {0};
    int result = reader->measure(question, &extent);
    if (result < 0 || !extent.end)
        return result < 0 ? result : explain_emptiness(question, reader);

    /* Batches go on arriving. */
    struct pfl_store_question measured = *question;
    measured.selection.since = extent.start;
    measured.selection.until = PFL_MIN(extent.end, question->selection.until);
    struct pfl_loader *loader = pfl_loader_open(&measured.selection, extent, options->flags);
    if (!loader)
        return pfl_fail_memory(question->error);
    result = reader->load(&measured, loader);
    if (result >= 0 &&
        (pfl_loader_finish(loader, profile) < 0 ||
         pfl_profile_set_paths(*profile, question->address.name, options->root_directory,
                               options->debug_directories) < 0))
        result = pfl_fail_memory(question->error);
    pfl_loader_close(loader);
    if (result < 0)
        return result;
    bool is_empty = !(*profile)->tallies.count && !(*profile)->losses.count &&
                    !pfl_notices_get(&(*profile)->notices, 0);
    check_keys(&question->selection, *profile);
    return is_empty ? explain_emptiness(question, reader) : 0;
}

int perflet_store_read(const char *address, const struct perflet_store_query *query,
                       const struct perflet_profile_options *given,
                       struct perflet_profile **profile, struct perflet_error *error)
{
    struct pfl_store_question question = {.error = error};
    const struct pfl_store_reader *reader;
    struct perflet_profile_options options;
    *profile = NULL;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result == 0 && (options.from || options.until || options.shortest_wait ||
                        (options.flags & ~(uint32_t)KNOWN_FLAGS)))
        result = pfl_fail(error, EINVAL, "a profile option is unknown, or is not for a store");
    if (result == 0)
        result = prepare(&question, address, query, &reader);
    if (result == 0)
        result = read_profile(&question, reader, &options, profile);
    if (result < 0) {
        perflet_profile_close(*profile);
        *profile = NULL;
    }
    pfl_store_selection_free(&question.selection);
    return result;
}

int perflet_store_labels(const char *address, const struct perflet_store_query *query,
                         void (*visit)(const struct perflet_store_label *label, void *context),
                         void *context, struct perflet_error *error)
{
    struct pfl_store_question question = {.error = error};
    const struct pfl_store_reader *reader;
    struct pfl_label_sums sums = {0};
    int result = prepare(&question, address, query, &reader);
    if (result == 0)
        result = reader->sum_labels(&question, &sums);
    if (result == 0 && !sums.list.count)
        result = explain_emptiness(&question, reader);
    pfl_label_sums_sort(&sums);
    for (size_t i = 0; result == 0 && i < sums.list.count; i++)
        visit(&sums.list.items[i], context);
    pfl_label_sums_free(&sums);
    pfl_store_selection_free(&question.selection);
    return result;
}
