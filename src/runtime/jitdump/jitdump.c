#include "runtime/jitdump/jitdump.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#define DUMP_MAGIC 0x4a695444

enum {
    DUMP_HAS_OWN_CLOCK = 1,
    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
};

struct jitdump {
    struct pfl_file_progress progress;
    bool has_times;
    struct pfl_map names;     /* by the index that the process gave a function, for its moves */
    struct pfl_code_map *map; /* while it is read */
    char path[];              /* as the process mapped it */
};

static int add_record(struct jitdump *dump, uint32_t kind, uint64_t time, struct pfl_cursor in)
{
    pfl_cursor_take(&in, kind == RECORD_MOVE ? 24 : 16); /* pid, tid, and other addresses */
    uint64_t start = pfl_cursor_u64(&in);
    uint64_t size = pfl_cursor_u64(&in);
    uint64_t index = pfl_cursor_u64(&in);
    const char *name =
        kind == RECORD_MOVE ? pfl_map_get_pointer(&dump->names, index) : pfl_cursor_string(&in);
    if (in.failed || !name || !*name)
        return 0;
    if (kind == RECORD_LOAD)
        name = pfl_code_map_keep(dump->map, name, strlen(name));
    if (!name || !pfl_map_set_pointer(&dump->names, index, name))
        return -ENOMEM;
    return pfl_code_map_add(dump->map, start, size, dump->has_times ? time : 0, name);
}

static bool take_header(struct jitdump *dump, struct pfl_cursor *bytes)
{
    struct pfl_cursor header = *bytes;
    uint32_t magic = pfl_cursor_u32(&header);
    pfl_cursor_u32(&header);
    pfl_cursor_take(bytes, pfl_cursor_u32(&header));
    pfl_cursor_take(&header, 20);
    dump->has_times = !(pfl_cursor_u64(&header) & DUMP_HAS_OWN_CLOCK);
    return magic == DUMP_MAGIC && !bytes->failed;
}

static ssize_t parse(void *context, struct pfl_cursor bytes)
{
    struct jitdump *dump = context;
    const uint8_t *begin = bytes.at;
    if (!dump->progress.offset && !take_header(dump, &bytes))
        return 0;
    for (;;) {
        ssize_t used = bytes.at - begin;
        uint32_t kind = pfl_cursor_u32(&bytes);
        uint64_t size = pfl_cursor_u32(&bytes);
        uint64_t time = pfl_cursor_u64(&bytes);
        struct pfl_cursor body = pfl_cursor_split(&bytes, size - RECORD_HEADER_SIZE);
        if (bytes.failed)
            return used;
        if ((kind == RECORD_LOAD || kind == RECORD_MOVE) && add_record(dump, kind, time, body) < 0)
            return -ENOMEM;
    }
}

static void detach(void *state)
{
    struct jitdump *dump = state;
    pfl_map_free(&dump->names);
    free(dump);
}

int pfl_jitdump_parse(struct pfl_code_map *map, struct pfl_cursor bytes)
{
    struct jitdump dump = {.map = map};
    ssize_t used = parse(&dump, bytes);
    pfl_map_free(&dump.names);
    return used < 0 ? -ENOMEM : 0;
}

static enum pfl_recognition recognise(const struct pfl_binary *mapped)
{
    bool is_dump = fnmatch("jit-*.dump", pfl_text_base_name(mapped->path), 0) == 0;
    return is_dump ? PFL_RECOGNISED_MARKER : PFL_UNRECOGNISED;
}

static void *attach(const struct pfl_binary *mapped)
{
    struct jitdump *dump = calloc(1, sizeof *dump + strlen(mapped->path) + 1);
    if (dump)
        memcpy(dump->path, mapped->path, strlen(mapped->path) + 1);
    return dump;
}

/* The dump may be in another mount namespace, and is often deleted when its process ends. */
static void watch(void *state, struct pfl_process_files *process, uint64_t now)
{
    const struct jitdump *dump = state;
    char path[PATH_MAX];
    struct stat status;
    (void)now;
    if (process->held_fd >= 0)
        return;
    snprintf(path, sizeof path, "/proc/%u/root%s", process->pid, dump->path);
    process->held_fd = pfl_file_open_regular(path, &status);
}

static int read_dump(void *state, struct pfl_process_files *process, struct pfl_code_map *map)
{
    struct jitdump *dump = state;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", process->root, dump->path);
    dump->map = map;
    return pfl_process_files_read(process, process->held_fd, AT_FDCWD, path, &dump->progress, parse,
                                  dump);
}

const struct pfl_runtime pfl_jitdump_runtime = {
    .recognise = recognise, .attach = attach, .watch = watch, .read = read_dump, .detach = detach};
