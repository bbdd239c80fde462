#include <perflet/base.h>

const char *perflet_version(void)
{
    return PFL_VERSION;
}
