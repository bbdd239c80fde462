#include "count/direct.h"

#include "base/abi.h"

/* Only this thread's CPU writes the page, in interrupts, so the compiler is all that needs a fence.
 */
#define FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

enum {
    /* On Intel, this index reads a register with a byte for each topdown event, not a count. */
    TOPDOWN_FRACTIONS = 1 << 29,
};

#if defined(__x86_64__) || defined(__i386__)

static uint64_t read_counter(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static uint64_t read_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

const struct pfl_processor *const pfl_this_processor =
    &(const struct pfl_processor){read_counter, read_cycles};

#elif defined(__aarch64__)

#define READ_REGISTER(name)                               \
    __extension__({                                       \
        uint64_t value_;                                  \
        __asm__ volatile("mrs %0, " name : "=r"(value_)); \
        value_;                                           \
    })
#define COUNTER(n) \
    case n:        \
        return READ_REGISTER("pmevcntr" #n "_el0");
#define FIVE_COUNTERS(a, b, c, d, e) COUNTER(a) COUNTER(b) COUNTER(c) COUNTER(d) COUNTER(e)

/* Each counter has an instruction of its own. */
static uint64_t read_counter(uint32_t index)
{
    switch (index) {
        FIVE_COUNTERS(0, 1, 2, 3, 4)
        FIVE_COUNTERS(5, 6, 7, 8, 9)
        FIVE_COUNTERS(10, 11, 12, 13, 14)
        FIVE_COUNTERS(15, 16, 17, 18, 19)
        FIVE_COUNTERS(20, 21, 22, 23, 24)
        FIVE_COUNTERS(25, 26, 27, 28, 29)
        COUNTER(30)
    case 31:
        return READ_REGISTER("pmccntr_el0");
    default:
        return READ_REGISTER("S3_3_C9_C4_0"); /* the fixed counter of instructions */
    }
}

static uint64_t read_cycles(void)
{
    return READ_REGISTER("cntvct_el0");
}

const struct pfl_processor *const pfl_this_processor =
    &(const struct pfl_processor){read_counter, read_cycles};

#else

const struct pfl_processor *const pfl_this_processor = NULL;

#endif

/* Nanoseconds since the kernel last wrote the page. */
static uint64_t time_since_update(const struct pfl_processor *processor,
                                  const volatile struct perf_event_mmap_page *page)
{
    /* Older headers lack the capability, and the two words after time_zero and size, for a narrow
     * clock. */
    const volatile uint64_t *narrow = (const volatile uint64_t *)&page->time_zero + 2;
    uint64_t cycles = processor->read_cycles();
    if (page->capabilities >> pfl_bit_field_shift(64, 5, 1) & 1)
        cycles = narrow[0] + ((cycles - narrow[0]) & narrow[1]);

    unsigned shift = page->time_shift;
    uint64_t fraction = cycles & ((1ULL << shift) - 1);
    return page->time_offset + (cycles >> shift) * page->time_mult +
           (fraction * page->time_mult >> shift);
}

static bool read_member(const struct pfl_processor *processor,
                        const volatile struct perf_event_mmap_page *page, uint64_t *value)
{
    uint32_t lock;
    do {
        lock = page->lock;
        FENCE();
        uint32_t index = page->index;
        if (!page->cap_user_rdpmc || !index || ((index - 1) & TOPDOWN_FRACTIONS))
            return false;
        unsigned unused = 64U - page->pmc_width;
        *value = (uint64_t)page->offset +
                 (uint64_t)((int64_t)(processor->read_counter(index - 1) << unused) >> unused);
        FENCE();
    } while (page->lock != lock);
    return true;
}

bool pfl_direct_read(const struct pfl_processor *processor,
                     const volatile struct perf_event_mmap_page *const *pages, size_t count,
                     struct pfl_reading *reading)
{
    const volatile struct perf_event_mmap_page *leader = pages[0];
    uint32_t lock;
    do {
        lock = leader->lock;
        FENCE();
        if (!leader->cap_user_time)
            return false;
        for (size_t i = 0; i < count; i++)
            if (!read_member(processor, pages[i], &reading->values[i]))
                return false;
        uint64_t elapsed = time_since_update(processor, leader);
        reading->time_enabled = leader->time_enabled + elapsed;
        reading->time_running = leader->time_running + elapsed;
        FENCE();
    } while (leader->lock != lock);
    reading->nr = count;
    return true;
}
