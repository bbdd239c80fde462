/* How the interpreter and the adapters pass a call on. Registers have their DWARF numbers. */
#ifndef PFL_LANGUAGE_HOTSPOT_CONVENTION_H
#define PFL_LANGUAGE_HOTSPOT_CONVENTION_H

#include "language/hotspot/vm.h"

/* Offsets from an interpreted frame's pointer that all versions and processors share. */
enum {
    PFL_HOTSPOT_SENDER_SLOT = -8,
    PFL_HOTSPOT_METHOD_SLOT = -24,
};

struct pfl_hotspot_convention {
    unsigned method, bytecode;
    unsigned sender; /* the caller's stack pointer, before its arguments were rearranged */
    int bytecode_slot;
    unsigned code_alignment;
};

static inline struct pfl_hotspot_convention pfl_hotspot_convention_of(const struct pfl_hotspot *vm)
{
    if (vm->arch == &pfl_arch_x86_64)
        return (struct pfl_hotspot_convention){3, 13, 13, -64, 32};
    return (struct pfl_hotspot_convention){12, 22, vm->version < 20 ? 13 : 19, -72, 64};
}

/* A register plus an offset, or the word on the stack there. */
struct pfl_hotspot_value {
    uint8_t base;
    bool is_stored;
    int32_t offset;
};

static inline struct pfl_hotspot_value pfl_hotspot_in_register(unsigned number, int32_t plus)
{
    return (struct pfl_hotspot_value){(uint8_t)number, false, plus};
}

static inline struct pfl_hotspot_value pfl_hotspot_stored_at(unsigned base, int32_t offset)
{
    return (struct pfl_hotspot_value){(uint8_t)base, true, offset};
}

/* Where the caller's registers are. Its frame size counts from that stack pointer. */
struct pfl_hotspot_link {
    struct pfl_hotspot_value pc, sp, fp;
};

/* The link right after a call. */
static inline struct pfl_hotspot_link pfl_hotspot_link_at_entry(const struct pfl_arch *arch)
{
    return (struct pfl_hotspot_link){
        arch->link ? pfl_hotspot_in_register(arch->link, 0) : pfl_hotspot_stored_at(arch->sp, 0),
        pfl_hotspot_in_register(arch->sp, arch->link ? 0 : 8),
        pfl_hotspot_in_register(arch->fp, 0),
    };
}

/* The link where the frame pointer and the return address are on top of a frame that ends there. */
static inline struct pfl_hotspot_link pfl_hotspot_link_below(unsigned base, int32_t end)
{
    return (struct pfl_hotspot_link){pfl_hotspot_stored_at(base, end - 8),
                                     pfl_hotspot_in_register(base, end),
                                     pfl_hotspot_stored_at(base, end - 16)};
}

#endif
