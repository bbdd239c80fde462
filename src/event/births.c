#include "event/births.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CLONE_NS = 100000, /* more CPU time than a clone() needs once it has copied the events */
    PATIENCE_MS = 20,  /* for threads that get no CPU */
};

/* The directory /proc/PID/task. */
struct threads {
    int fd;
    long at, size;
    _Alignas(8) char entries[512];
};

static struct threads open_threads(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return (struct threads){.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

/* 0 past the last. */
static pid_t next_thread(struct threads *threads)
{
    enum {
        LENGTH_AT = 16, /* in struct linux_dirent64 */
        NAME_AT = 19,
    };
    for (;;) {
        if (threads->at >= threads->size) {
            threads->at = 0;
            threads->size =
                syscall(SYS_getdents64, threads->fd, threads->entries, sizeof threads->entries);
        }
        if (threads->size <= 0)
            return 0;
        const char *entry = threads->entries + threads->at;
        uint16_t length;
        memcpy(&length, entry + LENGTH_AT, sizeof length);
        threads->at += length;
        if (entry[NAME_AT] != '.')
            return (pid_t)strtol(entry + NAME_AT, NULL, 10);
    }
}

/*
 * A listing ends early at a thread that exits under it, so this counts instead: the directory has a
 * link for each thread, and a known thread that is there afterwards was one of those.
 */
bool pfl_births_happened(const struct pfl_places *places, const struct pfl_root *root)
{
    struct threads threads = open_threads(root->pid);
    struct stat status;
    long unknown = fstat(threads.fd, &status) == 0 ? (long)status.st_nlink - 2 : 0;
    for (size_t i = root->first_place; unknown > 0 && i < root->end_place; i += places->cpu_count) {
        char name[16];
        snprintf(name, sizeof name, "%d", places->list.items[i].tid);
        unknown -= fstatat(threads.fd, name, &status, 0) == 0;
    }
    pfl_file_close(&threads.fd);
    return unknown > 0;
}

/* The processes that are still to be visited. Those that do not fit are left out. */
struct pending {
    pid_t pids[128];
    size_t count;
};

static void add_young_children(struct pending *pending, const struct pfl_places *places, pid_t pid,
                               pid_t tid)
{
    char path[64];
    char list[2048];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    if (pfl_file_read_line(path, list, sizeof list) < 0)
        return;
    if (strlen(list) >= sizeof list - 2) /* the last number may be cut */
        *strrchr(list, ' ') = '\0';
    char *at = list;
    for (pid_t child;
         pending->count < PFL_COUNT(pending->pids) && (child = (pid_t)strtol(at, &at, 10));)
        if (child != getpid() && !pfl_places_have(places, child))
            pending->pids[pending->count++] = child;
}

/* Opening an event on a thread takes the lock under which that thread copies its events. */
static void await_family(const struct pfl_places *places, pid_t root, struct pfl_census *census)
{
    union perflet_attr attr = pfl_event_modest();
    struct pending pending = {{root}, 1};
    while (pending.count) {
        pid_t pid = pending.pids[--pending.count];
        struct threads threads = open_threads(pid);
        for (pid_t tid; (tid = next_thread(&threads));) {
            int fd = pfl_event_open(&attr, tid, -1, -1, 0);
            pfl_file_close(&fd);
            census->threads++;
            census->digest = census->digest * 0x9e3779b1 + (uint64_t)tid;
            if (places->flags & PERFLET_TARGET_TREE)
                add_young_children(&pending, places, pid, tid);
        }
        pfl_file_close(&threads.fd);
    }
}

struct pfl_census pfl_births_await_copies(const struct pfl_places *places)
{
    struct pfl_census census = {0};
    pfl_vector_each (root, &places->roots)
        await_family(places, root->pid, &census);
    return census;
}

/* Inside clone() a thread runs, wants to, or waits without heeding signals. */
static bool may_be_cloning(pid_t pid, pid_t tid)
{
    char path[64];
    char line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *name_end = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    pfl_file_close(&fd);
    return name_end && name_end[1] && (name_end[2] == 'R' || name_end[2] == 'D');
}

static void await_progress(pid_t pid, pid_t tid, uint64_t deadline)
{
    union perflet_attr attr = pfl_event_modest();
    attr.known.config = PERF_COUNT_SW_TASK_CLOCK; /* it counts the kernel's time regardless */
    attr.known.disabled = 0;
    int fd = pfl_event_open(&attr, tid, -1, -1, 0);
    for (uint64_t ran = 0; ran < CLONE_NS && pfl_now() < deadline && may_be_cloning(pid, tid);) {
        nanosleep(&(struct timespec){.tv_nsec = CLONE_NS / 2}, NULL);
        if (read(fd, &ran, sizeof ran) != sizeof ran)
            break;
    }
    pfl_file_close(&fd);
}

void pfl_births_await_threads(pid_t pid)
{
    uint64_t deadline = pfl_now() + PATIENCE_MS * PFL_MILLISECOND;
    pid_t caller = (pid_t)syscall(SYS_gettid);
    struct threads threads = open_threads(pid);
    for (pid_t tid; pfl_now() < deadline && (tid = next_thread(&threads));)
        if (tid != caller && may_be_cloning(pid, tid))
            await_progress(pid, tid, deadline);
    pfl_file_close(&threads.fd);
}

/*
 * A fork() goes on to copy the address space, which takes long in a large process. It holds the
 * lock of that space meanwhile, and reading the command line waits for that lock.
 */
void pfl_births_await_children(pid_t pid)
{
    char path[32];
    char start[2];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    pfl_file_read_line(path, start, sizeof start);
    pfl_births_await_threads(pid);
}
