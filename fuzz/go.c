/* An ELF file with Go's function table. */
#include "binary.h"

#include "unwind/rules.h"

enum {
    DEEPEST_INLINING = 4,
};

static void look_up(const struct pfl_go_table *table, uint64_t address)
{
    struct pfl_go_function function;
    struct pfl_go_place place = {.is_inlined = true, .caller = address};
    if (!pfl_go_table_find(table, address, &function))
        return;
    require(function.start <= address && address < function.end);
    for (int i = 0; place.is_inlined && i < DEEPEST_INLINING; i++) {
        place = pfl_go_table_place(table, &function, place.caller);
        require(*place.function);
        touch_text(place.function);
        touch_text(place.file);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct fuzzed_binary fuzzed;
    bool has_table = open_binary(&fuzzed, bytes, size) && fuzzed.binary->go.count;
    for (size_t i = 0; has_table && i < fuzzed.count; i++) {
        uint64_t address;
        if (pfl_image_address(fuzzed.binary->image, fuzzed.offsets[i], &address))
            look_up(&fuzzed.binary->go, address);
        pfl_rules_of_tables(fuzzed.binary, fuzzed.offsets[i], i & 1);
    }
    pfl_binaries_free(&fuzzed.binaries);
    return 0;
}
