#include "base/options.h"

#include "base/error.h"

#include <string.h>

enum {
    LARGEST_OPTIONS = 4096,
};

int pfl_options_copy(void *options, size_t size, const void *given, struct perflet_error *error)
{
    memset(options, 0, size);
    if (!given)
        return 0;

    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > LARGEST_OPTIONS)
        return pfl_fail(error, EINVAL, "an options struct has size %zu; set it with sizeof",
                        given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return pfl_fail(error, E2BIG, "an option is set that perflet %s does not have",
                            perflet_version());
    memcpy(options, given, PFL_MIN(size, given_size));
    return 0;
}
