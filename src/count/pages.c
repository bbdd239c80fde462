#include "count/pages.h"

#include <sys/mman.h>
#include <unistd.h>

static bool may_be_direct(const struct perflet_events *set, const struct pfl_spec *spec)
{
    return pfl_this_processor && set->places.kind == PERFLET_TARGET_THIS_THREAD &&
           !spec->attr.known.inherit && pfl_spec_is_on_core(spec);
}

void pfl_pages_request(struct perflet_events *set)
{
#ifdef __aarch64__
    pfl_vector_each (spec, &set->specs.list)
        spec->attr.known.config1 |= may_be_direct(set, spec) ? 2 : 0; /* the term "rdpmc" */
#else
    (void)set;
#endif
}

static bool claim(struct pfl_pages *pages, struct perflet_events *set)
{
    size_t size = (size_t)getpagesize();
    pages->by_event = pfl_arena_allocate(&set->specs.arena, set->specs.list.count * sizeof(void *));
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return false;
    if (!pages->by_event || madvise(page, size, MADV_WIPEONFORK) < 0) {
        munmap(page, size);
        return false;
    }
    pages->count = set->specs.list.count;
    pages->owner = page;
    *pages->owner = pthread_self();
    return true;
}

void pfl_pages_map(struct pfl_pages *pages, struct perflet_events *set)
{
    for (size_t i = 0; i < set->specs.list.count; i++) {
        if (!may_be_direct(set, &set->specs.list.items[i]) || pfl_set_fd(set, i, 0) < 0 ||
            (!pages->owner && !claim(pages, set)))
            continue;
        void *page =
            mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, pfl_set_fd(set, i, 0), 0);
        pages->by_event[i] = page == MAP_FAILED ? NULL : page;
    }
}

void pfl_pages_unmap(struct pfl_pages *pages)
{
    if (!pages->owner)
        return;
    for (size_t i = 0; *pages->owner && i < pages->count; i++)
        if (pages->by_event[i])
            munmap((void *)pages->by_event[i], (size_t)getpagesize());
    munmap(pages->owner, (size_t)getpagesize());
}

bool pfl_pages_read(const struct pfl_pages *pages, size_t leader, size_t count,
                    struct pfl_reading *reading)
{
    if (!pages->owner || !pthread_equal(*pages->owner, pthread_self()))
        return false;
    for (size_t i = leader; i < leader + count; i++)
        if (!pages->by_event[i])
            return false;
    return pfl_direct_read(pfl_this_processor, pages->by_event + leader, count, reading);
}
