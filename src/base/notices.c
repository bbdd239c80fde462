#include "base/notices.h"

#include "base/text.h"

void pfl_notices_add(struct pfl_notices *notices, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(line, sizeof line, format, arguments);
    va_end(arguments);
    pfl_pool_string(&notices->lines, line);
}

void pfl_notices_add_all(struct pfl_notices *notices, const struct pfl_notices *others)
{
    pfl_vector_each (line, &others->lines.entries)
        pfl_pool_add(&notices->lines, line->bytes, line->size);
}

const char *pfl_notices_get(const struct pfl_notices *notices, size_t index)
{
    return index < notices->lines.entries.count ? notices->lines.entries.items[index].bytes : NULL;
}

void pfl_notices_free(struct pfl_notices *notices)
{
    pfl_pool_free(&notices->lines);
}
