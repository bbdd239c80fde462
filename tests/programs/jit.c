/* A tiny JIT compiler for x86-64, whose code calls back into middle(). */
#include "ways.h"

#include <elf.h>
#include <err.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static void (*compiled)(void (*)(void));

static void compile(void)
{
    compiled =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(compiled, code, sizeof code);
    printf("%d\n", getpid());
}

static FILE *create(const char *before, const char *after)
{
    char path[64];
    snprintf(path, sizeof path, "%s%d%s", before, getpid(), after);
    FILE *file = fopen(path, "w+");
    if (!file)
        err(1, "%s", path);
    return file;
}

FRAME static void early(void)
{
    compiled(middle);
    KEEP_FRAME();
}

FRAME static void late(void)
{
    compiled(middle);
    KEEP_FRAME();
}

FRAME static void nameless(void)
{
    compile();
    early();
    KEEP_FRAME();
}

/* Both ways put a second function where the first one was. */
FRAME static void mapped(void)
{
    FILE *map = create("/tmp/perf-", ".map");
    compile();
    fprintf(map, "%lx %zx first one\n", (uintptr_t)compiled, sizeof code);
    fflush(map);
    early();
    usleep(100000);
    fprintf(map, "0x%lX 0x%zx second one\r\n", (uintptr_t)compiled, sizeof code);
    fclose(map);
    late();
    KEEP_FRAME();
}

static uint64_t timestamp(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void dump_function(FILE *dump, const char *name)
{
    static uint64_t index;
    struct {
        uint32_t id, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t address, code_address, code_size, index;
    } load = {0,
              sizeof load + strlen(name) + 1 + sizeof code,
              timestamp(),
              getpid(),
              getpid(),
              (uintptr_t)compiled,
              (uintptr_t)compiled,
              sizeof code,
              index++};
    fwrite(&load, sizeof load, 1, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, sizeof code, 1, dump);
    fflush(dump);
}

FRAME static void dumped(void)
{
    struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof header, EM_X86_64, 0, getpid(), timestamp(), 0};
    FILE *dump = create("jit-", ".dump");
    fwrite(&header, sizeof header, 1, dump);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        err(1, "cannot announce the dump");
    compile();
    dump_function(dump, "first one");
    early();
    dump_function(dump, "second one");
    late();
    KEEP_FRAME();
}

MAIN_WITH_WAYS(WAY(nameless), WAY(mapped), WAY(dumped))
