#include "blocks.h"

#include <stddef.h>
#include <sys/mman.h>

enum {
    CHUNK_ENTRIES = 1 << 15,
    MOST_CHUNKS = 1 << 13,
};

/* Entries stay in their bucket's list for good, and are used again. */
struct entry {
    const void *address; /* atomic; NULL in an unused entry */
    struct entry *next;
    uint32_t number, generation;
};

uint8_t blocks_counts[BLOCK_BUCKETS];
static struct entry *buckets[BLOCK_BUCKETS];
static struct entry *chunks[MOST_CHUNKS];
static uint32_t entry_count;
static uint32_t generation;

static struct entry *create_entry(void)
{
    uint32_t index = __atomic_fetch_add(&entry_count, 1, __ATOMIC_RELAXED);
    if (index / CHUNK_ENTRIES >= MOST_CHUNKS)
        return NULL;
    struct entry **place = &chunks[index / CHUNK_ENTRIES];
    struct entry *chunk = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (!chunk) {
        size_t size = CHUNK_ENTRIES * sizeof *chunk;
        struct entry *own =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (own == MAP_FAILED)
            return NULL;
        if (__atomic_compare_exchange_n(place, &chunk, own, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            chunk = own;
        else
            munmap(own, size);
    }
    return &chunk[index % CHUNK_ENTRIES];
}

static struct entry *claim_entry(struct entry **bucket, const void *address)
{
    struct entry *entry = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    for (; entry; entry = entry->next)
        if (__atomic_compare_exchange_n(&entry->address, &(const void *){NULL}, address, false,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return entry;
    if (!(entry = create_entry()))
        return NULL;
    entry->address = address;
    while (!__atomic_compare_exchange_n(bucket, &entry->next, entry, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        ;
    return entry;
}

/* A count that reaches its limit stays there. */
static void change_count(const void *address, int change)
{
    uint8_t *count = &blocks_counts[blocks_bucket(address)];
    uint8_t old = __atomic_load_n(count, __ATOMIC_RELAXED);
    while (old < UINT8_MAX &&
           !__atomic_compare_exchange_n(count, &old, (uint8_t)(old + change), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

bool blocks_add(const void *address, uint32_t number)
{
    struct entry *entry = claim_entry(&buckets[blocks_bucket(address)], address);
    if (!entry)
        return false;
    entry->number = number;
    entry->generation = generation;
    change_count(address, 1);
    return true;
}

uint32_t blocks_remove(const void *address)
{
    struct entry *entry = __atomic_load_n(&buckets[blocks_bucket(address)], __ATOMIC_ACQUIRE);
    while (entry && __atomic_load_n(&entry->address, __ATOMIC_RELAXED) != address)
        entry = entry->next;
    if (!entry || !address)
        return 0;
    uint32_t number = entry->generation == generation ? entry->number : 0;
    __atomic_store_n(&entry->address, NULL, __ATOMIC_RELEASE);
    change_count(address, -1);
    return number;
}

void blocks_disown(void)
{
    generation++;
}
