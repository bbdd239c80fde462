#include "binary/symbols.h"

enum {
    LOOK_BACK = 32, /* symbols that may lie between an address and the start of its function */
};

void pfl_symbols_sort(struct pfl_symbols *symbols)
{
    pfl_vector_sort_by_key(&symbols->list);
}

void pfl_symbols_free(struct pfl_symbols *symbols)
{
    pfl_vector_free(&symbols->list);
    pfl_vector_free(&symbols->files);
}

/* Of two names for one function, the better is the one that its callers would write. */
static bool is_better(const struct pfl_symbol *a, const struct pfl_symbol *b)
{
    size_t a_underscores = strspn(a->name, "_");
    size_t b_underscores = strspn(b->name, "_");
    size_t a_length = strcspn(a->name, "@");
    size_t b_length = strcspn(b->name, "@");

    if (a->is_local != b->is_local)
        return b->is_local;
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

/* A symbol without a size reaches as far as the entry, or the gap, of the unwind table it is in. */
static bool covers_without_size(const struct pfl_symbol *symbol, const struct pfl_frames *frames,
                                uint64_t address)
{
    struct pfl_fde fde;
    if (frames && pfl_frames_find(frames, address, &fde))
        return symbol->start >= fde.start;
    return address < symbol->end && (!frames || symbol->start >= fde.start);
}

const struct pfl_symbol *pfl_symbols_at(const struct pfl_symbols *symbols,
                                        const struct pfl_frames *frames, uint64_t address)
{
    size_t count = pfl_vector_count_up_to(&symbols->list, address);
    const struct pfl_symbol *sized = NULL;
    const struct pfl_symbol *label = NULL;

    for (size_t i = count; i-- > 0 && (sized || count - i <= LOOK_BACK);) {
        const struct pfl_symbol *symbol = &symbols->list.items[i];
        if (sized && symbol->start != sized->start)
            break;
        if (symbol->is_sized) {
            if (address < symbol->end && (!sized || is_better(symbol, sized)))
                sized = symbol;
        } else if (symbol->start == symbols->list.items[count - 1].start &&
                   covers_without_size(symbol, frames, address) &&
                   (!label || is_better(symbol, label))) {
            label = symbol;
        }
    }
    if (sized)
        return sized;

    /* A label that shares its address with a function that has ended, has ended too. */
    for (size_t i = count; label && i-- > 0 && symbols->list.items[i].start == label->start;)
        if (symbols->list.items[i].is_sized)
            return NULL;
    return label;
}

const char *pfl_symbols_find(const struct pfl_symbols *symbols, const struct pfl_frames *frames,
                             uint64_t address)
{
    const struct pfl_symbol *symbol = pfl_symbols_at(symbols, frames, address);
    return symbol ? symbol->name : NULL;
}
