#include "derived/heap/library.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "event/command.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_DIRECTORY = PATH_MAX - 64,
};

static bool has_interpreter(int fd, const ElfW(Ehdr) * header)
{
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            segment.p_type == PT_INTERP)
            return true;
    return false;
}

/* NULL if it is not known to be in the way: a script, say, is judged once it runs. */
static const char *find_obstacle(int fd, const struct stat *status)
{
    ElfW(Ehdr) header, own;
    memcpy(&own, pfl_heap_image, PFL_MIN(sizeof own, pfl_heap_image_size));
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS] || header.e_machine != own.e_machine)
        return "it is built for another processor than perflet";
    if (((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
        ((status->st_mode & S_ISGID) && status->st_gid != getgid()))
        return "it is setuid or setgid, so it preloads no library";
    return has_interpreter(fd, &header) ? NULL
                                        : "it is statically linked, so it preloads no library";
}

int pfl_heap_check_program(const struct perflet_command *command, struct perflet_error *error)
{
    if (!pfl_heap_image_size)
        return pfl_fail(error, EOPNOTSUPP, "the small recorder cannot record the heap");
    char path[PATH_MAX];
    struct stat status;
    int fd =
        pfl_command_path(command, path, sizeof path) ? pfl_file_open_regular(path, &status) : -1;
    const char *obstacle = fd >= 0 ? find_obstacle(fd, &status) : NULL;
    pfl_file_close(&fd);
    if (!obstacle)
        return 0;
    pfl_error_set(error, EOPNOTSUPP, "cannot record the heap of %s: %s", path, obstacle);
    pfl_error_remedy(error, "the event page-faults shows where any program touches new memory");
    return -EOPNOTSUPP;
}

/* Code is loaded from it, so nobody else may be able to write there. */
static const char *prepare_directory(const char *path)
{
    struct stat status;
    struct statvfs system;
    if (strpbrk(path, " :"))
        return "LD_PRELOAD cannot hold a space or a colon";
    if (mkdir(path, 0711) == 0)
        chmod(path, 0711); /* whatever the umask, for a child that becomes another user */
    else if (errno != EEXIST)
        return strerror(errno);
    if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)))
        return "it is not a directory that only you can write to";
    return statvfs(path, &system) == 0 && (system.f_flag & ST_NOEXEC) ? "it is mounted with noexec"
                                                                      : NULL;
}

static int find_directory(char path[static LONGEST_DIRECTORY], struct perflet_error *error)
{
    const char *parent = secure_getenv("TMPDIR");
    snprintf(path, LONGEST_DIRECTORY, "%s/perflet-%u", parent && *parent == '/' ? parent : "/tmp",
             geteuid());
    const char *fault = prepare_directory(path);
    if (!fault)
        return 0;
    pfl_error_set(error, EACCES, "cannot put the heap's library into %s: %s", path, fault);
    pfl_error_remedy(error, "set TMPDIR to another directory");
    return -EACCES;
}

static bool holds_image(const char *path)
{
    struct pfl_buffer contents = {0};
    bool is_same = pfl_file_read(path, &contents) == 0 && contents.size == pfl_heap_image_size &&
                   memcmp(contents.bytes, pfl_heap_image, contents.size) == 0;
    pfl_buffer_free(&contents);
    return is_same;
}

/* The file stays, since processes that outlive the recording load it again at each exec. */
static int install(const char *directory, char path[static PATH_MAX], struct perflet_error *error)
{
    snprintf(path, PATH_MAX, "%s/libperflet-heap-%016" PRIx64 ".so", directory,
             pfl_hash_bytes(pfl_heap_image, pfl_heap_image_size));
    if (holds_image(path))
        return 0;
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/draft-XXXXXX", directory);
    int fd = mkostemp(draft, O_CLOEXEC);
    int result =
        fd < 0 ? -pfl_errno() : pfl_file_write_at(fd, pfl_heap_image, pfl_heap_image_size, 0);
    if (result == 0 && (fchmod(fd, 0644) < 0 || rename(draft, path) < 0))
        result = -pfl_errno();
    pfl_file_close(&fd);
    if (result < 0) {
        unlink(draft);
        pfl_error_set_system(error, -result, "cannot write %s", path);
    }
    return result;
}

/* Its blocks are set aside, or a full disk would kill the target at its next store. */
static int create_shared(struct pfl_heap_link *link, const char *directory,
                         struct perflet_error *error)
{
    snprintf(link->path, sizeof link->path, "%s/heap-XXXXXX", directory);
    int fd = mkostemp(link->path, O_CLOEXEC);
    void *mapped = MAP_FAILED;
    if (fd >= 0 && (errno = posix_fallocate(fd, 0, sizeof *link->shared)) == 0)
        mapped = mmap(NULL, sizeof *link->shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int result = mapped == MAP_FAILED ? pfl_fail_errno(error, "cannot create %s", link->path) : 0;
    if (fd >= 0 && result < 0)
        unlink(link->path);
    pfl_file_close(&fd);
    link->shared = result < 0 ? NULL : mapped;
    return result;
}

/* It comes first, so that an allocator which the user preloads is the one that it calls. */
static int preload(struct perflet_command *command, const char *library,
                   struct perflet_error *error)
{
    const char *others = getenv("LD_PRELOAD");
    char *list;
    if (asprintf(&list, "%s%s%s", library, others && *others ? ":" : "", others ?: "") < 0)
        return pfl_fail_memory(error);
    int result = pfl_command_setenv(command, "LD_PRELOAD", list, error);
    free(list);
    return result;
}

int pfl_heap_link_open(struct pfl_heap_link *link, struct perflet_command *command,
                       uint64_t interval, uint32_t window, struct perflet_error *error)
{
    char directory[LONGEST_DIRECTORY];
    char library[PATH_MAX];
    int result = find_directory(directory, error);
    if (result == 0)
        result = install(directory, library, error);
    if (result == 0)
        result = create_shared(link, directory, error);
    if (result < 0)
        return result;

    link->shared->key = link->key = pfl_hash(pfl_now()) | UINT64_C(1) << 62;
    link->shared->interval = interval;
    link->shared->window = window;
    result = pfl_command_setenv(command, PFL_HEAP_VARIABLE, link->path, error);
    return result < 0 ? result : preload(command, library, error);
}

bool pfl_heap_link_read(const struct pfl_heap_link *link, const struct perflet_record *sample,
                        struct pfl_heap_message *message)
{
    struct perflet_bytes stack = sample->sample.stack_user;
    for (size_t at = 0; at < PFL_HEAP_MESSAGE_REACH && at + sizeof *message <= stack.size;
         at += 4) {
        memcpy(message, (const char *)stack.data + at, sizeof *message);
        if (message->key == link->key)
            return true;
    }
    return false;
}

static void wake_waiters(struct pfl_heap_shared *shared, bool is_stalled)
{
    __atomic_store_n(&shared->is_stalled, is_stalled, __ATOMIC_RELAXED);
    __atomic_fetch_add(&shared->round, 1, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&shared->has_waiter, 0, __ATOMIC_SEQ_CST))
        syscall(SYS_futex, &shared->round, FUTEX_WAKE, INT_MAX);
}

void pfl_heap_link_end_round(struct pfl_heap_link *link)
{
    for (size_t i = 0; i < PFL_HEAP_CPUS; i++)
        __atomic_store_n(&link->shared->raised[i], 0, __ATOMIC_RELAXED);
    wake_waiters(link->shared, false);
}

void pfl_heap_link_stop(struct pfl_heap_link *link)
{
    wake_waiters(link->shared, true);
}

void pfl_heap_link_close(struct pfl_heap_link *link)
{
    if (!link->shared)
        return;
    pfl_heap_link_stop(link);
    munmap(link->shared, sizeof *link->shared);
    unlink(link->path);
    link->shared = NULL;
}
