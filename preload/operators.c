/*
 * C++'s new and delete. Those of an allocator such as jemalloc do not call malloc(), so they are
 * sampled here. Each takes at most three words, so one type of function serves for all.
 */
#include "sampling.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#if SIZE_MAX > UINT32_MAX
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

enum route {
    ROUTE_UNKNOWN,
    ROUTE_MALLOC,    /* do as the standard library would, which keeps its frame out of stacks */
    ROUTE_ALLOCATOR, /* call the allocator's own, and sample */
    ROUTE_FORWARD,   /* somebody has replaced an operator: what that takes from malloc() counts */
};

struct cxx_operator {
    const char *symbol;
    void *next;
    enum route route; /* atomic */
};

static const void *binary_of(const void *function)
{
    Dl_info info;
    return function && dladdr(function, &info) ? info.dli_fbase : NULL;
}

static const void *own_binary(void)
{
    return binary_of(&sampling_interval);
}

static bool is_standard(const void *function)
{
    Dl_info info;
    return dladdr(function, &info) &&
           (strstr(info.dli_fname, "/libstdc++.") || strstr(info.dli_fname, "/libc++"));
}

/* The standard library's other operators call these. */
static bool is_any_replaced(void)
{
    static const char *const symbols[] = {"_Znw" SIZE,         "_Zna" SIZE,     "_Znw" SIZE ALIGNED,
                                          "_Zna" SIZE ALIGNED, "_ZdlPv",        "_ZdaPv",
                                          "_ZdlPv" ALIGNED,    "_ZdaPv" ALIGNED};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const void *next = dlsym(RTLD_NEXT, symbols[i]);
        if (binary_of(dlsym(RTLD_DEFAULT, symbols[i])) != own_binary() ||
            (next && !is_standard(next)))
            return true;
    }
    return false;
}

/* There is no next one if only a plugin has loaded the C++ library. */
__attribute__((noinline)) static enum route find_route(struct cxx_operator *self)
{
    void *next = dlsym(RTLD_NEXT, self->symbol);
    enum route route = ROUTE_FORWARD;
    if (!next || (is_standard(next) && !is_any_replaced()))
        route = ROUTE_MALLOC;
    else if (binary_of(next) == binary_of(dlsym(RTLD_NEXT, "malloc")))
        route = ROUTE_ALLOCATOR;
    if (!next)
        dlerror();
    __atomic_store_n(&self->next, next, __ATOMIC_RELAXED);
    __atomic_store_n(&self->route, route, __ATOMIC_RELEASE);
    return route;
}

static inline enum route route_of(struct cxx_operator *self)
{
    return __atomic_load_n(&self->route, __ATOMIC_ACQUIRE) ?: find_route(self);
}

/* Only the C++ library can call the new handler and throw. The caller's binary knows where it is.
 */
static new_function *find_for_failure(const struct cxx_operator *self, const void *caller)
{
    Dl_info info;
    void *handle = !self->next && dladdr(caller, &info)
                       ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    void *found = handle ? dlsym(handle, self->symbol) : self->next;
    if (!found || binary_of(found) == own_binary())
        abort();
    return (new_function *)found;
}

static inline void *allocate(struct cxx_operator *self, bool is_aligned, size_t size, size_t second,
                             size_t third, const void *caller)
{
    enum route route = route_of(self);
    if (route == ROUTE_MALLOC)
        return (is_aligned ? aligned_alloc(second, size) : malloc(size))
                   ?: find_for_failure(self, caller)(size, second, third);
    new_function *next = (new_function *)self->next;
    return route == ROUTE_FORWARD || sampling_passes(size)
               ? next(size, second, third)
               : sampling_take(next(size, second, third), size);
}

static inline void release(struct cxx_operator *self, void *block, size_t second, size_t third)
{
    if (route_of(self) == ROUTE_MALLOC) {
        free(block);
        return;
    }
    if (blocks_may_have(block))
        sampling_forget(block);
    ((delete_function *)self->next)(block, second, third);
}

#define NEW(name, symbol, is_aligned)                                                         \
    EXPORTED new_function name __asm__(symbol);                                               \
    void *name(size_t size, size_t second, size_t third)                                      \
    {                                                                                         \
        static struct cxx_operator self = {symbol, NULL, ROUTE_UNKNOWN};                      \
        return allocate(&self, is_aligned, size, second, third, __builtin_return_address(0)); \
    }

#define DELETE(name, symbol)                                             \
    EXPORTED delete_function name __asm__(symbol);                       \
    void name(void *block, size_t second, size_t third)                  \
    {                                                                    \
        static struct cxx_operator self = {symbol, NULL, ROUTE_UNKNOWN}; \
        release(&self, block, second, third);                            \
    }

#define OPERATORS(kind, new, delete)                                  \
    NEW(new_##kind, new SIZE, false)                                  \
    NEW(new_##kind##_nothrow, new SIZE NOTHROW, false)                \
    NEW(new_##kind##_aligned, new SIZE ALIGNED, true)                 \
    NEW(new_##kind##_aligned_nothrow, new SIZE ALIGNED NOTHROW, true) \
    DELETE(delete_##kind, delete)                                     \
    DELETE(delete_##kind##_sized, delete SIZE)                        \
    DELETE(delete_##kind##_nothrow, delete NOTHROW)                   \
    DELETE(delete_##kind##_aligned, delete ALIGNED)                   \
    DELETE(delete_##kind##_sized_aligned, delete SIZE ALIGNED)        \
    DELETE(delete_##kind##_aligned_nothrow, delete ALIGNED NOTHROW)

OPERATORS(object, "_Znw", "_ZdlPv")
OPERATORS(array, "_Zna", "_ZdaPv")
