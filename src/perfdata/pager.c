#include "perfdata/pager.h"

#include "base/macros.h"
#include "base/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    STEP = 4 << 20, /* each interrupts the reader's CPU, to flush its TLB */
    AHEAD = 2 * STEP,
    PIECE = 1 << 20,    /* the reader cannot grow its heap while one is paged in */
    POPULATE_READ = 22, /* for madvise(), from Linux 5.14 on */
};

struct pfl_pager {
    struct pfl_cursor file;
    pthread_t thread;
    sem_t work;
    size_t needed, offset; /* multiples of STEP; the reader stores them */
    bool stops;
};

static void *run(void *argument)
{
    struct pfl_pager *pager = argument;
    uint8_t *bytes = (uint8_t *)pager->file.at;
    size_t size = pfl_cursor_left(&pager->file);
    size_t released = 0;
    size_t present = 0;
    while (PFL_RETRY(sem_wait(&pager->work)) == 0 &&
           !__atomic_load_n(&pager->stops, __ATOMIC_RELAXED)) {
        size_t needed = __atomic_load_n(&pager->needed, __ATOMIC_RELAXED);
        size_t offset = __atomic_load_n(&pager->offset, __ATOMIC_RELAXED);
        if (needed > released)
            madvise(bytes + released, needed - released, MADV_DONTNEED);
        released = needed;
        for (present = PFL_MAX(present, offset); present < size && present - offset < AHEAD;
             present += PIECE)
            madvise(bytes + present, PFL_MIN(size - present, PIECE), POPULATE_READ);
    }
    return NULL;
}

struct pfl_pager *pfl_pager_start(struct pfl_cursor file)
{
    struct pfl_pager *pager = calloc(1, sizeof *pager);
    if (!pager)
        return NULL;
    pager->file = file;
    sem_init(&pager->work, 0, 0);
    if (pfl_thread_start(&pager->thread, run, pager) == 0)
        return pager;
    free(pager);
    return NULL;
}

void pfl_pager_stop(struct pfl_pager *pager)
{
    if (!pager)
        return;
    __atomic_store_n(&pager->stops, true, __ATOMIC_RELAXED);
    sem_post(&pager->work);
    pthread_join(pager->thread, NULL);
    sem_destroy(&pager->work);
    free(pager);
}

void pfl_pager_follow(struct pfl_pager *pager, size_t needed, size_t offset)
{
    if (offset - offset % STEP == pager->offset)
        return;
    __atomic_store_n(&pager->needed, needed - needed % STEP, __ATOMIC_RELAXED);
    __atomic_store_n(&pager->offset, offset - offset % STEP, __ATOMIC_RELAXED);
    sem_post(&pager->work);
}
