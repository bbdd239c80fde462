/* Lines that name addresses, read both as a perf map and as kallsyms. */
#include "jit.h"

#include "binary/kallsyms.h"
#include "runtime/perf_map/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    load_jit(pfl_perf_map_parse, pfl_cursor_over(bytes, size));

    struct pfl_symbols symbols = {0};
    char *text = strndup((const char *)bytes, size);
    require(text && pfl_kallsyms_parse(text, &symbols) == 0);
    pfl_vector_each (symbol, &symbols.list)
        touch_text(pfl_symbols_find(&symbols, NULL, symbol->start));
    pfl_symbols_free(&symbols);
    free(text);
    return 0;
}
