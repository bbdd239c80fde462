#include "derived/sched_tracepoint.h"

#include "base/error.h"
#include "base/file.h"
#include "event/system.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE 0xeffffffcU /* its inode */

/* From <linux/mount.h>, which clashes with the C library's header. */
enum {
    CLOSE_ON_EXEC = 1,
    CREATE_FILE_SYSTEM = 6,
};

/* A mount that is attached nowhere, and ends with its descriptor. */
static int mount_privately(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", CLOSE_ON_EXEC);
    int mount =
        context >= 0 && syscall(SYS_fsconfig, context, CREATE_FILE_SYSTEM, NULL, NULL, 0) == 0
            ? (int)syscall(SYS_fsmount, context, CLOSE_ON_EXEC, 0)
            : -1;
    int result = mount < 0 ? -pfl_errno() : mount;
    pfl_file_close(&context);
    return result;
}

static int read_format(const char *name, struct pfl_buffer *format)
{
    char path[128];
    snprintf(path, sizeof path, "/sys/kernel/tracing/events/sched/%s/format", name);
    int result = pfl_file_read(path, format);
    if (result != -ENOENT)
        return result;
    int mount = mount_privately();
    snprintf(path, sizeof path, "/proc/self/fd/%d/events/sched/%s/format", mount, name);
    result = mount < 0 ? mount : pfl_file_read(path, format);
    pfl_file_close(&mount);
    return result;
}

static unsigned long number_after(const struct pfl_buffer *text, const char *words)
{
    const char *at = strstr((const char *)text->bytes, words);
    return at ? strtoul(at + strlen(words), NULL, 10) : 0;
}

int pfl_sched_tracepoint_find(const char *name, struct pfl_sched_tracepoint *found)
{
    if (!pfl_system_is_privileged() && pfl_system_setting("paranoid", 2) >= 0)
        return -EACCES;
    struct pfl_buffer format = {0};
    int result = read_format(name, &format);
    if (result == 0)
        *found = (struct pfl_sched_tracepoint){number_after(&format, "\nID: "),
                                               number_after(&format, " pid;\toffset:")};
    pfl_buffer_free(&format);
    return result == 0 && !found->id ? -ENOENT : result;
}

bool pfl_sched_ids_differ(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE;
}
