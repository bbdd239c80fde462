#include "binary/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

/* It stays loaded, since the libraries under it cannot be unloaded safely. */
static void *load_library(void)
{
#ifdef PERFLET_SMALL /* a static program loads no libraries */
    return NULL;
#else
    return dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
#endif
}

char *pfl_debuginfod_fetch(struct perflet_bytes build_id, bool wants_executable,
                           struct pfl_notices *notices)
{
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    if (!build_id.size || !servers || !servers[strspn(servers, " \t\r\n")])
        return NULL;

    void *library = load_library();
    if (!library) {
        if (notices)
            pfl_notices_add(notices, "DEBUGINFOD_URLS is not used: " LIBRARY " is not installed");
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    int (*find)(void *, const void *, int, char **) = dlsym(
        library, wants_executable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");

    char *path = NULL;
    void *client = begin && end && find ? begin() : NULL;
    int fd = client ? find(client, build_id.data, (int)build_id.size, &path) : -ENOSYS;
    if (fd >= 0)
        close(fd);
    else if (fd != -ENOENT && notices)
        pfl_notices_add(notices, "the servers in DEBUGINFOD_URLS gave no answer: %s",
                        strerror(-fd));
    if (client)
        end(client);
    dlclose(library);
    return fd >= 0 ? path : NULL;
}
