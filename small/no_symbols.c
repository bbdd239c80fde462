/* In the place of src/symbol. The small recorder leaves files to be named where they are read. */
#include "binary/provider.h"

const struct pfl_provider pfl_elf_provider = {0};

const char *pfl_source_name(struct pfl_pool *strings, const char *symbol)
{
    return pfl_pool_string(strings, symbol);
}
