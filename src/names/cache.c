#include "names/cache.h"

#include "base/clock.h"
#include "base/thread.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define KEPT_UNUSED_FOR (30 * PFL_SECOND)

enum {
    MOST_UNUSED = 64,
    MOST_THREADS = 4,
    EARLY_OFFSETS = 8, /* that a binary needs before its tables are read ahead */
};

static void end_early_thread(struct pfl_name_cache *cache)
{
    if (!cache->early_count)
        return;
    sem_post(&cache->offers);
    pthread_join(cache->early_thread, NULL);
    sem_destroy(&cache->offers);
    memset(cache->early, 0, sizeof cache->early);
    cache->early_count = 0;
}

static void drop(struct pfl_name_entry **entry)
{
    pfl_resolver_destroy((*entry)->resolver);
    pfl_vector_free(&(*entry)->wanted);
    free(*entry);
    *entry = NULL;
}

void pfl_name_cache_free(struct pfl_name_cache *cache)
{
    end_early_thread(cache);
    pfl_vector_each (entry, &cache->entries)
        if (*entry)
            drop(entry);
    pfl_vector_free(&cache->entries);
}

struct pfl_name_entry *pfl_name_cache_entry(struct pfl_name_cache *cache, struct pfl_binary *binary)
{
    while (cache->entries.count <= binary->index)
        if (!pfl_vector_push(&cache->entries, NULL))
            return NULL;
    struct pfl_name_entry **entry = &cache->entries.items[binary->index];
    if (!*entry && (*entry = malloc(sizeof **entry))) {
        **entry = (struct pfl_name_entry){.resolver = pfl_resolver_create(binary),
                                          .lock = PTHREAD_MUTEX_INITIALIZER};
        if (!(*entry)->resolver)
            drop(entry);
    }
    if (*entry)
        (*entry)->last_round = cache->round;
    return *entry;
}

/* Does the part of opening that must happen on the cache's own thread. */
static int prepare(const struct pfl_name_cache *cache, struct pfl_name_entry *entry)
{
    struct pfl_subject *subject = &entry->resolver->subject;
    if (entry->is_prepared)
        return 0;
    entry->is_prepared = true;
    subject->kernel = cache->kernel ? *cache->kernel : (struct pfl_kernel){0};
    subject->skips_lines = cache->skips_lines;
    subject->skips_inlined = cache->skips_inlined;
    if (!cache->is_beside_recorder) {
        pfl_binary_check(subject->binary);
        pfl_binary_image(subject->binary);
    }
    return pfl_resolver_take_image(entry->resolver);
}

/* The entry, with its stored names checked. NULL without memory. */
static struct pfl_name_entry *checked_entry(struct pfl_name_cache *cache, struct pfl_binary *binary)
{
    struct pfl_name_entry *entry = pfl_name_cache_entry(cache, binary);
    if (!entry || entry->resolver->stored != PFL_STORED_UNCHECKED)
        return entry;
    if (pfl_resolver_may_improve(entry->resolver) && prepare(cache, entry) < 0)
        return NULL;
    pfl_resolver_check_stored(entry->resolver);
    return entry;
}

const struct perflet_frame *pfl_name_cache_look_up(struct pfl_name_cache *cache,
                                                   struct pfl_binary *binary, uint64_t offset)
{
    struct pfl_name_entry *entry = checked_entry(cache, binary);
    const struct perflet_frame *known = entry ? pfl_resolver_known(entry->resolver, offset) : NULL;
    if (known || !entry || prepare(cache, entry) < 0)
        return known;
    return pfl_resolver_look_up(entry->resolver, offset);
}

static void *open_early(void *argument)
{
    struct pfl_name_cache *cache = argument;
    for (size_t i = 0; PFL_RETRY(sem_wait(&cache->offers)) == 0 && cache->early[i]; i++) {
        struct pfl_name_entry *entry = cache->early[i];
        if (pthread_mutex_trylock(&entry->lock) == 0) {
            entry->result = entry->is_prepared ? pfl_resolver_open(entry->resolver) : entry->result;
            pthread_mutex_unlock(&entry->lock);
        }
    }
    return NULL;
}

static int offer_early(struct pfl_name_cache *cache, struct pfl_name_entry *entry)
{
    if (cache->early_count == PFL_MOST_EARLY_BINARIES)
        return 0;
    int result = prepare(cache, entry);
    if (!cache->early_count && (sem_init(&cache->offers, 0, 0) < 0 ||
                                pfl_thread_start(&cache->early_thread, open_early, cache) < 0))
        return result;
    cache->early[cache->early_count++] = entry;
    sem_post(&cache->offers);
    return result;
}

int pfl_name_cache_want(struct pfl_name_cache *cache, struct pfl_binary *binary, uint64_t offset,
                        bool looks_ahead)
{
    struct pfl_name_entry *entry = checked_entry(cache, binary);
    if (entry && pfl_resolver_known(entry->resolver, offset))
        return 0;
    if (!entry || !pfl_vector_push(&entry->wanted, offset))
        return -ENOMEM;
    return looks_ahead && entry->wanted.count == EARLY_OFFSETS ? offer_early(cache, entry) : 0;
}

/* The caller has the entry's lock. */
static void name_entry(const struct pfl_name_cache *cache, struct pfl_name_entry *entry)
{
    pfl_vector_sort_by_key(&entry->wanted);
    for (size_t i = 0; entry->result == 0 && i < entry->wanted.count; i++)
        entry->result = pfl_resolver_look_up(entry->resolver, entry->wanted.items[i]) ? 0 : -ENOMEM;
    if (entry->wanted.count && !cache->is_beside_recorder) {
        pfl_resolver_close(entry->resolver);
        entry->is_prepared = false;
    } else if (entry->wanted.count && entry->resolver->subject.image) {
        pfl_image_release_pages(entry->resolver->subject.image);
    }
    pfl_vector_free(&entry->wanted);
}

static void *name_entries(void *argument)
{
    /* An entry that the early thread is busy with comes round a second time. */
    struct pfl_name_cache *cache = argument;
    size_t count = cache->entries.count;
    for (size_t i; (i = __atomic_fetch_add(&cache->next_entry, 1, __ATOMIC_RELAXED)) < 2 * count;) {
        struct pfl_name_entry *entry = cache->entries.items[i % count];
        if (entry && (i < count ? pthread_mutex_trylock : pthread_mutex_lock)(&entry->lock) == 0) {
            name_entry(cache, entry);
            pthread_mutex_unlock(&entry->lock);
        }
    }
    return NULL;
}

int pfl_name_cache_name_wanted(struct pfl_name_cache *cache)
{
    long unopened = 0;
    int result = 0;
    pfl_vector_each (each, &cache->entries) {
        if (result == 0 && *each && (*each)->wanted.count) {
            unopened += !cache->is_beside_recorder || !(*each)->is_prepared;
            result = prepare(cache, *each);
        }
    }
    if (result < 0)
        return result;

    pthread_t helpers[MOST_THREADS];
    long wanted =
        unopened > 1 ? PFL_MIN(sysconf(_SC_NPROCESSORS_ONLN), PFL_MIN(unopened, MOST_THREADS)) : 1;
    long started = 0;
    cache->next_entry = 0;
    while (started + 1 < wanted && pfl_thread_start(&helpers[started], name_entries, cache) == 0)
        started++;
    name_entries(cache);
    while (started)
        pthread_join(helpers[--started], NULL);
    end_early_thread(cache);

    pfl_vector_each (entry, &cache->entries)
        result = PFL_MIN(result, *entry ? (*entry)->result : 0);
    return result;
}

void pfl_name_cache_explain_binary(struct pfl_name_cache *cache, const struct pfl_binary *binary,
                                   struct pfl_notices *notices)
{
    struct pfl_name_entry *entry = cache->entries.items[binary->index];
    for (const char *line; (line = pfl_notices_get(&entry->resolver->notices, entry->notices_told));
         entry->notices_told++)
        pfl_notices_add(notices, "%s", line);
}

static bool is_missing(const struct pfl_resolver *resolver)
{
    return resolver->failure == ENOENT && resolver->has_lacked_names;
}

void pfl_name_cache_explain(const struct pfl_name_cache *cache, struct pfl_notices *notices)
{
    const struct pfl_name_table *largest = NULL;
    size_t missing = 0;
    pfl_vector_each (entry, &cache->entries) {
        if (!*entry || (*entry)->last_round != cache->round)
            continue;
        const struct pfl_resolver *resolver = (*entry)->resolver;
        pfl_notices_add_all(notices, &resolver->notices);
        if (is_missing(resolver) &&
            (!missing++ || resolver->table->by_offset.count > largest->by_offset.count))
            largest = resolver->table;
    }
    if (!largest)
        return;
    char others[48] = " is";
    if (missing > 1)
        snprintf(others, sizeof others, " and %zu other %s are", missing - 1,
                 missing > 2 ? "binaries" : "binary");
    pfl_notices_add(notices,
                    "%s%s missing, so frames show binary and offset: supply the recorded "
                    "machine's files in ~/.debug, or below a root directory",
                    largest->path, others);
}

void pfl_name_cache_trim(struct pfl_name_cache *cache)
{
    struct unused_entry {
        uint64_t last_time;
        struct pfl_name_entry **entry;
    };
    PFL_VECTOR(struct unused_entry) unused = {0};
    uint64_t now = pfl_now();
    pfl_vector_each (entry, &cache->entries) {
        if (!*entry)
            continue;
        if (pfl_resolver_is_outdated((*entry)->resolver))
            drop(entry);
        else if ((*entry)->last_round == cache->round)
            (*entry)->last_time = now;
        else
            (void)pfl_vector_push(&unused, (struct unused_entry){(*entry)->last_time, entry});
    }
    pfl_vector_sort_by_key(&unused);
    for (size_t i = 0; i < unused.count; i++)
        if (i + MOST_UNUSED < unused.count || now - unused.items[i].last_time > KEPT_UNUSED_FOR)
            drop(unused.items[i].entry);
    pfl_vector_free(&unused);
    cache->round++;
}
