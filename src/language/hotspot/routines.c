#include "language/hotspot/routines.h"

enum {
    MOST_ROUTINES = 2048,
};

struct stub_code_description {
    uint64_t older, group, name, begin, end;
};

/* The list only grows, at its head. The newest may not have its end yet. */
static void read_new_routines(struct pfl_hotspot *vm)
{
    uint64_t newest;
    if (!pfl_language_read(vm->process, vm->routine_list, sizeof newest, &newest) ||
        newest == vm->newest_routine)
        return;
    struct stub_code_description each;
    uint64_t known = vm->newest_routine;
    for (uint64_t at = newest; at != known && vm->routines.count < MOST_ROUTINES; at = each.older) {
        if (!pfl_language_read(vm->process, at, sizeof each, &each))
            break;
        if (at == newest)
            vm->newest_routine = each.end ? newest : each.older;
        if ((each.end || at != newest) &&
            !pfl_vector_push(&vm->routines,
                             (struct pfl_hotspot_routine){each.begin, each.end, each.name}))
            break;
    }
}

static uint64_t find(const struct pfl_hotspot *vm, uint64_t pc)
{
    pfl_vector_each (routine, &vm->routines)
        if (pc >= routine->start && pc < routine->end)
            return routine->name;
    return 0;
}

uint64_t pfl_hotspot_routine_name(struct pfl_hotspot *vm, uint64_t pc)
{
    if (vm->routine_list && !find(vm, pc))
        read_new_routines(vm);
    return find(vm, pc);
}
