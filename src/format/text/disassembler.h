/* Machine code as text, by libcapstone, which is loaded only when it is needed. */
#ifndef PFL_FORMAT_TEXT_DISASSEMBLER_H
#define PFL_FORMAT_TEXT_DISASSEMBLER_H

#include "binary/image.h"

struct pfl_instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump or call, or 0 */
    size_t size;
    char text[208];
};

struct pfl_disassembler;

int pfl_disassembler_open(const struct pfl_image *image, struct pfl_disassembler **disassembler,
                          struct perflet_error *error);
void pfl_disassembler_close(struct pfl_disassembler *disassembler);

/* False if the bytes at `address` are no instruction that it knows. */
bool pfl_disassembler_read(struct pfl_disassembler *disassembler, uint64_t address,
                           struct pfl_instruction *instruction);

#endif
